"""Runs a plan: skips finished trials, enforces the total budget, and stores trials as they end."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from typing import Literal

from agentkernel.core.processes import uninterrupted
from agentkernel.core.secrets import redact
from agentkernel.core.text import one_line
from agentkernel.evals.trials import keyword_matching, rows
from agentkernel.evals.trials.default_model import DefaultModel
from agentkernel.evals.trials.job import Job, Row, TrialResult
from agentkernel.evals.trials.plan import Plan, ScoringPlan, Trial
from agentkernel.evals.trials.pools import Pool
from agentkernel.evals.trials.trial_store import TrialStore
from agentkernel.safety.budget import Budget, Spent, in_words

Redo = bool | Literal["errors"]

_TICK_SECONDS = 0.5  # an endless wait cannot be interrupted on Windows
_CLOSING_SECONDS = 5


class Scheduler:
    def __init__(
        self,
        plan: Plan,
        trial_store: TrialStore,
        total: Budget,
        redo: Redo,
        name: str | None,
        default: DefaultModel,
    ) -> None:
        self._plan = plan
        self._trial_store = trial_store
        self._total = total
        self._name = name
        self._default = default
        self._started = time.monotonic()
        self._spent = Spent()
        self._rows: dict[str, Row] = {}
        self._running: dict[Future[TrialResult], Trial] = {}
        self._why_skipped = "The evaluation was interrupted."
        self._waiting: deque[Trial] = deque()
        for trial in plan.trials:
            row = trial_store.find(trial.key)
            if row and (redo is True or (redo == "errors" and rows.has_error(row))):
                trial_store.forget(trial.key)  # so that a call which is interrupted resumes as it began
            elif (
                row
                and rows.is_valid_under(row, plan.settings.timeout)
                and not keyword_matching.is_outdated(row)
            ):
                if not default.differs_from_that_of(row, trial.task):
                    self._count(trial, row)
                    continue
                if trial_store.can_restore(row["run_id"]):
                    self._waiting.append(replace(trial, finished=row))
                    continue
            self._waiting.append(trial)

    def run(self, pool: Pool, on_row: Callable[[Row], None]) -> None:
        try:
            while self._submit(pool):
                for future in wait(self._running, _TICK_SECONDS, FIRST_COMPLETED).done:
                    on_row(self._take(future))
        finally:
            ended = [future for future in self._running if future.done()]
            pool.close()
            for future in ended:
                self._take(future)
            wait(self._running, _CLOSING_SECONDS)  # they are removing their folders

    def rows(self) -> list[Row]:
        """Return a row for each trial, in the plan's order."""
        skipped = rows.BLANK | {"status": "skipped", "error": self._why_skipped}
        return [self._rows.get(trial.key, skipped) | trial.labels() for trial in self._plan.trials]

    def _submit(self, pool: Pool) -> bool:
        """Fill the pool, and return whether any trial is running."""
        while self._waiting and len(self._running) < pool.capacity() and (left := self._left()):
            trial = self._waiting.popleft()
            job = self._job(trial, left)
            with uninterrupted():  # or a trial could start that nothing waits for
                self._running[pool.submit(job)] = trial
        return bool(self._running)

    def _job(self, trial: Trial, left: Budget) -> Job:
        job = self._plan.job(trial, left)
        if trial.finished is None:
            return job
        run_id = trial.finished["run_id"]
        is_trusted = job.settings.trust or self._trial_store.is_trusted(run_id)
        return replace(job, run=self._trial_store.packed(run_id), is_trusted=is_trusted)

    def _take(self, future: Future[TrialResult]) -> Row:
        try:
            result = future.result()
        except Exception as error:  # noqa: BLE001 - such as workers that kept dying, or lack the package
            why = f"Its worker failed: {type(error).__name__}: {one_line(redact(str(error)), 400)}"
            result = TrialResult({"status": "crashed", "error": why})
        with uninterrupted():
            trial = self._running.pop(future)
            row = dict(result.row)
            row["default_model"] = self._default.digest if row.pop("used_default", False) else None
            if trial.finished:
                return self._count(trial, self._scored_again(trial.key, trial.finished, row))
            result = replace(result, row=row | {"timeout": self._plan.settings.timeout})
            name = " / ".join(filter(None, [self._name, trial.team, f"{trial.task.id} #{trial.repeat}"]))
            return self._count(trial, self._trial_store.add(trial.key, name, result))

    def _scored_again(self, key: str, finished: Row, scored: Row) -> Row:
        row = rows.with_score(finished, scored) | {"default_model": scored["default_model"]}
        # A score that cost nothing is worked out afresh, in case of a change that its key cannot see.
        is_free = isinstance(self._plan, ScoringPlan) and "judge_tokens" not in row["details"]
        if row["score"] is not None and not is_free:
            self._trial_store.put(key, row)
        return row

    def _count(self, trial: Trial, row: Row) -> Row:
        spent, details = self._spent, row["details"]
        unpriced = row["model"] if row["calls"] and row["cost"] is None else spent.unpriced
        if details.get("judge_tokens") and details.get("judge_cost") is None:
            unpriced = "the judge's model"
        self._spent = replace(
            spent,
            tokens=spent.tokens + (row["tokens"] or 0) + (details.get("judge_tokens") or 0),
            dollars=spent.dollars + (row["cost"] or 0) + (details.get("judge_cost") or 0),
            unpriced=unpriced,
        )
        self._rows[trial.key] = row
        return row

    def _left(self) -> Budget | None:
        """What remains of the total budget, or `None` if any part of it is spent."""
        spent = replace(self._spent, seconds=time.monotonic() - self._started)
        limits = {unit: limit for unit, limit in vars(self._total).items() if limit is not None}
        if "dollars" in limits and spent.unpriced:
            self._why_skipped = (
                f"A budget in dollars cannot be kept: the price of {spent.unpriced} is unknown."
            )
            return None
        for unit, limit in limits.items():
            if getattr(spent, unit) >= limit:
                self._why_skipped = f"The total budget of {in_words(limit, unit)} was spent."
                return None
        return Budget(**{unit: limit - getattr(spent, unit) for unit, limit in limits.items()})
