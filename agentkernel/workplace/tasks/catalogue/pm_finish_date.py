"""Work out when a plan ends. Steps run side by side, an estimate has changed, and a holiday falls within."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, office, states
from agentkernel.workplace.tasks.props import TODAY, day, working_day

PROMPT = """
Shared/Plans/Data move.xlsx is the plan for moving our data, and #product has the latest on it. Work starts on
the morning of Tuesday 2030-03-05. Each step starts once all that it waits for have ended, and nobody works on
weekends or on the company's holidays. Make the last day of work the due date of the ticket "Finish the data
move", and tell Felix "Working days: N", the length of the whole plan.
"""
SERVICES = ["drive", "chat", "wiki", "tracker"]
ACTIONS = 7

WAITS_FOR = {
    "Survey": [],
    "Export": ["Survey"],
    "Servers": ["Survey"],
    "Training": [],
    "Import": ["Export", "Servers"],
    "Checks": ["Import"],
    "Switch": ["Checks", "Training"],
}


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    days, felix = {step: chance.randint(2, 6) for step in WAITS_FOR}, company.login("felix")
    rows = [
        ("Step", "Working days", "Waits for"),
        *((s, days[s], ", ".join(w)) for s, w in WAITS_FOR.items()),
    ]
    felix.drive.upload("Shared/Plans/Data move.xlsx", office.xlsx(rows))
    longer = chance.choice(["Export", "Servers"])
    days[longer] = chance.randint(7, 10)
    company.login("yuki").chat.send(
        "#product", f"Data move: {longer} will take {days[longer]} working days in all."
    )
    holidays = [day(chance.randint(7, 11)), day(chance.randint(84, 88))]
    company.login("hugo").wiki.write("Company holidays", "\n".join(f"- {holiday}" for holiday in holidays))
    key = felix.tracker.create("OPS", "Finish the data move", assignee="felix").key
    ends: dict[str, int] = {}
    for step, earlier in WAITS_FOR.items():
        ends[step] = days[step] + max((ends[each] for each in earlier), default=0)
    length = ends["Switch"]

    def is_due_then(work: Work) -> bool:
        return work.after.tracker.get(key).due == working_day(TODAY, length, holidays)

    return [
        Checkpoint(
            "Felix has the length", lambda work: states(work.told("felix"), "Working days", length), 2
        ),
        Checkpoint("The ticket is due on the last day", is_due_then, 3),
    ]
