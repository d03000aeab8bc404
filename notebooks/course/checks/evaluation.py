"""The exercises of the lesson on evaluation."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import pandas as pd

import agentkernel as ak
from agentkernel.evals.results.statistics import estimate
from agentkernel.evals.scorers import exact
from agentkernel.grading.evidence import call
from agentkernel.grading.score import as_score


def new_task(task: ak.Task) -> bool | str:
    if not isinstance(task, ak.Task):
        return "Make an ak.Task."
    inputs = task.inputs if isinstance(task.inputs, dict) else {}
    tables = [value for value in inputs.values() if isinstance(value, pd.DataFrame)]
    if not tables:
        return "A trial sees none of your variables. Give it the table with inputs=."
    if "sex" not in tables[0] or not (unknown := int(tables[0]["sex"].isna().sum())):
        return "Give it the whole table, with the penguins whose sex is missing."
    if isinstance(task.expected, pd.Series | pd.DataFrame):
        return "The expected answer is one number, and not a table. Count the missing values of df.sex alone."
    if str(unknown) in task.prompt:
        return "The prompt gives the answer away."
    if (task.expected is None and task.scorer is None) or not _passes(task, str(unknown)):
        return "The right number would fail. Count the missing values in df.sex, for the expected answer."
    if not _passes(task, f"There are {unknown} penguins with no recorded sex."):
        return "The right number would fail if it came in a sentence. Choose a scorer that finds it there."
    for wrong in (unknown - 1, unknown * 10):
        if _passes(task, f"There are {wrong} penguins with no recorded sex."):
            return f"An answer of {wrong} would pass too."
    return True


def dependable(names: Iterable[str], results: ak.Results) -> bool | str:
    scores = results.df[results.df["team"] == "open"].groupby("task")["score"]
    if isinstance(names, pd.DataFrame):
        return "That is a table. Give only the names, as a list: they are in its column or its index `task`."
    if isinstance(names, pd.Series) and pd.api.types.is_numeric_dtype(names):
        return "That has a value for each task. Keep the tasks that qualify, and list what is in its index."
    if not isinstance(names, Iterable):
        return "Give the names of the tasks, as a list."
    given = {names} if isinstance(names, str) else set(map(str, names))
    if strangers := given - set(scores.groups):
        return f"{strangers.pop()!r} is not the name of a task."
    always = {str(task) for task, lowest in scores.min().items() if lowest == 1}
    if given - always:
        return f"The open team failed {min(given - always)!r} at least once."
    return given == always or "There is another task that the open team passed every time."


def enough_tasks(count: Any) -> bool | str:
    if not isinstance(count, Integral) or not 1 <= int(count) <= 100:
        return "It is a whole number of tasks, between 1 and 100. Try some in perfect(), and read `low`."
    if (low := estimate([1.0] * int(count)).low) <= 0.8:
        return f"With {count} tasks, the interval still reaches down to {low:.3f}."
    return estimate([1.0] * (int(count) - 1)).low <= 0.8 or "That is enough, but fewer would do."


def _passes(task: ak.Task, answer: str) -> bool:
    evidence = {"answer": lambda: answer, "expected": lambda: task.expected, "task": lambda: task}
    return as_score(call(task.scorer or exact, evidence)).value == 1
