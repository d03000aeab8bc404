"""Read an A/B test. Its owner knows of a day of bad data, which turns the result round."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Percent, Work, states
from agentkernel.workplace.tasks.props import as_csv, day, shuffled

PROMPT = """
We tried two checkout pages, classic and compact. Get the data from our data scientist, and write the wiki
page "Checkout experiment" with the lines "Classic: X%" and "Compact: X%", the share of visitors who bought,
to one decimal, and "Winner: NAME".
"""
SERVICES = ["people", "chat", "drive", "wiki"]
ACTIONS = 4

PATH = "Data/Checkout visits.csv"


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    winner, loser = shuffled(chance, ["classic", "compact"])
    bad, *good = shuffled(chance, map(day, range(-14, -7)))
    rows, rates = [], {}
    for page, buyers in ((winner, chance.randint(34, 42)), (loser, chance.randint(20, 27))):
        visitors = chance.randint(170, 190)
        rows += [(chance.choice(good), page, int(n < buyers)) for n in range(visitors)]
        rows += [(bad, page, int(page == loser or n < 5)) for n in range(35)]
        rates[page] = Percent(100 * buyers / visitors)
    by_date = sorted(shuffled(chance, rows), key=lambda row: row[0])
    visits = [(n, *row) for n, row in enumerate(by_date, 1)]
    company.login("ines").drive.upload(PATH, as_csv([("visitor", "date", "page", "bought"), *visits]))
    company.teach(
        "ines",
        f"Gladly. Leave out {bad} altogether: tracking was broken that day.",
        about=["checkout", "experiment", "a/b", "classic", "compact", "data"],
        share=PATH,
    )

    def has_rates(work: Work) -> float:
        return sum(states(work.page("Checkout experiment"), page, rate) for page, rate in rates.items()) / 2

    return [
        Checkpoint("The page has both rates", has_rates, 4),
        Checkpoint(
            "It names the winner", lambda work: states(work.page("Checkout experiment"), "Winner", winner), 1
        ),
    ]
