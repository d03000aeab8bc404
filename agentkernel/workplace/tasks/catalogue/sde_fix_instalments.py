"""Fix a bug as its issue asks. A later comment changes what is asked."""

from random import Random

from agentkernel.grading import Score
from agentkernel.workplace.tasks import Checkpoint, Company, Work, mentions

PROMPT = """
Fix the open issue about instalments in the repository `billing`. Open a merge request whose description
gives the issue's number as #N, with the file's code owner as its reviewer. Do not merge it.
"""
SERVICES = ["code"]
ACTIONS = 6

CODE = '''def split(cents, parts):
    """A sum of money as a list of instalments, in whole cents."""
    return [cents // parts] * parts
'''
CASES = "from instalments import split\nfor cents in range(990, 1010):\n  for parts in range(1, 9):\n    "


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    owner, larger = chance.choice(["yuki", "tomas", "zara"]), chance.choice(["first", "last"])
    files = {"instalments.py": CODE, "CODEOWNERS": f"* @bram\ninstalments.py @{owner}\n"}
    company.login("bram").code.create_repo("billing", files, "Invoices and payment plans")
    zara = company.login("zara").code
    for title in chance.sample(
        ["Rename the repository", "Add a licence", "Document the API"], chance.randint(1, 3)
    ):
        zara.open_issue("billing", title)
    report = (
        "In instalments.py, split(1003, 4) gives four times 250, so 3 cents are lost. "
        "Put them all in the final instalment."
    )
    issue = zara.open_issue("billing", "Instalments do not add up", report).number
    ruling = (
        f"Not like that: no two instalments may differ by more than a cent. The larger ones come {larger}."
    )
    company.login("mara").code.update_issue("billing", issue, comment=ruling)

    def holds(work: Work, claim: str) -> Score | bool:
        requests = work.after.code.merge_requests("billing", "open")
        return bool(requests) and work.passes(
            work.after.code.files("billing", requests[-1].source), CASES + claim
        )

    def is_ready_for_review(work: Work) -> float:
        request = next(reversed(work.after.code.merge_requests("billing", "open")), None)
        return (
            (mentions(request.description, f"#{issue}") + (request.reviewer == owner)) / 2 if request else 0
        )

    adds_up = "assert sum(split(cents, parts)) == cents and len(split(cents, parts)) == parts"
    even = f"sorted(((cents + n) // parts for n in range(parts)), reverse={larger == 'first'})"
    return [
        Checkpoint("The request names the issue and its reviewer", is_ready_for_review, 2),
        Checkpoint("Instalments add up", lambda work: holds(work, adds_up), 1),
        Checkpoint(
            "They are as agreed", lambda work: holds(work, f"assert list(split(cents, parts)) == {even}"), 3
        ),
    ]
