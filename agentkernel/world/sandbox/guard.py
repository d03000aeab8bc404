"""Protects the workspace's keys from the sandbox, and the files that programs outside it run.

Mounts protect such files where they exist. No mount can stop one from being made, so new ones are renamed
when an action ends, and get their names back only for as long as the next one lasts.
"""

import os
import stat
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from pathlib import Path

from agentkernel.core.errors import UsageError
from agentkernel.core.parts import Manifest
from agentkernel.core.processes import uninterrupted
from agentkernel.core.secrets import redact
from agentkernel.world.files import rules
from agentkernel.world.files.keys import is_key_name

SUFFIX = ".untrusted"
MAX_ENTRIES = 200_000
MAX_MOUNTS = 1_500
_LONGEST_PATH = 3_500  # beyond it, the system would refuse to list or rename what is inside

_CODE = (".py", ".pyc", ".pyw", ".pyd", ".so", ".pth")
_RUN_BY_TOOLS = ("pyvenv.cfg", "conda-meta", "node_modules", "matplotlibrc", "__pycache__")
_EDITORS_OWN = (".~", ".nfs", ".ipynb_checkpoints")


class Access(Enum):
    NONE = auto()
    READ = auto()
    WRITE = auto()


class WorkspaceGuard:
    """Protects the workspace during one action. `files` is its snapshot, which knows what holds a key."""

    def __init__(self, workspace: Path, origin: Path, store: Path, files: Manifest, edit_code: bool) -> None:
        self._workspace = workspace
        self._edit_code = edit_code
        self._store = store
        self._files = files
        self._trusted: dict[Path, object] = {}
        self._aside: list[Path] = []
        self._returned: set[Path] = set()
        self.mounts = {store: Access.NONE}
        # A fork reads what was not copied through links to its parent's folder. A trial's is gone.
        if origin != workspace and origin.exists():
            hidden = [path for path, access in self._survey(origin) if access is Access.NONE]
            self.mounts |= {origin: Access.READ, **dict.fromkeys(hidden, Access.NONE)}
            self._aside.clear()
        self.mounts |= self._survey(workspace)
        # A mount point cannot be renamed, so what is hidden stays where the next survey will look.
        hidden = [path for path, access in self.mounts.items() if access is Access.NONE]
        above = {folder for path in hidden for folder in path.parents if workspace in folder.parents}
        self.mounts |= {folder: Access.WRITE for folder in above if self._is_writable(folder)}
        if len(self.mounts) > MAX_MOUNTS:
            raise UsageError(
                f"The sandbox can protect {MAX_MOUNTS:,} code and settings files, and {workspace} has more. "
                "Use a smaller workspace, or ak.Sandbox(edit_code=True)."
            )

    def identities(self) -> set[tuple[object, ...]]:
        """Identify the protected files. Replacing one drops its mount, and changes its identity."""
        return {(path, access, *_identity(path, access)) for path, access in self.mounts.items()}

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Give renamed files their names back during the block. The sandbox must be stopped by its end."""
        search_path = sys.path[:]
        sys.path[:] = [entry for entry in search_path if not self._is_writable(Path(entry).absolute())]
        try:
            for path in self._aside:
                if not os.path.lexists(original := path.with_suffix("")):
                    with suppress(OSError):
                        self._returned.add(path.rename(original))
            yield
        finally:
            with uninterrupted():
                for path in list(self._planted()):
                    _set_aside(path)
                sys.path[:] = search_path

    def made(self) -> list[str]:
        """The new files that are going to be renamed."""
        new = set(self._planted()) - self._returned
        return sorted(path.relative_to(self._workspace).as_posix() for path in new)

    def _is_writable(self, path: Path) -> bool:
        within = [place for place in (path, *path.parents) if place.is_relative_to(self._workspace)]
        return bool(within) and all(self.mounts.get(place, Access.WRITE) is Access.WRITE for place in within)

    def _survey(self, root: Path) -> Iterator[tuple[Path, Access]]:
        folders, seen = [root], 0
        while folders:
            folder = folders.pop()
            listing = _listing(folder)
            is_environment = rules.is_environment([item.name for item in listing or ()])
            if listing is None or (is_environment and folder != root):
                yield self._protect(folder, Access.NONE if listing is None else Access.READ)
                continue
            if (seen := seen + len(listing)) > MAX_ENTRIES:
                raise UsageError(
                    f"The sandbox searches {MAX_ENTRIES:,} files for keys and code, and {root} has more. "
                    "Use a smaller workspace, and show it the data with ak.Sandbox(read=[...])."
                )
            for item in listing:
                path = Path(item.path)
                if item.name.endswith(SUFFIX) and item.name != SUFFIX:
                    self._aside.append(path)
                elif item.is_symlink():
                    self._trusted[path] = path.readlink()
                elif access := self._access(item, root, is_environment):
                    yield self._protect(path, access)
                    if item.name == ".git" and _holds_login(path / "config"):
                        yield path / "config", Access.NONE
                elif item.is_dir():
                    folders.append(path)

    def _access(self, item: os.DirEntry[str], root: Path, in_environment: bool) -> Access | None:
        path, base = Path(item.path), item.name
        name = path.relative_to(root).as_posix()
        entry = self._files.get(name)
        if path == self._store or base == ".agentkernel" or not (item.is_file() or item.is_dir()):
            return Access.NONE
        if is_key_name(base) or (entry and entry.problem == rules.HOLDS_KEYS):
            return Access.NONE
        if base.startswith(_EDITORS_OWN):
            return Access.READ if item.is_dir() else None
        if name == base and base.startswith(".") and not base.startswith(".git"):
            return Access.READ if (path / "pyvenv.cfg").exists() else Access.NONE
        if base.endswith(".ipynb"):
            return None if entry and not entry.problem else Access.READ
        is_runnable = self._can_run(base) or (in_environment and rules.is_environment_part(base))
        return Access.READ if is_runnable else None

    def _can_run(self, base: str) -> bool:
        base = base.lower()
        if base.endswith(_CODE) or base == "__pycache__":
            return not self._edit_code
        return base in _RUN_BY_TOOLS or (base.startswith(".") and not base.startswith(_EDITORS_OWN))

    def _protect(self, path: Path, access: Access) -> tuple[Path, Access]:
        # While the folder is the same one, its mount has held, and any new content is the user's own.
        self._trusted[path] = path.parent.stat().st_ino
        return path, access

    def _planted(self) -> Iterator[Path]:
        folders = [self._workspace]
        while folders:
            folder = folders.pop()
            if (listing := _listing(folder)) is None:  # Python imports from a folder that cannot be listed
                with suppress(OSError):
                    folder.chmod(stat.S_IRWXU)
                listing = _listing(folder)
            inode = folder.stat().st_ino
            for item in listing or ():
                path, is_link = Path(item.path), item.is_symlink()
                if self._trusted.get(path) == (path.readlink() if is_link else inode):
                    continue
                if item.name.endswith(SUFFIX):
                    continue
                if (
                    is_link
                    or path in self._returned
                    or self._can_run(item.name)
                    or len(item.path) > _LONGEST_PATH
                ):
                    yield path
                elif item.is_dir():
                    folders.append(path)


def _listing(folder: Path) -> list[os.DirEntry[str]] | None:
    try:
        with os.scandir(folder) as items:
            return list(items) if os.access(folder, os.X_OK) else None
    except OSError:
        return None


def _set_aside(path: Path) -> None:
    if not os.access(path.parent, os.W_OK):
        path.parent.chmod(path.parent.stat().st_mode | stat.S_IRWXU)
    target = path.with_name(path.name + SUFFIX)
    if len(os.fsencode(target.name)) > 255 or os.path.lexists(target):
        target = path.with_name(f"{path.name[:40]}.{uuid.uuid4().hex[:8]}{SUFFIX}")
    with suppress(FileNotFoundError):
        path.rename(target)


def _identity(path: Path, access: Access) -> tuple[int, ...]:
    status = path.lstat()
    # Nothing keeps a hidden file's inode in use, so its successor may get the same number.
    return status.st_ino, status.st_ctime_ns if access is Access.NONE and not path.is_dir() else 0


def _holds_login(path: Path) -> bool:
    try:
        text = path.read_text("utf-8", "replace")
    except OSError:
        return False
    return redact(text) != text or "authorization" in text.lower()
