"""Storing and restoring `sqlite3` connections and cursors.

A copy keeps the connection's factories, isolation level, authorizer, temporary tables and attached
databases, but not functions from `create_function`. If there are uncommitted rows, the copy is in memory
and includes them.
"""

import ctypes
import gc
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentkernel.core.store.chunks import digest
from agentkernel.world.databases import Unavailable, sqlite
from agentkernel.world.databases.sqlite import literal, query, quoted
from agentkernel.world.files import databases, rules
from agentkernel.world.variables.blobs import Blobs
from agentkernel.world.variables.connections.images import image_recipe
from agentkernel.world.variables.connections.places import Place, is_inside, locate, place_of, sqlite_uri
from agentkernel.world.variables.recipe import Recipe, Unstorable, check_size

_ATTRIBUTES = ("row_factory", "text_factory", "isolation_level")
_PRAGMAS = ("foreign_keys", "recursive_triggers", "query_only")

_TempObject = tuple[str, str, str, list[Any]]
"""Its kind, name, definition and rows."""


def connection_recipe(connection: sqlite3.Connection, blobs: Blobs, workspace: Path | None) -> Recipe:
    if sqlite.is_closed(connection):
        return Recipe(make_closed, (type(connection),))
    notes = sqlite.notes(connection)
    stored, essence, size = [], [], 0
    try:
        with sqlite.unrestricted(connection) as authorizer:
            for name, path in sqlite.files(connection).items():
                if name == "temp":
                    continue
                place = place_of(path, workspace, notes.places) if path else notes.places.get(name)
                image = _image(connection, name, path, place)
                stored.append((name, place, None if image is None else image_recipe(image, blobs)))
                essence.append(
                    (name, place and place[0], None if image is None else digest(sqlite.content(image)))
                )
                size += len(image or b"")
            settings = _settings(connection), _temp_objects(connection)
    except sqlite3.ProgrammingError as error:
        raise Unstorable("is or holds a connection that belongs to another thread") from error
    notes.is_stored = True
    arguments = (type(connection), stored, _detect_types(connection), *settings, authorizer, notes.origin)
    attributes = getattr(connection, "__dict__", None) or None
    is_unfinished = connection.in_transaction and not sqlite.has_users_transaction(connection)
    return Recipe(
        make_connection,
        arguments,
        attributes,
        essence=(type(connection), essence, settings, attributes, is_unfinished),
        caches=authorizer,
        size=size,
    )


def cursor_recipe(cursor: sqlite3.Cursor) -> Recipe:
    if _has_rows(cursor):
        raise Unstorable("is or holds a cursor with rows that have not been fetched")
    return Recipe(make_cursor, (type(cursor), cursor.connection, cursor.row_factory, cursor.arraysize))


def make_connection(
    cls: type[sqlite3.Connection],
    stored: list[tuple[str, Place | None, bytes | None]],
    detect_types: int,
    settings: dict[str, Any],
    temp_objects: list[_TempObject],
    authorizer: sqlite.Authorizer | None,
    origin: str,
) -> sqlite3.Connection:
    connection = sqlite3.Connection.__new__(cls)
    places = {}
    for name, place, image in stored:
        target = ":memory:"
        if place and image is None:
            path, writable = locate(place)
            target, places[str(path)] = sqlite_uri(path, writable), place
        elif place:  # uncommitted rows are in no file, so this is a copy in memory
            places[name] = place
        if name == "main":
            sqlite3.Connection.__init__(
                connection, target, detect_types=detect_types, check_same_thread=False, uri=True
            )
        else:
            sqlite3.Cursor(connection).execute(f"ATTACH ? AS {quoted(name)}", (target,))
        if image:
            _set_image(connection, name, image)
    _set_temp_objects(connection, temp_objects)
    _set_settings(connection, settings)
    connection.set_authorizer(authorizer)
    vars(sqlite.notes(connection)).update(origin=origin, places=places, is_stored=True)
    return connection


def make_closed(cls: type[sqlite3.Connection]) -> sqlite3.Connection:
    connection = sqlite3.Connection.__new__(cls)
    sqlite3.Connection.__init__(connection, ":memory:")
    sqlite3.Connection.close(connection)
    return connection


