"""A company's whole state: records in an SQLite database in memory, and files under their digests."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from agentkernel.core.store.chunks import digest
from agentkernel.core.text import well_formed
from agentkernel.workplace.company.records import CompanyRecord, Conditions

R = TypeVar("R", bound=CompanyRecord)

_SCHEMA = "CREATE TABLE records (address TEXT PRIMARY KEY COLLATE NOCASE, data TEXT, files TEXT)"
_UNDER = "FROM records WHERE address >= ?1 AND address < ?1 || char(1114111)"


class Row(NamedTuple):
    address: str
    data: str
    files: str
    """Digests, with spaces between."""


class State:
    def __init__(self, rows: Iterable[Row] = (), files: Mapping[str, bytes] | None = None) -> None:
        self.files = dict(files or {})
        self.touched: set[str] = set()
        """The addresses that may have changed since a snapshot last emptied this."""
        self._lock = threading.RLock()  # the intranet answers on threads of its own
        self._database = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._database.execute(_SCHEMA)
        for row in rows:
            self.write(row)

    def __reduce__(self) -> tuple[Any, ...]:
        with self.transaction():
            rows = self.rows()
            return State, (rows, {key: self.files[key] for row in rows for key in row.files.split()})

    def __del__(self) -> None:
        self._database.close()

    def copy(self) -> "State":
        return State(*self.__reduce__()[1])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's changes are made, or none. Blocks can be nested."""
        with self._lock:
            self._database.execute("SAVEPOINT block")
            try:
                yield
            except BaseException:
                self._database.execute("ROLLBACK TO block")
                raise
            finally:
                self._database.execute("RELEASE block")

    def get(self, kind: type[R], key: object = "") -> R | None:
        """Return the record whose address ends with `key`, in any case, or `None`."""
        row = self.row(_address(kind, key))
        return kind.model_validate_json(row.data) if row else None

    def all(self, kind: type[R], prefix: str = "") -> list[R]:
        """Return the records in the order of their numbers, if they have any, or else of their addresses."""
        rows = self._query(f"SELECT data {_UNDER} ORDER BY address", _address(kind, prefix))
        records = [kind.model_validate_json(data) for (data,) in rows]
        return sorted(records, key=lambda record: getattr(record, "number", 0))

    @property
    def conditions(self) -> Conditions:
        """The seed, the clock, and which services are down."""
        conditions = self.get(Conditions)
        assert conditions
        return conditions

    def next_number(self, kind: type[CompanyRecord], prefix: str = "") -> int:
        sql = f"SELECT max(CAST(substr(address, length(?1) + 1) AS INTEGER)) {_UNDER}"
        return int(self._query(sql, _address(kind, prefix))[0][0] or 0) + 1

    def put(self, record: R, **changes: Any) -> R:
        record = record.model_copy(update=changes)
        self.write(Row(record.address, record.model_dump_json(), " ".join(record.stored_files())))
        return record

    def keep(self, data: bytes) -> str:
        """Store a file, and return its digest."""
        self.files[key := digest(data)] = data
        return key

    def rows(self) -> list[Row]:
        return [Row(*row) for row in self._query("SELECT * FROM records ORDER BY address")]

    def row(self, address: str) -> Row | None:
        rows = self._query("SELECT * FROM records WHERE address = ?", address)
        return Row(*rows[0]) if rows else None

    def write(self, row: Row) -> None:
        self._query("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", *row)
        self.touched.add(row.address)

    def remove(self, address: str) -> None:
        self._query("DELETE FROM records WHERE address = ? COLLATE BINARY", address)
        self.touched.add(address)

    def _query(self, sql: str, *values: str) -> list[Any]:
        with self._lock:
            return self._database.execute(sql, values).fetchall()


def _address(kind: type[CompanyRecord], key: object) -> str:
    return f"{kind.pattern.partition('/')[0]}/{well_formed(str(key))}"
