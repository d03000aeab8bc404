"""The effects that Python's audit events announce."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentkernel.safety.code import shell
from agentkernel.safety.code.effects import Effect, Touch, Verb, irreversible, path_of
from agentkernel.safety.code.watch import audit_patches, databases, libraries, network, origins

OPEN_FILE = "agentkernel.open_file"
"""A write to a file that was open already."""
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


def _touch(verb: Verb, path: Any, dir_fd: int | None = None) -> list[Effect]:
    return [Touch(verb, path_of(path, dir_fd))]


def _open(path: Any, mode: str | None, flags: int) -> list[Effect]:
    # A descriptor was judged when it was opened. `tempfile` opens the folder that it will write in.
    if not flags & WRITING or isinstance(path, int) or os.path.isdir(path):  # noqa: PTH112
        return []
    return [Touch("writes to", path_of(path), is_whole=bool(flags & os.O_TRUNC))]


def _copy(source: Any, target: Any, *_: object) -> list[Effect]:
    return [Touch("writes to", path_of(target), source=path_of(source), is_whole=True)]


def _rename(old: Any, new: Any, old_fd: int, new_fd: int) -> list[Effect]:
    source = path_of(old, old_fd)
    return [Touch("moves", source), Touch("replaces", path_of(new, new_fd), source=source)]


def _rmdir(path: Any, dir_fd: int) -> list[Effect]:
    with suppress(OSError):
        if any(Path(path_of(path, dir_fd) or "").iterdir()):
            return []  # it will fail, as `os.removedirs` counts on
    return _touch("deletes", path, dir_fd)


def _truncate(path: Any, length: int) -> list[Effect]:
    found = path_of(path)
    return [Touch("writes to", found)] if found and Path(found).exists() else []


def _spawn(words: Any, folder: Any, environment: Any) -> list[Effect]:
    folder = path_of(folder or ".") or ""
    if isinstance(words, str):  # on Windows, a command line
        return shell.read(words, folder, environment)
    return shell.read_words([os.fsdecode(word) for word in words], folder, environment)


def _foreign(library: Any, name: object) -> list[Effect]:
    """A library that uses `ctypes` knows what it calls, so only the code's own use counts."""
    frame = origins.past_wrappers(sys._getframe())
    while frame and origins.name_of(frame).startswith("ctypes."):
        frame = frame.f_back
    if not frame or origins.is_library(frame) or origins.name_of(frame).startswith("agentkernel."):
        return []
    return [irreversible(f"runs a C function, {name}, whose effects cannot be told")]


def _signal(process: int, number: int) -> list[Effect]:
    return [irreversible(f"sends signal {int(number)} to process {process}")] if number else []


EFFECTS: dict[str, Callable[..., list[Effect]]] = {
    "open": _open,
    "os.mkdir": lambda path, mode, dir_fd: _touch("creates", path, dir_fd),
    "os.remove": lambda path, dir_fd: _touch("deletes", path, dir_fd),
    "os.rmdir": _rmdir,
    "shutil.rmtree": lambda path, dir_fd=None: _touch("deletes", path, dir_fd),
    "shutil.copyfile": _copy,
    "os.rename": _rename,
    "os.link": lambda old, new, old_fd, new_fd: [
        Touch("creates", path_of(new, new_fd), source=path_of(old, old_fd))
    ],
    "os.symlink": lambda target, link, dir_fd: _touch("creates", link, dir_fd),
    "os.truncate": _truncate,
    "os.chmod": lambda path, mode, dir_fd: _touch("changes", path, dir_fd),
    "os.chown": lambda path, user, group, dir_fd: _touch("changes", path, dir_fd),
    "os.utime": lambda path, times, ns, dir_fd: _touch("changes", path, dir_fd),
    "os.setxattr": lambda path, *_: _touch("changes", path),
    "os.removexattr": lambda path, *_: _touch("changes", path),
    "_winapi.CopyFile2": _copy,
    "subprocess.Popen": lambda program, words, folder, environment: _spawn(words, folder, environment),
    "os.posix_spawn": lambda program, words, environment: _spawn(words, None, environment),
    "os.spawn": lambda mode, program, words, environment: _spawn(words, None, environment),
    "os.system": lambda script: _spawn(os.fsdecode(script), None, None),
    "os.exec": lambda program, *_: [irreversible(f"replaces the process with {program}")],
    "os.forkpty": lambda: [irreversible("runs a program in a terminal")],
    "os.startfile": lambda path, *_: [irreversible(f"opens {path} in another program")],
    "ctypes.dlsym": _foreign,
    "os.kill": _signal,
    "os.killpg": _signal,
    "signal.pthread_kill": lambda thread, number: _signal(os.getpid(), number),
    "sqlite3.connect": lambda name: _touch("creates", path) if (path := databases.file_of(name)) else [],
    audit_patches.WRITE: libraries.writes,
    OPEN_FILE: lambda path: _touch("writes to", path),
    **network.EFFECTS,
}
