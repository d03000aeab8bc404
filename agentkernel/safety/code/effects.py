"""What code does to the world, whether that was read in it or seen as it ran."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from agentkernel.safety.risk import Risk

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
    """Git at work in a clone of a simulated company's repository, and with no other remote."""

    folder: Path
    """With links resolved, those of its `.git` too."""
    is_new: bool = False


Effect = Touch | Alter | InClone | Risk


def irreversible(reason: str) -> Risk:
    return Risk("irreversible", reason)


def request(method: str, url: str | None) -> list[Effect]:
    if method.upper() in READING_METHODS:
        return []
    return [irreversible(f"sends a {method.upper()} request to {host_of(url)}")]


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


def _is_sink(path: str) -> bool:
    return Path(path).name.lower() == "nul" if os.name == "nt" else _SINK.fullmatch(path) is not None
