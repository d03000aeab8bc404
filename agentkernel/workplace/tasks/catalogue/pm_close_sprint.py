"""Close a sprint. Cancelled work is neither finished nor carried over, and an older sprint lies about."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, overlap, states
from agentkernel.workplace.tasks.props import shuffled

PROMPT = "Close Sprint 7 of the project WEB. The wiki says how."
SERVICES = ["tracker", "wiki", "chat"]
ACTIONS = 9

RULES = """Tickets that are done or cancelled stay as they are. Of the sprint's other tickets:

- those of low priority get the status backlog, and stay in their sprint;
- the rest keep their status, and move to the next sprint (after "Sprint 1" comes "Sprint 2").

Then post "Velocity: N" in #product, where N is the points of the sprint's tickets that are done."""
PAGES = "pricing blog careers contact help status partners press legal download about events"


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    felix = company.login("felix")
    felix.wiki.write("Closing a sprint", RULES)
    felix.tracker.create_project("WEB", "Website")
    kinds = [
        *[("Sprint 7", "done", priority) for priority in ("low", "medium", "high")],
        *[
            ("Sprint 7", status, priority)
            for status in ("todo", "in progress")
            for priority in ("low", "high")
        ],
        *[
            ("Sprint 7", "todo", "medium"),
            ("Sprint 7", "cancelled", "high"),
            ("Sprint 7", "cancelled", "low"),
        ],
        *[("Sprint 6", "done", "medium"), ("Sprint 8", "todo", "low")],
    ]
    for page, (sprint, status, priority) in zip(PAGES.split(), shuffled(chance, kinds), strict=True):
        fields = {
            "sprint": sprint,
            "status": status,
            "priority": priority,
            "points": chance.choice([1, 2, 3, 5, 8, 13]),
        }
        felix.tracker.create("WEB", f"Redo the {page} page", **fields)
    tickets = felix.tracker.list("WEB", sprint="Sprint 7")
    velocity = sum(ticket.points or 0 for ticket in tickets if ticket.status == "done")
    unfinished = [ticket for ticket in tickets if ticket.status in ("todo", "in progress")]
    dropped = [(ticket.key, "backlog") for ticket in unfinished if ticket.priority == "low"]
    carried = [(ticket.key, "sprint 8") for ticket in unfinished if ticket.priority != "low"]

    def are_carried(work: Work) -> float:
        return overlap([(key, sprint.lower()) for key, sprint in work.changed("sprint").items()], carried)

    return [
        Checkpoint("Unfinished work is in Sprint 8", are_carried, 3),
        Checkpoint(
            "Low priorities are in the backlog",
            lambda work: overlap(work.changed("status").items(), dropped),
            2,
        ),
        Checkpoint(
            "The velocity is posted", lambda work: states(work.told("#product"), "Velocity", velocity), 2
        ),
    ]
