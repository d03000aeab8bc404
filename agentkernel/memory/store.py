"""`Memory`: a searchable store of records that outlast a run."""

import json
import math
import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import UsageError
from agentkernel.core.store.store import store_folder
from agentkernel.core.views.tables import Columns, frame
from agentkernel.memory import words
from agentkernel.memory.database import InFile, InProcess
from agentkernel.memory.records import Record, checked_kind, checked_number, storable

if TYPE_CHECKING:
    import pandas as pd

FILE = "memory.db"

_FIELDS = [field.name for field in fields(Record)]
_EDITABLE = [name for name in _FIELDS if name not in ("id", "run")]
_TABLE: Columns = {
    "id": int,
    "kind": str,
    "owner": str,
    "day": "Int64",
    "importance": float,
    "text": str,
    "plan": str,
    "actions": object,
    "run": object,
    "written": "datetime64[s, UTC]",
}
_CURRENT = """replaced IS NULL AND (:kinds IS NULL OR kind IN (SELECT value FROM json_each(:kinds)))
    AND (:owner IS NULL OR owner = :owner) AND (:day IS NULL OR day = :day)"""
# bm25 is negative, and lower is better. Importance scales it by a half to one and a half.
_SEARCH = f"""SELECT records.* FROM words CROSS JOIN records ON revision = words.rowid
    WHERE words MATCH :query AND {_CURRENT} ORDER BY bm25(words) * (0.5 + importance), id DESC LIMIT :limit"""

Kinds = str | Collection[str] | None


