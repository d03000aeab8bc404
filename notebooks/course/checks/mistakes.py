"""Mistakes that several exercises share. Each function returns advice, or `None` if there is none to give."""

from numbers import Real
from typing import Any

import pandas as pd

import agentkernel as ak
from agentkernel.core.run import journal_of

_NOT_CODE = {
    "task": "the task",
    "plan": "the plan",
    "execute": "the code's output",
    "progress": "a progress ledger",
    "answer": "the answer",
}


def not_a_fork(answer: Any, example: str) -> str | None:
    if isinstance(answer, ak.Step):
        return "That is what step() returned. Keep the fork in the variable, and step it on the next line."
    if not isinstance(answer, ak.Run) or answer.parent is None:
        return f"The answer is a fork: {example}."
    return None


def code_did_not_run(fork: ak.Run) -> str | None:
    """For a fork that was to replace its parent's code and run it."""
    edits = [step for step in fork if step.kind == "code" and step.details.get("edited")]
    if not edits:
        return _not_replaced(fork)
    if fork.status == "waiting":
        return "The code is waiting for your approval. Read the fork's pending, and call approve() on it."
    output = next((each for each in list(fork)[edits[-1].index :] if each.kind == "execute"), None)
    if output is None:
        return "The code is in place, but has not run. Call step() on the fork."
    return None if output.ok else f"The code failed:\n{output.content}"


def _not_replaced(fork: ak.Run) -> str:
    journal = journal_of(fork)
    step = fork[journal.record.forked_at or 0]
    if step.kind == "code":
        return "The fork still has the model's code. Give it yours with replace=."
    code_steps = [each.index for each in journal.store.steps(str(fork.parent)) if each.kind == "code"]
    where = f"The code is at step {code_steps[-1]}, so fork there." if code_steps else "That run has no code."
    what = _NOT_CODE.get(step.kind, f"a {step.kind} step")
    return f"You forked at step {step.index}, which is {what}. {where}"


def not_a_number(answer: Any) -> str | None:
    if isinstance(answer, Real) and not isinstance(answer, bool):
        return None
    if isinstance(answer, pd.DataFrame):
        return "That is a table, and the answer is one number. len() counts a table's rows."
    if pd.api.types.is_list_like(answer):
        return (
            f"That is a {type(answer).__name__} of values, and the answer is one number. "
            "Add the values up, or pick out the one that you want."
        )
    if isinstance(answer, str):
        return "That is a text, and the answer is one number, with no quotes or units."
    if callable(answer):
        return "That is a function, and the answer is one number. Did you leave out the () after its name?"
    return f"The answer is one number, and that is {answer!r}."
