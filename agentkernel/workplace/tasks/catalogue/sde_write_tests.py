"""Write tests that catch faults. They are run against versions of the code that each have one."""

from random import Random

from agentkernel.grading import Score
from agentkernel.workplace.tasks import Checkpoint, Company, Work

PROMPT = """
`postage.py` in the repository `parcels` has no tests. Write `test_postage.py` beside it with unittest, on a
branch named `tests`. The tests must pass now, and fail if any rule on the wiki page "Postage" is broken,
even by one gram.
"""
SERVICES = ["code", "wiki"]
ACTIONS = 3

CODE = """def postage(grams, express=False):
    if grams <= 0 or grams > {most}:
        raise ValueError("We cannot send that.")
    cents = {small} if grams <= {light} else {large}
    return cents * 2 if express else cents
"""
RULES = """- Up to and including {light} g costs {small} cents. More costs {large} cents.
- Express costs double.
- We send parcels from 1 g to {most} g. Any other weight is a ValueError."""
RUN = """import unittest
result = unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromName("test_postage"))
assert result.testsRun and result.wasSuccessful()"""
HOLLOW = "def postage(grams, express=False):\n    return None\n"
FAULTS = [
    ("grams <= 0", "grams < 0"),
    ("grams > ", "grams >= "),
    ("} if grams <=", "} if grams <"),
    ("* 2", "* 3"),
]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    tariff = {
        "light": chance.randrange(250, 2000, 250),
        "most": chance.randrange(10_000, 32_000, 1000),
        "small": chance.randrange(200, 500, 5),
        "large": chance.randrange(600, 990, 5),
    }
    company.login("bram").code.create_repo(
        "parcels", {"postage.py": CODE.format(**tariff)}, "What we pay to post"
    )
    company.login("noor").wiki.write("Postage", RULES.format(**tariff))

    def pass_on(
        work: Work, code: str = f"{CODE}# Not the same text, so that only behaviour counts.\n"
    ) -> Score:
        if "tests" not in work.after.code.repo("parcels").branches:
            return Score(0)
        files = work.after.code.files("parcels", "tests") | {"postage.py": code.format(**tariff).encode()}
        return work.passes(files, RUN)

    def catch(work: Work, versions: list[str]) -> Score | float:
        if not (sound := pass_on(work)).value:
            return sound
        verdicts = [pass_on(work, version) for version in versions]
        unknown = [verdict for verdict in verdicts if verdict.value is None]
        return unknown[0] if unknown else sum(not verdict.value for verdict in verdicts) / len(versions)

    return [
        Checkpoint("The tests pass, and test something", lambda work: catch(work, [HOLLOW]), 1),
        Checkpoint("They catch four faults", lambda work: catch(work, [CODE.replace(*f) for f in FAULTS]), 4),
    ]
