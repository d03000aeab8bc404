"""The schemas of lazy frames, labelled arrays and databases. No data is read, and no query of theirs runs."""

import sqlite3
import sys
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentkernel.core.text import counted, fit, tokens
from agentkernel.world.databases import sqlite
from agentkernel.world.kernel.tables import is_a
from agentkernel.world.kernel.values import listed, mentions

_MAX_SERVER_TABLES = 50
_DUCKDB_COLUMNS = """
    SELECT concat_ws('.', nullif(database_name, current_database()), nullif(schema_name, 'main'), table_name),
        column_name, data_type
    FROM duckdb_columns() WHERE NOT internal ORDER BY 1, column_index"""


@dataclass(frozen=True)
class Schema:
    title: str
    members: Mapping[str, str] = field(default_factory=dict)
    """The type of each column, or the columns of each table."""
    noun: str = "column"

    def text(self, task: str, limit: int) -> str:
        """A line for each member that fits, those that the task names first, and then the others' names."""
        if not self.members:
            return self.title
        title, words = f"{self.title}, with {counted(len(self.members), self.noun)}", task.casefold()
        lines, room = {}, (limit - tokens(title) - 20) * 4 // 5
        for name in sorted(self.members, key=lambda name: not mentions(words, name.casefold())):
            line = fit(f" {name if name.isidentifier() else repr(name)}: {self.members[name]}", limit // 2)
            if (room := room - tokens(line)) < 0:
                break
            lines[name] = line
        rest = [name for name in self.members if name not in lines]
        shown = [lines[name] for name in self.members if name in lines]
        return "\n".join([title, *shown, *([f" Also: {listed(rest, limit // 5)}"] if rest else [])])


def schema_of(value: Any, may_connect: bool) -> Schema | None:
    """`may_connect` allows reading a database server's catalogue, over a connection that lies idle."""
    kind = type(value).__name__
    if issubclass(type(value), sqlite3.Connection):
        return _sqlite("SQLite connection", value)
    if is_a(value, "duckdb", "DuckDBPyConnection"):
        return _duckdb(value)
    if is_a(value, "duckdb", "DuckDBPyRelation"):
        return _columns("DuckDB relation (lazy)", value.columns, value.types)
    if is_a(value, "polars", "LazyFrame"):
        schema = value.collect_schema()
        return _columns("Polars LazyFrame (lazy)", schema.names(), schema.dtypes())
    if is_a(value, "dask.dataframe", "DataFrame"):
        return _columns("Dask DataFrame (lazy)", value.columns, value.dtypes)
    if is_a(value, "pyarrow", "Schema"):
        return _columns("Arrow Schema", value.names, value.types)
    if is_a(value, "pyarrow.dataset", "Dataset") or is_a(value, "pyarrow", "RecordBatchReader"):
        return _columns(f"Arrow {kind} (lazy)", value.schema.names, value.schema.types)
    if is_a(value, "pyarrow", "Array") or is_a(value, "pyarrow", "ChunkedArray"):
        return Schema(
            f"Arrow array of {value.type}, {counted(len(value), 'row')}, {value.null_count} missing"
        )
    if is_a(value, "xarray", "Dataset") or is_a(value, "xarray", "DataArray"):
        return _xarray(value)
    return _sqlalchemy(value, may_connect) if "sqlalchemy" in sys.modules else None


def _columns(title: str, names: Iterable[object], types: Iterable[object]) -> Schema:
    return Schema(title, dict(zip(map(str, names), map(str, types), strict=True)))


def _database(title: str, columns: Iterable[tuple[str, str, object]]) -> Schema:
    """`columns` gives the table, the name and the type of each."""
    tables: dict[str, list[str]] = {}
    for table, name, kind in columns:
        tables.setdefault(table, []).append(
            f"{name if name.isidentifier() else sqlite.quoted(name)} {kind}".strip()
        )
    members = {table: ", ".join(described) for table, described in tables.items()}
    return Schema(title if tables else f"{title}, with no tables", members, "table")


def _xarray(value: Any) -> Schema:
    def shape(array: Any) -> str:
        return f"{array.dtype} by ({', '.join(map(str, array.dims))})"

    is_dataset = is_a(value, "xarray", "Dataset")
    members = {str(name): shape(array) for name, array in value.data_vars.items()} if is_dataset else {}
    members |= {str(name): f"coordinate, {shape(array)}" for name, array in value.coords.items()}
    sizes = ", ".join(f"{name}: {size:,}" for name, size in value.sizes.items())
    kind = "Dataset" if is_dataset else f"DataArray of {value.dtype}"
    return Schema(f"xarray {kind} ({sizes})", members, "variable")


def _duckdb(connection: Any) -> Schema:
    """A query on the user's own cursor would end its pending result. Ours cannot see temporary tables."""
    try:
        with connection.cursor() as cursor:
            return _database("DuckDB connection", cursor.execute(_DUCKDB_COLUMNS).fetchall())
    except sys.modules["duckdb"].ConnectionException:
        return Schema("DuckDB connection, closed")


def _sqlite(title: str, connection: sqlite3.Connection) -> Schema:
    if not sqlite.is_usable(connection):
        return Schema(f"{title}, {'closed' if sqlite.is_closed(connection) else 'of another thread'}")
    columns = []
    try:
        with sqlite.unrestricted(connection):
            for name, path in sqlite.files(connection).items():
                # Reading a file inside the user's transaction would lock it until that ends.
                is_writing = connection.in_transaction and Path(f"{path}-journal").exists()
                found = _file_columns(path) if path and not is_writing else _sqlite_columns(connection, name)
                prefix = "" if name in ("main", "temp") else f"{name}."
                columns += [(prefix + table, column, kind) for table, column, kind in found]
    except sqlite3.Error as error:
        return Schema(f"{title} ({error})")
    return _database(title, columns)


def _file_columns(path: str) -> list[tuple[str, str, str]]:
    with closing(sqlite.open_existing(Path(path).resolve())) as connection:
        return _sqlite_columns(connection, "main")


def _sqlite_columns(connection: sqlite3.Connection, database: str) -> list[tuple[str, str, str]]:
    listing = f"SELECT name FROM {sqlite.quoted(database)}.sqlite_master WHERE type IN ('table', 'view')"
    columns = []
    for (table,) in sqlite.query(connection, f"{listing} AND name NOT GLOB 'sqlite_*'"):
        with suppress(sqlite3.OperationalError):  # a view of a table that is gone
            rows = sqlite.query(
                connection, f"PRAGMA {sqlite.quoted(database)}.table_info({sqlite.literal(table)})"
            )
            columns += [(table, name, kind + " primary key" * bool(key)) for _, name, kind, _, _, key in rows]
    return columns


def _sqlalchemy(value: Any, may_connect: bool) -> Schema | None:
    title = f"SQLAlchemy {type(value).__name__}"
    if issubclass(type(value), type) and is_a(vars(value).get("__table__"), "sqlalchemy", "Table"):
        title, value = "SQLAlchemy mapped class", vars(value)["__table__"]
    if is_a(value, "sqlalchemy", "Table"):
        return _columns(f"{title} for {value.name}", value.columns.keys(), (c.type for c in value.columns))
    if is_a(value, "sqlalchemy", "MetaData"):
        return _database(
            title, ((n, c.name, c.type) for n, table in value.tables.items() for c in table.columns)
        )
    if is_a(value, "sqlalchemy.orm", "Session"):
        value = value.bind
    if is_a(value, "sqlalchemy", "Connection") or is_a(value, "sqlalchemy", "Engine"):
        return _engine(f"{title} for {value.engine.name}", value.engine, may_connect)
    return None


def _engine(title: str, engine: Any, may_connect: bool) -> Schema:
    from agentkernel.world.variables.connections.engine_recipes import file_of, pooled_connection

    if engine.driver == "pysqlite":
        if (path := file_of(engine)) and Path(path).exists():
            return _database(title, _file_columns(path))
        connection = None if path else pooled_connection(engine)
        return _sqlite(title, connection) if connection else Schema(title)
    # A new connection could hang or ask for a login, and any other may be in a transaction.
    if not (may_connect and is_a(engine.pool, "sqlalchemy", "QueuePool") and engine.pool.checkedin()):
        return Schema(title)
    with engine.connect() as connection:
        inspector = sys.modules["sqlalchemy"].inspect(connection)
        names = inspector.get_table_names()[:_MAX_SERVER_TABLES]
        return _database(title, [(n, c["name"], c["type"]) for n in names for c in inspector.get_columns(n)])
