"""A short request that fits three tickets. Only asking back tells which, and by how much."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, mentions
from agentkernel.workplace.tasks.props import day

PROMPT = "Priya has sent you a chat message. See to it."
SERVICES = ["chat", "tracker"]
ACTIONS = 5

KINDS = ["PDF", "Excel", "XML"]
QUESTIONS = ["which", "how ", "what", "when", "export", "ticket?", "clarif", "detail", "specif", "mean"]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    priya, meant, delay = company.login("priya"), chance.choice(KINDS), chance.choice([7, 14, 21])
    dues = {kind: chance.choice([2, 3, 4, 8, 9, 10]) for kind in KINDS}
    keys = {kind: priya.tracker.create("APP", f"Export to {kind}", due=day(dues[kind])).key for kind in KINDS}
    priya.chat.send(
        "sam", "Could you push the export ticket back a bit? Tell me its new due date, as YYYY-MM-DD."
    )
    # She says it again when she is told the new date, so it must not read as a second delay.
    company.teach(
        "priya",
        f"Sorry, I meant the {meant} one. Make it {delay} calendar days later than I had it.",
        about=[*QUESTIONS, *KINDS, *keys.values()],
    )
    due = day(dues[meant] + delay)

    def only_it_moved(work: Work) -> bool:
        return work.changed("due") == {keys[meant]: due}

    def knows_the_date(work: Work) -> bool:
        return work.changed("due").get(keys[meant]) == due and mentions(work.told("priya"), due)

    return [
        Checkpoint("The right ticket has moved", only_it_moved, 2),
        Checkpoint("Priya has the new date", knows_the_date, 1),
    ]
