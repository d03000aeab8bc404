"""A memory's SQLite database, in a file or in this process alone."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from agentkernel.core.errors import StoreError
from agentkernel.core.store import layout
from agentkernel.core.store.database import BUSY_SECONDS
from agentkernel.core.store.store import store_folder

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"akme")

# docs/reference.md describes these tables.
_SCHEMA = (
    """CREATE TABLE records (
        revision INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER, kind TEXT, owner TEXT, day INTEGER,
        importance REAL, text TEXT, plan TEXT, actions TEXT, run TEXT, written REAL, replaced REAL)""",
    "CREATE INDEX records_by_id ON records (id)",
    "CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = 'porter unicode61 remove_diacritics 2')",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class InProcess:
    """An in-memory database. It pickles with its contents."""

    def __init__(self, image: bytes | None = None) -> None:
        self._lock = threading.RLock()
        self._connection = _connect(":memory:")
        if image:
            self._connection.deserialize(image)
        else:
            _create(self._connection)

    @contextmanager
    def open(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        with self._lock, _transaction(self._connection, write):
            yield self._connection

    def compact(self) -> None:
        with self._lock:
            self._connection.execute("VACUUM")

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            return InProcess, (self._connection.serialize(),)

    def __del__(self) -> None:
        if connection := getattr(self, "_connection", None):
            connection.close()


class InFile:
    """A database file, which is opened for each use and made at the first write.

    It has no write-ahead log, in which erased text would live on for as long as any process reads.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def open(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        with self._explained():
            if write or self.path.exists():
                self._prepare()
                with closing(_connect(self.path)) as connection, _transaction(connection, write):
                    if self._is_ready(connection, write):
                        yield connection
                        return
            with InProcess().open() as empty:
                yield empty

    def compact(self) -> None:
        with self._explained(), closing(_connect(self.path)) as connection:
            connection.execute("VACUUM")

    def _prepare(self) -> None:
        """Make the file if it is missing. One that the user named and that exists keeps its mode."""
        folder = self.path.parent
        if folder.name == layout.FOLDER or folder == store_folder(None):
            layout.prepare(folder)
        if not self.path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                layout.create_private(self.path)

    def _is_ready(self, connection: sqlite3.Connection, create: bool) -> bool:
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            if create:
                _create(connection)
            return create
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise StoreError(f"{self.path} is a database, but not a memory. Name another file.")
        if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise StoreError(
                f"The memory in {self.path} has format {version}, and this agentkernel reads up to "
                f"{FORMAT_VERSION}. Upgrade agentkernel; the file was not changed."
            )
        return True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StoreError(
                f"The memory in {self.path} cannot be used: {getattr(error, 'strerror', None) or error}. "
                "Repair it and try again, or name another file: ak.Memory(path)."
            ) from error


def _connect(target: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(target, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    connection.execute("PRAGMA secure_delete = ON")
    return connection


def _create(connection: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        connection.execute(statement)


@contextmanager
def _transaction(connection: sqlite3.Connection, write: bool) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    with connection:
        yield
