"""Finds, loads and validates a task's file."""

import sys
import tokenize
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from random import Random
from types import ModuleType
from typing import Any

from agentkernel.core.checks import whole
from agentkernel.core.errors import UsageError
from agentkernel.core.text import one_line
from agentkernel.grading import Checkpoint
from agentkernel.grading.evidence import wants
from agentkernel.grading.score import fault
from agentkernel.workplace import scoring
from agentkernel.workplace.company import Company
from agentkernel.workplace.company.initial_data import NEWCOMER
from agentkernel.workplace.company.records import SERVICES

CATALOGUE = Path(__file__).resolve().with_name("catalogue")
LEVELS = {"basic": CATALOGUE, "hard": CATALOGUE / "hard"}

_DEFAULTS: dict[str, Any] = {
    "PROMPT": None,
    "SERVICES": SERVICES,
    "CATEGORY": None,
    "LOGIN": NEWCOMER,
    "ACTIONS": None,
    "STRATEGY": scoring.SUM,
    "GIVEN": (),
    "MAX_ROUNDS": None,
    "IN_BROWSER": (),
}


@dataclass(frozen=True)
class Definition:
    """A task's source.

    It holds the file's text, so it can be sent to any process, and is another task once that is edited.
    """

    name: str
    file: str
    source: str = field(repr=False)
    prompt: str
    services: tuple[str, ...]
    category: str
    login: str
    actions: int | None
    strategy: str
    given: tuple[int, ...]
    max_rounds: int | None = None
    in_browser: tuple[str, ...] = ()

    def set_up(self, company: Company) -> list[Checkpoint]:
        """Put the task's scene in `company`, with the values of its seed."""
        with _blamed_on(self.file):
            set_up = _executed(self.source, self.file)["set_up"]
            checkpoints = _checked(set_up(company, Random(f"{self.name}/{company.seed}")))
            scoring.check_strategy(self.strategy, self.given, len(checkpoints))
            company.login(self.login)
            return checkpoints


def definitions_in(path: Path) -> list[Definition]:
    """Load one file, or a folder's. A name that begins with _ or a dot is no task."""
    if not path.exists():
        raise UsageError(f"{path} does not exist. Give a task's Python file, or a folder of them.")
    files = sorted(path.glob("[!_.]*.py")) if path.is_dir() else [path]
    if not files or files[0].suffix != ".py":
        raise UsageError(f"{path} holds no task. A task is a .py file: see docs/company.md.")
    return [_read(file) for file in files]


def _read(path: Path) -> Definition:
    with _blamed_on(path.name):
        with tokenize.open(path) as file:
            source = file.read()
        found = _executed(source, path.name)
        for word in found.keys() - _DEFAULTS.keys():
            for meant in get_close_matches(word.upper(), _DEFAULTS.keys() - found.keys(), 1, 0.85):
                if word.isupper() or word.upper() == meant:
                    raise UsageError(f"It sets {word}, which is not a setting. Did you mean {meant}?")
        if not callable(found.get("set_up")):
            raise UsageError("It needs a function set_up(company, chance) that returns its checkpoints.")
        name, given = path.stem.replace("_", "-"), _DEFAULTS | found
        scoring.check_strategy(given["STRATEGY"], given["GIVEN"], sys.maxsize)
        return Definition(
            name,
            path.name,
            source,
            _text("PROMPT", given["PROMPT"]),
            _services("SERVICES", given["SERVICES"]),
            _text("CATEGORY", given["CATEGORY"] or scoring.category_of(name)),
            _text("LOGIN", given["LOGIN"]),
            _count("ACTIONS", given["ACTIONS"]),
            given["STRATEGY"],
            tuple(given["GIVEN"]),
            _count("MAX_ROUNDS", given["MAX_ROUNDS"]),
            _services("IN_BROWSER", given["IN_BROWSER"]) if given["IN_BROWSER"] else (),
        )


def _executed(source: str, file: str) -> dict[str, Any]:
    name = f"<company task {file}>"
    module = sys.modules[name] = ModuleType(name)  # dataclasses look it up
    try:
        exec(compile(source, file, "exec"), vars(module))
    finally:
        sys.modules.pop(name, None)
    return vars(module)


@contextmanager
def _blamed_on(file: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file
        ]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        raise UsageError(f"The task {file}{f', line {line}' if line else ''}: {fault(error)}") from error


def _text(setting: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise UsageError(f"{setting} must be some text, not {one_line(repr(value), 60)}.")
    return value.strip()


def _count(setting: str, value: object) -> int | None:
    return None if value is None else whole(setting, value, 1)


def _services(setting: str, value: Any) -> tuple[str, ...]:
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list | tuple) or not listed or not all(name in SERVICES for name in listed):
        raise UsageError(f"{setting} must list some of {', '.join(SERVICES)}, not {value!r}.")
    return tuple(dict.fromkeys(listed))


def _checked(returned: Any) -> list[Checkpoint]:
    listed = list(returned) if isinstance(returned, list | tuple | Iterator) else [returned]
    if not listed or not all(isinstance(each, Checkpoint) for each in listed):
        shown = one_line(repr(returned), 60)
        raise UsageError(f"set_up must return a list of Checkpoint(name, check, points), not {shown}.")
    for checkpoint in listed:
        if sum(other.name == checkpoint.name for other in listed) > 1:
            raise UsageError(f"Two checkpoints are named {checkpoint.name!r}. Rename one.")
        if checkpoint.points % 1:
            raise UsageError(f"The points of {checkpoint.name!r} must be whole, not {checkpoint.points}.")
        _check_parameters(checkpoint.check, checkpoint.name)
    return listed


def _check_parameters(check: Callable[..., Any], name: str) -> None:
    try:
        asks_for_work = any(evidence for _, evidence in wants(check, ["work"]))
    except UsageError:
        asks_for_work = False
    if not asks_for_work:
        raise UsageError(
            f"The check of {name!r} must take one parameter, named work. The team's answer is not on offer. "
            "For a judge: lambda work: work.judge(rubric, text)."
        )
