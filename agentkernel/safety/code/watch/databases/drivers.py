"""Seeing writes to other databases: through SQLAlchemy's events, or at a DB-API driver's cursors."""

import inspect
import sqlite3
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import wraps
from types import ClassMethodDescriptorType, FrameType, ModuleType, WrapperDescriptorType
from typing import Any

from agentkernel.safety.code.effects import Effect, irreversible
from agentkernel.safety.code.watch import hook, origins
from agentkernel.safety.code.watch.databases import statements
from agentkernel.safety.code.watch.databases.gate import Gate, file_write, from_here
from agentkernel.world.databases import sqlite
from agentkernel.world.variables.users_code import modules_that

# A driver that is loaded already is known by its `paramstyle`. These are watched from their import.
_DRIVERS = (
    "psycopg psycopg2 pg8000 pymysql MySQLdb mysql.connector mariadb pyodbc pymssql oracledb cx_Oracle apsw "
    "snowflake.connector trino.dbapi databricks.sql redshift_connector adbc_driver_manager.dbapi"
)
_WATCHED_ELSEWHERE = ("sqlite3", "_sqlite3", "duckdb", "_duckdb", "sqlalchemy", "__main__")
_RUN_SQL = ("execute", "executemany", "executescript", "copy", "copy_expert")
_ALWAYS_WRITE = ("callproc", "copy_from", "adbc_ingest")
_SEND_NO_SQL = ("__init__", "connect", "ping", "commit", "rollback", "close")
_NOT_METHODS = (staticmethod, type, WrapperDescriptorType, ClassMethodDescriptorType)


class DriverWatch:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._undo = ExitStack()

    def stop(self) -> None:
        self._undo.close()

    def starters(self) -> dict[str, Callable[[ModuleType], None]]:
        """What to do with each module, by its name."""
        loaded = modules_that(_is_driver)
        names = [name for name in (*_DRIVERS.split(), *loaded) if _package(name) not in _WATCHED_ELSEWHERE]
        return {"sqlalchemy": self._listen} | dict.fromkeys(names, self._wrap_driver)

    def _listen(self, sqlalchemy: ModuleType) -> None:
        def before(connection: Any, cursor: Any, sql: str, *_: object) -> None:
            if isinstance(cursor, sqlite3.Cursor) or connection.dialect.name == "duckdb":
                return  # they are watched themselves, and more exactly
            url = connection.engine.url
            if connection.dialect.name == "sqlite" and (path := sqlite.file_named(url.database or "")):
                writes = statements.writes(sql)
                self._gate.require(e for write in writes for e in file_write(write.table, from_here(path)))
            else:
                place = "/".join(filter(None, (url.host, url.database)))
                self._gate.require(_effects(sql, f"the {connection.dialect.name} database {place}".strip()))

        sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", before)
        self._undo.callback(sqlalchemy.event.remove, sqlalchemy.Engine, "before_cursor_execute", before)

    def _wrap_driver(self, module: ModuleType) -> None:
        package = _package(module.__name__)
        modules = [each for name, each in list(sys.modules.items()) if _package(name) == package and each]
        members = [member for each in modules for member in list(vars(each).values())]
        for cls in {member for member in members if issubclass(type(member), type)}:
            is_api = hasattr(cls, "execute") or hasattr(cls, "cursor")
            if not is_api or _package(str(cls.__module__)) != package:
                continue
            for name in (*_RUN_SQL, *_ALWAYS_WRITE, *_SEND_NO_SQL):
                method = inspect.getattr_static(cls, name, None)
                if (
                    callable(method)
                    and not isinstance(method, _NOT_METHODS)
                    and not hasattr(method, "is_watched")
                ):
                    self._gate.patches.replace(cls, name, self._wrapper(method, name, package))
        self._gate.patches.wrap_aliases([self._gate.namespace])

    def _wrapper(self, method: Any, name: str, package: str) -> Any:
        @wraps(method)
        def wrapper(owner: Any, *arguments: Any, **keywords: Any) -> Any:
            if not self._gate.patches.is_active(wrapper):
                return method(owner, *arguments, **keywords)
            if name not in _SEND_NO_SQL and not _is_inner_call(sys._getframe(1), package):
                given = next(iter((*arguments, *keywords.values())), None)
                sql = name if name in _ALWAYS_WRITE else _text_of(given)
                self._gate.require(_effects(sql, _database_of(owner, package)))
            # What the driver now sends to its server has been judged, and is no harm of its own.
            with hook.listening(None):
                return method(owner, *arguments, **keywords)

        wrapper.is_watched = True  # type: ignore[attr-defined]
        return wrapper


def _is_driver(module: object) -> bool:
    return type(module) is ModuleType and "paramstyle" in vars(module) and "apilevel" in vars(module)


def _effects(sql: str, database: str) -> list[Effect]:
    return [
        irreversible(f"runs {verb} on {f'table {table} in ' if table else ''}{database}")
        for verb, table in statements.writes(sql)
    ]


def _package(module: str) -> str:
    return module.partition(".")[0]


def _is_inner_call(caller: FrameType, package: str) -> bool:
    """Whether SQLAlchemy or the driver's own `execute` makes the call, which has then been judged already."""
    names = [origins.name_of(frame) for frame in origins.library_frames(caller)]
    return any(
        name.startswith("sqlalchemy.engine.") or (_package(name) == package and ".execute" in name)
        for name in names
    )


def _text_of(sql: Any) -> str:
    if isinstance(sql, bytes):
        return sql.decode(errors="replace")
    with suppress(Exception):  # psycopg composes statements from objects
        return sql if isinstance(sql, str) else str(sql.as_string(None))
    return "SQL"


def _database_of(cursor: Any, package: str) -> str:
    """Drivers have no common way to name a database. A connection string would hold the password."""
    with suppress(Exception):
        connection = getattr(cursor, "connection", cursor)
        details = getattr(connection, "info", connection)
        values = [getattr(details, key, None) for key in ("host", "dbname", "db", "database", "filename")]
        if names := [_text_of(value) for value in values if value and isinstance(value, str | bytes)]:
            return f"the {package} database {'/'.join(dict.fromkeys(names))}"
    return f"a {package} database"
