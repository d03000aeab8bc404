"""Loads the user's own tasks from a file or a DataFrame, and validates them before any is run."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.text import counted, one_line
from agentkernel.evals.tasks.records import TaskRecord, frame_records, read_records
from agentkernel.evals.tasks.scoring import built_in_scorer, check_scorers, why_unsuitable
from agentkernel.evals.tasks.task import BadField, Scorer, Task, checked_scorer
from agentkernel.world.documents.errors import warn
from agentkernel.world.documents.sheets import cell_text

# Each field, and the names that it may have, best first. Any other column is a tag.
_FIELDS = {
    "id": ("id", "task_id"),
    "prompt": ("prompt", "question", "task"),
    "expected": ("expected", "expected_answer", "answer", "target"),
    "files": ("files", "file", "file_name", "attachments", "attachment"),
    "inputs": ("inputs",),
    "scorer": ("scorer",),
    "checkpoints": ("checkpoints",),
    "tags": ("tags",),
}
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,14})(\.0)?")
# A decimal comma, a date in a local order, or a long number that has lost its digits.
_REFORMATTED = re.compile(r"-?[\d.]+,(\d\d?|\d{4,})|\d\d?([/.])\d\d?\2\d{4}|\d[.,]\d+E\+\d\d")


def read_tasks(source: Any, scorer: Scorer | str | None = None) -> list[Task]:
    """The tasks in a CSV, TSV, JSONL, JSON, Excel or Parquet file, a DataFrame, or a list of dicts.

    `scorer` is for the tasks that name none. Attachments are found from the file's own folder.
    """
    scorer = checked_scorer(scorer)
    name, folder, records = _records(source)
    if not records:
        raise UsageError(
            f"{name} has no tasks. It needs a row for each, with a prompt and an expected answer."
        )
    has_ids = any("id" in _columns(record) for record in records)
    tasks = [
        _task(record, None if has_ids else number, folder, scorer) for number, record in enumerate(records, 1)
    ]
    refuse_duplicates(tasks, records)
    warn(name, _warnings(tasks, records))
    return _with_whole_numbers(tasks)


def checked_tasks(tasks: Any) -> list[Task]:
    """Validate the `tasks` argument of `evaluate`, and return it as a list of tasks."""
    if isinstance(tasks, Task):
        tasks = [tasks]
    elif _is_list(tasks):
        tasks = list(tasks)
        if not tasks:
            raise UsageError("There are no tasks. Give a list of ak.Task, a DataFrame or a file's path.")
    listed = tasks if _is_list(tasks) and any(isinstance(task, Task) for task in tasks) else read_tasks(tasks)
    seen: dict[str, int] = {}
    for at, task in enumerate(listed):
        if not isinstance(task, Task):
            raise UsageError(f"Item {at} of the tasks is not an ak.Task: {one_line(repr(task), 60)}.")
        if seen.setdefault(task.id, at) != at:
            raise UsageError(f"Tasks {seen[task.id]} and {at} both have the id {task.id!r}. Ids must differ.")
        if absent := _absent(task):
            raise UsageError(f"Task {task.id!r} is to get the file {absent}, which does not exist.")
        check_scorers(task)
    return listed


def refuse_duplicates(tasks: Sequence[Task], records: Sequence[TaskRecord]) -> None:
    seen: dict[str, TaskRecord] = {}
    for task, record in zip(tasks, records, strict=True):
        if (first := seen.setdefault(task.id, record)) is not record:
            raise UsageError(
                f"{record.source}, {record.place}: the id {task.id!r} is also in {first.place}. Change one."
            )


def _records(source: Any) -> tuple[str, Path, list[TaskRecord]]:
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        is_header = lambda names: any(_key(name) in _FIELDS["prompt"] for name in names)  # noqa: E731
        return str(path), path.parent, read_records(path, is_header)
    if _is_frame(source):
        has_ids = _key(str(source.index.name)) in _FIELDS["id"] and source.index.name not in source.columns
        frame = source.assign(**{source.index.name: source.index}) if has_ids else source
        return "The DataFrame", Path(), frame_records(frame, "The DataFrame")
    source = list(source) if _is_list(source) else source
    if isinstance(source, list) and all(isinstance(item, Mapping) for item in source):
        return (
            "The list",
            Path(),
            [TaskRecord("The list", f"item {at}", item) for at, item in enumerate(source)],
        )
    raise UsageError(
        f"Tasks come as a list of ak.Task, a DataFrame or a file's path, not {one_line(repr(source), 60)}."
    )


def _task(record: TaskRecord, number: int | None, folder: Path, scorer: Scorer | None) -> Task:
    columns = _columns(record)
    others = [name for name in record.fields if name not in columns.values()]
    _refuse_misspelling(record, columns, others)
    column = {field: columns.get(field, field) for field in _FIELDS}
    expected = record.get(column["expected"])
    tags = _object(record, column["tags"]) if _is_object(record.get(column["tags"])) else {}
    others += [column["tags"]] * ("tags" in columns and not tags)
    try:
        task = Task(
            number or record.text(column["id"]),
            record.text(column["prompt"]),
            expected,
            _files(record, column["files"], folder),
            _object(record, column["inputs"]),
            record.get(column["scorer"]) or scorer,
            record.get(column["checkpoints"]),
            {str(name): _tag(record.get(name)) for name in others} | tags,
        )
    except BadField as bad:
        raise record.error(column[bad.field], bad.problem) from None
    if absent := _absent(task):
        raise record.error(column["files"], f"names {absent}, which does not exist.")
    # The built-in scorers compare what was written. The user's own code may want the number itself.
    if _is_scalar(expected) and built_in_scorer(task):
        task = replace(task, expected=record.text(column["expected"]))
    elif isinstance(expected, str):
        task = replace(task, expected=expected.strip())
    if problem := why_unsuitable(task):
        raise record.error(column["expected"], problem)
    return task


def _columns(record: TaskRecord) -> dict[str, str]:
    """Map each task field to the record's column for it."""
    keys = {_key(str(name)): name for name in record.fields}
    found = {field: [keys[name] for name in names if name in keys] for field, names in _FIELDS.items()}
    return {field: names[0] for field, names in found.items() if names}


