"""Scores the stored runs of finished trials again, each in a process of its own."""

import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.store.store import Store, open_store, store_folder
from agentkernel.evals.results.table import LOST
from agentkernel.evals.tasks.scoring import check_scorers, evidence_needed
from agentkernel.evals.tasks.stored_scoring import WORLD
from agentkernel.evals.tasks.task import Scorer, Task
from agentkernel.evals.trials import rows as trial_rows
from agentkernel.evals.trials.default_model import DefaultModel
from agentkernel.evals.trials.job import Row, TrialSettings
from agentkernel.evals.trials.plan import ScoringPlan
from agentkernel.evals.trials.pools import ThreadPool
from agentkernel.evals.trials.progress import progress_bar
from agentkernel.evals.trials.scheduler import Scheduler
from agentkernel.evals.trials.trial_store import TrialStore
from agentkernel.safety.budget import Budget


def rescored(
    rows: Sequence[Row],
    tasks: Mapping[str, Task],
    teams: Mapping[str, Any],
    scorer: Scorer | None,
    *,
    workspace: Path,
    workers: int,
    timeout: float | None,
    total: Budget,
    trust: bool,
    progress: bool,
) -> list[Row]:
    """`rows` with new scores. `scorer` is for the rows whose task is not in `tasks`."""
    store = open_store(store_folder(workspace))
    kept = {record.id for record in store.records()}
    stored = {n: row for n, row in enumerate(rows) if _is_scorable(row) and row["run_id"] in kept}
    work = [(_task_of(row, tasks, scorer, store, trust), row) for row in stored.values()]
    default = DefaultModel.current()
    settings = TrialSettings(uuid.uuid4().hex, timeout, Budget(), False, (), None, default.pickle, trust)
    scheduler = Scheduler(ScoringPlan(work, teams, settings), TrialStore(store), total, False, None, default)
    with progress_bar("Scoring", scheduler.rows(), progress) as on_row:
        scheduler.run(ThreadPool(settings, workers), on_row)
    scores = dict(zip(stored, scheduler.rows(), strict=True))
    lost: Row = {"score": None, "details": {}, "error": "Its run is not in the store."}
    return [
        trial_rows.with_score(row, scores.get(n, lost)) if _is_scorable(row) else row
        for n, row in enumerate(rows)
    ]


def _is_scorable(row: Row) -> bool:
    """A trial that never reached its scorer stays as it is."""
    return row["status"] not in (*LOST, "skipped")


def _task_of(row: Row, tasks: Mapping[str, Task], scorer: Scorer | None, store: Store, trust: bool) -> Task:
    if (task := tasks.get(str(row["task"]))) is None:
        task = Task(str(row["task"]), store.record(row["run_id"]).task, scorer=scorer, tags=row["tags"])
        if scorer is None or "expected" in evidence_needed(task, optional=False):
            raise UsageError(
                f"These results do not have task {task.id!r}, to say what is expected. Pass tasks=."
            )
        check_scorers(task)
    if evidence_needed(task) & WORLD and not (trust or store.made_here(row["run_id"])):
        raise UsageError(
            "These runs were stored by someone else or in another folder, and restoring their variables "
            "can run any code. If you trust them, pass trust=True."
        )
    return task
