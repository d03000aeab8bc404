"""Which entries of a store's folder are the store's, and keeping them private.

AGENTKERNEL_HOME may name a folder that also holds the user's own files, which are left as they are.
"""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

FOLDER = ".agentkernel"
RESERVE = "store.reserve"
TRIALS = "trials"
"""The subfolder for the workspaces of trials."""

_DATABASES = [
    name + suffix for name in ("store.db", "memory.db") for suffix in ("", "-wal", "-shm", "-journal")
]
_RUN_ID = re.compile("[0-9a-f]{10}")
_SUBFOLDERS = {"chunks": re.compile("[0-9a-f]{2}"), "forks": _RUN_ID, TRIALS: _RUN_ID}
_ENTRIES = {".gitignore", RESERVE, *_DATABASES, *_SUBFOLDERS}


def prepare(folder: Path) -> None:
    """Make the store's folder if it is missing, and close what is the store's to everyone but its owner."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    present = {path.name for path in folder.iterdir()}
    if not present:
        with suppress(FileExistsError):
            create_private(folder / ".gitignore", b"*\n")
    for name in present.intersection(_DATABASES):
        make_private(folder / name)
    shared = [_close_subfolder(folder / name) for name in _SUBFOLDERS]
    if folder.name == FOLDER or (present <= _ENTRIES and not any(shared)):
        make_private(folder)


def make_subfolders(folder: Path) -> None:
    """Make them ahead of use, so that they are private whoever fills them."""
    for name in _SUBFOLDERS:
        with suppress(OSError):
            (folder / name).mkdir(0o700)


def create_private(path: Path, data: bytes | bytearray | memoryview = b"") -> None:
    """Write a new file that only its owner can read. Raises `FileExistsError` without opening an old one."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)


def make_private(path: Path) -> bool:
    """Take away the rights of group and others, where that is allowed. Returns whether there were any."""
    with suppress(OSError):  # missing, read-only or someone else's
        status = path.lstat()
        is_ours = hasattr(os, "geteuid") and status.st_uid == os.geteuid()
        if is_ours and status.st_mode & 0o077 and not stat.S_ISLNK(status.st_mode):
            path.chmod(stat.S_IMODE(status.st_mode) & ~0o077)
            return True
    return False


def size(folder: Path) -> int:
    """The bytes in the store's databases, chunks and forks' folders."""
    total = 0
    for name in (name for name in _DATABASES if not name.endswith("-shm")):  # which is shared memory
        with suppress(OSError):
            total += (folder / name).stat().st_size
    pending = [item.path for name in _SUBFOLDERS for item in _own_children(folder / name)]
    while pending:
        for item in _listing(pending.pop()):
            with suppress(OSError):  # another kernel may have just deleted it
                if item.is_dir(follow_symlinks=False):
                    pending.append(item.path)
                elif item.is_file(follow_symlinks=False):
                    total += item.stat().st_size
    return total


def _close_subfolder(path: Path) -> bool:
    """Make it private, or only the store's part of it if the user has a part too. Returns whether they do."""
    if path.is_symlink():
        return True
    ours = _own_children(path)
    is_shared = len(ours) < len(_listing(path))
    if is_shared or make_private(path):
        for child in map(Path, ours):
            if make_private(child) and path.name == "chunks":  # a fork's files keep their own modes
                for chunk in _listing(child):
                    make_private(Path(chunk))
    return is_shared


def _own_children(path: Path) -> list[os.DirEntry[str]]:
    pattern = _SUBFOLDERS[path.name]
    return [i for i in _listing(path) if pattern.fullmatch(i.name) and i.is_dir(follow_symlinks=False)]


def _listing(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as items:
            return list(items)
    except OSError:
        return []
