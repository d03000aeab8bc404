"""The effects that Python's audit events announce."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentkernel.safety.code import announcing, databases, network, shell
from agentkernel.safety.code.effects import Effect, Touch, Verb, absolute, irreversible, upload

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


def path_of(path: Any, dir_fd: int | None = None) -> str | None:
    if isinstance(path, int):
        return _path_of_descriptor(path)
    folder = None
    with suppress(FileNotFoundError):  # the working directory was deleted
        folder = str(Path.cwd()) if dir_fd is None or dir_fd < 0 else _path_of_descriptor(dir_fd)
    return absolute(os.fsdecode(path), folder)


def _path_of_descriptor(descriptor: int) -> str | None:
    with suppress(OSError):
        if sys.platform == "darwin":
            import fcntl

            return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
        return str(Path(f"/proc/self/fd/{descriptor}").readlink())
    return None


def _touch(verb: Verb, path: Any, dir_fd: int | None = None) -> list[Effect]:
    return [Touch(verb, path_of(path, dir_fd))]


def _open(path: Any, mode: str | None, flags: int) -> list[Effect]:
    # A descriptor was judged when it was opened. `tempfile` opens the folder that it will write in.
    if not flags & _WRITING or isinstance(path, int) or os.path.isdir(path):  # noqa: PTH112
        return []
    return _touch("writes to", path)


def _parquet(_: object, target: object = None, *more: object) -> list[Effect]:
    if not isinstance(target, str | os.PathLike):
        return []
    path = os.path.expanduser(target)  # noqa: PTH111
    return [upload(path)] if "://" in path else _touch("writes to", path)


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


def _signal(process: int, number: int) -> list[Effect]:
    return [irreversible(f"sends signal {int(number)} to process {process}")] if number else []


EFFECTS: dict[str, Callable[..., list[Effect]]] = {
    "open": _open,
    "os.mkdir": lambda path, mode, dir_fd: _touch("creates", path, dir_fd),
    "os.remove": lambda path, dir_fd: _touch("deletes", path, dir_fd),
    "os.rmdir": _rmdir,
    "shutil.rmtree": lambda path, dir_fd=None: _touch("deletes", path, dir_fd),
    "os.rename": lambda old, new, old_fd, new_fd: (
        _touch("moves", old, old_fd) + _touch("replaces", new, new_fd)
    ),
    "os.link": lambda old, new, old_fd, new_fd: _touch("creates", new, new_fd),
    "os.symlink": lambda target, link, dir_fd: _touch("creates", link, dir_fd),
    "os.truncate": _truncate,
    "os.chmod": lambda path, mode, dir_fd: _touch("changes", path, dir_fd),
    "os.chown": lambda path, user, group, dir_fd: _touch("changes", path, dir_fd),
    "os.utime": lambda path, times, ns, dir_fd: _touch("changes", path, dir_fd),
    "os.setxattr": lambda path, *_: _touch("changes", path),
    "os.removexattr": lambda path, *_: _touch("changes", path),
    "_winapi.CopyFile2": lambda source, target, flags: _touch("writes to", target),
    "subprocess.Popen": lambda program, words, folder, environment: _spawn(words, folder, environment),
    "os.posix_spawn": lambda program, words, environment: _spawn(words, None, environment),
    "os.spawn": lambda mode, program, words, environment: _spawn(words, None, environment),
    "os.system": lambda script: _spawn(os.fsdecode(script), None, None),
    "os.exec": lambda program, *_: [irreversible(f"replaces the process with {program}")],
    "os.forkpty": lambda: [irreversible("runs a program in a terminal")],
    "os.startfile": lambda path, *_: [irreversible(f"opens {path} in another program")],
    "os.kill": _signal,
    "os.killpg": _signal,
    "signal.pthread_kill": lambda thread, number: _signal(os.getpid(), number),
    "sqlite3.connect": lambda name: _touch("creates", path) if (path := databases.file_of(name)) else [],
    announcing.PARQUET: _parquet,
    **network.EFFECTS,
}
