"""One of a workday's tasks, and a list of them that can be worked through."""

import inspect
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from numbers import Real
from pathlib import Path
from typing import Any

from agentkernel.core.checks import one_or_several, whole
from agentkernel.core.errors import Error, UsageError
from agentkernel.core.text import one_line
from agentkernel.grading.evidence import wants
from agentkernel.grading.score import unwrapped
from agentkernel.workplace.company import checks
from agentkernel.workplace.company.tools import tools_for
from agentkernel.workplace.day import clock, outcomes, scenes
from agentkernel.world.files import handles

MAX_TASKS = 10_000
ID = r"[\w.-]{1,40}"
EVIDENCE = ("answer", "expected", "task", "output", "text", "company")
"""What a check may ask for."""


@dataclass(frozen=True, repr=False)
class WorkTask:
    """A task for an employee. docs/employees.md describes the arguments. Paths are on the drive.

    `actions` is how many actions the task takes. Plans show it, each action then takes a minute, and a team
    with no `max_rounds` of its own gets three rounds for each action of the longest task.

    `corrections` are dicts of `at`, `sender` and `text`, with any new `due`, `expect` or `outcomes`. Each is
    mailed at its time and added to the prompt. A task that was already done is opened again.

    `scene` is put in the company when the task is first begun. It is a list of dicts of JSON data, each with
    a `kind` and these keys:

    - "file": `path`, and `content`, which is a text, a workbook's rows, [title, *paragraphs] or [title,
      {heading: bullets}].
    - "page": `title` and `text`.
    - "mail": `sender`, `subject`, `body`, and optionally `attachments`, a dict of contents by name.
    - "project": `key` and `name`.
    - "ticket": `project`, `title`, and optionally `reporter`, `fields` and `comments`, which are pairs of a
      login and a text.
    - "fact": `who`, `text`, `about`, and optionally `needs` and `ask`, as for `Company.teach`. If `who` is an
      employee, the fact comes by mail.

    `outcomes` is a list of the same form, and each must hold:

    - "table": the workbook at `path` has exactly `rows`, a dict, under the headings `key` and `column`.
      Formulas are calculated, and rows of 0 may be left out.
    - "document", "slide": the file at `path`, or its slide with that `title`, has a line "label: value" for
      each item of the dict `says`.
    - "mail": the employee's last mail with `subject` in its subject went to `to` alone. Optionally it `says`
      values, `omits` texts, and has a drive file `attached`.
    - "ticket": exactly one ticket of `project` that is not cancelled has `title` in its title, and it has
      `fields`.

    For example, {"kind": "ticket", "project": "OPS", "title": "ink", "fields": {"due": "2030-03-08"}}. For
    `expect`, a formula counts only if its value was saved with it.
    """

    id: str
    prompt: str
    _: KW_ONLY
    employee: str | None = None
    title: str = ""
    needs: Sequence[str] = ()
    priority: int = 3
    arrives: str | None = None
    due: str | None = None
    files: Mapping[str, Any] = field(default_factory=dict)
    """Put on the drive at the start: bytes, a text, or the `Path` of a file."""
    inputs: Sequence[str] = ()
    """Copied to the worker's folder, as the outputs of `needs` are."""
    tables: Mapping[str, str] = field(default_factory=dict)
    """Inputs that are also loaded, by the name of their variable."""
    output: str | None = None
    expect: Mapping[str, str | float] = field(default_factory=dict)
    """Labels, each with the value that stands beside it in the output."""
    check: Callable[..., Any] | None = None
    private: Sequence[str] = ()
    """Texts that are masked in whatever leaves this task's worker."""
    expires: str | None = None
    """If it is not done by then, it is missed."""
    actions: int | None = None
    """How many it takes. With it, each action takes a minute, and the task's other steps no time."""
    services: Sequence[str] = ()
    """The company's services or tools that its worker needs, besides the employee's."""
    scene: Sequence[Mapping[str, Any]] = ()
    """Put in the company when it is first begun. See scenes.py."""
    outcomes: Sequence[Mapping[str, Any]] = ()
    """What must be in the company when it is done. See outcomes.py."""
    corrections: Sequence[Mapping[str, Any]] = ()
    """Changes to it that arrive during the day, each with the arguments of `_correction`."""

    def __post_init__(self) -> None:
        name = _name(self.id) if isinstance(self.id, Real) else self.id
        if not isinstance(name, str) or not re.fullmatch(ID, name):
            raise UsageError(f"A task's id is up to 40 letters, digits, dots, - and _, not {self.id!r}.")
        try:
            vars(self).update(_normalised(self), id=name)
        except Error as error:
            raise UsageError(f"Task {name}: {error}") from None

    def __repr__(self) -> str:
        return f"<WorkTask {self.id}: {one_line(self.title or self.prompt, 80)}>"

    def as_data(self) -> dict[str, Any]:
        """The task as step 0 holds it. Its files are in the snapshot, and its check is not stored."""
        return {name: value for name, value in vars(self).items() if value and name not in ("files", "check")}


