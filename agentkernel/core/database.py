"""The SQLite file of a store: its schema, its version, and errors that name their cause."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agentkernel.core.errors import StoreError

FORMAT_VERSION = 1
BUSY_SECONDS = 30

# docs/storage.md describes these tables.
_SCHEMA = (
    """CREATE TABLE runs (
        id TEXT PRIMARY KEY, name TEXT, task TEXT, created REAL, seed INTEGER, settings TEXT, workspace TEXT,
        parent TEXT, forked_at INTEGER, family TEXT, trial TEXT, reuse_key TEXT, seal TEXT,
        head INTEGER, snapshot TEXT, acting TEXT, transfers TEXT)""",
    "CREATE INDEX runs_by_reuse_key ON runs (reuse_key)",
    """CREATE TABLE steps (
        id INTEGER PRIMARY KEY AUTOINCREMENT, previous INTEGER, position INTEGER, kind TEXT, agent TEXT,
        content TEXT, ok INTEGER, status TEXT, reason TEXT, started REAL, seconds REAL, detail TEXT)""",
    "CREATE TABLE texts (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB UNIQUE, text TEXT)",
    "CREATE TABLE chunks (key TEXT PRIMARY KEY, data BLOB)",
    "CREATE TABLE leases (holder TEXT PRIMARY KEY, process TEXT)",
    "CREATE TABLE trials (key TEXT PRIMARY KEY, run TEXT, row TEXT)",
)


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn a failure of the disk or of SQLite into a `StoreError`."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise StoreError(
            f"The store in {folder} cannot be used: {getattr(error, 'strerror', None) or error}. "
            "Free some space or repair the folder and try again, or set AGENTKERNEL_HOME to another folder."
        ) from error


class Database:
    """One connection, shared by the threads of a process."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        with explained(folder):
            folder.mkdir(parents=True, exist_ok=True)
            if not any(folder.iterdir()):  # AGENTKERNEL_HOME may name a folder that is the user's too
                (folder / ".gitignore").write_text("*\n")
            self._connection = sqlite3.connect(
                folder / "store.db", timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._connection.row_factory = sqlite3.Row
            if self._version() == 0:
                self._create()
            self._connection.execute("PRAGMA synchronous = NORMAL")

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[sqlite3.Row]:
        with self._lock, explained(self.folder):
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            try:
                self.query("BEGIN IMMEDIATE")
                yield
                self.query("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self._connection.rollback()

    def __del__(self) -> None:
        if connection := getattr(self, "_connection", None):
            connection.close()

    def _version(self) -> int:
        version: int = self.query("PRAGMA user_version")[0][0]
        if version > FORMAT_VERSION:
            raise StoreError(
                f"The store in {self.folder} has format {version}, and this agentkernel reads up to "
                f"{FORMAT_VERSION}. Upgrade agentkernel; the store was not changed."
            )
        return version

    def _create(self) -> None:
        self._switch_to_wal()
        with self.transaction():
            if self._version() == 0:  # another kernel may have got here first
                for statement in _SCHEMA:
                    self.query(statement)
                self.query(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _switch_to_wal(self) -> None:
        # SQLite's busy timeout does not cover this switch.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
