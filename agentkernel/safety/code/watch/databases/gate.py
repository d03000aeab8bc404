"""What the watches of all engines share: who holds a connection, and the effects of a write."""

import gc
import os
import sqlite3
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, cast

from agentkernel.safety.code.effects import Alter, Effect, Touch, Verb, absolute, irreversible
from agentkernel.safety.code.watch.patches import Patches
from agentkernel.world.variables.recipe import ATOMS

_MAX_DEPTH = 8
_MAX_OBJECTS = 500  # for each variable
_OPAQUE_PACKAGES = ("agentkernel", "matplotlib", "numpy", "pandas", "polars", "pyarrow")


class Gate:
    def __init__(
        self, namespace: dict[str, Any], allows: Callable[..., bool], is_held: Callable[[str], bool]
    ) -> None:
        self.namespace = namespace
        self.holders: list[tuple[Any, str]] = []
        """The connections that variables held when the code began, each with the variable."""
        self.sessions: list[Any] = []
        """SQLAlchemy's sessions and connections that variables held."""
        self.has_flushed_users_changes = False
        """Whether a transaction that the code began may hold the user's rows."""
        self.patches = Patches()
        self._allows, self._is_held = allows, is_held
        self._held: set[str] = set()

    def __enter__(self) -> None:
        self._other_threads = set(threading.enumerate()) - {threading.current_thread()}
        found = [
            (item, name)
            for name, value in list(self.namespace.items())
            if type(name) is str and name != "__builtins__"
            for item in _connections_in(value)
        ]
        self.sessions = list({item for item, _ in found if _is_session(type(item))})
        self.holders = [(item, name) for item, name in found if not _is_session(type(item))]
        self._held = {name for _, name in self.holders if self._is_held(name)}

    def __exit__(self, *_: object) -> None:
        self.patches.unwrap_aliases([self.namespace])
        self.patches.remove()
        self.holders, self.sessions = [], []

    def is_teams_thread(self) -> bool:
        return threading.current_thread() not in self._other_threads

    def allows(self, effects: Iterable[Effect]) -> bool:
        return self._allows(*effects)

    def require(self, effects: Iterable[Effect]) -> None:
        if not self.allows(effects):
            raise PermissionError("This was stopped: it changes a database in a way that cannot be undone.")

    def memory_write(self, table: str | None, variables: list[str], is_stored: bool) -> list[Effect]:
        """A write to an in-memory database that was there before the code, and that `variables` hold."""
        if is_stored and not self._held.isdisjoint(variables):
            return []
        if variables:
            return [Alter("writes to the database in", name) for name in variables]
        return [irreversible(f"writes to {named(table)} an in-memory database that no snapshot holds")]


def file_write(table: str | None, path: str | None) -> list[Effect]:
    # An approval covers a file as a whole, so the reason says as much.
    verb = f"writes to table {table}, and perhaps others, in" if table else "writes to"
    with suppress(OSError):
        if path and Path(path).stat().st_nlink > 1:
            verb = "writes to"  # by which the judge knows that a hard link matters
    return [Touch(cast(Verb, verb), path)]


def named(table: str | None) -> str:
    return f"table {table} in" if table else "the data of"


def from_here(path: str | None) -> str | None:
    """The absolute path that `path` means in the present working directory."""
    with suppress(FileNotFoundError):
        return absolute(path and os.path.expanduser(path), str(Path.cwd()))  # noqa: PTH111
    return None


def _connections_in(value: object) -> Iterator[Any]:
    """A bounded search for connections and sessions. A connection that it misses is still watched."""
    level = [value]
    seen: set[int] = set()
    for _ in range(_MAX_DEPTH):
        inner: list[object] = []
        for item in level:
            cls = type(item)
            if cls in ATOMS or id(item) in seen or len(seen) > _MAX_OBJECTS:
                continue
            seen.add(id(item))
            package = str(cls.__module__).partition(".")[0]
            if issubclass(cls, sqlite3.Connection) or cls.__name__ == "DuckDBPyConnection":
                yield item
            elif _is_session(cls):
                yield item
                inner += gc.get_referents(item)
            elif package == "sqlalchemy" and cls.__name__ == "Engine":
                from agentkernel.world.variables.connections.engine_recipes import pooled_connection

                inner.append(pooled_connection(item))
            elif cls is FunctionType:
                inner += cast(FunctionType, item).__closure__ or ()
            elif not (package in _OPAQUE_PACKAGES or issubclass(cls, type | ModuleType) or _is_long(item)):
                inner += gc.get_referents(item)
        level = inner


def _is_session(cls: type) -> bool:
    session = getattr(sys.modules.get("sqlalchemy.orm"), "Session", ())
    return issubclass(cls, (session, getattr(sys.modules.get("sqlalchemy"), "Connection", ())))


def _is_long(item: Any) -> bool:
    return type(item) in (list, tuple, dict, set) and len(item) > _MAX_OBJECTS
