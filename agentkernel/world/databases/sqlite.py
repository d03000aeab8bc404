"""SQLite images, and the live connections of this process."""

import gc
import os
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from agentkernel.world.databases import OPEN_TRANSACTION, Unavailable

MAGIC = b"SQLite format 3\0"
Authorizer = Callable[..., int]

_HEADER_BYTES = 100
# The journal mode, the change counters, the schema cookie and the library's version.
_BOOKKEEPING = (slice(18, 20), slice(24, 28), slice(40, 44), slice(92, 100))


@dataclass
class Notes:
    """What is remembered about a connection for as long as it lives."""

    origin: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Shared with the copies that are restored from it."""
    places: dict[str, Any] = field(default_factory=dict)
    """For a restored connection, the stored place of each of its files."""
    is_stored: bool = False
    """Whether a snapshot has taken it apart."""
    is_busy: bool = False
    """Whether a statement waits in its authorizer, where it holds the connection's lock."""
    team_changes: int | None = None
    """`total_changes` when the team's code left its own transaction open."""
    savepoints: list[tuple[str, int]] = field(default_factory=list)
    """One from before each block that wrote in an open transaction, with `total_changes` after it."""


class WrappingAuthorizer:
    """An authorizer of ours, which stands in front of the user's for a while and is never stored."""

    wrapped: Authorizer | None = None


def users_authorizer(authorizer: Authorizer | None) -> Authorizer | None:
    while isinstance(authorizer, WrappingAuthorizer):
        authorizer = authorizer.wrapped
    return authorizer


def notes(connection: sqlite3.Connection) -> Notes:
    """A connection takes neither attributes nor weak references, so these live on its statement cache."""
    cache = next((held for held in gc.get_referents(connection) if hasattr(held, "cache_info")), None)
    return Notes() if cache is None else vars(cache).setdefault("agentkernel", Notes())


def classes() -> list[type]:
    found: list[type] = [sqlite3.Connection]
    for cls in found:
        found += cls.__subclasses__()
    return found


def instances(of: list[type]) -> list[Any]:
    """Every object of these classes in the process, whoever holds it."""
    return [found for found in gc.get_referrers(*of) if type(found) in of]


def connections_to(path: Path) -> list[sqlite3.Connection]:
    """The connections that this thread can use, and whose main database is at `path`."""
    found = []
    for connection in instances(classes()):
        with suppress(sqlite3.Error), unrestricted(connection):
            if files(connection)["main"] == str(path):
                found.append(connection)
    return found


def open_existing(path: str | Path, timeout: float = 0) -> sqlite3.Connection:
    """A connection of our own, which never creates the file. `path` must be absolute."""
    # Not read-only, since such a connection leaves the files of a write-ahead log behind.
    return sqlite3.connect(f"{Path(path).as_uri()}?mode=rw", uri=True, timeout=timeout, isolation_level=None)


def query(connection: sqlite3.Connection, sql: str) -> list[Any]:
    """Rows as plain tuples, whatever the connection's factories."""
    factory, connection.text_factory = connection.text_factory, str
    try:
        with closing(sqlite3.Cursor(connection)) as cursor:
            return cursor.execute(sql).fetchall()
    finally:
        connection.text_factory = factory


def is_usable(connection: sqlite3.Connection) -> bool:
    """Whether it is open, and this thread may use it."""
    try:
        connection.getlimit(sqlite3.SQLITE_LIMIT_LENGTH)
    except sqlite3.ProgrammingError:
        return False
    return True


def is_closed(connection: sqlite3.Connection) -> bool:
    try:
        connection.in_transaction  # noqa: B018 - it raises
    except sqlite3.ProgrammingError:
        return True
    return False


def file_named(name: Any) -> str | None:
    """The file that a database's name or URI stands for. None for one in memory."""
    name = os.fsdecode(name)
    if name.startswith("file:"):
        address = urlsplit(name)
        name = "" if parse_qs(address.query).get("mode") == ["memory"] else unquote(address.path)
    return None if name in ("", ":memory:") else name


def files(connection: sqlite3.Connection) -> dict[str, str]:
    """The path of each database by its name. One in memory has an empty path."""
    rows = query(connection, "PRAGMA database_list")
    return {name: path if Path(path).is_absolute() else "" for _, name, path in rows}