def make_cursor(cls: Any, connection: sqlite3.Connection, row_factory: Any, arraysize: int) -> sqlite3.Cursor:
    cursor: sqlite3.Cursor = sqlite3.Cursor.__new__(cls)
    sqlite3.Cursor.__init__(cursor, connection)
    cursor.row_factory, cursor.arraysize = row_factory, arraysize
    return cursor


def refill(live: sqlite3.Connection, restored: sqlite3.Connection) -> bool:
    if sqlite.is_closed(restored):
        return sqlite.is_closed(live)
    if sqlite.is_closed(live):
        return _reopen(live, restored)
    return sqlite.notes(live).origin == sqlite.notes(restored).origin and copy_data(live, restored)


def refill_cursor(live: sqlite3.Cursor, restored: sqlite3.Cursor) -> bool:
    if not refill(live.connection, restored.connection) or sqlite.is_closed(live.connection):
        return False
    sqlite3.Cursor.close(live)  # ends a query that the action left unfinished
    sqlite3.Cursor.__init__(live, live.connection)
    live.row_factory, live.arraysize = restored.row_factory, restored.arraysize
    return True


def copy_data(live: sqlite3.Connection, restored: sqlite3.Connection) -> bool:
    """Make `live` hold what `restored` does, apart from what is committed to files."""
    if live is restored:
        return True
    with sqlite.unrestricted(live), sqlite.unrestricted(restored):
        wanted = {name: path for name, path in sqlite.files(restored).items() if name != "temp"}
        present = {name: path for name, path in sqlite.files(live).items() if name != "temp"}
        images = {name: sqlite.image_of(restored, name) for name, path in wanted.items() if not path}
        while (changed := _differing(live, images)) and _take_back_block(live):
            pass
        if changed or not (sqlite.has_users_transaction(live) or "main" in sqlite.notes(restored).places):
            sqlite.end_teams_transaction(live)
        try:
            for name in present.keys() - wanted.keys():
                query(live, f"DETACH {quoted(name)}")
            for name in wanted.keys() - present.keys():
                sqlite3.Cursor(live).execute(f"ATTACH ? AS {quoted(name)}", (wanted[name] or ":memory:",))
            for name in changed:
                if name == "main" or not present.get(name):
                    _set_image(live, name, images[name])
            _set_temp_objects(live, _temp_objects(restored))
            _set_settings(live, _settings(restored))
        except sqlite3.Error as error:
            raise Unavailable(f"is in use ({error})") from error
    return True


def _differing(connection: sqlite3.Connection, images: dict[str, bytes]) -> list[str]:
    present = sqlite.files(connection)
    return [name for name in images if name not in present or not _holds(connection, name, images[name])]


def _take_back_block(connection: sqlite3.Connection) -> bool:
    """Return to before the team's last writes in an open transaction, if nobody has written since."""
    savepoints = sqlite.notes(connection).savepoints
    if not savepoints or savepoints[-1][1] != connection.total_changes:
        return False
    name, _ = savepoints.pop()
    savepoints[:] = [(earlier, connection.total_changes) for earlier, _ in savepoints]
    with suppress(sqlite3.OperationalError):  # the transaction has ended
        query(connection, f"ROLLBACK TO {name}")
        query(connection, f"RELEASE {name}")
    return True


def _reopen(live: sqlite3.Connection, restored: sqlite3.Connection) -> bool:
    with sqlite.unrestricted(restored) as authorizer:
        path = sqlite.files(restored)["main"]
    notes = sqlite.notes(restored)
    if "main" in notes.places:
        return False
    sqlite3.Connection.__init__(
        live, path or ":memory:", detect_types=_detect_types(restored), check_same_thread=False
    )
    live.set_authorizer(authorizer)
    vars(sqlite.notes(live)).update(origin=notes.origin, places=notes.places)
    return copy_data(live, restored)