def task_list(given: Any) -> list[WorkTask]:
    """Checked tasks, from WorkTasks, dicts of their arguments, prompts, or the rows of a DataFrame."""
    if hasattr(given, "to_dict") and hasattr(given, "columns"):
        rows = given.astype(object).where(given.notna(), None).to_dict("records")
        given = [{name: value for name, value in row.items() if value is not None} for row in rows]
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise UsageError(f"tasks takes a list of WorkTasks, dicts or texts, not a {type(given).__name__}.")
    listed = list(given)
    if not 0 < len(listed) <= MAX_TASKS:
        raise UsageError(f"A workday has from 1 to {MAX_TASKS:,} tasks, not {len(listed):,}.")
    tasks: dict[str, WorkTask] = {}
    for number, item in enumerate(listed, 1):
        task = _task(item, number)
        if task.id in tasks:
            raise UsageError(f"Two tasks have the id {task.id}. Rename one.")
        tasks[task.id] = task
    for task in tasks.values():
        if unknown := [name for name in task.needs if name not in tasks]:
            raise UsageError(f"Task {task.id} needs {', '.join(unknown)}, which is not among the tasks.")
        names = [file_name(path) for path in inputs_of(task, tasks)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise UsageError(f"Task {task.id} would get two files named {twice[0]}. Rename one.")
    in_order(tasks)
    return list(tasks.values())


def in_order(tasks: Mapping[str, WorkTask]) -> list[str]:
    """The ids, each after all that it needs."""
    try:
        return list(TopologicalSorter({name: task.needs for name, task in tasks.items()}).static_order())
    except CycleError as error:
        circle = ", which needs ".join(reversed(error.args[1]))
        raise UsageError(f"These tasks form a cycle, so none of them could start: {circle}.") from None


def inputs_of(task: WorkTask, tasks: Mapping[str, WorkTask]) -> list[str]:
    outputs = filter(None, (tasks[name].output for name in task.needs))
    return list(dict.fromkeys([*task.inputs, *task.tables.values(), *outputs]))


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _task(item: Any, number: int) -> WorkTask:
    if isinstance(item, WorkTask):
        return item
    if not isinstance(item, str | Mapping):
        raise UsageError(f"Task {number} is a {type(item).__name__}. Give a WorkTask, a dict or a text.")
    arguments: dict[str, Any] = {"prompt": item} if isinstance(item, str) else dict(item)
    known = [each.name for each in fields(WorkTask)]
    if unknown := [str(name) for name in arguments if name not in known]:
        raise UsageError(f"Task {number} has the field {unknown[0]}. The fields: {', '.join(known)}.")
    return WorkTask(arguments.pop("id", f"T{number:03}"), arguments.pop("prompt", ""), **arguments)


def _normalised(task: WorkTask) -> dict[str, Any]:
    for name in ("arrives", "due", "expires"):
        if getattr(task, name) is not None:
            clock.moment(getattr(task, name), name)
    if isinstance(task.priority, bool) or task.priority not in range(1, 6):
        raise UsageError(f"priority runs from 1, the highest, to 5, and is not {task.priority!r}.")
    for name in ("files", "tables", "expect"):
        if not isinstance(getattr(task, name), Mapping):
            raise UsageError(f"{name} takes a dict, not a {type(getattr(task, name)).__name__}.")
    if task.expect and not task.output:
        raise UsageError("expect describes the output, so name one: output='Shared/report.xlsx'.")
    if unusable := [name for name in task.tables if not str(name).isidentifier()]:
        raise UsageError(f"tables are variables, and {unusable[0]!r} cannot name one.")
    if task.check is not None:
        if not callable(task.check):
            raise UsageError(f"check is a function, not {task.check!r}.")
        wants(task.check, EVIDENCE)
    needs = checks.several(task.needs, "needs") if isinstance(task.needs, str) else one_or_several(task.needs)
    return {
        "prompt": checks.text(task.prompt, "prompt", required=True),
        "employee": task.employee and checks.word(task.employee, "employee"),
        "title": checks.line(task.title, "title", required=False),
        "needs": tuple(dict.fromkeys(map(_name, needs))),
        "priority": int(task.priority),
        "files": {_path(path): _content(data, path) for path, data in task.files.items()},
        "inputs": tuple(map(_path, one_or_several(task.inputs))),
        "tables": {name: _path(path) for name, path in task.tables.items()},
        "output": None if task.output is None else _path(task.output),
        "expect": {str(label): _expected(value) for label, value in task.expect.items()},
        "private": tuple(
            checks.text(str(text), "private", required=True) for text in one_or_several(task.private)
        ),
        "actions": None if task.actions is None else whole("actions", task.actions, 1, 1000),
        "services": _known_services(checks.several(task.services, "services")),
        "scene": _of_kinds(task.scene, "scene", scenes.KINDS),
        "outcomes": _of_kinds(task.outcomes, "outcomes", outcomes.KINDS),
        "corrections": _corrections(task),
    }


@lru_cache(16)  # making the tools is slow, and most tasks name the same ones
def _known_services(names: tuple[str, ...]) -> tuple[str, ...]:
    tools_for("", names)
    return names


def _of_kinds(given: Any, name: str, kinds: Mapping[str, Callable[..., Any]]) -> tuple[dict[str, Any], ...]:
    """Dicts with a `kind`, and the keyword arguments of the function that `kinds` has for it."""
    items = _as_json(given, name)
    for item in items:
        arguments = dict(item)
        kind = checks.choice(arguments.pop("kind", ""), f"The kind of each of {name}", kinds)
        _require_arguments(kinds[kind], f"A {kind} in {name}", None, None, **arguments)
        item["kind"] = kind
    return tuple(items)


def _corrections(task: WorkTask) -> tuple[dict[str, Any], ...]:
    listed = _as_json(task.corrections, "corrections")
    for each in listed:
        _require_arguments(_correction, "A correction", **each)
    checked = sorted(
        (_correction(**each) for each in listed), key=lambda each: clock.moment(each["at"], "at")
    )
    if checked and task.arrives and clock.moment(checked[0]["at"], "at") < clock.moment(task.arrives, "at"):
        raise UsageError("A correction cannot come before its task arrives.")
    return tuple(checked)


def _correction(
    *, at: str, sender: str, text: str, due: str | None = None, expect: Any = None, outcomes: Any = None
) -> dict[str, Any]:
    """A checked correction. Its `due`, `expect` and `outcomes` replace the task's, if it has them."""
    clock.moment(at, "A correction's at")
    given = {"due": due, "expect": expect, "outcomes": outcomes}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    checked = WorkTask("correction", text, output="any", **changes)
    said = {"at": at, "sender": checks.word(sender, "sender"), "text": checked.prompt}
    return said | {name: getattr(checked, name) for name in changes}


def _as_json(given: Any, name: str) -> list[dict[str, Any]]:
    """A copy of a list of dicts, as a stored run gives it back."""
    if not isinstance(given, list | tuple) or not all(isinstance(item, dict) for item in given):
        raise UsageError(f"{name} takes a list of dicts, not {checks.shown(given)}.")
    try:
        return list(json.loads(json.dumps(given, allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name} is stored with the run, so it holds only JSON's values: {error}.") from None


def _require_arguments(function: Callable[..., Any], what: str, /, *first: Any, **arguments: Any) -> None:
    signature = inspect.signature(function)
    try:
        signature.bind(*first, **arguments)
    except TypeError as error:
        known = ", ".join(list(signature.parameters)[len(first) :])
        raise UsageError(f"{what} is wrong: {error}. It takes {known}.") from None


def _name(given: Any) -> str:
    """A table's column of numbers becomes floats if it has a gap."""
    return str(int(given) if isinstance(given, float) and given.is_integer() else given)


def _path(given: Any) -> str:
    if not (path := checks.path(given, "A path on the drive")):
        raise UsageError("A path on the drive cannot be blank.")
    return path


def _content(given: Any, name: str) -> bytes:
    try:
        return checks.content(
            handles.read_bytes(Path(given)) if isinstance(given, os.PathLike) else given, name
        )
    except OSError as error:
        raise UsageError(f"{given} cannot be read: {error.strerror}.") from None


def _expected(given: Any) -> str | float:
    value = unwrapped(given)
    if isinstance(value, str) or (type(value) in (int, float) and math.isfinite(value)):
        return value if isinstance(value, str | int) else float(value)
    raise UsageError(f"expect holds texts and numbers, not {given!r}.")
