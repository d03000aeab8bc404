"""Storing and restoring DuckDB connections. A cursor is one more connection to the same databases.

DuckDB opens a file only once in a process, so nothing but approval keeps a fork from writing to a file that
it shares with the user.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from agentkernel.world.databases import duck
from agentkernel.world.databases.sqlite import literal, quoted
from agentkernel.world.variables.blobs import Blobs
from agentkernel.world.variables.connections.images import image_recipe
from agentkernel.world.variables.connections.places import Place, locate, place_of
from agentkernel.world.variables.recipe import Recipe, Unstorable, check_size


class Connections:
    """Makes the recipes of one snapshot, in which connections to one instance share its recipe."""

    def __init__(self, blobs: Blobs, workspace: Path | None) -> None:
        self._blobs, self._workspace = blobs, workspace
        self._instances: list[tuple[Any, Recipe]] = []

    def recipe(self, connection: Any) -> Recipe:
        if duck.is_closed(connection):
            return Recipe(make_closed)
        shared = (recipe for other, recipe in self._instances if duck.is_same_instance(other, connection))
        if (instance := next(shared, None)) is None:
            instance = self._instance_recipe(connection)
            self._instances.append((connection, instance))
        notes = duck.notes(connection)
        notes.is_stored = True
        return Recipe(
            make_cursor, (instance, notes.origin), essence=(instance, notes.team_transaction is None)
        )

    def _instance_recipe(self, connection: Any) -> Recipe:
        notes = duck.notes(connection)
        stored: list[tuple[str, Place | None, bool, Recipe | None]] = []
        essence, images = [], {}
        with connection.cursor() as cursor:
            for name, (path, kind, read_only) in duck.databases(cursor).items():
                if kind != "duckdb" or (path and not Path(path).exists()):
                    if not stored:
                        raise Unstorable("is or holds a connection to a database that is in no local file")
                elif path:
                    place = place_of(path, self._workspace, notes.places)
                    stored.append((name, place, read_only and path not in notes.places, None))
                    essence.append((name, place[0]))
                else:
                    images[name] = _image(cursor, name, notes.images.get(name))
                    stored.append((name, None, False, image_recipe(images[name][1], self._blobs)))
                    essence.append((name, images[name][0]))
        notes.images = images
        size = sum(len(image) for _, image in images.values())
        return Recipe(make_instance, (stored,), essence=("duckdb", essence), size=size)


def make_instance(stored: list[tuple[str, Place | None, bool, bytes]]) -> Any:
    import duckdb

    connection, places = None, {}
    for name, place, read_only, image in stored:
        if place is None:
            connection = connection or duckdb.connect()
            connection.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {quoted(name)}")
            duck.load(connection, name, image)
            continue
        path, writable = locate(place)
        read_only, places[str(path)] = read_only or not writable, place
        if connection is None:
            connection = _connect(path, read_only)
        elif path.exists():
            with suppress(duckdb.Error):  # a process can attach a file only once
                options = " (READ_ONLY)" if read_only else ""
                connection.execute(f"ATTACH IF NOT EXISTS {literal(path)} AS {quoted(name)}{options}")
    duck.notes(connection).places = places
    return connection


def make_cursor(instance: Any, origin: str) -> Any:
    cursor = instance.cursor()
    vars(duck.notes(cursor)).update(origin=origin, places=duck.notes(instance).places)
    return cursor


def make_closed() -> Any:
    import duckdb

    connection = duckdb.connect()
    connection.close()
    return connection


def refill(live: Any, restored: Any) -> bool:
    if duck.notes(live).origin != duck.notes(restored).origin or duck.is_closed(live):
        return False
    if duck.notes(live).team_transaction is not None:
        duck.end_teams_transaction(live)
    with live.cursor() as target, restored.cursor() as source:
        wanted = [name for name, (path, *_) in duck.databases(source).items() if not path]
        for name, (path, *_) in duck.databases(target).items():
            if not path and name not in wanted:
                target.execute(f"DETACH {quoted(name)}")
        for name in wanted:
            target.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {quoted(name)}")
            if duck.content_digest(target, name) != duck.content_digest(source, name):
                others = (other for other in duck.connections() if other is not target)
                users = [other for other in others if duck.is_same_instance(live, other)]
                duck.replace(users, name, duck.image_of(source, name))
    return True


def _image(cursor: Any, name: str, last: tuple[str, bytes] | None) -> tuple[str, bytes]:
    """The digest and image of an in-memory database. Only a changed one is copied."""
    [(size,)] = cursor.execute(
        "SELECT sum(memory_usage_bytes + temporary_storage_bytes) FROM duckdb_memory() "
        "WHERE tag = 'IN_MEMORY_TABLE'"
    ).fetchall()
    check_size(size or 0)
    found = duck.content_digest(cursor, name)
    return last if last and last[0] == found else (found, duck.image_of(cursor, name))


def _connect(path: Path, read_only: bool) -> Any:
    import duckdb

    if not path.exists():
        raise FileNotFoundError(path)
    try:
        return duckdb.connect(path, read_only=read_only)
    except duckdb.ConnectionException:  # this process has it open with other settings
        if not (users := duck.connections_to(path)):
            raise
        return users[0][0].cursor()
