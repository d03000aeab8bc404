"""Fill in a workbook's column, by value or by formula. Part years and small purchases have their rules."""

from datetime import date
from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, agreement, office, same, states
from agentkernel.workplace.tasks.props import as_markdown

PROMPT = """
Fill in the column Depreciation in Finance/Assets.xlsx for the year 2029, by the wiki's rules, and leave
the costs as they are. Formulas are welcome. Tell Kofi "Total: AMOUNT".
"""
SERVICES = ["drive", "wiki", "chat"]
ACTIONS = 5

RULES = """An asset loses the same share of its cost in each month of its life. Its first month is the one
after it was bought. Anything that cost less than {small} is instead written off whole in the year in which
it was bought.

"""
PATH = "Finance/Assets.xlsx"


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    company.change("sam", groups=["finance"])
    lives, small = {"Computer": 36, "Furniture": chance.choice([60, 72, 120])}, chance.choice([400, 500, 800])
    bought = [
        ("Computer", 2025),
        ("Computer", 2026),
        ("Computer", 2028),
        ("Computer", 2029),
        ("Furniture", 2027),
        ("Furniture", 2029),
    ]
    assets = [(kind, year, 360 * chance.randint(3, 15)) for kind, year in bought]
    assets += [("Furniture", year, chance.randint(120, small - 1)) for year in (2028, 2029)]
    rows, costs, charges = [], {}, {}
    for number, (kind, year, cost) in enumerate(chance.sample(assets, len(assets)), 1):
        name, month = f"A-{number}", chance.randint(2, 10)
        months = sum(1 <= 12 * (2029 - year) + each - month <= lives[kind] for each in range(1, 13))
        rows.append((name, kind, date(year, month, chance.randint(1, 28)), cost))
        costs[name], charges[name] = (
            cost,
            float(cost * (year == 2029) if cost < small else cost * months / lives[kind]),
        )
    kofi = company.login("kofi")
    kofi.drive.upload(PATH, office.xlsx([("Asset", "Kind", "Bought", "Cost", "Depreciation"), *rows]))
    kofi.wiki.write(
        "Depreciation", RULES.format(small=small) + as_markdown([("Kind", "Life in months"), *lives.items()])
    )

    def is_filled_in(work: Work) -> float:
        are_kept = agreement(work.column(PATH, "Asset", "Cost"), costs) == 1
        cells = work.column(PATH, "Asset", "Depreciation")
        is_begun = any(same(cells.get(name.lower()), charge) for name, charge in charges.items() if charge)
        return are_kept * is_begun * agreement({name: cell or 0 for name, cell in cells.items()}, charges)

    return [
        Checkpoint("Each asset has its charge", is_filled_in, 4),
        Checkpoint(
            "Kofi has the total", lambda work: states(work.told("kofi"), "Total", sum(charges.values())), 1
        ),
    ]
