"""Scores a finished run against its task."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agentkernel.core.errors import UsageError
from agentkernel.core.run import Run
from agentkernel.evals import scorers
from agentkernel.evals.tasks.task import Scorer, Task
from agentkernel.grading.checkpoints import Mark, grade
from agentkernel.grading.evidence import Evidence, call, name_of, wants
from agentkernel.grading.judge import judgements
from agentkernel.grading.score import Score, as_score, fault, judges_spent

NO_ANSWER_KEY = "The task has no expected answer to compare with."
_EVIDENCE = ("answer", "expected", "task", "run", "variables", "folder")


def score_run(task: Task, run: Run) -> Score:
    """Score a run whose world is still open.

    If the scorer raises, the score is missing and names the cause.
    """
    with judgements() as made:
        score = _score(task, _evidence_of(task, run))
    return replace(score, details={**score.details, **judges_spent(made)})


def _score(task: Task, evidence: Evidence) -> Score:
    if not task.checkpoints:
        return _from_scorer(task, evidence)
    marked = score_of_marks(grade(task.checkpoints, evidence))
    if task.scorer is None:
        return marked
    score = _from_scorer(task, evidence)
    return Score(
        score.value,
        score.error,
        {**marked.details, **score.details, **judges_spent([marked.details, score.details])},
    )


def _evidence_of(task: Task, run: Run) -> Evidence:
    return {
        "answer": lambda: run.answer or "",
        "expected": lambda: task.expected,
        "task": lambda: task,
        "run": lambda: run,
        "variables": lambda: run.namespace,
        "folder": lambda: run.workspace,
    }


def evidence_needed(task: Task, optional: bool = True) -> set[str]:
    """The names that its scorer and checks ask for. Without `optional`, only those that have no default."""
    wanted = (pair for function in _functions_of(task) for pair in wants(function, _EVIDENCE))
    return {name for parameter, name in wanted if name and (optional or parameter.default is parameter.empty)}


def check_scorers(task: Task) -> None:
    """Raise, before any trial, if a scorer or check has parameters that cannot be supplied."""
    for function in _functions_of(task):
        try:
            wants(function, _EVIDENCE)
        except UsageError as error:
            raise UsageError(f"Task {task.id!r}: {error}") from None
    if problem := why_unsuitable(task):
        raise UsageError(f"Task {task.id!r}: expected {problem}")


def _functions_of(task: Task) -> list[Scorer]:
    return list(filter(None, [task.scorer, *(checkpoint.check for checkpoint in task.checkpoints)]))


def built_in_scorer(task: Task) -> Scorer | None:
    """The scorer that compares the task's answer, unless that is left to the user's own code."""
    scorer = task.scorer or (None if task.checkpoints else scorers.exact)
    inner = scorer.func if isinstance(scorer, partial) else scorer
    return scorer if any(inner is getattr(scorers, name) for name in scorers.__all__) else None


def why_unsuitable(task: Task) -> str | None:
    """Try a built-in scorer on `expected`, which costs nothing, and return the problem if there is one."""
    if task.expected is not None and (scorer := built_in_scorer(task)):
        try:
            call(scorer, {"answer": lambda: "0", "expected": lambda: task.expected})
        except (ValueError, TypeError, ArithmeticError) as error:
            return f"does not suit its scorer. {fault(error)}"
    return None


def _from_scorer(task: Task, evidence: Evidence) -> Score:
    scorer = task.scorer or scorers.exact
    if task.expected is None and built_in_scorer(task):
        return Score(None, NO_ANSWER_KEY)
    try:
        return as_score(call(scorer, evidence))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the scorer is the user's code
        return Score(None, f"The scorer {name_of(scorer)} failed on task {task.id!r}. {fault(error)}")


def score_of_marks(marks: Sequence[Mark]) -> Score:
    """The share of the points that were earned, with each checkpoint in the details."""
    rows = [
        {**mark.details, "name": mark.name, "points": mark.points, "earned": mark.earned, "error": mark.error}
        for mark in marks
    ]
    earned, points = sum(mark.earned for mark in marks), sum(mark.points for mark in marks)
    details = {"earned": earned, "points": points, "checkpoints": rows, **judges_spent(rows)}
    errors = " ".join(f"Checkpoint {mark.name!r}: {mark.error}" for mark in marks if mark.error) or None
    return Score(None if any(mark.missing for mark in marks) else earned / points, errors, details)
