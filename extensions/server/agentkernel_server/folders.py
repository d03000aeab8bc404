"""Finding stores under the server's root, and refusing whatever lies outside it."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agentkernel.core.errors import Error
from agentkernel.core.store.store import has_store, store_folder

MAX_FOLDERS = 2_000
_SKIPPED = {"node_modules", "__pycache__", "site-packages"}


class Refusal(Error):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Root:
    folder: Path
    allow_hidden: bool

    def workspace(self, path: str) -> Path:
        """`path` is relative to the root, as in Jupyter's own API, or absolute, as a kernel reports it."""
        if "\0" in path:
            raise Refusal(400, "That is not a path.")
        found = Path(os.path.realpath(self.folder / path))
        if not found.is_relative_to(self.folder):
            raise Refusal(403, f"{path!r} is outside the server's root.")
        is_hidden = any(part.startswith(".") for part in found.relative_to(self.folder).parts)
        if not os.path.isdir(found) or (is_hidden and not self.allow_hidden):  # noqa: PTH112 - Path's can raise
            raise Refusal(404, f"There is no folder {path!r}.")
        return found

    def name(self, workspace: Path) -> str:
        return "/".join(workspace.relative_to(self.folder).parts)

    def store(self, workspace: Path) -> Path | None:
        folder = store_folder(workspace)
        files = (folder / f"store.db{suffix}" for suffix in ("", "-wal", "-shm", "-journal"))
        if not all(Path(os.path.realpath(file)).is_relative_to(self.folder) for file in files):
            place = self.name(workspace) or "the root"
            raise Refusal(
                403, f"The store of {place} is outside the server's root, by a link or AGENTKERNEL_HOME."
            )
        return folder if has_store(folder) else None


def folders_under(top: Path, depth: int) -> Iterator[Path]:
    """`top`, then shallow folders first. Links, hidden folders and environments are left out."""
    waiting = deque([(top, depth)])
    while waiting:
        folder, levels = waiting.popleft()
        yield folder
        if levels:
            waiting += [(child, levels - 1) for child in _children(folder)]


def _children(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
    except OSError:
        return []
    if "pyvenv.cfg" in is_folder or "conda-meta" in is_folder:
        return []
    names = (name for name in sorted(is_folder) if not name.startswith(".") and name not in _SKIPPED)
    return [folder / name for name in names if is_folder[name]]
