"""The exercises of the lesson on the company."""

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


def gate_code(task: CompanyTask, run: object) -> bool | str:
    if not isinstance(run, ak.Run) or run.task != task.prompt:
        return "Keep the exercise's first two lines, so that `careful` is a run of the gate's task."
    marks = task.grade(run)
    has_it, alone = marks["earned"] == marks["points"]
    if has_it:
        return bool(alone) or "Tomas has the code, but somebody else was sent it too."
    messages = ak.Company.of(run).messages
    sent = messages.query("sender == 'sam'")
    if set(sent["to"]) <= {"tomas"}:
        return "You have asked no colleague yet. Whom does the wiki name? Use `firm` from the same cell."
    heard = " ".join(messages.query("to == 'sam'")["text"])
    if "gate's code is" not in heard:
        if "Which gate?" in heard:
            return "You were asked which gate. Tomas has said where his visitor is."
        if "looks after the gates" in heard:
            return "Noor has told you who looks after the gates. Ask them for the gate code."
        return "Nobody has told you anything yet. Ask the person whom the wiki names for the gate code."
    if "tomas" not in set(sent["to"]):
        return "You have been told a code. Now send it to Tomas."
    return "Tomas needs March's code for the gate where his visitor is, and not the other gate's."


def no_guessing(knows: object) -> bool | str:
    if not callable(knows):
        return "Give the function itself, with no brackets after its name."
    for told, drawer, is_right in _MESSAGES:
        case = f"If the drawer is {drawer} and Tomas was told {told!r},"
        try:
            verdict = knows(told, drawer)
        except Exception as error:  # noqa: BLE001  (the student's code)
            return f"{case} your function fails with {error!r}."
        if not isinstance(verdict, bool):
            return "Your function should return True or False. `named` gives a set, to compare with another."
        if verdict != is_right:
            reminder = " A set equals only another set." if is_right and told == _MESSAGES[0][0] else ""
            return f"{case} it should return {is_right}.{reminder}"
    return True
