"""Database files. A snapshot holds a database's committed state as one file, without its log or journal."""

import gc
import os
import sqlite3
import sys
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from agentkernel.core.store.chunks import digest
from agentkernel.world.databases import Unavailable, duck, sqlite
from agentkernel.world.databases.scratch import scratch_folder
from agentkernel.world.files import handles, rules

Engine = Literal["sqlite", "duckdb"]

SIDECARS: dict[str, Engine] = {"-wal": "sqlite", "-journal": "sqlite", "-shm": "sqlite", ".wal": "duckdb"}
"""The suffixes of the files that an engine keeps beside a database."""
LOGS = ("-wal", "-journal", ".wal")
"""Those that hold data."""
LOCKED = "is locked by another process"

_ATTEMPTS = 3
_BUSY_SECONDS = 1.0
_HEADER_BYTES = 16


class Committed(NamedTuple):
    image: bytes
    digest: str | None
    """Of the data, whatever its layout. None where only the bytes can tell."""


def engine_of(data: bytes) -> Engine | None:
    if data.startswith(sqlite.MAGIC):
        return "sqlite"
    return "duckdb" if data.startswith(duck.MAGIC, duck.MAGIC_OFFSET) else None


def engine_at(path: Path) -> Engine | None:
    """An empty file with a journal is an SQLite database in its first transaction."""
    with suppress(OSError):
        if path.is_file():
            header = handles.read_bytes(path, _HEADER_BYTES)
            return engine_of(header) if header or not Path(f"{path}-journal").exists() else "sqlite"
    return None


def split_sidecar(name: str) -> tuple[str, str] | None:
    """The name of the database and the suffix, if `name` is named like a sidecar."""
    return next(((name.removesuffix(suffix), suffix) for suffix in SIDECARS if name.endswith(suffix)), None)


def sidecars(path: Path, engine: Engine) -> list[Path]:
    named = [Path(f"{path}{suffix}") for suffix, owner in SIDECARS.items() if owner == engine]
    return [sidecar for sidecar in named if sidecar.is_file()]


def read(path: Path, engine: Engine) -> Committed:
    """Copy the files and recover the copy, which needs no lock and so meets no transaction."""
    if engine == "sqlite" and _has_unjournaled_writes(path):
        raise Unavailable(rules.BEING_WRITTEN)
    files = _read_files(path, engine)
    for _ in range(_ATTEMPTS):
        earlier, files = files, _read_files(path, engine)
        if files == earlier:
            return recovered(files.pop(""), files, engine)
    # A steady writer leaves only the engine able to give one state.
    if engine == "sqlite":
        with suppress(sqlite3.Error), closing(sqlite.open_existing(path, _BUSY_SECONDS)) as connection:
            connection.execute("BEGIN")
            return recovered(sqlite.image_of(connection), {}, engine)
    elif "duckdb" in sys.modules and (users := duck.connections_to(path)):
        with suppress(sys.modules["duckdb"].Error), users[0][0].cursor() as cursor:
            return recovered(duck.image_of(cursor, users[0][1]), {}, engine)
    raise Unavailable(rules.BEING_WRITTEN)


def recovered(image: bytes, logs: Mapping[str, bytes], engine: Engine) -> Committed:
    """The committed state in a database's bytes and those of its logs, by suffix."""
    found = None
    if engine == "duckdb" or any(logs.values()):
        with scratch_folder(len(image) + sum(map(len, logs.values()))) as folder:
            for suffix, data in {"": image, **logs}.items():
                (folder / f"copy{suffix}").write_bytes(data)
            try:
                found = (duck if engine == "duckdb" else sqlite).recover(folder / "copy")
            except Exception as error:  # DuckDB may be missing, or of another version
                if any(logs.values()):
                    raise Unavailable("is a database whose log cannot be read") from error
            image = (folder / "copy").read_bytes()
    if engine == "sqlite" and (content := sqlite.content(image)):
        found = digest(content)
    elif engine == "sqlite":
        found = "[]"  # as for an empty file, which is what connecting makes
    return Committed(image, found)


def is_in_use(path: Path) -> bool:
    """Whether any process has this database open."""
    file = handles.identity(path.stat())
    if file in handles.open_files():
        gc.collect()  # a dropped SQLite connection is closed only by the collector
    if os.name == "nt":
        try:
            path.rename(path)
        except PermissionError:
            return True
    return (
        file in handles.open_files() or handles.is_locked_elsewhere(path) or handles.is_open_elsewhere(path)
    )


def replace(path: Path, engine: Engine, image: bytes) -> None:
    """Restore a database that is in use through its engine, so that its connections go on working."""
    if engine_of(image) != engine and (image or engine != "sqlite"):
        raise Unavailable("is now a database that is in use")
    if engine == "duckdb":
        if "duckdb" not in sys.modules or not (users := duck.connections_to(path)):
            raise Unavailable(LOCKED)
        duck.replace([connection for connection, _ in users], users[0][1], image)
        return
    connections = sqlite.connections_to(path)
    for connection in connections:
        sqlite.end_teams_transaction(connection)
    for connection in connections:
        with sqlite.unrestricted(connection):
            if sqlite.query(connection, "PRAGMA main.locking_mode")[0][0] == "exclusive":
                sqlite.replace(connection, image)  # it lets no other connection in
                return
    try:
        with closing(sqlite.open_existing(path, _BUSY_SECONDS)) as connection:
            sqlite.replace(connection, image)
    except sqlite3.Error as error:
        raise Unavailable(f"cannot be opened by SQLite ({error})") from error
    for connection in connections:  # or it would compile its next statement against the schema that it knew
        with suppress(sqlite3.Error), sqlite.unrestricted(connection):
            sqlite.query(connection, "SELECT count(*) FROM sqlite_master")


def release(path: Path, engine: Engine) -> list[object]:
    """Check that a database may be deleted. Returns the connections to close, lest their writes vanish."""
    if not is_in_use(path):
        return []
    if handles.is_locked_elsewhere(path) or handles.is_open_elsewhere(path):
        raise Unavailable(LOCKED)
    if engine == "sqlite":
        for connection in (connections := sqlite.connections_to(path)):
            sqlite.end_teams_transaction(connection)
        return list(connections)
    users = duck.connections_to(path) if "duckdb" in sys.modules else []
    for user, _ in users:
        duck.end_teams_transaction(user)
    return [user for user, name in users if user.execute("SELECT current_database()").fetchall() == [(name,)]]


def _has_unjournaled_writes(path: Path) -> bool:
    """Whether a transaction with no journal on disk has taken the lock under which it writes to the file."""
    if sidecars(path, "sqlite") or handles.identity(path.stat()) not in handles.open_files():
        return False
    if not any(connection.in_transaction for connection in sqlite.connections_to(path)):
        return False
    try:
        with closing(sqlite.open_existing(path)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.OperationalError:
        return True
    return False


def _read_files(path: Path, engine: Engine) -> dict[str, bytes]:
    files = {"": handles.read_bytes(path)}
    for suffix in (suffix for suffix in LOGS if SIDECARS[suffix] == engine):
        with suppress(FileNotFoundError):
            files[suffix] = handles.read_bytes(Path(f"{path}{suffix}"))
    return files