def swap_authorizer(connection: sqlite3.Connection, authorizer: Authorizer) -> Authorizer | None:
    """Set an authorizer, and return the one that it replaces. Only the garbage collector can see that."""
    before = callbacks(connection)
    connection.set_authorizer(authorizer)
    return before[-1] if len(before) == len(callbacks(connection)) else None


def callbacks(connection: sqlite3.Connection) -> list[Any]:
    """Its trace callback, progress handler and authorizer, in that order, as far as it has them."""
    held = gc.get_referents(connection)
    return [held[i - 1] for i, item in enumerate(held) if type(item) is ModuleType]


@contextmanager
def unrestricted(connection: sqlite3.Connection) -> Iterator[Authorizer | None]:
    """Suspend the connection's authorizer, and give the user's own, if they set one."""
    if not callbacks(connection):
        yield None
        return
    if notes(connection).is_busy:  # Python would wait for its lock without releasing the GIL
        raise sqlite3.ProgrammingError("The connection is in use by another thread.")
    authorizer = swap_authorizer(connection, lambda *_: sqlite3.SQLITE_OK)
    try:
        yield users_authorizer(authorizer)
    finally:
        connection.set_authorizer(authorizer)


def has_users_transaction(connection: sqlite3.Connection) -> bool:
    """Whether a transaction is open, other than one that holds only the team's writes."""
    return connection.in_transaction and notes(connection).team_changes != connection.total_changes


def image_of(connection: sqlite3.Connection, name: str = "main") -> bytes:
    """A database as this connection sees it, uncommitted rows included."""
    [(pages,)] = query(connection, f"PRAGMA {quoted(name)}.page_count")
    return connection.serialize(name=name) if pages else b""


def content(image: bytes) -> bytes:
    """`image` without the header fields that change when a database is copied."""
    header = bytearray(image[:_HEADER_BYTES])
    for part in _BOOKKEEPING:
        header[part] = bytes(len(header[part]))
    has_one_page = image[28:32] == b"\0\0\0\1"
    has_versions = any(image[60:64] + image[68:72])
    if has_one_page and not has_versions and not any(image[103:105]):  # no rows in the schema's table
        return b""
    return b"".join((header, memoryview(image)[_HEADER_BYTES:]))


def load(connection: sqlite3.Connection, image: bytes, name: str = "main") -> None:
    """Make one of the connection's databases an in-memory copy of `image`."""
    if image:  # in memory there can be no write-ahead log
        connection.deserialize(b"".join((image[:18], b"\1\1", memoryview(image)[20:])), name=name)


def recover(path: Path) -> None:
    """Fold the log or journal of a private copy into it, as after a crash."""
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA synchronous = OFF; PRAGMA schema_version; PRAGMA wal_checkpoint")


def replace(connection: sqlite3.Connection, image: bytes) -> None:
    """Give the connection's main database the content of `image`, in one transaction."""

    def give_up_if_locked(status: int, *_: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):  # backup() would wait for ever
            raise Unavailable("is locked by an open transaction or an unfinished query")

    end_teams_transaction(connection)
    try:
        with closing(sqlite3.connect(":memory:")) as source:
            if not image:
                source.execute(f"PRAGMA page_size = {query(connection, 'PRAGMA page_size')[0][0]}")
            load(source, image)
            source.backup(connection, progress=give_up_if_locked)
    except sqlite3.Error as error:
        raise Unavailable(f"cannot be written by SQLite ({error})") from error


def end_teams_transaction(connection: sqlite3.Connection) -> None:
    """Roll back what the team left uncommitted. Raises `Unavailable` if the transaction is the user's."""
    if has_users_transaction(connection):
        raise Unavailable(OPEN_TRANSACTION)
    with unrestricted(connection):
        connection.rollback()


def reopen(connection: sqlite3.Connection, path: str | Path) -> None:
    """Connect the same object again, after it was closed or its file was replaced."""
    kept = notes(connection)
    factories = connection.row_factory, connection.text_factory
    level: Any = ""
    authorizer = None
    with suppress(sqlite3.ProgrammingError), unrestricted(connection) as found:
        level, authorizer = connection.isolation_level, found
    sqlite3.Connection.__init__(connection, path, isolation_level=level, check_same_thread=False)
    connection.row_factory, connection.text_factory = factories
    connection.set_authorizer(authorizer)
    vars(notes(connection)).update(origin=kept.origin, places=kept.places)


def literal(text: object) -> str:
    return "'{}'".format(str(text).replace("'", "''"))


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
