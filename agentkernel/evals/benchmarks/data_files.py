"""Finds a benchmark's files, and makes tasks of their records."""

import importlib.util
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PureWindowsPath

from agentkernel.core.errors import SetupError, UsageError
from agentkernel.evals.tasks.loading import refuse_duplicates
from agentkernel.evals.tasks.records import TaskRecord
from agentkernel.evals.tasks.task import AnyPath, Task

Overrides = Mapping[str, str] | AnyPath | None
"""As a team's `prompts`."""
HIDDEN = "The benchmark does not publish the answer to this task."


def find(given: AnyPath, within: str, names: Sequence[str], source: str) -> Path:
    """Return the path of one of `names`, given that file or any folder on the way to it, as in `within`."""
    if not isinstance(given, str | os.PathLike):
        raise UsageError(f"Give the path of your copy of {source}, not {given!r}.")
    path, inner = Path(given).expanduser(), Path(within).parts
    if path.is_file():
        return path
    for start in range(len(inner) + 1):
        for name in names:
            if (file := path.joinpath(*inner[start:], name)).is_file():
                return file
    wanted = " or ".join([Path(within, names[0]).as_posix(), *names[1:]])
    problem = f"has no {wanted}" if path.is_dir() else "does not exist"
    raise UsageError(f"{path} {problem}. Give the folder of your own copy of {source}.")


def package_folder(module: str, distribution: str) -> Path:
    """Return an installed package's folder without importing it, since only its data is needed."""
    spec = importlib.util.find_spec(module)
    if spec is None or spec.origin is None:
        raise SetupError(f"This benchmark comes from a package: pip install --no-deps {distribution}")
    return Path(spec.origin).parent


def attachment(record: TaskRecord, field: str, folder: Path) -> Path:
    name = PureWindowsPath(record.text(field))
    if name.anchor or ".." in name.parts:
        raise record.error(field, f"must name a file in {folder}, not {record.text(field)!r}.")
    if not os.path.isfile(path := folder.joinpath(*name.parts)):  # noqa: PTH113
        raise record.error(field, f"names {path}, which does not exist.")
    with path.open("rb") as file:
        if file.read(24) == b"version https://git-lfs.":
            raise record.error(field, f"names {path}, which is only a pointer. Run `git lfs pull` there.")
    return path


def tasks_from(path: Path, records: Sequence[TaskRecord], make: Callable[[TaskRecord], Task]) -> list[Task]:
    if not records:
        raise UsageError(f"{path} has no tasks.")
    tasks = list(map(make, records))
    refuse_duplicates(tasks, records)
    return tasks
