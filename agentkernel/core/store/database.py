"""The SQLite file of a store: its schema, its version, and errors that name their cause."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from agentkernel.core.errors import StoreError
from agentkernel.core.store import layout
from agentkernel.core.store.space import RESERVE_BYTES, Space

FORMAT_VERSION = 2
BUSY_SECONDS = 30

_VACUUM_MARGIN = 1 << 22
_VACUUM_PAGES = 32
_SMALL_DISK_BYTES = 1 << 28

# docs/reference.md describes these tables. Some columns need a word more:
# - runs: `head` is its last step and `snapshot` its latest. `acting` marks an action under way, and
#   `transfers` lists the snapshots around each checkout, undo and rollback.
# - steps: `detail` is JSON, with the step's details, calls, changes, outputs and snapshots.
# - encodings: `body` is the chunk that holds the bytes, and `bases` lists those that they were compressed
#   against. `width` is that of its integers if they are stored as differences, or 0.
_FORMAT_1 = (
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
_TABLES_OF_2 = (
    "encodings (key TEXT PRIMARY KEY, body TEXT, width INTEGER, bases TEXT) WITHOUT ROWID",
    "features (feature INTEGER PRIMARY KEY, chunk TEXT)",
    "verdicts (key TEXT PRIMARY KEY, run TEXT, verdict TEXT)",
)
_FORMAT_2 = (
    *(f"CREATE TABLE {table}" for table in _TABLES_OF_2),
    # A kernel of format 1 that still has the store open would collect the chunks that encodings need.
    # It deletes steps first, and lacks this function.
    "CREATE TRIGGER old_kernels BEFORE DELETE ON steps BEGIN SELECT upgrade_agentkernel(); END",
)
_MIGRATIONS = (_FORMAT_1, _FORMAT_2)

ROWS_OF_A_RUN = {"runs": "id", "trials": "run", "verdicts": "run"}
"""The tables whose rows are deleted with a run, and the column of each that names it."""

_NETWORK_FILE_SYSTEMS = {
    *("9p", "afpfs", "afs", "beegfs", "ceph", "cifs", "davfs", "gcsfuse", "glusterfs", "gpfs", "lustre"),
    *("nfs", "nfs4", "panfs", "smb3", "smbfs", "sshfs", "virtiofs", "webdav", "wekafs"),
}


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


def is_on_network(folder: Path, mounts: Iterable[Any]) -> bool:
    """Whether `folder` is on a network file system. `mounts` is what `psutil.disk_partitions` returns."""
    if folder.drive.startswith("\\\\"):
        return True
    above = [mount for mount in mounts if folder.is_relative_to(mount.mountpoint)]
    mount = max(reversed(above), key=lambda mount: len(mount.mountpoint), default=None)
    return mount is not None and (
        mount.fstype.removeprefix("fuse.") in _NETWORK_FILE_SYSTEMS or "remote" in mount.opts.split(",")
    )


class Database:
    """One connection, shared by the threads of a process.

    A store that cannot be written is opened for reading, in whatever format it has.
    """

    _connection: sqlite3.Connection

    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        self.folder = folder
        self.space = Space(folder)
        self.lock = threading.RLock()
        self._path = folder / "store.db"
        self.read_only = read_only
        self.lacks_room = False
        """It is open only for reading because the disk is full, and there was no reserve to give up."""
        with explained(folder):
            if read_only:
                self._open_to_read()
            else:
                layout.prepare(folder)
                self.reopen()

    def reopen(self) -> None:
        """Connect for writing if that is possible, and otherwise for reading."""
        with self.lock, explained(self.folder):
            self.read_only = self.lacks_room = False
            if self._path.exists() and not all(
                os.access(path, os.W_OK) for path in (self._path, self.folder)
            ):
                self._open_to_read()
                return
            try:
                self._open_to_write()
            except StoreError:
                if self.space.free() >= RESERVE_BYTES // 2:
                    raise
                self.lacks_room = True
                self._open_to_read()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[sqlite3.Row]:
        with self.lock, explained(self.folder):
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Inside another transaction, it is a part of that one."""
        with self.lock:
            if self._connection.in_transaction:
                yield
                return
            if self.lacks_room:
                self.reopen()
            if self.lacks_room:
                raise self.space.full()
            if not self.read_only:
                self.space.tend_reserve()
            try:
                self.query("BEGIN IMMEDIATE")
                yield
                self.query("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self._connection.rollback()

    def delete(self, table: str, column: str, values: Sequence[Any]) -> None:
        listed = (json.dumps(values),)
        self.query(f"DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))", listed)

    def checkpoint(self) -> None:
        """Empty the write-ahead log, if there is room for that and the store can be written."""
        with suppress(StoreError):
            self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def shrink(self) -> None:
        """Give the unused pages back to the disk."""
        self.checkpoint()
        with self.lock, explained(self.folder):
            if self.space.free() > 3 * self._path.stat().st_size + _VACUUM_MARGIN:
                self.query("PRAGMA auto_vacuum = INCREMENTAL")  # which a store of format 1 gains here
                self.query("VACUUM")
            elif self.query("PRAGMA auto_vacuum")[0][0]:
                # With no room for a copy, move a few pages at a time.
                for _ in range(0, self.query("PRAGMA freelist_count")[0][0], _VACUUM_PAGES):
                    self._connection.executescript(f"PRAGMA incremental_vacuum({_VACUUM_PAGES})")
                    self.checkpoint()
        self.checkpoint()
        self.space.remeasure()
        self.space.tend_reserve()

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

    def _connect(self, target: Path | str) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()
        self._connection = sqlite3.connect(
            target,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=isinstance(target, str),
        )
        self._connection.row_factory = sqlite3.Row

    def _open_to_read(self) -> None:
        self.read_only = True
        # In WAL mode even a reader makes two files. If it cannot and nothing is logged, no one is writing.
        logs = (Path(f"{self._path}{suffix}") for suffix in ("-wal", "-journal"))
        is_idle = not any(log.exists() and log.stat().st_size for log in logs)
        is_frozen = is_idle and (self.lacks_room or not os.access(self.folder, os.W_OK))
        self._connect(f"{self._path.absolute().as_uri()}?{'immutable=1' if is_frozen else 'mode=ro'}")
        if self._version() < 2:
            self.query("PRAGMA temp_store = MEMORY")
            for table in _TABLES_OF_2:
                self.query(f"CREATE TEMP TABLE {table}")

    def _open_to_write(self) -> None:
        with suppress(FileExistsError):
            layout.create_private(self._path)  # SQLite gives the log the same mode
        if self.space.free() < RESERVE_BYTES:
            self.space.tend_reserve()
        self._connect(self._path)
        self._connection.create_function("upgrade_agentkernel", 0, lambda: None)
        version = self._version()
        layout.make_subfolders(self.folder)
        self._choose_journal(is_new=version == 0)
        self.query("PRAGMA synchronous = NORMAL" if self._is_in_wal_mode() else "PRAGMA synchronous = FULL")
        if self.space.free() < _SMALL_DISK_BYTES:
            self.query("PRAGMA wal_autocheckpoint = 64")
        if version < FORMAT_VERSION:
            with self.transaction():
                for migration in _MIGRATIONS[self._version() :]:  # another kernel may have got here first
                    for statement in migration:
                        self.query(statement)
                self.query(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _is_in_wal_mode(self) -> bool:
        return bool(self.query("PRAGMA journal_mode")[0][0] == "wal")

    def _choose_journal(self, is_new: bool) -> None:
        """WAL needs shared memory, which two hosts do not have, so a network gets the rollback journal."""
        import psutil

        if is_on_network(self.folder, psutil.disk_partitions(all=True)):
            with suppress(StoreError):  # the mode of a store cannot change while another kernel has it open
                self.query("PRAGMA auto_vacuum = INCREMENTAL" if is_new else "PRAGMA journal_mode = DELETE")
            return
        # SQLite's busy timeout does not cover the switch to WAL.
        deadline = time.monotonic() + BUSY_SECONDS
        while is_new:
            try:
                self._connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
