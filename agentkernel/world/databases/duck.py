"""DuckDB databases, read and replaced through cursors of our own, so that the user's stay as they are."""

import gc
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from agentkernel.core.store.chunks import digest
from agentkernel.world.databases import OPEN_TRANSACTION, Unavailable
from agentkernel.world.databases.scratch import scratch_folder
from agentkernel.world.databases.sqlite import literal, quoted

MAGIC = b"DUCK"
MAGIC_OFFSET = 8
ABORTED = -1

# Rank, kind, schema, name and definition of all that a database holds. Lower ranks may depend on higher ones.
_OBJECTS = """
SELECT rank, kind, schema_name, name, definition FROM (
    SELECT 1 AS rank, 'VIEW' AS kind, database_name, schema_name, view_name AS name, view_oid AS oid,
        concat(sql, comment) AS definition FROM duckdb_views() WHERE NOT internal
    UNION ALL SELECT 2, 'INDEX', database_name, schema_name, index_name, index_oid, sql FROM duckdb_indexes()
    UNION ALL SELECT 3, 'TABLE', database_name, schema_name, table_name, table_oid, concat(sql, comment)
        FROM duckdb_tables()
    UNION ALL SELECT 4, if(function_type = 'macro', 'MACRO', 'MACRO TABLE'), database_name, schema_name,
        function_name, function_oid, concat(parameters::VARCHAR, macro_definition)
        FROM duckdb_functions() WHERE NOT internal AND function_type IN ('macro', 'table_macro')
    UNION ALL SELECT 5, 'SEQUENCE', database_name, schema_name, sequence_name, sequence_oid, sql
        FROM duckdb_sequences()
    UNION ALL SELECT 6, 'TYPE', database_name, schema_name, type_name, type_oid,
        concat(logical_type, labels::VARCHAR) FROM duckdb_types() WHERE NOT internal
    UNION ALL SELECT 7, 'SCHEMA', database_name, NULL, schema_name, oid, '' FROM duckdb_schemas()
        WHERE schema_name <> 'main'
) WHERE database_name = {database} ORDER BY oid DESC
"""


@dataclass
class Notes:
    """What is remembered about a connection for as long as it lives."""

    origin: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Shared with the copies that are restored from it."""
    places: dict[str, Any] = field(default_factory=dict)
    """For a restored connection, the stored place of each of its files."""
    images: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    """The latest digest and image of each in-memory database."""
    is_stored: bool = False
    """Whether a snapshot has taken it apart."""
    team_temp_tables: set[str | None] = field(default_factory=set)
    """The temporary tables and views that the team's code made."""
    team_transaction: int | None = None
    """The id of a transaction that the team's code left open."""


_notes: WeakKeyDictionary[Any, Notes] = WeakKeyDictionary()


def notes(connection: Any) -> Notes:
    return _notes.setdefault(connection, Notes())


def connections() -> list[Any]:
    """Every connection in this process. Before DuckDB 2, the collector tracks none itself."""
    import duckdb

    held = gc.get_objects()
    held += [*gc.get_referents(*held), duckdb.default_connection()]
    held += [value for frame, _ in traceback.walk_stack(None) for value in frame.f_locals.values()]
    return list({id(item): item for item in held if type(item) is duckdb.DuckDBPyConnection}.values())


def connections_to(path: Path) -> list[tuple[Any, str]]:
    """Each connection that has the file at `path` attached, with the name that it has there."""
    import duckdb

    found = []
    for connection in connections():
        with suppress(duckdb.Error), connection.cursor() as cursor:
            found += [
                (connection, name) for name, (file, *_) in databases(cursor).items() if file == str(path)
            ]
    return found


def databases(cursor: Any) -> dict[str, tuple[str | None, str, bool]]:
    """The path, type and read-only flag of each database by its name, the default one first."""
    rows = cursor.execute(
        "SELECT database_name, path, type, readonly FROM duckdb_databases() WHERE NOT internal "
        "ORDER BY database_name <> current_database(), database_name"
    ).fetchall()
    return {name: (file_of(path), kind, read_only) for name, path, kind, read_only in rows}


def file_of(path: str | None) -> str | None:
    """The file that a database's reported path stands for. None for one in memory."""
    return None if not path or path.startswith(":memory:") else str(Path(path).resolve())


def is_closed(connection: Any) -> bool:
    import duckdb

    try:
        connection.cursor().close()
    except duckdb.ConnectionException:
        return True
    return False


