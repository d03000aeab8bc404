"""AssistantBench (arXiv 2407.15711): errands on the live web, with partial credit."""

from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.prompts import Prompts
from agentkernel.evals.benchmarks.data_files import HIDDEN, Overrides, find, tasks_from
from agentkernel.evals.scorers import assistantbench_rules
from agentkernel.evals.tasks.records import TaskRecord, read_records
from agentkernel.evals.tasks.task import AnyPath, Task
from agentkernel.grading import Score

_SOURCE = "AssistantBench (the data set AssistantBench/AssistantBench on Hugging Face)"
_FILES = ("assistant_bench_v1.0_dev.jsonl", "assistant_bench_v1.0_test.jsonl")


def assistantbench(folder: AnyPath, split: str = "dev", *, prompts: Overrides = None) -> list[Task]:
    """Load AssistantBench's tasks. The answers of the `test` split are hidden, so its scores are missing.

    `folder` holds assistant_bench_v1.0_dev.jsonl and assistant_bench_v1.0_test.jsonl.

    A number scores 1 - ln(larger / smaller), and at least 0. A text scores the F1 of the two sets of words,
    and JSON records the F1 of their values. A list scores the best pairing of its items.
    """
    if split not in ("dev", "validation", "test"):
        raise UsageError(f"AssistantBench's split is 'dev' or 'test', not {split!r}.")
    wanted, other = _FILES[::-1] if split == "test" else _FILES
    if (path := find(folder, "", [wanted], _SOURCE)).name == other:
        raise UsageError(f"{path} is not of the split {split!r}. Change the one or the other.")
    wording = Prompts(prompts)

    def task(record: TaskRecord) -> Task:
        return Task(
            record.text("id"),
            wording.render("assistantbench", question=record.text("task")),
            record.optional_text("answer"),
            scorer=_score,
            tags={"difficulty": record.optional_text("difficulty")},
        )

    return tasks_from(path, read_records(path), task)


def _score(answer: str, expected: Any) -> Score:
    """Score an answer. The means of the details are the published answer rate, precision and exact match."""
    answered = assistantbench_rules.is_answered(answer)
    if expected is None:
        return Score(None, HIDDEN, {"answered": answered})
    value = assistantbench_rules.assistantbench(answer, expected)
    details = {"answered": answered, "precision": value if answered else None, "exact_match": value == 1}
    return Score(value, details=details)
