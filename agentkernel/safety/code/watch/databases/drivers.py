"""Seeing writes to other databases: through SQLAlchemy's events, or at a DB-API driver's cursors."""

import inspect
import re
import sqlite3
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import wraps
from types import FrameType, ModuleType, WrapperDescriptorType
from typing import Any

from agentkernel.safety.code.effects import Effect, irreversible
from agentkernel.safety.code.watch import hook, origins
from agentkernel.safety.code.watch.databases import statements
from agentkernel.safety.code.watch.databases.gate import Gate, file_write, from_here
from agentkernel.world.databases import sqlite

# A driver that is loaded already is known by its `paramstyle`. These are watched from their import.
_DRIVERS = (
    "psycopg psycopg2 pg8000 pymysql MySQLdb mysql.connector mariadb pyodbc pymssql oracledb cx_Oracle apsw "
    "snowflake.connector trino.dbapi databricks.sql redshift_connector adbc_driver_manager.dbapi"
)
_WATCHED_ELSEWHERE = ("sqlite3", "_sqlite3", "duckdb", "_duckdb", "sqlalchemy", "__main__")
_RUN_SQL = ("execute", "executemany", "executescript", "copy", "copy_expert")
_ALWAYS_WRITE = ("callproc", "copy_from", "adbc_ingest")
_SEND_NO_SQL = ("__init__", "connect", "ping", "commit", "rollback", "close")
_NOT_METHODS = (staticmethod, type, WrapperDescriptorType)
_IMMUTABLE_TYPE = 1 << 8
_LOOKS_LIKE_SQL = re.compile(
    r"[\s(]*(select|with|show|pragma|insert|update|delete|drop|alter|create|truncate|merge|replace|grant"
    r"|revoke|call|exec|copy)\s",
    re.IGNORECASE,
)


class DriverWatch:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._undo = ExitStack()
        self._is_on = False
        self._compiled: dict[type, str] = {}
        """The cursor classes that are written in C, each with its package."""

    def __enter__(self) -> None:
        self._is_on = True

    def __exit__(self, *_: object) -> None:
        self._is_on = False
        self._undo.close()

    def starters(self) -> dict[str, Callable[[ModuleType], None]]:
        """What to do with each module, by its name."""
        loaded = [
            name
            for name, module in list(sys.modules.items())
            if type(module) is ModuleType and "paramstyle" in vars(module) and "apilevel" in vars(module)
        ]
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
            if cls.__flags__ & _IMMUTABLE_TYPE:
                if not self._compiled:
                    self._profile()
                self._compiled[cls] = package
                continue
            for name in (*_RUN_SQL, *_ALWAYS_WRITE, *_SEND_NO_SQL):
                method = inspect.getattr_static(cls, name, None)
                if (
                    callable(method)
                    and not isinstance(method, _NOT_METHODS)
                    and not hasattr(method, "is_watched")
                ):
                    undo: Any = (setattr, cls, name, method) if name in vars(cls) else (delattr, cls, name)
                    setattr(cls, name, self._wrapper(method, name, package))
                    self._undo.callback(*undo)

    def _wrapper(self, method: Any, name: str, package: str) -> Any:
        @wraps(method)
        def wrapper(owner: Any, *arguments: Any, **keywords: Any) -> Any:
            if not self._is_on:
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

    def _profile(self) -> None:
        """A class that is written in C cannot be wrapped, but a profile function hears calls to it."""
        previous, for_threads = sys.getprofile(), threading.getprofile()
        if previous is None:
            sys.setprofile(self._on_event)
            self._undo.callback(sys.setprofile, None)
        threading.setprofile(self._on_event)
        self._undo.callback(threading.setprofile, for_threads)

    def _on_event(self, frame: FrameType, event: str, function: Any) -> None:
        if not self._is_on:
            sys.setprofile(None)
        elif event == "c_call" and (name := function.__name__) in (*_RUN_SQL, *_ALWAYS_WRITE):
            owner = function.__self__
            package = next(
                (self._compiled[cls] for cls in type(owner).__mro__ if cls in self._compiled), None
            )
            if package and not _is_inner_call(frame, package):
                # The arguments are not given, so this goes by all the SQL that the caller has at hand.
                texts = [name] if name in _ALWAYS_WRITE else _sql_in(frame) or ["SQL"]
                database = _database_of(owner, package)
                # Raising removes the profile function, so the code must not be able to go on.
                self._gate.require([e for sql in texts for e in _effects(sql, database)], KeyboardInterrupt)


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


def _sql_in(frame: FrameType) -> list[str]:
    code, variables = frame.f_code, {**frame.f_globals, **frame.f_locals}
    values = [*code.co_consts, *map(variables.get, (*code.co_varnames, *code.co_freevars, *code.co_names))]
    texts = [_text_of(value) for value in values if type(value) in (str, bytes)]
    return [text for text in texts if _LOOKS_LIKE_SQL.match(statements.bare(text))]


def _database_of(cursor: Any, package: str) -> str:
    """Drivers have no common way to name a database. A connection string would hold the password."""
    with suppress(Exception):
        connection = getattr(cursor, "connection", cursor)
        details = getattr(connection, "info", connection)
        values = [getattr(details, key, None) for key in ("host", "dbname", "db", "database", "filename")]
        if names := [_text_of(value) for value in values if value and isinstance(value, str | bytes)]:
            return f"the {package} database {'/'.join(dict.fromkeys(names))}"
    return f"a {package} database"
