"""Settle nine claims against their receipts and the policy, and tell those who get less than they asked."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, agreement, office, states
from agentkernel.workplace.tasks.props import day, money, shuffled

PROMPT = """
Settle the expense claims in your mail by the wiki's policy. Save Finance/Claims.xlsx with the columns Claim
(such as C-123) and Approved, the amount to pay. Tell each person who gets less than they claimed
"Approved: AMOUNT". Do not write to the other claimants.
"""
SERVICES = ["mail", "wiki", "drive"]
ACTIONS = 27

POLICY = """Receipts are in `Finance/Receipts`, under the claim's number. We pay what the receipt shows,
and never more than was claimed. We pay nothing without a receipt, or for one dated before {oldest}. We do
not pay for wine. For a meal we pay at most {cap}, after taking off any wine."""
STAFF = ["odile", "bram", "yuki", "tomas", "zara", "priya", "felix", "ines", "noor"]
CASES = ["sound", "sound", "sound", "modest", "dear", "wine", "old", "inflated", "lost"]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    company.change("sam", groups=["finance"])
    kofi, cap = company.login("kofi"), chance.randrange(40, 65, 5)
    approved, cut = dict[str, float](), dict[str, float]()
    kofi.wiki.write("Expense policy", POLICY.format(oldest=day(-60), cap=cap))
    for number, login, case in zip(
        chance.sample(range(100, 999), 9), STAFF, shuffled(chance, CASES), strict=True
    ):
        claim, is_meal = f"C-{number}", case in ("modest", "dear", "wine")
        price = (
            money(chance, cap + 5, cap + 90) if case == "dear" or not is_meal else money(chance, 15, cap - 12)
        )
        items = {"Meal" if is_meal else "Train ticket": price} | (
            {"Wine": money(chance, 5, 11)} if case == "wine" else {}
        )
        claimed = sum(items.values()) + 18 * (case == "inflated")
        lines = [
            f"Date: {day(-chance.randint(5, 50) - 60 * (case == 'old'))}",
            *(f"{k}: {v:.2f}" for k, v in items.items()),
        ]
        if case != "lost":
            kofi.drive.upload(f"Finance/Receipts/{claim}.pdf", office.pdf("Receipt", lines))
        company.login(login).mail.send(
            "sam", f"Expense claim {claim}", f"I claim {claimed:.2f} for {'a meal' if is_meal else 'travel'}."
        )
        approved[claim] = 0.0 if case in ("old", "lost") else float(cap) if case == "dear" else price
        cut |= {login: approved[claim]} if case not in ("sound", "modest") else {}

    def are_settled(work: Work) -> float:
        return agreement(work.column("Finance/Claims.xlsx", "Claim", "Approved"), approved)

    def are_told(work: Work) -> float:
        troubled = {*cut, *filter(work.told, STAFF)}
        return sum(states(work.told(login), "Approved", amount) for login, amount in cut.items()) / len(
            troubled
        )

    return [
        Checkpoint("Each claim has its amount", are_settled, 6),
        Checkpoint("Those who get less are told", are_told, 3),
    ]
