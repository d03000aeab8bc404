"""`evaluate`: every team on every task, repeated, each trial in a process of its own."""

import copy
import os
import sys
import uuid
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from agentkernel.core.checks import positive, whole, workspace_folder
from agentkernel.core.errors import SetupError, UsageError
from agentkernel.core.store.store import open_store, store_folder
from agentkernel.core.text import counted
from agentkernel.engine.functions.decorator import as_driver
from agentkernel.evals.results.results import Results
from agentkernel.evals.tasks.loading import checked_tasks
from agentkernel.evals.trials import keyword_matching
from agentkernel.evals.trials.default_model import DefaultModel
from agentkernel.evals.trials.job import TrialSettings
from agentkernel.evals.trials.plan import TrialPlan
from agentkernel.evals.trials.pools import DaskPool, ThreadPool, checked_client
from agentkernel.evals.trials.progress import progress_bar
from agentkernel.evals.trials.scheduler import Redo, Scheduler
from agentkernel.evals.trials.trial_store import TrialStore
from agentkernel.models.sampling import SamplingOption, checked_sampling, flattened
from agentkernel.safety.budget import Budget
from agentkernel.safety.faults import Faults
from agentkernel.world.sandbox import Sandbox, require

MAX_TRIALS = 1_000_000


class Interrupted(KeyboardInterrupt):
    """Raised when an evaluation is interrupted. `results` has the trials that had ended."""

    def __init__(self, results: Results) -> None:
        ended = counted(int((results.df["status"] != "skipped").sum()), "finished trial")
        super().__init__(
            f"The store has the {ended}. The same call goes on from there; with "
            "total_budget=ak.Budget(seconds=0) it returns the results so far."
        )
        self.results = results

    def _render_traceback_(self) -> list[str]:
        return [f"\x1b[31mKeyboardInterrupt\x1b[0m: {self}"]


def evaluate(
    tasks: Any,
    teams: Any,
    repeats: int = 1,
    workers: int = 1,
    client: Any = None,
    *,
    name: str | None = None,
    seed: int = 0,
    timeout: float | None = None,
    budget: Budget | None = None,
    total_budget: Budget | None = None,
    faults: Faults | None = None,
    sampling: SamplingOption | Sequence[SamplingOption] = None,
    sandbox: Sandbox | bool | None = None,
    requests_per_minute: float | None = None,
    redo: Redo = False,
    progress: bool = True,
    workspace: str | os.PathLike[str] | None = None,
) -> Results:
    """Run each of `teams`, a dict of drivers by name, `repeats` times on each task.

    Trials that an earlier call finished are not run again. docs/evaluation.md describes the arguments.

    `timeout` includes the sandbox's start-up. Scoring gets as long again, and at least 300 seconds. Unlike
    `timeout`, a `budget` in seconds counts waits for the embedded model and for the rate limit. Of `budget`
    and a team's own, the lower holds. The tokens and dollars of `total_budget` include judges and the
    finished trials of earlier calls, but its seconds are those of this call.

    Trials also run again after a change of Python's minor version (if your own functions are involved), of a
    column's dtype, or of the path of a shared memory, a `Sandbox(read=)` folder or a local model. So they do
    once a server's refusal has made an `ak.OpenAI` object's context window smaller.
    """
    tasks, teams = checked_tasks(tasks), _swept(_checked_teams(teams, faults), sampling)
    repeats, workers = whole("repeats", repeats, 1), whole("workers", workers, 1)
    seed = whole("seed", seed, 0)
    if (count := len(tasks) * len(teams) * repeats) > MAX_TRIALS:
        raise UsageError(f"That is {count:,} trials, and the limit for one call is {MAX_TRIALS:,}.")
    if not isinstance(name, str | None):
        raise UsageError(f"name is a text, not {name!r}.")
    if not (isinstance(redo, bool) or redo == "errors"):
        raise UsageError(f'redo takes True, False or "errors", not {redo!r}.')
    client, total = checked_client(client), Budget.of(total_budget, "total_budget")
    if client:
        _refuse_shared_memory(teams)
    home = workspace_folder(workspace)
    default = DefaultModel.current()
    settings = TrialSettings(
        uuid.uuid4().hex,
        positive("timeout", timeout),
        Budget.of(budget),
        _checked_sandbox(sandbox, is_here=client is None),
        _private_folders(home),
        positive("requests_per_minute", requests_per_minute),
        default.pickle,
    )
    plan = TrialPlan(tasks, teams, repeats, seed, name, settings)
    scheduler = Scheduler(plan, TrialStore(open_store(store_folder(home))), total, redo, name, default)
    results = partial(Results, name=name, workspace=home, teams=teams, tasks=tasks)
    try:
        with progress_bar(name, scheduler.rows(), progress) as on_row:
            pool = DaskPool(settings, workers, client) if client else ThreadPool(settings, workers)
            scheduler.run(pool, on_row)
    except KeyboardInterrupt:
        raise Interrupted(results(scheduler.rows())) from None
    keyword_matching.warn_of(scheduler.rows())
    return results(scheduler.rows())


