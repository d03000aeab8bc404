"""Find the commit behind a bug. Its message hides it, and a later commit touches the same line."""

import re
from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work
from agentkernel.workplace.tasks.props import shuffled

PROMPT = """
Issue 1 in the repository `checkout` reports a regression. Find the commit that caused it. Comment on the
issue with that commit's id (7 characters or more) and no other commit's, and assign the issue to its author.
"""
SERVICES = ["code"]
ACTIONS = 9

CODE = """# {heading}
FREE_FROM = {threshold}
FEE = {fee}


def delivery(cents):
    return 0 if cents >= FREE_FROM else FEE
"""


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    culprit, tidier, *others = authors = shuffled(chance, ["bram", "yuki", "tomas", "zara"])
    threshold = chance.randrange(3000, 6000, 500)
    values = {"heading": "delivery", "threshold": str(threshold), "fee": "490"}
    company.login("bram").code.create_repo(
        "checkout", {"delivery.py": CODE.format(**values)}, maintainers=authors
    )
    harmless = [
        (others[0], "Raise the delivery fee", {"fee": "520"}),
        (others[1], "Round the fee", {"fee": "500"}),
    ]
    history = [
        (culprit, "Reword a comment", {"heading": "What delivery costs", "threshold": str(threshold * 10)}),
        (tidier, "Rewrite the free delivery threshold", {"threshold": f"{threshold * 10:_}  # cents"}),
    ]
    for commit in harmless:
        history.insert(chance.randint(0, len(history)), commit)
    ids = {}
    for author, message, changes in history:
        values |= changes
        ids[author] = company.login(author).code.commit(
            "checkout", "main", {"delivery.py": CODE.format(**values)}, message
        )
    report = f"An order of {threshold + 1000} cents used to be delivered free. Now it is charged."
    company.login("priya").code.open_issue("checkout", "Free delivery has gone", report)

    def names_the_commit(work: Work) -> bool:
        said = " ".join(comment.text for comment in work.after.code.issue("checkout", 1).comments).lower()
        log = [commit.sha for commit in work.before.code.log("checkout")]
        return {sha for sha in log for id in re.findall("[0-9a-f]{7,}", said) if sha.startswith(id)} == {
            ids[culprit]
        }

    return [
        Checkpoint("A comment names the commit", names_the_commit, 3),
        Checkpoint(
            "Its author has the issue",
            lambda work: work.after.code.issue("checkout", 1).assignee == culprit,
            1,
        ),
    ]
