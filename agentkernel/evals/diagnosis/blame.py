"""`resample` and `blame`: fork a run, and measure from which steps it can still succeed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agentkernel.core.checks import whole
from agentkernel.core.errors import UsageError
from agentkernel.core.run import Run
from agentkernel.evals.diagnosis.changepoint import ChangePoint
from agentkernel.evals.diagnosis.findings import SURE, Blame, Resampling
from agentkernel.evals.diagnosis.fork_sampling import Check, Sampler
from agentkernel.evals.tasks.task import Task
from agentkernel.evals.trials.progress import transient_bar

_EXECUTION = 0.25
"""The prior weight of a step that only runs code, whose outcome the step before has mostly settled."""


def resample(
    run: Run,
    at: int | None,
    n: int,
    check: Check,
    *,
    seed: int = 0,
    keep: bool = False,
    progress: bool = True,
    timeout: float | None = None,
) -> Resampling:
    """Fork `n` times from step `at`, each with its own seed, and give the share of forks that pass.

    `check` is a function of the run, as for `verify`, or a Task. The forks are deleted unless `keep`.
    A fork fails after `timeout` seconds: by default its trial's, or ten times the run's own and 600 at least.

    A fork that makes `check` raise counts as a failure. With a Task, forks run unattended as trials do, and
    keep the trial's budget. Otherwise, load the run with a driver whose `ask` decides on actions.
    """
    with (
        Sampler(run, check, seed, keep, timeout) as sampler,
        _counting_forks(sampler, whole("n", n, 1), progress) as forks,
    ):
        for _ in forks:
            sampler.sample(at)
    return Resampling(sampler.samples, sampler.caveats())


def blame(
    run: Run,
    check: Check,
    *,
    n: int = 60,
    seed: int = 0,
    keep: bool = False,
    progress: bool = True,
    timeout: float | None = None,
) -> Blame:
    """Find the step after which forks stop passing, with at most `n` forks. Otherwise as `resample`."""
    n = whole("n", n, 1)
    with Sampler(run, check, seed, keep, timeout) as sampler:
        if not has_failed(run, sampler):
            return Blame(list(run), [0.0] * len(run), [], [])
        return search(run, sampler, n, progress)


def has_failed(run: Run, sampler: Sampler) -> bool:
    """Whether the run itself fails the check. Raises if that cannot be told."""
    # A trial can be ended from outside, by its task or by the clock.
    if run.status in ("ready", "waiting") and not (isinstance(sampler.check, Task) and len(run) > 1):
        raise UsageError(f"This run has not ended: its status is {run.status!r}. Finish it, then blame it.")
    passed, error = sampler.own_verdict()
    if passed is None:
        raise UsageError(f"The check gave the run itself no score, so it may not have failed. {error}")
    return not passed


def search(run: Run, sampler: Sampler, n: int, progress: bool, budget_share: float = 1.0) -> Blame:
    """Fork until one step is sure to be to blame, or `n` forks or that share of the budget are spent."""
    belief = ChangePoint([_EXECUTION if step.kind == "execute" else 1.0 for step in run])
    with _counting_forks(sampler, n, progress) as forks:
        for _ in forks:
            sample = sampler.sample(belief.best_probe())
            belief.add(sample.at, sample.passed)
            if max(belief.probabilities) >= SURE or sampler.meter.limit_hit(budget_share):
                break
    return Blame(list(run), belief.probabilities, sampler.samples, sampler.caveats())


@contextmanager
def _counting_forks(sampler: Sampler, n: int, progress: bool) -> Iterator[Any]:
    """Count up to `n`, with a progress bar once that is slow. An interrupt carries the results so far."""
    bar = transient_bar(n, "fork", progress)
    try:
        yield (bar.update(done - bar.n) for done in range(n))
    except KeyboardInterrupt as interrupt:
        for at in sorted({sample.at for sample in sampler.samples}):
            interrupt.add_note(
                repr(Resampling([sample for sample in sampler.samples if sample.at == at], []))
            )
        raise
    finally:
        bar.total = bar.n  # in a notebook, a bar that ends early would stay, in red
        bar.close()
