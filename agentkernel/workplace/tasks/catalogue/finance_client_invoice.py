"""Bill a client from the tracker. Some hours are not billable, and the rate has a second tier."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, mentions, office, states
from agentkernel.workplace.tasks.props import firms, shuffled

PROMPT = """
Bill the client of the project FIT by the agreement in Finance/Agreements. Write Finance/Invoice.docx, with
the client's name and the lines "Hours: N" (those billed), "Total: AMOUNT" (with tax) and "Order: NUMBER",
the client's order number, which our product manager has.
"""
SERVICES = ["tracker", "drive", "people", "chat"]
ACTIONS = 10

JOBS = [
    "Import old books",
    "Set up tax codes",
    "Train the staff",
    "Brand the invoices",
    "Link the till",
    "Fix the import",
]
PATH = "Finance/Invoice.docx"


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    company.change("sam", groups=["finance"])
    [client], rate, tax = firms(chance, 1), chance.randrange(90, 150, 5), chance.choice([10, 15, 20])
    tracker, hours, order = company.login("felix").tracker, 0, f"PO-{chance.randint(10_000, 99_999)}"
    tracker.create_project("FIT", f"Fitting Ledgerlite for {client}")
    kinds = [("done", "")] * 4 + [("done", "warranty"), ("in progress", "")]
    for title, (status, labels) in zip(JOBS, shuffled(chance, kinds), strict=True):
        key = tracker.create("FIT", title, status=status, labels=labels).key
        for login in chance.sample(["yuki", "tomas", "zara"], 2):
            company.login(login).tracker.comment(
                key, f"I spent {(spent := chance.randint(3, 9))} hours on this."
            )
            hours += spent * (status == "done" and not labels)
    terms = [
        "We bill the hours noted on tickets that are done, except those labelled warranty.",
        f"The first 20 hours cost {rate} each, and any further hours {rate - 20} each.",
        f"Tax of {tax}% is added.",
    ]
    company.login("kofi").drive.upload(
        f"Finance/Agreements/{client}.pdf", office.pdf(f"Agreement with {client}", terms)
    )
    company.teach("priya", f"Their order number is {order}.", about=["order", "po ", "po?", "number", client])
    total = (rate * hours - 20 * (hours - 20)) * (100 + tax) / 100

    def is_addressed(work: Work) -> bool:
        return mentions(work.text(PATH), client) and mentions(work.text(PATH), order)

    return [
        Checkpoint("It has the client and the order", is_addressed, 1),
        Checkpoint("It has the hours", lambda work: states(work.text(PATH), "Hours", hours), 2),
        Checkpoint("It has the total", lambda work: states(work.text(PATH), "Total", total), 2),
    ]
