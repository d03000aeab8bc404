"""DABench (arXiv 2401.05507): questions about a table, with closed-form answers."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from agentkernel.core.errors import UsageError
from agentkernel.core.prompts import Prompts
from agentkernel.evals.benchmarks.data_files import Overrides, attachment, find, tasks_from
from agentkernel.evals.scorers import dabench_rules
from agentkernel.evals.tasks.records import TaskRecord, read_records
from agentkernel.evals.tasks.scoring import NO_ANSWER_KEY
from agentkernel.evals.tasks.task import AnyPath, Task
from agentkernel.grading import Score
from agentkernel.world.documents import read_table
from agentkernel.world.documents.errors import warn

if TYPE_CHECKING:
    import pandas as pd

_SOURCE = "DABench (the InfiAgent/InfiAgent repository on GitHub)"


def dabench(folder: AnyPath, *, prompts: Overrides = None) -> list[Task]:
    """Load DABench's tasks. Each has its table as a file, and as the DataFrame `df`.

    `folder` holds examples/DA-Agent/data, with da-dev-questions.jsonl, da-dev-labels.jsonl and da-dev-tables.

    A task passes if every labelled @name[value] is in the answer, as the same text or within 0.000001.
    """
    questions = find(folder, "examples/DA-Agent/data", ["da-dev-questions.jsonl"], _SOURCE)
    labels, wording = _labels(questions.with_name("da-dev-labels.jsonl")), Prompts(prompts)
    table_in = cache(_table)

    def task(record: TaskRecord) -> Task:
        table = attachment(record, "file_name", questions.with_name("da-dev-tables"))
        prompt = wording.render(
            "dabench",
            file=table.name,
            question=record.text("question"),
            constraints=record.optional_text("constraints"),
            format=record.text("format"),
        )
        return Task(
            record.text("id"),
            prompt,
            labels.get(record.text("id")),
            files=[table],
            inputs={"df": table_in(table).copy(deep=False)},
            scorer=_score,
            tags={"level": record.optional_text("level")},
        )

    tasks = tasks_from(questions, read_records(questions), task)
    if unlabelled := [task.id for task in tasks if task.expected is None]:
        note = f"da-dev-labels.jsonl has no label for {len(unlabelled)} of them, such as {unlabelled[0]}"
        warn(questions.name, [f"{note}. Their scores will be missing."])
    return tasks


def _labels(path: Path) -> dict[str, dict[str, str]]:
    labels = {}
    for record in read_records(path) if path.exists() else ():
        question, pairs = record.text("id"), record.need("common_answers", list, "a list of [name, value]")
        try:
            labels[question] = dabench_rules.labels(pairs)
        except UsageError:
            raise record.error("common_answers", "must be a list of [name, value].") from None
    return labels


def _table(path: Path) -> "pd.DataFrame":
    """Read a table with pandas' defaults, since that is how the labels were made."""
    import pandas as pd

    try:
        return pd.read_csv(path, low_memory=False)
    except ValueError:
        return read_table(path)


def _score(answer: str, expected: dict[str, str] | None) -> Score:
    if expected is None:
        return Score(None, NO_ANSWER_KEY)
    marks = dabench_rules.marks(answer, expected)
    right = sum(marks.values())
    details = {"values_right": right, "values_labelled": len(marks), "share_right": right / len(marks)}
    return Score(right == len(marks), details=details)
