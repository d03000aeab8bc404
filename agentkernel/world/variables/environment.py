"""A fork's own changes to `os.environ`, which the process has only while the fork is at work."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


class Environment:
    def __init__(self) -> None:
        self._changes: dict[str, str | None] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        outer = os.environ.copy()
        try:
            _apply(self._changes)
            yield
        finally:
            inner = os.environ.copy()
            self._changes = {name: inner.get(name) for name, _ in outer.items() ^ inner.items()}
            _apply({name: outer.get(name) for name in self._changes})


def _apply(changes: Mapping[str, str | None]) -> None:
    for name, value in changes.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
