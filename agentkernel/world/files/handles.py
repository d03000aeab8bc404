"""Opening files without disturbing the handles that the user has on them.

Closing any descriptor of a file releases all of this process's POSIX locks on it, SQLite's and DuckDB's among
them. So a descriptor of ours is closed only once the process has no other for that file. Until then it is
kept, and used again.
"""

import os
import stat
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

Identity = tuple[int, int]
"""A file's device and inode."""

_DESCRIPTORS = "/dev/fd"
_BATCH = 32

_lock = threading.RLock()
_idle: dict[int, tuple[Identity, bool]] = {}
"""Our descriptors that are not in use, each with its file and whether it can write."""
_paths: dict[Identity, set[str]] = {}
"""Where scans have seen each file that is open."""


@contextmanager
def opened(path: Path, *, write: bool = False, batched: bool = False) -> Iterator[BinaryIO]:
    """Open an existing file, unbuffered. Whoever passes `batched` for many files then calls `close_idle`."""
    key = identity(path.stat()), write
    with _lock:
        descriptor = next((found for found, held in _idle.items() if held == key), None)
        if descriptor is not None:
            del _idle[descriptor]
    if descriptor is None:
        descriptor = os.open(path, (os.O_RDWR if write else os.O_RDONLY) | getattr(os, "O_BINARY", 0))
    try:
        with open(descriptor, "r+b" if write else "rb", buffering=0, closefd=False) as file:
            if file.seekable():
                file.seek(0)
            yield file
    finally:
        with _lock:
            _idle[descriptor] = identity(os.fstat(descriptor)), write
            if not batched or len(_idle) % _BATCH == 0:
                close_idle()


def read_bytes(path: Path, limit: int = -1, *, batched: bool = False) -> bytes:
    """A file's content, or its first `limit` bytes, read without releasing any lock on it."""
    with opened(path, batched=batched) as file:
        data = file.read(limit)
        while len(data) < limit and (more := file.read(limit - len(data))):
            data += more
        return data


def close_idle() -> None:
    with _lock:
        in_use = open_files() if _idle else {}
        for descriptor in [descriptor for descriptor, (file, _) in _idle.items() if file not in in_use]:
            del _idle[descriptor]
            os.close(descriptor)


def identity(status: os.stat_result) -> Identity:
    return status.st_dev, status.st_ino


def open_files() -> dict[Identity, list[int]]:
    """The regular files that this process has open, with their descriptors. Empty on Windows."""
    found: dict[Identity, list[int]] = {}
    with suppress(OSError):
        for descriptor in map(int, os.listdir(_DESCRIPTORS)):  # noqa: PTH208
            with suppress(OSError):
                if descriptor not in _idle and stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
                    found.setdefault(identity(status), []).append(descriptor)
    return found


def path_of(descriptor: int) -> str | None:
    with suppress(OSError):
        if sys.platform == "darwin":
            import fcntl

            return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
        return os.readlink(f"/proc/self/fd/{descriptor}")  # noqa: PTH115
    return None


def note_paths(prefix: str, files: Mapping[str, os.stat_result]) -> None:
    """Remember where the open ones among these files are, in case an action deletes or replaces them."""
    in_use = open_files()
    with _lock:
        for closed in _paths.keys() - in_use.keys():
            del _paths[closed]
        for name, status in files.items():
            if identity(status) in in_use:
                _paths.setdefault(identity(status), set()).add(prefix + name)


def displaced() -> dict[Path, list[int]]:
    """By path, the descriptors of an open file that was there, and has been moved, replaced or deleted."""
    found: dict[Path, list[int]] = {}
    in_use = open_files()
    with _lock:
        for file, paths in _paths.items():
            for path in map(Path, paths if file in in_use else ()):
                if not (path.exists() and identity(path.stat()) == file):
                    found.setdefault(path, in_use[file])
    return found


def read_descriptor(descriptor: int) -> bytes:
    return os.pread(descriptor, os.fstat(descriptor).st_size, 0)


def redirect(descriptor: int, path: Path) -> None:
    """Make `descriptor` refer to the file at `path`, with the flags and the offset that it had."""
    import fcntl

    flags = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND)
    fresh = os.open(path, flags)
    os.lseek(fresh, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
    os.dup2(fresh, descriptor, os.get_inheritable(descriptor))
    os.close(fresh)


def follow_end(descriptor: int, old_size: int) -> None:
    """Move a writer that stood at the file's old end, or is now past its end, to its present end."""
    import fcntl

    with suppress(OSError):  # another thread has closed it
        access = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE
        offset = os.lseek(descriptor, 0, os.SEEK_CUR)
        was_at_end = offset == old_size and (offset > 0 or access == os.O_WRONLY)
        if access != os.O_RDONLY and (was_at_end or offset > os.fstat(descriptor).st_size):
            os.lseek(descriptor, 0, os.SEEK_END)


def is_locked_elsewhere(path: Path) -> bool:
    """Whether another process has a POSIX lock for writing on any part of the file."""
    if not hasattr(os, "lockf"):
        return False
    with suppress(OSError), opened(path) as file:
        try:
            os.lockf(file.fileno(), os.F_TEST, 0)
        except (BlockingIOError, PermissionError):
            return True
    return False


def is_open_elsewhere(path: Path) -> bool:
    """Whether another process has the file open, as far as this user may see."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and any(file.path == str(path) for file in process.open_files()):
                return True
    return False