def _image(connection: sqlite3.Connection, name: str, path: str, place: Place | None) -> bytes | None:
    """The data that no file's snapshot holds: a database in memory, or one with uncommitted rows."""
    if not path:
        [(pages,)] = query(connection, f"PRAGMA {quoted(name)}.page_count")
        [(page_size,)] = query(connection, f"PRAGMA {quoted(name)}.page_size")
        check_size(pages * page_size)
        return sqlite.image_of(connection, name)
    if not (place and is_inside(place) and connection.in_transaction and connection.total_changes):
        return None
    with suppress(OSError, Unavailable):
        if Path(path).stat().st_size <= rules.MAX_FILE_BYTES:
            committed = databases.read(Path(path), "sqlite").image
            return None if _holds(connection, name, committed) else sqlite.image_of(connection, name)
    return None


def _holds(connection: sqlite3.Connection, name: str, image: bytes) -> bool:
    return sqlite.content(sqlite.image_of(connection, name)) == sqlite.content(image)


def _set_image(connection: sqlite3.Connection, name: str, image: bytes) -> None:
    if name == "main":
        sqlite.replace(connection, image)
    elif image:
        sqlite.load(connection, image, name)
    else:
        query(connection, f"DETACH {quoted(name)}")
        query(connection, f"ATTACH ':memory:' AS {quoted(name)}")


def _settings(connection: sqlite3.Connection) -> dict[str, Any]:
    pragmas = {name: query(connection, f"PRAGMA {name}")[0][0] for name in _PRAGMAS}
    return pragmas | {name: getattr(connection, name) for name in _ATTRIBUTES}


def _set_settings(connection: sqlite3.Connection, settings: dict[str, Any]) -> None:
    for name, value in _settings(connection).items():
        if value == settings[name]:  # setting the isolation level would commit
            continue
        if name in _PRAGMAS:
            query(connection, f"PRAGMA {name} = {settings[name]}")
        else:
            setattr(connection, name, settings[name])


def _temp_objects(connection: sqlite3.Connection) -> list[_TempObject]:
    if "temp" not in sqlite.files(connection):
        return []
    found = []
    listing = "SELECT type, name, sql FROM sqlite_temp_master WHERE name NOT GLOB 'sqlite_*'"
    for kind, name, definition in query(connection, listing):
        rows = []
        if kind == "table":
            # A unary plus hides the column's declared type from the connection's converters.
            described = query(connection, f"SELECT name FROM pragma_table_info({literal(name)}, 'temp')")
            values = ", ".join(f"+{quoted(column)}" for (column,) in described)
            rows = query(connection, f"SELECT {values} FROM temp.{quoted(name)}")
        found.append((kind, name, definition, rows))
    return found


def _set_temp_objects(connection: sqlite3.Connection, wanted: list[_TempObject]) -> None:
    if (present := _temp_objects(connection)) == wanted:
        return
    query(connection, "SAVEPOINT agentkernel")  # so that inserting opens no transaction of its own
    try:
        for kind, name, _, _ in reversed(present):
            query(connection, f"DROP {kind} IF EXISTS temp.{quoted(name)}")
        for kind, name, definition, rows in wanted:
            if kind == "index":
                query(connection, definition)
            else:
                query(connection, definition.replace("CREATE", "CREATE TEMP", 1))
            if rows:
                insert = f"INSERT INTO temp.{quoted(name)} VALUES ({', '.join('?' * len(rows[0]))})"
                sqlite3.Cursor(connection).executemany(insert, rows)
    except BaseException:
        query(connection, "ROLLBACK TO agentkernel")
        raise
    finally:
        query(connection, "RELEASE agentkernel")


def _has_rows(cursor: sqlite3.Cursor) -> bool:
    """A cursor lets go of its statement once the last row has been fetched."""
    return any(type(held).__name__ == "Statement" for held in gc.get_referents(cursor))


def _detect_types(connection: sqlite3.Connection) -> int:
    """Python has no attribute for this argument. In the object it follows two pointers."""
    offset = object.__basicsize__ + 2 * ctypes.sizeof(ctypes.c_void_p)
    flags = ctypes.c_int.from_address(id(connection) + offset).value
    return flags & (sqlite3.PARSE_DECLTYPES | sqlite3.PARSE_COLNAMES)
