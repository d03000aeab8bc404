"""Runs temporary forks of a run, and checks whether each passes."""

import copy
import inspect
import json
import random
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agentkernel.core import starting
from agentkernel.core.checks import positive
from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Activity, Journal
from agentkernel.core.processes import uninterrupted
from agentkernel.core.run import Run, journal_of, run_of
from agentkernel.core.step import Step, total_cost, total_tokens
from agentkernel.core.store import cleanup
from agentkernel.core.text import counted, one_line
from agentkernel.core.views.tables import Columns, frame
from agentkernel.core.world import Name, listing
from agentkernel.evals.diagnosis.time_limit import time_limit
from agentkernel.evals.results.statistics import is_pass
from agentkernel.evals.results.summary import MECHANICS
from agentkernel.evals.spending import Meter
from agentkernel.evals.tasks.launch import finish_unattended
from agentkernel.evals.tasks.scoring import score_run
from agentkernel.evals.tasks.task import Task
from agentkernel.evals.trials.supervisor import GRACE_SECONDS
from agentkernel.evals.trials.trial_store import TrialStore
from agentkernel.grading.judge import judgements
from agentkernel.grading.score import Score, fault
from agentkernel.models.scripted import Scripted
from agentkernel.replay.divergence import has_left

if TYPE_CHECKING:
    import pandas as pd

Check = Callable[[Run], Any] | Task
CheckResult = tuple[bool | None, str | None]
"""Whether a run passed, `None` if that is unknown, and anything that went wrong."""

MIN_TIMEOUT = 600.0
TIMEOUT_FACTOR = 10
"""By default a fork may take this many times as long as its run did, and `MIN_TIMEOUT` seconds at least."""

_SAMPLES: Columns = {
    "at": int,
    "seed": int,
    "passed": "boolean",
    "status": str,
    "answer": object,
    "tokens": int,
    "cost": float,
    "run_id": object,
    "error": object,
}


@dataclass(frozen=True)
class Edit:
    """New text for step `at`, or a message to send just before it."""

    at: int
    text: str
    is_hint: bool = False
    is_json: bool = False

    @property
    def content(self) -> Any:
        """What `fork(replace=...)` takes."""
        return json.loads(self.text) if self.is_json else self.text


@dataclass(frozen=True)
class Sample:
    at: int
    seed: int
    passed: bool | None
    status: str
    answer: str | None
    tokens: int
    cost: float | None
    run_id: str | None
    error: str | None


def table(samples: Sequence[Sample]) -> "pd.DataFrame":
    return frame(_SAMPLES, map(vars, samples))


def outcomes_of(samples: Iterable[Sample]) -> list[bool]:
    """Whether each fork passed, without those that had no outcome."""
    return [sample.passed for sample in samples if sample.passed is not None]


def tally(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)} of {counted(len(outcomes), 'fork')}"


