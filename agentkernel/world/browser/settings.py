"""A browser's settings, validated when they are made."""

import copy
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkernel.core.errors import UsageError

SearchFunction = Callable[[str], Iterable[Mapping[str, Any]]]
Search = str | os.PathLike[str] | SearchFunction

_SITE = re.compile(r"(?:https?://)?(?:\*\.)?(?P<host>\[[\da-f:.]+\]|[\w.-]+?)\.?(?::(?P<port>\d{1,5}))?/?")


@dataclass(frozen=True)
class Site:
    host: str
    port: int | None

    def covers(self, host: str, port: int) -> bool:
        return (host == self.host or host.endswith(f".{self.host}")) and self.port in (None, port)


class Settings:
    def __init__(self, search: Search, allow: Sequence[str] | None, private: bool, timeout: float) -> None:
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout <= 3600:
            raise UsageError(f"timeout must be a number of seconds, up to 3600, not {timeout!r}.")
        if not isinstance(private, bool):  # "no" is true, and would open the user's network to any page
            raise UsageError(f"private is True or False, not {private!r}.")
        if not isinstance(allow, Iterable | None):
            raise UsageError(f'allow takes a list of sites, such as ["example.org"], not {allow!r}.')
        self.search = _search(search)
        self.allow = None if allow is None else [allow] if isinstance(allow, str) else list(allow)
        self.sites = None if self.allow is None else [_site(entry) for entry in self.allow]
        self.private = private
        self.timeout = timeout

    def searching(self, search: SearchFunction) -> "Settings":
        settings = copy.copy(self)
        settings.search = search
        return settings


def _search(search: Search) -> str | Path | SearchFunction:
    if callable(search) or (isinstance(search, str) and re.match(r"ddgs$|https?://", search)):
        return search
    if isinstance(search, str | os.PathLike) and (folder := Path(search).expanduser()).is_dir():
        return folder.resolve()
    raise UsageError(
        f'search must be "ddgs", a SearXNG URL, a folder of pages or a function, not {search!r}.'
    )


def _site(entry: str) -> Site:
    match = _SITE.fullmatch(str(entry).strip().lower())
    try:
        host = match["host"].strip("[]").encode("idna").decode() if match else ""
    except UnicodeError:
        host = ""
    if not (match and host):
        raise UsageError(
            f'allow takes whole sites, such as "example.org" or "localhost:8000", not {entry!r}. '
            "A path cannot be enforced."
        )
    return Site(host, int(match["port"]) if match["port"] else None)
