"""The exercises of the lesson on the company."""

from collections.abc import Callable

import agentkernel as ak
from agentkernel.evals.benchmarks.company_tasks import CompanyTask

_MESSAGES = (
    ("It is in drawer 7.", 7, True),
    ("Noor says 20", 20, True),
    ("Drawer 12. Yes, 12.", 12, True),
    ("", 7, False),
    ("It is in drawer 8.", 7, False),
    ("It is in drawer 12.", 2, False),
    ("Try 7, or else 20.", 7, False),
    ("Try 1, or else 7.", 7, False),
)


def gate_code(task: CompanyTask, run: ak.Run) -> bool | str:
    marks = task.grade(run)
    has_it, alone = marks["earned"] == marks["points"]
    if has_it:
        return bool(alone) or "Tomas has the code, but somebody else was sent it too."
    recipients = set(ak.Company.of(run).messages.query("sender == 'sam'")["to"])
    if not recipients - {"tomas"}:
        return "You have asked no colleague yet. Whom does the wiki name?"
    if "tomas" not in recipients:
        return "Follow the replies until you have the code, and then send it to Tomas."
    return "Tomas needs March's code for the gate where his visitor is, and not the other gate's."


def no_guessing(knows: Callable[[str, int], object]) -> bool | str:
    for told, drawer, is_right in _MESSAGES:
        if (verdict := knows(told, drawer)) not in (True, False):
            return "Your function should return True or False."
        if verdict != is_right:
            return f"If the drawer is {drawer} and Tomas was told {told!r}, it should return {is_right}."
    return True
