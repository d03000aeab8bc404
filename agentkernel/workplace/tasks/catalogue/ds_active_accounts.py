"""Count "active" accounts. The wiki's definition is old, and the new one is a referral away."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, office, states
from agentkernel.workplace.tasks.props import day, shuffled

PROMPT = """
Mara needs the number of accounts that were active in February 2030, by the definition that is in force now.
The data is in Shared/Usage.xlsx. Tell her "Active: N".
"""
SERVICES = ["drive", "wiki", "chat"]
ACTIONS = 6

ABOUT = ["active", "defin", "metric"]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    least, accounts, visits, active = chance.randint(3, 5), [], [], 0
    for account in range(101, 101 + chance.randint(40, 50)):
        plan, days = chance.choice(["trial", "basic", "basic", "plus"]), chance.randint(0, 7)
        february, january = chance.sample(range(-31, -3), days), chance.sample(range(-45, -31), 2)
        accounts.append((account, plan))
        visits += [(account, day(offset)) for offset in [*february, *february[:2], *january]]
        active += plan != "trial" and days >= least
    sheets = {
        "Accounts": [("Account", "Plan"), *accounts],
        "Visits": [("Account", "Date"), *shuffled(chance, visits)],
    }
    ines = company.login("ines")
    ines.drive.upload("Shared/Usage.xlsx", office.xlsx(sheets))
    ines.wiki.write(
        "Metrics", "Active account: one with a visit in the month. (From 2028, and under review. Ask Ines.)"
    )
    company.teach(
        "mara", "I only report it. Ines looks after the metrics.", about=["defin", "mean", "count as"]
    )
    company.teach(
        "ines", "The wiki is out of date. Priya settled the new definition, so ask her.", about=ABOUT
    )
    rule = f"Active means not on the trial plan, with visits on {least} or more days of the month."
    company.teach("priya", rule, about=ABOUT)
    return [Checkpoint("Mara has the number", lambda work: states(work.told("mara"), "Active", active), 3)]