class Sampler:
    """Samples forks of one run.

    The run, the user's world and `ak.last()` stay as they were, and so does the store unless `keep`.
    """

    def __init__(
        self, run: Run, check: Check, seed: int, keep: bool, timeout: float | None, meter: Meter | None = None
    ) -> None:
        self._parent = journal_of(run)
        self.check = _valid(check)
        self._seed = seed
        self._keep = keep
        self._timeout = positive("timeout", timeout) or _default_timeout(self._parent)
        self.meter = meter or Meter()
        self._uncopied: set[Name] = set()
        self._models: set[str] = set()
        self.samples: list[Sample] = []

    def __enter__(self) -> "Sampler":
        return self

    def __exit__(self, *_: object) -> None:
        if self.samples and not self._keep:
            cleanup.collect(self._parent.store)

    def own_verdict(self) -> CheckResult:
        """Check the run itself, on a copy of the world as it left it: the user's may have changed since."""
        with self.fork(None) as ending:
            return self._checked(ending)

    def sample(self, at: int | None, edit: Edit | None = None) -> Sample:
        seed = random.Random(f"{self._seed} {at} {len(self.samples)}").randrange(2**31)
        with self.fork(at, edit, seed, self._keep) as fork:
            shared, status = len(fork), "timeout"
            with time_limit(self._timeout) as expired:
                status = self._finish(fork, expired)
            if expired.is_set():  # as a trial's score is then 0
                status = "timeout"
                verdict: CheckResult = False, f"It was stopped at its time limit of {self._timeout:g} s."
            elif status == "waiting":  # only a person may approve
                verdict = None, f"It waited for a person. {fork.reason}"
            elif status == "ready":
                verdict = None, f"It was stopped part-way, because {self.meter.limit_hit()}."
            elif has_left(fork):
                verdict = None, fork.reason  # nobody knows what the recorded model would have said
            else:
                verdict = self._checked(fork)
            passed, error = verdict
            calls = [call for step in list(fork)[shared:] for call in step.calls]
            self._models.update(call.model for call in calls)
            sample = Sample(
                *(shared - 1, seed, passed, status, fork.answer),
                tokens=total_tokens(calls),
                cost=total_cost(calls),
                run_id=fork.id if self._keep else None,
                error=fork.reason if status == "failed" else error,
            )
        self.samples.append(sample)
        return sample

    def _finish(self, fork: Run, expired: threading.Event) -> str:
        def watcher(news: Step | Activity) -> None:
            if isinstance(news, Step):
                self.meter.add(news.calls)
            if expired.is_set() or self.meter.limit_hit():
                fork.pause()

        with fork.watch(watcher):
            check = self.check
            # With a task, a fork goes on as its trial did.
            return finish_unattended(check, fork) if isinstance(check, Task) else fork.finish().status

    def _checked(self, fork: Run) -> CheckResult:
        verdict: CheckResult = None, "The check did not finish in time."
        with judgements() as made, time_limit(max(self._timeout, GRACE_SECONDS)):
            verdict = _verdict(self.check, fork)
        self.meter.add_judgements(made)
        return verdict

    def caveats(self) -> list[str]:
        """Return warnings about anything that makes the rates unreliable."""
        notes = []
        for meaning, samples in (
            ("had no outcome, and are left out", [s for s in self.samples if s.passed is None]),
            ("met an error, and are counted", [s for s in self.samples if s.passed is not None and s.error]),
        ):
            if samples:
                [(usual, _)] = Counter(sample.error for sample in samples).most_common(1)
                notes.append(
                    f"{len(samples)} of {len(self.samples)} forks {meaning}: {one_line(str(usual), 240)}"
                )
        if self._uncopied:
            notes.append(f"The forks had no copy of {listing(sorted(self._uncopied))}.")
        if Scripted.name in self._models:
            notes.append(f"The model is {MECHANICS}.")
        return notes

    @contextmanager
    def fork(
        self, at: int | None, edit: Edit | None = None, seed: int | None = None, keep: bool = False
    ) -> Iterator[Run]:
        """A fork that is deleted after the block, unless `keep`."""
        hint = content = None
        if edit:
            at, hint, content = (
                (edit.at - 1, edit.text, None) if edit.is_hint else (edit.at, None, edit.content)
            )
        parent = copy.copy(self._parent)
        if for_trial := getattr(parent.driver, "for_trial", None):
            parent.driver = for_trial()  # or each fork would learn from the one before
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Run .* has no copy of")  # `caveats` says so once
            journal = starting.fork(
                parent, at, hint=hint, content=content, model=None, seed=seed, name=None, reuse=False
            )
        fork = run_of(journal)
        try:
            self._uncopied.update(journal.world.missing)
            yield fork.say(hint) if hint else fork
        finally:
            with uninterrupted():
                fork.close()
                if not keep:
                    cleanup.delete(journal.store, [fork.id])


def _default_timeout(journal: Journal) -> float:
    """A trial's forks have the trial's own."""
    trial = journal.record.trial
    own = TrialStore(journal.store).timeout_of(trial) if trial else None
    return own or max(MIN_TIMEOUT, TIMEOUT_FACTOR * sum(step.seconds for step in journal.steps))


def _valid(check: Any) -> Check:
    if isinstance(check, Task):
        return check
    try:
        inspect.signature(check).bind("run")
    except (TypeError, ValueError):
        raise UsageError(
            "check must be an ak.Task, or a function of the run such as: lambda run: '42' in run.answer."
        ) from None
    function: Check = check
    return function


def _verdict(check: Check, run: Run) -> CheckResult:
    with journal_of(run).world.active():  # in the fork's folder, as a scorer is in its trial's
        result = score_run(check, run) if isinstance(check, Task) else _result_of(check, run)
    if isinstance(result, Score):
        return None if result.value is None else is_pass(result.value), result.error
    if isinstance(result, float):
        return is_pass(result), None
    if getattr(result, "ndim", 0):
        raise UsageError(f"check must return True or False, not a {type(result).__name__}. Try .all().")
    return not isinstance(result, str) and bool(result), None  # as with `verify`, a text says what is wrong


def _result_of(check: Callable[[Run], Any], run: Run) -> Any:
    try:
        return check(run)
    except AssertionError:
        return False
    except (NameError, ImportError) as error:
        raise UsageError(f"The function given as check raised {error!r}.") from error
    except Exception as error:  # noqa: BLE001 - a fork that went wrong lacks what the check looks for
        return Score(0.0, f"The check raised {fault(error)}")