def _checked_teams(teams: Any, faults: Faults | None) -> dict[str, Any]:
    if hasattr(teams, "start") or callable(teams):
        teams = {"team": teams}
    if not isinstance(teams, Mapping) or not teams:
        raise UsageError('teams maps a name to each team, as in {"team": ak.Team()}.')
    faults = Faults.of(faults)
    checked = {}
    for name, driver in teams.items():
        if not isinstance(name, str) or not name.strip():
            raise UsageError(f"A team's name is a text, not {name!r}.")
        driver = as_driver(driver)
        if isinstance(driver, type) or not (hasattr(driver, "start") and hasattr(driver, "loop")):
            raise UsageError(
                f"The team {name!r} must be an ak.Team, Network or Workday, or another driver, "
                f"not {driver!r}. Call one of ours, as in ak.Solo(), and put @ak.driver on your own function."
            )
        if faults:
            if not hasattr(driver, "faults"):
                raise UsageError(f"The team {name!r} is a {type(driver).__name__}, which takes no faults.")
            driver = copy.copy(driver)
            driver.faults = faults
        checked[name] = driver
    return checked


def _swept(teams: dict[str, Any], sampling: Any) -> dict[str, Any]:
    """The teams with `sampling`. For a list, each team with each item, named as in `team, top_p=0.9`."""
    if not isinstance(sampling, list | tuple):
        return teams if sampling is None else {name: t.with_sampling(sampling) for name, t in teams.items()}
    swept = {}
    for name, driver in teams.items():
        for item in map(checked_sampling, sampling):
            settings = (f"{setting}={value}" for setting, value in flattened(item).items())
            swept[", ".join([name, *settings])] = driver.with_sampling(item)
    if not swept or len(swept) < len(teams) * len(sampling):
        raise UsageError(f"A list for sampling has one or more settings that all differ, not {sampling!r}.")
    return swept


def _checked_sandbox(sandbox: Any, is_here: bool) -> Sandbox | bool | None:
    """Validate the `sandbox` argument. `None` is left for each machine to decide."""
    if sandbox is False:
        return False
    asked = None if sandbox is None else Sandbox.of(sandbox)
    try:
        if is_here:
            require(asked or Sandbox())
    except SetupError as error:
        if asked:
            raise
        warnings.warn(f"Trials run without a sandbox, as with sandbox=False. {error}", stacklevel=3)
    return asked


def _refuse_shared_memory(teams: Mapping[str, Any]) -> None:
    for name, driver in teams.items():
        if getattr(getattr(driver, "memory", None), "shared", False):
            raise UsageError(
                f"The team {name!r} shares a memory between trials, which is a file on this machine. "
                "Use workers= in place of client=."
            )


def _private_folders(home: Path) -> tuple[str, ...]:
    """The folders to hide from trials.

    A sandbox would otherwise see any that lie in a system folder, as /usr/src/app does.
    """
    python = Path(sys.executable).parent, Path(os.__file__).parent
    folders = {home, Path.cwd(), store_folder(home)}
    return tuple(sorted(str(folder) for folder in folders if folder not in python))
