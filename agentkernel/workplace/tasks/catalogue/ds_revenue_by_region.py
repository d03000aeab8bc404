"""Join two tables into a confidential workbook. Orders come in three currencies, and some were refunded."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, agreement, office
from agentkernel.workplace.tasks.props import as_csv, as_markdown, firms

PROMPT = """
From the files in Shared/Sales, work out our revenue in dollars for each region, by the wiki's rules. Save it
on the drive as Sam/Revenue.xlsx, with the columns Region and Revenue. Mara must be able to view it but not
edit it, and nobody else may see it.
"""
SERVICES = ["drive", "wiki"]
ACTIONS = 7

PATH = "Sam/Revenue.xlsx"


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    rates = {"USD": 1.0, "EUR": chance.randint(104, 119) / 100, "GBP": chance.randint(121, 138) / 100}
    regions = dict(zip(firms(chance, 9), ["North", "South", "West"] * 3, strict=True))
    orders, revenue = [], dict.fromkeys(regions.values(), 0.0)
    for number, customer in enumerate(list(regions) * 5, 5001):
        amount, currency = chance.randint(90, 2400), chance.choice(list(rates))
        status = "refunded" if number % 7 == 0 else chance.choice(["paid", "paid", "invoiced"])
        orders.append((number, customer, amount, currency, status))
        revenue[regions[customer]] += amount * rates[currency] * (status != "refunded")
    kofi = company.login("kofi")
    kofi.drive.upload(
        "Shared/Sales/Orders.csv", as_csv([("order", "customer", "amount", "currency", "status"), *orders])
    )
    kofi.drive.upload(
        "Shared/Sales/Customers.xlsx", office.xlsx([("Customer", "Region"), *sorted(regions.items())])
    )
    rules = "Revenue is every order that was not refunded, paid yet or not, at these rates.\n\n"
    kofi.wiki.write("Revenue", rules + as_markdown([("Currency", "Dollars"), *rates.items()]))

    def is_for_mara_alone(work: Work) -> bool:
        others = [person.login for person in work.after.people.list() if person.login != work.login]
        access = {login: work.after.company.login(login).drive.access(PATH) for login in others}
        return bool(work.table(PATH, "Region")) and access == dict.fromkeys(others, "none") | {"mara": "view"}

    return [
        Checkpoint(
            "Each region's revenue is right",
            lambda work: agreement(work.column(PATH, "Region", "Revenue"), revenue),
            3,
        ),
        Checkpoint("Mara alone can view it", is_for_mara_alone, 1),
    ]
