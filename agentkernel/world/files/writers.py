"""The files that this process has open for writing, and the Python objects that write to them."""

import gc
import io
import os
import re
import threading
import weakref
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentkernel.world.files import handles

_LAYERS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.FileIO)
"""Outermost first."""
_DATABASE = re.compile(r"(\.(d?db\d?|sqlite\d?|duckdb|wal)|-(wal|shm|journal))$")

# Finding the objects means going through all of Python's, so it is done only when a new file is open.
_objects: dict[tuple[int, str], weakref.ref[Any] | None] = {}
_lock = threading.RLock()


def open_for_writing() -> list[tuple[int, str]]:
    """Descriptors and paths, apart from databases and the process's own output."""
    files = _on_windows() if os.name == "nt" else _on_posix()
    return [(descriptor, path) for descriptor, path in files if not _DATABASE.search(path)]


def file_objects(held: Collection[tuple[int, str]]) -> list[tuple[str, Any]]:
    """The path and the outermost Python object of each of `held` that has one."""
    with _lock:
        if any(key not in _objects or _is_gone(_objects[key]) for key in held):
            found = [each for each in gc.get_objects() if type(each) in _LAYERS]
            found.sort(key=lambda file: _LAYERS.index(type(file)), reverse=True)
            outermost = {_descriptor(file): weakref.ref(file) for file in found}
            _objects.clear()
            _objects.update({key: outermost.get(key[0]) for key in held})
        files = [(key[1], reference()) for key in held if (reference := _objects[key])]
    return [(path, file) for path, file in files if file is not None]


def flush(folder: Path) -> None:
    """Write out what Python has buffered for files under `folder`, so that it counts as its writer's."""
    for path, file in file_objects(open_for_writing()):
        if Path(path).is_relative_to(folder):
            with suppress(OSError, ValueError, RuntimeError):
                file.flush()


def _on_posix() -> list[tuple[int, str]]:
    import fcntl

    found = []
    for descriptors in handles.open_files().values():
        for descriptor in descriptors if {1, 2}.isdisjoint(descriptors) else ():
            with suppress(OSError):
                is_writing = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR)
                if is_writing and os.fstat(descriptor).st_nlink and (path := handles.path_of(descriptor)):
                    found.append((descriptor, path))
    return found


def _on_windows() -> list[tuple[int, str]]:
    import psutil

    with suppress(psutil.Error, OSError):
        return [(file.fd, file.path) for file in psutil.Process().open_files()]
    return []


def _is_gone(reference: weakref.ref[Any] | None) -> bool:
    return reference is not None and _descriptor(reference()) is None


def _descriptor(file: Any) -> int | None:
    with suppress(ValueError, OSError, AttributeError):
        return int(file.fileno()) if file.writable() else None
    return None
