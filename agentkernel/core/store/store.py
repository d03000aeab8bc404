"""Where runs are kept. Each step points at the one before it, and a run at its last, so forks share steps."""

import json
import os
import sqlite3
import time
import uuid
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from agentkernel.core.errors import StoreError, UsageError
from agentkernel.core.processes import is_alive, this_process
from agentkernel.core.step import Step
from agentkernel.core.store import trust
from agentkernel.core.store.chunks import Chunks
from agentkernel.core.store.database import Database, explained
from agentkernel.core.store.encoding import Encoder
from agentkernel.core.store.layout import FOLDER, TRIALS
from agentkernel.core.store.snapshots import Snapshots

_CHAIN = """
    WITH RECURSIVE chain AS (
        SELECT * FROM steps WHERE id = (SELECT head FROM runs WHERE id = ?)
        UNION ALL SELECT steps.* FROM steps JOIN chain ON steps.id = chain.previous AND steps.id < chain.id
    ) SELECT * FROM chain ORDER BY position"""


@dataclass(frozen=True)
class RunRecord:
    """What is fixed about a run when it starts."""

    task: str
    settings: Mapping[str, Any]
    workspace: str
    """The user's folder. A fork works in another, and `checkout` writes to this one."""
    reuse_key: str
    """Equal for runs that repeat one another."""
    name: str | None = None
    seed: int | None = None
    parent: str | None = None
    forked_at: int | None = None
    family: str | None = None
    """For a fork, the run at the root of its tree."""
    trial: str | None = None
    """For a trial, which ran in another store and was copied here, and for its forks, that trial's id."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:10])
    created: float = field(default_factory=time.time)

    @property
    def in_copy(self) -> bool:
        """It works in its own copy of the world, apart from the user's."""
        return bool(self.parent or self.trial)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.database = Database(folder)
        self.chunks = Chunks(self.database)
        self.snapshots = Snapshots(self.chunks)

    def add(self, record: RunRecord) -> None:
        row = vars(record) | {"settings": json.dumps(record.settings), "seal": self._seal(record.id)}
        self.database.query(
            f"INSERT INTO runs ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", list(row.values())
        )

    def records(self, where: str = "1", *parameters: object) -> list[RunRecord]:
        """Oldest first."""
        rows = self.database.query(f"SELECT * FROM runs WHERE {where} ORDER BY rowid", parameters)
        return [
            RunRecord(
                **{f.name: row[f.name] for f in fields(RunRecord)} | {"settings": json.loads(row["settings"])}
            )
            for row in rows
        ]

    def record(self, run_id: str) -> RunRecord:
        if found := self.records("id = ?", str(run_id)):
            return found[0]
        raise UsageError(f"The store in {self.folder} has no run {run_id!r}. ak.runs() lists its runs.")

    def family(self, record: RunRecord) -> list[RunRecord]:
        """The whole tree of forks that a run is in."""
        root = record.family or record.id
        return self.records("id = ? OR family = ?", root, root)

    def rows(self, run_id: str) -> list[sqlite3.Row]:
        return self.database.query(_CHAIN, (run_id,))

    def steps(self, run_id: str) -> list[Step]:
        return list(map(Encoder(self.database, self.chunks).decode, self.rows(run_id)))

    def get(self, run_id: str, column: str) -> Any:
        if rows := self.database.query(f"SELECT {column} FROM runs WHERE id = ?", (run_id,)):
            return rows[0][0]
        raise UsageError(f"Run {run_id} has been deleted.")

    def set(self, run_id: str, **columns: object) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self.database.query(f"UPDATE runs SET {assignments} WHERE id = ?", [*columns.values(), run_id])

    def made_here(self, run_id: str) -> bool:
        return bool(self.get(run_id, "seal") == self._seal(run_id))

    def fork_root(self, run_id: str) -> Path:
        if not run_id.isalnum():
            raise StoreError(f"The store in {self.folder} is corrupt: {run_id!r} is not a run's id.")
        return self.folder / "forks" / run_id

    def trial_root(self, run_id: str) -> Path:
        return self.folder / TRIALS / self.fork_root(run_id).name

    def trial_workspace(self, run_id: str) -> Path:
        """Stands for the user's folder. It lies so deep that a fork's `../` links lead to nothing."""
        return self.trial_root(run_id) / "task" / "work"

    @contextmanager
    def lease(self, run_id: str) -> Iterator[None]:
        """Keep other kernels from working on this run, and from collecting the chunks that it writes."""
        with self.database.transaction():
            if process := self.leases().get(run_id):
                raise UsageError(
                    f"Run {run_id} is at work in process {process.split()[0]}. Wait, or fork it."
                )
            self.database.query("REPLACE INTO leases VALUES (?, ?)", (run_id, this_process()))
        try:
            _held.add(run_id)
            yield
        finally:
            _held.discard(run_id)
            with suppress(StoreError):  # a lease that cannot be deleted lapses with the process
                self.database.query("DELETE FROM leases WHERE holder = ?", (run_id,))

    def leases(self) -> dict[str, str]:
        return {
            holder: process
            for holder, process in self.database.query("SELECT holder, process FROM leases")
            if (holder in _held if process == this_process() else is_alive(process))
        }

    def _seal(self, run_id: str) -> str:
        return trust.seal(self.folder, run_id)


_held: set[str] = set()
_open: weakref.WeakValueDictionary[tuple[Path, int], Store] = weakref.WeakValueDictionary()


def store_folder(workspace: str | os.PathLike[str] | None) -> Path:
    folder = Path(workspace or ".")
    if folder.match(f"{TRIALS}/*/task/work") and has_store(folder.parents[3]):  # a trial's
        return folder.parents[3].resolve()
    return Path(os.environ.get("AGENTKERNEL_HOME") or folder / FOLDER).expanduser().resolve()


def has_store(folder: Path) -> bool:
    with explained(folder):
        return (folder / "store.db").is_file()


def open_store(folder: Path) -> Store:
    key = (folder, os.getpid())  # a connection must not cross into a child process
    store = _open.get(key)
    if store is None or not has_store(folder):
        store = _open[key] = Store(folder)
    elif store.database.lacks_room:
        store.database.reopen()
    return store
