"""Judging writes to databases where they happen: at the connection."""

import sqlite3
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from agentkernel.safety.code.watch.databases.drivers import DriverWatch
from agentkernel.safety.code.watch.databases.duckdb_watch import DuckDBWatch
from agentkernel.safety.code.watch.databases.gate import Gate
from agentkernel.safety.code.watch.databases.sessions import SessionWatch
from agentkernel.safety.code.watch.databases.sqlite_watch import SQLiteWatch, file_of
from agentkernel.safety.code.watch.imports import ImportWatch

__all__ = ["DatabaseWatch", "file_of"]


class DatabaseWatch:
    """Puts each write to `allows`. `is_held` says whether a snapshot holds a variable."""

    def __init__(self, namespace: Any, allows: Callable[..., bool], is_held: Callable[[str], bool]) -> None:
        self._gate = Gate(namespace, allows, is_held)
        self._sqlite = SQLiteWatch(self._gate)
        self._duckdb = DuckDBWatch(self._gate)
        self._sessions = SessionWatch(self._gate)
        self._drivers = DriverWatch(self._gate)

    def __enter__(self) -> None:
        with ExitStack() as stack:
            for watch in (self._gate, self._sqlite, self._sessions):
                stack.enter_context(watch)
            stack.callback(self._drivers.stop)
            stack.callback(self._duckdb.stop)
            stack.enter_context(ImportWatch({"duckdb": self._duckdb.start, **self._drivers.starters()}))
            self._stack = stack.pop_all()

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def opened(self, connection: sqlite3.Connection) -> None:
        """Watch a connection whose opening has just been announced."""
        self._sqlite.opened(connection)

    def roll_back(self) -> None:
        """After the watch has ended, roll back the transactions that its code began and left open."""
        self._sessions.roll_back()
        self._sqlite.roll_back()
        self._duckdb.roll_back()
