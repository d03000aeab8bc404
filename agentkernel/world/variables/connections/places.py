"""Where a database's file is, in terms that hold in a fork too."""

import os
from pathlib import Path

from agentkernel.core.store.chunks import digest
from agentkernel.world.variables.recipe import DESTINATION

Place = tuple[str, str]
"""A path, relative to the workspace if it is inside, and a digest of the workspace whose connection it was.

Any other workspace may write only to its own copy.
"""


def is_inside(place: Place) -> bool:
    return not Path(place[0]).is_absolute()


def place_of(path: str, workspace: Path | None, known: dict[str, Place]) -> Place:
    """`known` has the places from which a restored connection was opened, by the path that each led to."""
    real = Path(os.path.realpath(path))
    if str(real) in known:
        return known[str(real)]
    if workspace and real.is_relative_to(workspace):
        return real.relative_to(workspace).as_posix(), _home(workspace)
    return str(real), _home(workspace)


def locate(place: Place) -> tuple[Path, bool]:
    """The file in the world that is being restored, and whether that world may write to it."""
    workspace = DESTINATION.get().workspace
    path, home = place
    real = Path(os.path.realpath(Path(workspace or "", path)))
    is_own_copy = is_inside(place) and workspace is not None and real.is_relative_to(workspace)
    return real, is_own_copy or home == _home(workspace)


def sqlite_uri(path: Path, writable: bool) -> str:
    return f"{path.as_uri()}?mode={'rw' if writable else 'ro'}"


def _home(workspace: Path | None) -> str:
    return digest(os.fsencode(workspace or ""))
