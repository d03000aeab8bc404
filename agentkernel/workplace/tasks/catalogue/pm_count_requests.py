"""Count what customers ask for, over two dozen mails. The loudest customer is only one customer."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, states
from agentkernel.workplace.tasks.props import firms, shuffled

PROMPT = """
Priya has forwarded you the month's customer requests by mail. On each ticket of the project IDEA, comment
"Customers: N", the number of different customers who still want it. Raise the one that most of them want to
high priority, and leave the others as they are.
"""
SERVICES = ["mail", "tracker"]
ACTIONS = 31

WISHES = {
    "Offline mode": [
        "We need it to work offline.",
        "Our vans have no signal, so please let us work offline.",
    ],
    "Bank feeds": ["Please fetch statements from our bank.", "Typing in what the bank sends takes hours."],
    "Receipt photos": [
        "Let us snap a photo of a receipt.",
        "We would like to attach a photo to each expense.",
    ],
    "Foreign currencies": [
        "We bill in three currencies.",
        "Could invoices be in other currencies than ours?",
    ],
}


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    priya = company.login("priya")
    priya.tracker.create_project("IDEA", "Ideas")
    keys = {wish: priya.tracker.create("IDEA", wish).key for wish in WISHES}
    top, loud, fading, _ = order = shuffled(chance, WISHES)
    sizes = [chance.randint(6, 7), chance.randint(2, 4), chance.randint(4, 5), chance.randint(1, 3)]
    wanting = {wish: firms(chance, size) for wish, size in zip(order, sizes, strict=True)}
    requests = [(firm, wish) for wish, customers in wanting.items() for firm in customers]
    requests += [(wanting[loud][0], loud)] * (24 - len(requests))
    for firm, wish in shuffled(chance, requests):
        priya.mail.send("sam", "Fwd: a request", f"From {firm}:\n{chance.choice(WISHES[wish])}")
    leaver = wanting[fading].pop()
    priya.mail.send(
        "sam", "Fwd: a request", f"From {leaver}:\nWe no longer need {fading.lower()}, thank you."
    )

    def are_counted(work: Work) -> float:
        return sum(states(work.comments(keys[wish]), "Customers", len(wanting[wish])) for wish in WISHES) / 4

    return [
        Checkpoint("Each ticket has its count", are_counted, 4),
        Checkpoint(
            "The most wanted is raised", lambda work: work.changed("priority") == {keys[top]: "high"}, 2
        ),
    ]
