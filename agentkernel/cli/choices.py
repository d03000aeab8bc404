"""Resolves flags to the things that they name: a team, a budget, a stored run, a file to write."""

import sys
from argparse import Namespace
from dataclasses import replace
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from agentkernel import stored
from agentkernel.core.errors import ConflictError, Error, UsageError
from agentkernel.core.run import Run
from agentkernel.safety.budget import Budget

HELP = "agentkernel --help"


def own_team(named: str, travels: bool = False) -> Any:
    """Load the driver that `--team` names.

    If it `travels` to other machines, its file's functions are pickled by value.
    """
    place, _, name = named.rpartition(":")
    if not place or not name:
        raise UsageError(f"--team takes FILE.py:NAME or MODULE:NAME, not {named!r}.")
    try:
        module = _module(place)
        if travels and place.endswith(".py"):
            cloudpickle.register_pickle_by_value(module)
        return attrgetter(name)(module)
    except Error:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(f"--team {named} cannot be imported: {error!r}.") from error


def _module(place: str) -> ModuleType:
    """Import a file by its module name, so that a trial's process finds it too."""
    if not place.endswith(".py"):
        sys.path.insert(0, str(Path.cwd()))
        return import_module(place)
    if not (path := Path(place).expanduser().absolute()).is_file():
        raise UsageError(f"--team names the file {path}, which does not exist.")
    if "." in path.stem or path.stem in sys.stdlib_module_names or path.stem in sys.modules:
        raise UsageError(f"Python cannot import {place} as {path.stem!r}. Rename it, say to my_team.py.")
    sys.path.insert(0, str(path.parent))
    return import_module(path.stem)


def budget(flags: Namespace, own: Budget | None = None) -> Budget | None:
    """Return the budget that the flags set, with any other limits taken from the team's `own`."""
    asked = {unit: limit for unit in vars(Budget()) if (limit := getattr(flags, unit)) is not None}
    return replace(own or Budget(), **asked) if asked else own


def stored_run(id: str, workspace: str | None, **options: Any) -> Run:
    ids = stored.runs(workspace)["id"].tolist()
    id = ids[-1] if id == "last" and ids else id
    if id not in ids:
        raise UsageError(
            f"No run {id!r} is stored for {Path(workspace or '.').resolve()}. `agentkernel runs` lists them, "
            "and --workspace names the folder where a run began."
        )
    return stored.load(id, workspace=workspace, **options)


def new_file(name: str, suffixes: tuple[str, ...], overwrite: bool) -> Path:
    """Check an output path before the work begins, which would be wasted on a file that cannot be written."""
    path = Path(name).expanduser()
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"The file's name must end in {' or '.join(suffixes)}, which {name} does not.")
    if not path.parent.is_dir() or path.is_dir():
        raise UsageError(f"{name} cannot be written. Name a file in a folder that exists.")
    if path.exists() and not overwrite:
        raise ConflictError(f"{name} exists, and was left as it is. Name another file, or add --overwrite.")
    return path
