"""Entry names: relative POSIX paths, which end in a slash for a folder."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PureWindowsPath

from agentkernel.core.errors import StoreError

ROOT = "./"
"""The workspace itself. It has an entry only when it cannot be listed."""


def child(folder: str, base: str) -> str:
    return base if folder == ROOT else folder + base


def folders_above(name: str) -> Iterator[str]:
    """Nearest first, ending with `ROOT`."""
    path = name.rstrip("/")
    while path := path.rpartition("/")[0]:
        yield path + "/"
    yield ROOT


def relative(path: Path, workspace: Path) -> str | None:
    """The name of an absolute path, or None if it is not under `workspace`. Links are not resolved."""
    return path.relative_to(workspace).as_posix() if path.is_relative_to(workspace) else None


def list_folder(path: str | Path, limit: int) -> list[str]:
    """Up to `limit` of the names in a folder, without reading the rest."""
    with os.scandir(path) as found:
        return sorted(item.name for item in islice(found, limit))


def check(name: str) -> None:
    """Refuse a name that could lead out of the workspace, since a store may come from anywhere."""
    segments = name.removesuffix("/").split("/")
    if name != ROOT and not all(map(_is_plain, segments)):
        raise StoreError(
            f"The snapshot names {name!r}, which is not a path inside the workspace. The store is corrupt or "
            "was edited, and nothing was changed."
        )


def _is_plain(segment: str) -> bool:
    if os.name == "nt" and (PureWindowsPath(segment).name != segment or not segment.strip(". ")):
        return False
    return segment not in ("", ".", "..") and "\0" not in segment
