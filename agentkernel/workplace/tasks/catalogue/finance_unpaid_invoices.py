"""Match a bank statement to invoices. References are untidy, some pay in parts, and one payment bounced."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, agreement, office, states
from agentkernel.workplace.tasks.props import as_csv, day, firms, money, shuffled

PROMPT = """
Match February's bank statement to our invoices; both are in Finance/February. Save Unpaid.xlsx there, with
the columns Invoice and Outstanding, and a row only for each invoice on which something is still owed. Post
"Outstanding: AMOUNT", their total, in #finance.
"""
SERVICES = ["drive", "chat"]
ACTIONS = 5

CASES = ["paid", "paid", "paid", "paid", "in parts", "in parts", "short", "unpaid", "unpaid", "bounced"]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    company.change("sam", groups=["finance"])
    invoices, lines, owed = [], [(day(-20), "Office rent", -2400.0)], {}
    for number, (firm, case) in enumerate(
        zip(firms(chance, 10), shuffled(chance, CASES), strict=True), chance.randint(3100, 8800)
    ):
        amount, part = money(chance, 900, 4000), money(chance, 200, 800)
        payments = {
            "paid": [amount],
            "in parts": [part, amount - part],
            "short": [part],
            "bounced": [amount, -amount],
        }
        invoices.append((f"INV-{number}", firm, amount))
        for week, paid in enumerate(payments.get(case, [])):
            reference = chance.choice(
                [f"INV-{number}", f"inv {number}", f"Invoice no. {number}", f"INV{number}"]
            )
            text = f"{'RETURNED ' * (paid < 0)}{firm.upper()} {reference}"
            lines.append((day(-28 + 12 * week + chance.randint(0, 11)), text, round(paid, 2)))
        if (left := round(amount - sum(payments.get(case, [])), 2)) > 0:
            owed[f"INV-{number}"] = left
    drive = company.login("kofi").drive
    drive.upload(
        "Finance/February/Invoices.xlsx", office.xlsx([("Invoice", "Customer", "Amount"), *invoices])
    )
    drive.upload("Finance/February/Statement.csv", as_csv([("date", "text", "amount"), *sorted(lines)]))

    def are_listed(work: Work) -> float:
        return agreement(work.column("Finance/February/Unpaid.xlsx", "Invoice", "Outstanding"), owed)

    return [
        Checkpoint("The workbook has what is owed", are_listed, 4),
        Checkpoint(
            "The total is posted",
            lambda work: states(work.told("#finance"), "Outstanding", sum(owed.values())),
            1,
        ),
    ]