def is_same_instance(one: Any, other: Any) -> bool:
    """Whether two connections share their databases: one then counts the other's new cursor."""
    if is_closed(one) or is_closed(other):
        return False
    with one.cursor() as cursor:
        before = cursor.execute("FROM duckdb_connection_count()").fetchall()
        with other.cursor():
            return bool(cursor.execute("FROM duckdb_connection_count()").fetchall() > before)


def transaction_of(connection: Any) -> int | None:
    """The id of its open transaction, or `ABORTED`. Like any query, this ends a pending result."""
    import duckdb

    try:
        first, second = (connection.execute("SELECT txid_current()").fetchall()[0][0] for _ in range(2))
    except (duckdb.TransactionException, duckdb.InvalidInputException):
        return ABORTED
    return int(first) if first == second else None


def content_digest(cursor: Any, database: str) -> str:
    """A digest of the committed definitions and rows, however they are laid out in storage."""
    found = []
    for kind, schema, name, definition in _objects(cursor, database):
        rows = None
        if kind == "TABLE":
            rows = cursor.execute(
                "SELECT sum(hash(position, hashed)) FROM (SELECT row_number() OVER () AS position, "
                f"hash(*COLUMNS(*)) AS hashed FROM {_qualified(database, schema, name)})"
            ).fetchall()
        found.append(repr((kind, schema, name, definition, rows)))
    return digest("\n".join(sorted(found)).encode())


def image_of(cursor: Any, database: str) -> bytes:
    """The committed state of a database, as the bytes of a database file."""
    with scratch_folder() as folder:
        with _attached(cursor, folder / "copy", "BLOCK_SIZE 16384") as copy:
            cursor.execute(f"COPY FROM DATABASE {quoted(database)} TO {copy}")
        return (folder / "copy").read_bytes()


def recover(path: Path) -> str:
    """Fold the log of a private copy into it, and return its content's digest."""
    import duckdb

    config: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": 1}
    with duckdb.connect(path, config=config) as connection:
        return content_digest(connection, next(iter(databases(connection))))


def replace(users: list[Any], database: str, image: bytes) -> None:
    """Give a database the content of `image`, in one transaction. `users` are all its connections."""
    import duckdb

    try:
        for connection in users:
            end_teams_transaction(connection)
        with users[0].cursor() as cursor:
            load(cursor, database, image)
    except duckdb.Error as error:
        raise Unavailable(f"cannot be written by DuckDB ({str(error).splitlines()[0]})") from error


def load(cursor: Any, database: str, image: bytes) -> None:
    with scratch_folder(len(image)) as folder:
        (folder / "copy").write_bytes(image)
        with _attached(cursor, folder / "copy", "READ_ONLY") as copy:
            cursor.execute("BEGIN")
            try:
                for kind, schema, name, _ in _objects(cursor, database):
                    cursor.execute(f"DROP {kind} IF EXISTS {_qualified(database, schema, name)} CASCADE")
                cursor.execute(f"COPY FROM DATABASE {copy} TO {quoted(database)}")
            except BaseException:
                cursor.execute("ROLLBACK")
                raise
            cursor.execute("COMMIT")


def end_teams_transaction(connection: Any) -> None:
    """Roll back what the team left uncommitted. Raises `Unavailable` if the transaction is the user's."""
    if (transaction := transaction_of(connection)) is not None:
        if transaction != notes(connection).team_transaction:
            raise Unavailable(OPEN_TRANSACTION)
        connection.execute("ROLLBACK")
    notes(connection).team_transaction = None


def _objects(cursor: Any, database: str) -> list[Any]:
    """In an order in which they can be dropped: a table comes before those that its keys refer to."""
    found = cursor.execute(_OBJECTS.format(database=literal(database))).fetchall()
    order: TopologicalSorter[tuple[str, str]] = TopologicalSorter()
    for schema, table, referenced in cursor.execute(
        "SELECT schema_name, lower(table_name), lower(referenced_table) FROM duckdb_constraints() "
        f"WHERE database_name = {literal(database)} AND lower(referenced_table) <> lower(table_name)"
    ).fetchall():
        order.add((schema, referenced), (schema, table))
    places = {table: place for place, table in enumerate(order.static_order())}
    found.sort(key=lambda row: (row[0], places.get((row[2], row[3].lower()), 0)))
    return [row[1:] for row in found]


def _qualified(*names: str | None) -> str:
    return ".".join(quoted(name) for name in names if name is not None)


@contextmanager
def _attached(cursor: Any, path: Path, options: str) -> Iterator[str]:
    name = f"agentkernel_{uuid.uuid4().hex}"
    cursor.execute(f"ATTACH {literal(path)} AS {name} ({options})")
    try:
        yield name
    finally:
        cursor.execute(f"DETACH {name}")