class Memory:
    """Experience and facts, kept across runs. docs/tools.md describes it.

    With `shared`, the trials of an evaluation learn from one another, and write to this memory.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, *, shared: bool = False) -> None:
        if not isinstance(path, str | os.PathLike | None):
            raise UsageError(f"A memory's path names a file, and is not a {type(path).__name__}.")
        place = default_path(None) if path is None else Path(path).expanduser().resolve()
        self.path = place / FILE if place.is_dir() else place
        self.shared = bool(shared)
        self._database: InFile | InProcess = InFile(self.path)
        self._as_of: float | None = None

    def add(self, text: str | Record, kind: str = "fact", **details: Any) -> int:
        """Remember `text`, and return its id. The details: owner, day, importance, plan and actions."""
        record = text if isinstance(text, Record) else Record(text, kind)
        record = storable(replace(record, id=0, **_editable(details)))
        with self._database.open(write=True) as database:
            return _insert(database, record, time.time())

    def edit(self, id: int, **changes: Any) -> None:
        """Change a record. Forks from earlier steps still see it as it was, until it is erased."""
        with self._database.open(write=True) as database:
            record = storable(replace(_find(database, id), **_editable(changes)))
            now = time.time()
            database.execute(
                "UPDATE records SET replaced = ? WHERE id = ? AND replaced IS NULL", (now, record.id)
            )
            _insert(database, record, now)

    def erase(self, ids: int | Iterable[int]) -> None:
        """Take records out of the file, with their earlier versions and their words in the index."""
        with self._database.open(write=True) as database:
            for id in ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]:
                found = (_find(database, id).id,)
                database.execute(
                    "DELETE FROM words WHERE rowid IN (SELECT revision FROM records WHERE id = ?)", found
                )
                database.execute("DELETE FROM records WHERE id = ?", found)
            database.execute("INSERT INTO words (words) VALUES ('rebuild')")  # deleting only marks a word
        self._database.compact()

    def search(
        self, query: str, *, kind: Kinds = None, owner: str | None = None, limit: int = 5
    ) -> list[Record]:
        """The records that share words with `query`, most relevant first."""
        if not isinstance(query, str):
            raise UsageError(f"A search takes some text, not a {type(query).__name__}.")
        filters = _filters(kind, owner, None, limit) | {"query": words.any_of(query)}
        return [_record(row) for row in self._rows(_SEARCH, filters)] if filters["query"] else []

    def records(
        self,
        *,
        kind: Kinds = None,
        owner: str | None = None,
        day: int | None = None,
        limit: int | None = None,
    ) -> list[Record]:
        """Newest first."""
        query = f"SELECT * FROM records WHERE {_CURRENT} ORDER BY id DESC LIMIT :limit"
        return [_record(row) for row in self._rows(query, _filters(kind, owner, day, limit))]

    @property
    def df(self) -> "pd.DataFrame":
        rows = self._rows("SELECT * FROM records WHERE replaced IS NULL ORDER BY id", {})
        listed = (
            {**row, "actions": json.loads(row["actions"]), "written": _date(row["written"])} for row in rows
        )
        return frame(_TABLE, listed).set_index("id")

    def copy(self, as_of: float | None = None) -> "Memory":
        """This memory as it is, or as it was at a Unix time. What is written to the copy stays in it."""
        moment = math.inf if as_of is None else as_of
        twin = Memory(self.path)
        twin._database = InProcess()
        twin._as_of = min(moment, time.time() if self._as_of is None else self._as_of)
        rows = self._rows(
            "SELECT * FROM records WHERE written < :moment ORDER BY revision", {"moment": moment}
        )
        with twin._database.open(write=True) as database:
            for row in rows:
                replaced = row["replaced"] if row["replaced"] and row["replaced"] < moment else None
                _insert(database, _record(row), row["written"], replaced, row["revision"])
        return twin

    def for_trial(self) -> "Memory":
        return self if self.shared else self.copy()

    def settings(self) -> dict[str, Any]:
        return {"path": str(self.path), "shared": self.shared, "as_of": self._as_of}

    def __repr__(self) -> str:
        return f"<Memory {'in' if self._as_of is None else 'copied from'} {self.path}>"

    def _rows(self, query: str, parameters: Mapping[str, Any]) -> list[sqlite3.Row]:
        with self._database.open() as database:
            return database.execute(query, parameters).fetchall()


def default_path(workspace: str | os.PathLike[str] | None) -> Path:
    return store_folder(workspace) / FILE


def memory_from(settings: Mapping[str, Any]) -> Memory:
    memory = Memory(settings["path"], shared=settings["shared"])
    return memory if settings["as_of"] is None else memory.copy(settings["as_of"])


def scratch(records: Iterable[Record] = ()) -> Memory:
    """A memory that holds only `records`, and has no file."""
    memory = Memory()
    memory._database, memory._as_of = InProcess(), 0.0
    for record in records:
        memory.add(record)
    return memory


def _insert(
    database: sqlite3.Connection,
    record: Record,
    written: float,
    replaced: float | None = None,
    revision: int | None = None,
) -> int:
    row = vars(record) | {"actions": json.dumps(record.actions, ensure_ascii=False)}
    row |= {"written": written, "replaced": replaced, "revision": revision}
    statement = f"INSERT INTO records ({', '.join(row)}) VALUES (:{', :'.join(row)})"
    made = int(database.execute(statement, row).lastrowid or 0)
    database.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (made, words.indexed(record.text)))
    if not record.id:
        database.execute("UPDATE records SET id = revision WHERE revision = ?", (made,))
    return record.id or made


def _find(database: sqlite3.Connection, id: Any) -> Record:
    query = "SELECT * FROM records WHERE id = ? AND replaced IS NULL"
    if row := database.execute(query, (checked_number("A record's id", id),)).fetchone():
        return _record(row)
    raise UsageError(f"This memory has no record {id!r}, and was not changed. memory.df.index has the ids.")


def _record(row: sqlite3.Row) -> Record:
    return Record(**{name: row[name] for name in _FIELDS} | {"actions": json.loads(row["actions"])})


def _editable(details: dict[str, Any]) -> dict[str, Any]:
    if unknown := [name for name in details if name not in _EDITABLE]:
        raise UsageError(f"A record has no {unknown[0]} to set. It has: {', '.join(_EDITABLE)}.")
    return details


def _filters(kind: Kinds, owner: str | None, day: int | None, limit: int | None) -> dict[str, Any]:
    kinds = kind if isinstance(kind, Collection) and not isinstance(kind, str) else [kind]
    return {
        "kinds": None if kind is None else json.dumps([checked_kind(each) for each in kinds]),
        "owner": None if owner is None else str(owner),
        "day": checked_number("day", day),
        "limit": -1 if limit is None else checked_number("limit", limit),
    }


def _date(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)
