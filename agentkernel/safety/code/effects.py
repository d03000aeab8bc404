"""What code does to the world, whether that was read in it or seen as it ran."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

from agentkernel.safety.risk import Risk
from agentkernel.world.files import handles

Verb = Literal["writes to", "creates", "replaces", "deletes", "moves", "changes", "may change"]
"""`creates` leaves alone what exists, and `changes` is of permissions, owners and times."""

READING_METHODS = ("GET", "HEAD", "OPTIONS", "CONNECT")
_SINK = re.compile(r"/dev/(null|zero|tty|stdout|stderr|fd/\d+)")


@dataclass(frozen=True)
class Touch:
    """A change to a file, or to a folder and all that is under it."""

    verb: Verb
    path: str | None
    """Absolute, with links unresolved. `None` where it cannot be told."""
    expected: bool = False
    """The code plainly means this file to be there afterwards."""
    unseen: bool = False
    """Made by a C library, so that only reading shows it."""
    source: str | None = None
    """The path that it is copied or moved from."""
    is_whole: bool = False
    """It writes the file from the start, so doing it twice is like doing it once."""

    @cached_property
    def real(self) -> Path:
        """Where the change lands. Removing a link does not reach its target."""
        assert self.path is not None
        folder, base = os.path.split(self.path)
        if self.verb in ("replaces", "deletes", "moves") and base not in ("", ".", ".."):
            return Path(os.path.realpath(folder), base)
        return Path(os.path.realpath(self.path))

    def is_idle(self) -> bool:
        """Whether it would change nothing, as things stand."""
        if self.path is None:
            return False
        if self.verb in ("writes to", "may change") and _is_sink(self.path):
            return True
        if self.verb in ("writes to", "replaces"):
            return False
        return os.path.lexists(self.real) == (self.verb == "creates")


@dataclass(frozen=True)
class Alter:
    """A change to a variable that was there before the code."""

    verb: Literal["changes", "replaces", "deletes", "empties", "writes to the database in"]
    name: str


@dataclass(frozen=True)
class InClone:
    """Git at work in a clone of a simulated host's repository, and with no other remote."""

    folder: Path
    """With links resolved, those of its `.git` too."""
    is_new: bool = False


@dataclass(frozen=True)
class Request:
    """An HTTP request that may change something. What cannot be told is `None`."""

    method: str
    host: str | None
    path: str | None

    def __str__(self) -> str:
        # A long part may be a key, as in a webhook's address.
        path = re.sub(r"[^/]{20,}", "…", self.path or "").rstrip("/")
        return f"sends a {self.method} request to {self.host or 'a server'}{path}"


@dataclass(frozen=True)
class Possible:
    """An effect that was read in code, but that may happen any number of times. The watch will tell."""

    effect: "Effect"


Effect = Touch | Alter | InClone | Request | Possible | Risk


def underlying(effect: Effect) -> Effect:
    """The effect itself, whether it is certain or only possible."""
    return effect.effect if isinstance(effect, Possible) else effect


def irreversible(reason: str) -> Risk:
    return Risk("irreversible", reason)


def is_opaque(effect: Effect) -> bool:
    """Whether it may write files that nothing has named."""
    if isinstance(effect, Touch):
        return effect.path is None
    return isinstance(effect, Risk) and effect.reason.startswith(("runs `", "runs a ", "installs ", "opens "))


def request(method: str, url: str | None, *, is_whole: bool = True) -> list[Effect]:
    """Unless `is_whole`, `url` is only the beginning of the address."""
    if method.upper() in READING_METHODS:
        return []
    if not url or not (is_whole or "://" in url) or (host := host_of(url)) == "a server":
        return [Request(method.upper(), None, None)]
    path = unquote(urlsplit(url if "//" in url else f"//{url}").path) or "/"
    return [Request(method.upper(), re.sub(r":(80|443)$", "", host.lower()), path if is_whole else None)]


def upload(url: str) -> Risk:
    return irreversible(f"uploads to {url.partition('://')[0]}://{host_of(url)}")


def host_of(url: str | None) -> str:
    """Without the password or the query, which may hold a key."""
    try:
        return (
            urlsplit(url if url and "//" in url else f"//{url or ''}").netloc.rpartition("@")[2] or "a server"
        )
    except ValueError:
        return "a server"


def absolute(path: str | None, folder: str | None) -> str | None:
    """Unlike `abspath`, this keeps `..`, whose meaning depends on the links before it."""
    if path is None or "\0" in path:
        return None
    return path if os.path.isabs(path) else folder and os.path.join(folder, path)  # noqa: PTH117, PTH118


def path_of(path: Any, dir_fd: int | None = None) -> str | None:
    """The absolute path that a running call means by a path or a descriptor."""
    if isinstance(path, int):
        return handles.path_of(path)
    folder = None
    with suppress(FileNotFoundError):  # the working directory was deleted
        folder = str(Path.cwd()) if dir_fd is None or dir_fd < 0 else handles.path_of(dir_fd)
    return absolute(os.fsdecode(path), folder)


def stamp(path: str | Path) -> tuple[int, int] | None:
    """A file's time and size, which a write changes. `None` if it is missing."""
    with suppress(OSError):
        status = Path(path).stat()
        return status.st_mtime_ns, status.st_size
    return None


def _is_sink(path: str) -> bool:
    return Path(path).name.lower() == "nul" if os.name == "nt" else _SINK.fullmatch(path) is not None
