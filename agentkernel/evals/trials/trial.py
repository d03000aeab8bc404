"""One trial, in its own process: from an order to a score."""

import copy
import os
import pickle
import sys
import tempfile
import traceback
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from agentkernel.core.errors import Error, SetupError
from agentkernel.core.run import forget_last, journal_of
from agentkernel.core.secrets import redact
from agentkernel.core.step import Step
from agentkernel.core.text import one_line
from agentkernel.evals.tasks import launch
from agentkernel.evals.tasks.scoring import score_run
from agentkernel.evals.tasks.task import Task
from agentkernel.evals.trials import model_proxy
from agentkernel.evals.trials.ipc import Line
from agentkernel.evals.trials.job import CUT_SHORT, Order
from agentkernel.models import specs
from agentkernel.safety.budget import Budget, OverBudget, Spent
from agentkernel.world.sandbox import Sandbox, SandboxWorlds, require
from agentkernel.world.sandbox.settings import seed_generators

# Slow to import, and sound in a fork: they keep no thread, connection or user's setting from their import.
_WORTH_PRELOADING = (
    *("agentkernel", "numpy", "pandas", "scipy", "networkx", "jinja2", "pydantic", "json_repair", "IPython"),
    *("openai", "httpx", "genai_prices", "jupyter_client", "playwright", "flask", "markdown_it", "openpyxl"),
)
_PACKAGES_WITH_ANSWERS = ("human_eval", "miniwob")
_LONGEST_TEMPORARY_PATH = 48  # sockets go there, and their whole path has about 104 bytes


def main(line: Line) -> NoReturn:
    """Never returns to the template's loop, and leaves the template's exit handlers alone."""
    code = 1
    try:
        order, folder, search_path = line.ask("order")
        _move_in(folder, search_path)
        model_proxy.join(line)
        _run(line, order, folder)
        line.tell("imported", [name for name in list(sys.modules) if name.split(".")[0] in _WORTH_PRELOADING])
        code = 0
    except BaseException as error:  # noqa: BLE001 - a trial's end is a row, whatever it was
        line.tell("raised", redact(_explained(error)))
    finally:
        os._exit(code)


def _move_in(folder: Path, search_path: list[str]) -> None:
    for name in ("work", "tmp"):
        (folder / name).mkdir()
    os.chdir(folder / "work")
    sys.path[:] = search_path
    os.environ["AGENTKERNEL_HOME"] = str(folder / "store")
    if len(str(folder / "tmp")) <= _LONGEST_TEMPORARY_PATH:  # what a killed browser leaves goes with the rest
        os.environ["TMPDIR"] = tempfile.tempdir = str(folder / "tmp")


def _run(line: Line, order: Order, folder: Path) -> None:
    if order.rules.default_model:
        with suppress(Exception):  # only a judge with no model of its own would use it
            specs.set_default(pickle.loads(order.rules.default_model))
    task, driver = _task(order, folder / "given"), _driver(order)
    sandbox = _sandbox(order, driver)
    seed_generators(order.seed)
    line.tell("begin")
    run = launch.start_task(task, driver, folder / "work", order.seed, sandbox)
    forget_last()  # or its messages would call it `ak.last()`, which in the starter's process it is not
    try:
        is_sandboxed = isinstance(journal_of(run).driver.worlds, SandboxWorlds)
        line.tell("note", {"run_id": run.id, "sandboxed": is_sandboxed})
        own, total = _Meter(Budget() if hasattr(driver, "budget") else order.rules.budget), _Meter(order.left)
        status = launch.finish_unattended(task, run, lambda step: own.add(step) | total.add(step))
        if status == "gave_up" and total.is_over:
            line.tell("ended", {"status": "skipped", "error": CUT_SHORT})
            return
        error = run.reason if status == "failed" else None
        line.tell("ended", {"status": status, "answer": redact(run.answer), "error": error})
        score = score_run(task, run)
        scored = {"score": score.value, "details": dict(score.details), "error": error or score.error}
        line.tell("scored", redact(scored))
        if hear := getattr(journal_of(run).driver, "scored", None):
            hear(run, score.value)
    finally:
        run.close()


class _Meter:
    """Keeps a budget of tokens or dollars between steps, whatever the driver."""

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


def _task(order: Order, given: Path) -> Task:
    """Its scorer may read its files, so they are kept where the team cannot change them."""
    for name, content in order.files.items():
        (given / name).parent.mkdir(parents=True, exist_ok=True)
        (given / name).write_bytes(content)
    task: Task = pickle.loads(order.task)
    return replace(task, files={name: given / name for name in order.files})


def _driver(order: Order) -> Any:
    driver = copy.copy(pickle.loads(order.driver))
    if hasattr(driver, "budget"):
        pairs = zip(vars(driver.budget or Budget()).values(), vars(order.rules.budget).values(), strict=True)
        driver.budget = Budget(*(min((x for x in pair if x is not None), default=None) for pair in pairs))
    return driver


def _sandbox(order: Order, driver: Any) -> Sandbox | None:
    """The driver's own, else the one asked for, else the default if this machine can make it."""
    asked = getattr(driver, "sandbox", None) or order.rules.sandbox
    if asked is False:
        return None
    sandbox = asked if isinstance(asked, Sandbox) else Sandbox()
    try:
        require(sandbox)
    except SetupError:
        if asked:
            raise
        return None
    hide = [] if sandbox.kernel else [*sandbox.hide, *order.rules.hidden, *_folders_with_answers()]
    return replace(sandbox, hide=hide, seed=order.seed if sandbox.seed is None else sandbox.seed)


def _folders_with_answers() -> list[str]:
    """The sandbox sees installed packages, and these hold their benchmark's solutions."""
    found = filter(None, map(find_spec, _PACKAGES_WITH_ANSWERS))
    return [folder for spec in found for folder in spec.submodule_search_locations or ()]


def _explained(error: BaseException) -> str:
    if isinstance(error, Error):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    said = one_line("".join(traceback.format_exception_only(error)), 500)
    return f"{said} (in {frame.name}, {Path(frame.filename).name}:{frame.lineno})"
