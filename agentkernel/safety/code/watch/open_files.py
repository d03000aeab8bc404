"""Seeing writes to files that were open before the code began, which raise no audit event."""

import gc
import io
import os
import re
import sys
import threading
import weakref
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import Any

from agentkernel.safety.code.watch import hook
from agentkernel.safety.code.watch.events import OPEN_FILE
from agentkernel.safety.code.watch.patches import Patches

_LAYERS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.FileIO)
"""Outermost first."""
_DATABASE = re.compile(r"(\.(d?db\d?|sqlite\d?|duckdb|wal)|-(wal|shm|journal))$")

# Finding the objects means going through all of Python's, so it is done only when a new file is open.
_objects: dict[tuple[int, str], weakref.ref[Any] | None] = {}
_lock = threading.RLock()


class OpenFiles:
    def __init__(self) -> None:
        self.changed: list[str] = []
        """Afterwards, the files that changed, other than through Python on a thread that is not watched."""
        self._patches = Patches()
        self._others: set[str] = set()

    def __enter__(self) -> None:
        held = _open_for_writing()
        self._stamps = {path: _stamp(path) for _, path in held}
        for path, file in _file_objects(held):
            for method in ("write", "writelines", "truncate"):
                self._patches.wrap(file, method, partial(self._announce, path))

    def __exit__(self, *_: object) -> None:
        self._patches.remove()
        self.changed = [
            path for path, stamp in self._stamps.items() if path not in self._others and _stamp(path) != stamp
        ]

    def _announce(self, path: str, *_: object) -> None:
        if hook.listener() is None:
            self._others.add(path)
        else:
            sys.audit(OPEN_FILE, path)


def _open_for_writing() -> list[tuple[int, str]]:
    """Descriptors and paths. A database is watched at its connection instead."""
    import psutil

    with suppress(psutil.Error, OSError):
        files = psutil.Process().open_files()
        output = {file.path for file in files if file.fd in (1, 2)}
        return [
            (file.fd, file.path)
            for file in files
            if getattr(file, "mode", "w") != "r"
            and file.path not in output
            and not _DATABASE.search(file.path)
        ]
    return []


def _file_objects(held: Collection[tuple[int, str]]) -> list[tuple[str, Any]]:
    with _lock:
        if any(key not in _objects or _is_gone(_objects[key]) for key in held):
            found = [each for each in gc.get_objects() if type(each) in _LAYERS]
            found.sort(key=lambda file: _LAYERS.index(type(file)), reverse=True)
            outermost = {_descriptor(file): weakref.ref(file) for file in found}
            _objects.clear()
            _objects.update({key: outermost.get(key[0]) for key in held})
        files = [(key[1], reference()) for key in held if (reference := _objects[key])]
    return [(path, file) for path, file in files if file is not None]


def _is_gone(reference: weakref.ref[Any] | None) -> bool:
    return reference is not None and _descriptor(reference()) is None


def _descriptor(file: Any) -> int | None:
    with suppress(ValueError, OSError, AttributeError):
        return int(file.fileno()) if file.writable() else None
    return None


def _stamp(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116
        return status.st_mtime_ns, status.st_size
    return None
