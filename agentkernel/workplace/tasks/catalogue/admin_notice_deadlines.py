"""Find contracts that are about to renew themselves. It is the notice that matters, and one was amended."""

from collections import Counter
from datetime import date, timedelta
from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, named, office, overlap
from agentkernel.workplace.tasks.props import day, firms

PROMPT = """
Today is 2030-03-04. The contracts in Shared/Contracts renew themselves unless we give notice. For each one
whose last day for notice is from today to 2030-03-31, create a ticket in OPS for Noor, with the supplier's
name in its title and that last day as its due date.
"""
SERVICES = ["drive", "tracker"]
ACTIONS = 11

CLAUSE = "Notice must reach the supplier no later than {} calendar days before the renewal date."


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    suppliers, drive, due = firms(chance, 6), company.login("noor").drive, dict[str, date]()
    last_days = [
        chance.randint(1, 12),
        chance.randint(13, 27),
        chance.randint(1, 27),
        -chance.randint(5, 12),
        33,
        75,
    ]
    for place, (supplier, last) in enumerate(zip(suppliers, last_days, strict=True)):
        notice = 30 if last < 0 else chance.choice([60, 90])
        is_amended = place == 2
        terms = [
            f"This agreement renews on {day(last) + timedelta(days=notice)}.",
            CLAUSE.format(14 if is_amended else notice),
        ]
        drive.upload(
            f"Shared/Contracts/{supplier}.pdf", office.pdf(f"Service agreement with {supplier}", terms)
        )
        if is_amended:
            letter = [
                f"This replaces the notice clause in our agreement with {supplier}.",
                CLAUSE.format(notice),
            ]
            drive.upload("Shared/Contracts/Letter of 12 January.pdf", office.pdf("Amendment", letter))
        due |= {supplier: day(last)} if 0 <= last <= 27 else {}

    def made(work: Work) -> list[tuple[object, ...]]:
        tickets = [t for t in work.new_tickets() if t.project == "OPS" and t.status != "cancelled"]
        return [(" ".join(sorted(named(t.title, suppliers))), t.due, t.assignee) for t in tickets]

    def one_each(work: Work) -> float:
        return overlap(Counter(row[0] for row in made(work)).items(), [(supplier, 1) for supplier in due])

    def are_dated(work: Work) -> float:
        rows = set(made(work))
        right = [{row for row in rows if row[0] == name} == {(name, due[name], "noor")} for name in due]
        return sum(right) / len(due)

    return [
        Checkpoint("Just those contracts have a ticket", one_each, 3),
        Checkpoint("Noor has them, due on the last day", are_dated, 3),
    ]