def _key(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _refuse_misspelling(record: TaskRecord, columns: Mapping[str, str], others: Sequence[str]) -> None:
    for name in others:
        lacking = [field for field in ("prompt", "expected", "scorer") if field not in columns]
        close = get_close_matches(_key(str(name)), lacking, 1, 0.8)
        if close and not re.fullmatch("score[sd]?", _key(str(name))):
            raise record.error(name, f"is not known. Did you mean {close[0]!r}?")
    if "prompt" not in columns:
        found = one_line(", ".join(map(repr, record.fields)), 200)
        raise record.error("prompt", f"is missing. The fields there are {found}. Name one of them 'prompt'.")


def _files(record: TaskRecord, field: str, folder: Path) -> Any:
    given = record.get(field)
    if isinstance(given, str) and given.lstrip().startswith(("[", "{")):
        given = _from_json(record, field)
    elif isinstance(given, str | os.PathLike):
        given = [name.strip() for name in re.split("[;\n]", str(given)) if name.strip()]

    def found(path: Any) -> Any:
        return (
            folder / Path(str(path).replace("\\", "/")).expanduser()
            if isinstance(path, str) and path
            else path
        )

    if isinstance(given, Mapping):
        return {name: found(path) for name, path in given.items()}
    return list(map(found, given)) if isinstance(given, list | tuple) else given


def _is_object(value: Any) -> bool:
    return isinstance(value, Mapping) or (isinstance(value, str) and value.lstrip().startswith("{"))


def _object(record: TaskRecord, field: str) -> Any:
    """Parse a field that holds a dict, which in a table's cell is written as JSON."""
    value = record.get(field)
    if isinstance(value, str | int | float) and not _is_object(value):
        raise record.error(
            field, f'must be a JSON object, such as {{"n": 3}}, not {one_line(repr(value), 60)}.'
        )
    return _from_json(record, field) if isinstance(value, str) else value


def _from_json(record: TaskRecord, field: str) -> Any:
    try:
        return json.loads(record.fields[field])
    except (ValueError, RecursionError) as error:
        raise record.error(field, f"is not valid JSON ({one_line(str(error), 100)}).") from None


def _tag(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value if isinstance(value, int | float | None) else cell_text(value).strip()


def _with_whole_numbers(tasks: list[Task]) -> list[Task]:
    """Convert a tag to integers if it is one in every task that has it, so that it sorts as a number."""
    tags = [(name, tag) for task in tasks for name, tag in task.tags.items() if tag is not None]
    others = {name for name, tag in tags if not _WHOLE_NUMBER.fullmatch(str(tag))}

    def typed(name: str, tag: Any) -> Any:
        return tag if tag is None or name in others else int(float(tag))

    return [replace(task, tags={name: typed(name, tag) for name, tag in task.tags.items()}) for task in tasks]


def _warnings(tasks: Sequence[Task], records: Sequence[TaskRecord]) -> Iterator[str]:
    compared = [
        (task.expected, record.place)
        for task, record in zip(tasks, records, strict=True)
        if built_in_scorer(task)
    ]
    if blank := [place for expected, place in compared if expected is None]:
        yield (
            f"The field 'expected' is empty in {counted(len(blank), 'task')}, first in {blank[0]}. "
            "Their scores will be missing."
        )
    if local := [pair for pair in compared if isinstance(pair[0], str) and _REFORMATTED.fullmatch(pair[0])]:
        yield (
            f"The field 'expected' is {local[0][0]!r} in {local[0][1]}, and is compared as it stands. If a "
            "spreadsheet has reformatted a number or a date, format the column as text and type it again."
        )


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float) or hasattr(value, "isoformat")


def _absent(task: Task) -> Path | None:
    return next((path for path in task.files.values() if not os.path.isfile(path)), None)  # noqa: PTH113


def _is_frame(value: Any) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def _is_list(value: Any) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) and not _is_frame(value)
    )
