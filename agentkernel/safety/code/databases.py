"""Seeing writes to SQLite, which are made in C, by way of a connection's authorizer."""

import os
import sqlite3
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from agentkernel.safety.code.effects import Alter, Effect, Touch, absolute

_WRITES = frozenset(
    getattr(sqlite3, f"SQLITE_{action}")
    for action in ("INSERT", "UPDATE", "DELETE", "ALTER_TABLE", "REINDEX", "ANALYZE")
)
_LASTING_PRAGMAS = ("user_version", "application_id", "journal_mode", "schema_version", "auto_vacuum")


class DatabaseWatch:
    """Puts each write to `allows`. `is_held` says whether a snapshot holds a variable."""

    def __init__(
        self, namespace: Mapping[str, Any], allows: Callable[[Effect], bool], is_held: Callable[[str], bool]
    ) -> None:
        self._namespace, self._allows, self._is_held = namespace, allows, is_held
        self._connections: list[sqlite3.Connection] = []

    def __enter__(self) -> None:
        for connection, names in held_in(self._namespace).items():
            self._supervise(connection, names)

    def __exit__(self, *_: object) -> None:
        while self._connections:
            release(self._connections.pop())

    def opened(self, connection: sqlite3.Connection) -> None:
        once_open(lambda: self._supervise(connection, []))

    def _supervise(self, connection: sqlite3.Connection, names: list[str]) -> None:
        self._connections.append(connection)
        supervise(connection, names, self._allows)


def file_of(name: Any) -> str | None:
    """The file that opening this database would create, if it is missing."""
    name = os.fsdecode(name)
    if name.startswith("file:"):
        address = urlsplit(name)
        name = unquote(address.path) if parse_qs(address.query).get("mode", ["rwc"]) == ["rwc"] else ""
    return None if name in ("", ":memory:") else name


def held_in(namespace: Mapping[str, Any]) -> dict[sqlite3.Connection, list[str]]:
    """Each connection, with the variables that hold it or a cursor of it."""
    found: dict[sqlite3.Connection, list[str]] = {}
    for name, value in list(namespace.items()):
        if issubclass(type(value), sqlite3.Connection | sqlite3.Cursor):
            found.setdefault(getattr(value, "connection", value), []).append(name)
    return found


def once_open(then: Callable[[], None]) -> None:
    """A new connection is announced just before it can be used. This calls `then` just after."""

    def returned(*_: object) -> None:
        if sys._getframe(1).f_globals.get("__name__", "").startswith(__package__ or ""):
            return  # still within the announcement
        sys.setprofile(None)
        then()

    if sys.getprofile() is None:
        sys.setprofile(returned)


def supervise(connection: sqlite3.Connection, names: Sequence[str], allows: Callable[[Effect], bool]) -> None:
    files: dict[str, str] = {}
    attached: list[str | None] = []

    def authorize(action: int, first: str | None, second: str | None, database: str | None, _: object) -> int:
        effects: list[Effect] = []
        if action == sqlite3.SQLITE_ALTER_TABLE:
            database = first
        if action == sqlite3.SQLITE_ATTACH and first not in ("", ":memory:"):
            attached.append(absolute(first and (file_of(first) or first), os.getcwd()))  # noqa: PTH109
            effects = [Touch("creates", attached[-1])]
        elif _is_write(action, first, second) and database != "temp":
            paths = [files[database or "main"]] if (database or "main") in files else attached
            effects = [Alter("writes to the database in", name) for name in names]
            effects += [Touch("writes to", path) for path in paths if path != ""]
        return sqlite3.SQLITE_OK if all(map(allows, effects)) else sqlite3.SQLITE_DENY

    with suppress(sqlite3.Error):  # it is closed, or belongs to another thread
        cursor = sqlite3.Cursor(connection)  # untouched by the connection's row factory
        files.update(
            {os.fsdecode(name): os.fsdecode(path) for _, name, path in cursor.execute("PRAGMA database_list")}
        )
        connection.set_authorizer(authorize)


def release(connection: sqlite3.Connection) -> None:
    with suppress(sqlite3.Error):
        connection.set_authorizer(None)


def _is_write(action: int, first: str | None, second: str | None) -> bool:
    """Creating and dropping show as changes to the schema's table. Reading a virtual table "updates" it."""
    if action == sqlite3.SQLITE_PRAGMA:
        return second is not None and str(first).lower() in _LASTING_PRAGMAS
    return action in _WRITES and (action, first) != (sqlite3.SQLITE_UPDATE, "sqlite_master")
