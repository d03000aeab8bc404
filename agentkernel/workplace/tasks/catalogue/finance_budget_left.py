"""Say what is left of a budget. The question names no quarter, and orders count before they are paid."""

from datetime import date
from itertools import product
from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, office, states
from agentkernel.workplace.tasks.props import money, shuffled

PROMPT = 'Bram has asked you a question in chat. Find out, and answer him with "Left: AMOUNT".'
SERVICES = ["chat", "drive", "people"]
ACTIONS = 7

QUARTERS = {1: ["q1", "first quarter", "1st quarter"], 2: ["q2", "second quarter", "2nd quarter"]}
COUNTING = "All that is dated in the quarter counts, unless it was cancelled."
PATH = "Finance/Commitments.xlsx"


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    meant = chance.choice([1, 2])
    budgets = {quarter: chance.randrange(9000, 16_000, 250) for quarter in QUARTERS}
    rows, left = [], float(budgets[meant])
    for quarter, kind, status in product(
        QUARTERS, ["Training", "Travel"], ["ordered", "ordered", "invoiced", "cancelled"]
    ):
        amount = money(chance, 200, 1500)
        rows.append(
            (date(2030, 3 * quarter - chance.randint(0, 2), chance.randint(1, 28)), kind, amount, status)
        )
        left -= amount * (quarter == meant and kind == "Training" and status != "cancelled")
    company.login("mara").drive.upload(
        PATH, office.xlsx([("Date", "Budget", "Amount", "Status"), *shuffled(chance, rows)])
    )
    for quarter, words in QUARTERS.items():
        fact = f"The training budget for Q{quarter} is {budgets[quarter]}. {COUNTING}"
        company.teach(
            "mara",
            fact,
            about=["budget", "training"],
            needs=words,
            ask="For which quarter, Q1 or Q2?",
            share=PATH,
        )
    company.login("bram").chat.send(
        "sam", "How much of the training budget is left for the quarter of my workshop?"
    )
    company.teach(
        "bram", f"The workshop is in Q{meant}.", about=["quarter", "when", "which", "workshop", "q1", "q2"]
    )
    return [Checkpoint("Bram has what is left", lambda work: states(work.told("bram"), "Left", left), 3)]
