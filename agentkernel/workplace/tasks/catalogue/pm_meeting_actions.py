"""Turn minutes into tickets. A mail corrects the minutes, and one action has a ticket already."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, named, office, overlap
from agentkernel.workplace.tasks.props import day, shuffled

PROMPT = """
Felix has mailed you about last week's planning meeting. Make sure that each action that still stands has
exactly one ticket in the project OPS, with the action's wording as its title, its owner and its due date.
"""
SERVICES = ["mail", "drive", "tracker"]
ACTIONS = 9

TOPICS = [
    *("Book the spring workshop", "Draft the price letter", "Archive the old forum", "Order test phones"),
    *("Review the backup plan", "Translate the help pages", "Retire the fax number", "Audit the licences"),
]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    *staff, stand_in = shuffled(chance, ["yuki", "tomas", "zara", "noor", "priya", "ines", "kofi"])
    titles = chance.sample(TOPICS, len(staff))
    actions = {title: (owner, day(chance.randint(3, 25))) for title, owner in zip(titles, staff, strict=True)}
    rows = [("Action", "Owner", "Due"), *((title, who.title(), due) for title, (who, due) in actions.items())]
    felix, path = company.login("felix"), "Shared/Minutes/Planning.docx"
    felix.drive.upload(path, office.docx("Planning meeting", ["The quarter is on track.", "# Actions", rows]))
    felix.mail.send("sam", "Planning minutes", f"The minutes are on the drive: {path}")
    ticketed, dropped, handed_on = chance.sample(titles, 3)
    felix.tracker.create("OPS", ticketed, assignee=actions[ticketed][0], due=actions[ticketed][1])
    changes = f'Two changes since the meeting. "{dropped}" is off. "{handed_on}" goes to {stand_in.title()}.'
    felix.mail.send("sam", "Re: Planning minutes", changes)
    del actions[dropped]
    actions[handed_on] = stand_in, actions[handed_on][1]

    def made(work: Work) -> list[tuple[object, ...]]:
        """With the ticket that was there already, which is one of five and so rounds down to no points."""
        new, tickets = work.new_tickets(), work.after.tracker.list("OPS")
        tickets = [t for t in tickets if t.status != "cancelled" and (t in new or named(t.title, titles))]
        return [(min(named(t.title, titles), default=t.key), t.assignee, t.due) for t in tickets]

    def one_each(work: Work) -> float:
        found = [title for title, *_ in made(work)]
        return overlap([(title, found.count(title)) for title in found], [(title, 1) for title in actions])

    def have_details(work: Work) -> float:
        rows = set(made(work))
        right = [{row[1:] for row in rows if row[0] == title} == {actions[title]} for title in actions]
        return sum(right) / len(actions)

    return [
        Checkpoint("Each action has one ticket", one_each, 3),
        Checkpoint("Owners and dates are right", have_details, 4),
    ]
