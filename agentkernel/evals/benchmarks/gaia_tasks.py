"""GAIA (arXiv 2311.12983): questions that need the web, files and code, each with one short answer."""

import re

from agentkernel.core.errors import UsageError
from agentkernel.core.prompts import Prompts
from agentkernel.evals import scorers
from agentkernel.evals.benchmarks.data_files import HIDDEN, Overrides, attachment, find, tasks_from
from agentkernel.evals.tasks.records import TaskRecord, read_records
from agentkernel.evals.tasks.task import AnyPath, Task
from agentkernel.grading import Score

_SOURCE = "GAIA (the gated data set gaia-benchmark/GAIA on Hugging Face)"
_SPLITS = ("validation", "test")
_PLACEHOLDER_ID = "0-0-0-0-0"
_MARKED = re.compile(r"FINAL ANSWER:(.*)")


def gaia(folder: AnyPath, split: str = "validation", *, prompts: Overrides = None) -> list[Task]:
    """Load GAIA's tasks. The answers of the `test` split are hidden, so its scores are missing.

    `folder` holds 2023/validation and 2023/test, each with its attachments and a metadata.parquet or
    metadata.jsonl.
    """
    if split not in _SPLITS:
        raise UsageError(f"GAIA's split is 'validation' or 'test', not {split!r}.")
    path = find(folder, f"2023/{split}", ["metadata.jsonl", "metadata.parquet"], _SOURCE)
    if (found := path.absolute().parent.name) in _SPLITS and found != split:
        raise UsageError(f"{path} is of GAIA's {found} split, and split is {split!r}. Change one of them.")
    wording = Prompts(prompts)

    def task(record: TaskRecord) -> Task:
        file = attachment(record, "file_name", path.parent) if record.get("file_name") else None
        answer = record.optional_text("Final answer")
        return Task(
            record.text("task_id"),
            wording.render("gaia", question=record.text("Question"), file=file and file.name),
            None if answer == "?" else answer,
            files=[file] if file else [],
            scorer=_score,
            tags={"level": _level(record)},
        )

    records = [record for record in read_records(path) if record.get("task_id") != _PLACEHOLDER_ID]
    return tasks_from(path, records, task)


def _level(record: TaskRecord) -> int:
    if (level := record.text("Level")) not in ("1", "2", "3"):
        raise record.error("Level", f"must be 1, 2 or 3, not {level!r}.")
    return int(level)


def _score(answer: str, expected: str | None) -> Score:
    if expected is None:
        return Score(None, HIDDEN)
    marked = _MARKED.search(answer)
    return Score(scorers.gaia(marked[1].strip() if marked else answer, expected))
