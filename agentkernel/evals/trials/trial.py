"""Runs and scores one job, in the trial's own process."""

import copy
import os
import pickle
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from agentkernel.core.errors import Error, SetupError
from agentkernel.core.run import Run, forget_last, journal_of
from agentkernel.core.secrets import redact
from agentkernel.core.step import Step
from agentkernel.core.store.store import open_store, store_folder
from agentkernel.core.text import one_line
from agentkernel.evals.tasks import launch
from agentkernel.evals.tasks.scoring import score_run
from agentkernel.evals.tasks.stored_scoring import score_stored
from agentkernel.evals.tasks.task import Task
from agentkernel.evals.trials import archive, keyword_matching, model_proxy
from agentkernel.evals.trials.ipc import HostPipe
from agentkernel.evals.trials.job import BUDGET_SPENT, Job
from agentkernel.grading import Score
from agentkernel.models import specs
from agentkernel.safety.budget import Budget, OverBudget, Spent
from agentkernel.stored import load
from agentkernel.world.sandbox import Sandbox, SandboxWorlds, require
from agentkernel.world.sandbox.settings import seed_generators

# Slow to import, and sound in a fork: they keep no thread, connection or user's setting from their import.
_WORTH_PRELOADING = (
    *("agentkernel", "numpy", "pandas", "scipy", "networkx", "jinja2", "pydantic", "json_repair", "IPython"),
    *("openai", "httpx", "genai_prices", "jupyter_client", "playwright", "flask", "markdown_it", "openpyxl"),
)
_PACKAGES_WITH_ANSWERS = ("human_eval", "miniwob")
_LONGEST_TEMPORARY_PATH = 48  # sockets go there, and their whole path has about 104 bytes


def main(pipe: HostPipe) -> NoReturn:
    """Run a trial and exit, without returning to the fork server's loop or running its exit handlers."""
    code = 1
    try:
        job, folder, search_path = pipe.request("job")
        _enter_folder(folder, search_path)
        model_proxy.install(pipe)
        _set_default_model(job)
        (_score_again if job.run else _run)(pipe, job, folder)
        pipe.send("imported", [name for name in list(sys.modules) if name.split(".")[0] in _WORTH_PRELOADING])
        code = 0
    except BaseException as error:  # noqa: BLE001 - a trial's end is a row, whatever it was
        pipe.send("raised", redact(_explained(error)))
    finally:
        os._exit(code)


def _enter_folder(folder: Path, search_path: list[str]) -> None:
    for name in ("work", "tmp"):
        (folder / name).mkdir()
    os.chdir(folder / "work")
    sys.path[:] = search_path
    os.environ["AGENTKERNEL_HOME"] = str(folder / "store")
    if len(str(folder / "tmp")) <= _LONGEST_TEMPORARY_PATH:  # what a killed browser leaves goes with the rest
        os.environ["TMPDIR"] = tempfile.tempdir = str(folder / "tmp")


def _set_default_model(job: Job) -> None:
    if job.settings.default_model:
        with suppress(Exception):  # only a judge with no model of its own would use it
            specs.set_default(pickle.loads(job.settings.default_model))


def _run(pipe: HostPipe, job: Job, folder: Path) -> None:
    task, driver = _task(job, folder / "given"), _driver(job)
    sandbox = _sandbox(job, driver)
    seed_generators(job.seed)
    pipe.send("begin")
    run = launch.start_task(task, driver, folder / "work", job.seed, sandbox)
    forget_last()  # or its messages would call it `ak.last()`, which in the caller's process it is not
    try:
        is_sandboxed = isinstance(journal_of(run).driver.worlds, SandboxWorlds)
        pipe.send("note", {"run_id": run.id, "sandboxed": is_sandboxed})
        own = _BudgetMeter(Budget() if hasattr(driver, "budget") else job.settings.budget)
        total = _BudgetMeter(job.left)
        status = launch.finish_unattended(task, run, lambda step: own.add(step) | total.add(step))
        if status == "gave_up" and total.is_over:
            pipe.send("ended", {"status": "skipped", "error": BUDGET_SPENT})
            return
        error = run.reason if status == "failed" else None
        pipe.send("ended", {"status": status, "answer": redact(run.answer), "error": error})
        score = _send_score(pipe, run, partial(score_run, task, run), error)
        if on_scored := getattr(journal_of(run).driver, "scored", None):
            on_scored(run, score.value)
    finally:
        run.close()


def _score_again(pipe: HostPipe, job: Job, folder: Path) -> None:
    assert job.run
    task, team = _task(job, folder / "given"), pickle.loads(job.driver)
    run_id = archive.unpack(open_store(store_folder(None)), job.run, "")
    run = load(run_id, driver=team and launch.driver_for(task, team))
    journal_of(run).trusted = job.is_trusted
    seed_generators(job.seed)
    try:
        pipe.send("ended", {"status": "done"})
        _send_score(pipe, run, partial(score_stored, task, run), None)
    finally:
        run.close()


def _send_score(pipe: HostPipe, run: Run, scoring: Callable[[], Score], error: str | None) -> Score:
    uses, score = specs.default_uses, scoring()
    details = {**score.details, **keyword_matching.details(run)}
    scored = {"score": score.value, "details": details, "error": error or score.error}
    pipe.send("scored", redact(scored) | {"used_default": specs.default_uses > uses})
    return score


class _BudgetMeter:
    """Checks a budget of tokens or dollars between steps, for any driver."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._spent = Spent()
        self.is_over = False

    def add(self, step: Step) -> bool:
        self._spent = self._spent.plus(step.calls, step.seconds)
        try:
            self._budget.check(self._spent, next_tokens=1)
        except OverBudget:
            self.is_over = True
        return self.is_over


def _task(job: Job, given: Path) -> Task:
    """Unpickle the task. Its files go where the team cannot change them, since the scorer may read them."""
    for name, content in job.files.items():
        (given / name).parent.mkdir(parents=True, exist_ok=True)
        (given / name).write_bytes(content)
    task: Task = pickle.loads(job.task)
    return replace(task, files={name: given / name for name in job.files})


def _driver(job: Job) -> Any:
    driver = copy.copy(pickle.loads(job.driver))
    if hasattr(driver, "budget"):
        pairs = zip(vars(driver.budget or Budget()).values(), vars(job.settings.budget).values(), strict=True)
        driver.budget = Budget(*(min((x for x in pair if x is not None), default=None) for pair in pairs))
    return driver


def _sandbox(job: Job, driver: Any) -> Sandbox | None:
    """The driver's own, else the one asked for, else the default if this machine can make it."""
    asked = getattr(driver, "sandbox", None) or job.settings.sandbox
    if asked is False:
        return None
    sandbox = asked if isinstance(asked, Sandbox) else Sandbox()
    try:
        require(sandbox)
    except SetupError:
        if asked:
            raise
        return None
    hide = [] if sandbox.kernel else [*sandbox.hide, *job.settings.hidden, *_folders_with_answers()]
    return replace(sandbox, hide=hide, seed=job.seed if sandbox.seed is None else sandbox.seed)


def _folders_with_answers() -> list[str]:
    """The installed packages that hold a benchmark's solutions, which the sandbox would otherwise see."""
    found = filter(None, map(find_spec, _PACKAGES_WITH_ANSWERS))
    return [folder for spec in found for folder in spec.submodule_search_locations or ()]


def _explained(error: BaseException) -> str:
    if isinstance(error, Error):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    said = one_line("".join(traceback.format_exception_only(error)), 500)
    return f"{said} (in {frame.name}, {Path(frame.filename).name}:{frame.lineno})"
