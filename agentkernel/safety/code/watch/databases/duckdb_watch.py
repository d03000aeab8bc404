"""Seeing writes to DuckDB, by wrapping the functions that run statements."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial, wraps
from types import ModuleType
from typing import Any
from weakref import WeakSet

from agentkernel.safety.code.effects import Effect, Touch, irreversible
from agentkernel.safety.code.watch import origins
from agentkernel.safety.code.watch.databases import statements
from agentkernel.safety.code.watch.databases.duckdb_statements import Catalog, Script, output
from agentkernel.safety.code.watch.databases.gate import Gate, file_write, from_here, named
from agentkernel.safety.risk import Risk
from agentkernel.world.databases import Unavailable, duck

_RUN_SQL = ("execute", "executemany", "sql", "query", "from_query", "query_appender")
_WRITE_TABLE = ("append", "appender")
_CLOSE = ("close", "__exit__")
# An error in any of these would abort an open transaction.
_OTHERS = (
    *("begin", "commit", "rollback", "checkpoint", "table", "view", "values", "table_function", "register"),
    *("read_csv", "read_json", "read_parquet", "from_csv_auto", "from_parquet"),
)
_RELATION_TABLES = {
    **dict.fromkeys(("create", "to_table"), "CREATE TABLE {}"),
    **dict.fromkeys(("create_view", "to_view"), "CREATE OR REPLACE VIEW {}"),
    **dict.fromkeys(("insert_into", "insert", "update"), "INSERT INTO {}"),
}
_RELATION_FILES = ("to_csv", "write_csv", "to_parquet", "write_parquet")
_SQL_KEYWORDS = ("query", "dml", "sql_query")
_NAME_KEYWORDS = ("table_name", "table", "view_name")
_FILE_KEYWORDS = ("file_name", "filename")

_Arguments = tuple[Any, ...]
_Check = Callable[[str, _Arguments, dict[str, Any]], None]


class DuckDBWatch:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._duckdb: Any = None
        self._new: WeakSet[Any] = WeakSet()
        """Connections that the code opened to in-memory databases of its own."""
        self._probed: WeakSet[Any] = WeakSet()
        self._in_users_transaction: WeakSet[Any] = WeakSet()
        self._transacting: WeakSet[Any] = WeakSet()
        """Connections on which the team may have a transaction open."""
        self._began: WeakSet[Any] = WeakSet()
        self._created: set[tuple[str, str | None]] = set()

    def start(self, duckdb: ModuleType) -> None:
        self._duckdb = duckdb
        for name in (*_RUN_SQL, *_WRITE_TABLE, *_CLOSE, *_OTHERS):
            self._wrap(duckdb.DuckDBPyConnection, name, self._on_connection)
            self._wrap(duckdb, name, self._on_module)
        for name in (*_RELATION_TABLES, *_RELATION_FILES, "query"):
            self._wrap(duckdb.DuckDBPyRelation, name, self._on_relation)
        for name in ("connect", "write_csv", "query_df"):
            self._wrap(duckdb, name, self._on_module)
        self._gate.patches.wrap_aliases([self._gate.namespace])

    def stop(self) -> None:
        for connection in self._transacting:
            with suppress(self._duckdb.Error):
                transaction = duck.notes(connection).team_transaction = duck.transaction_of(connection)
                if transaction == duck.ABORTED:
                    duck.end_teams_transaction(connection)

    def roll_back(self) -> None:
        for connection in self._began:
            with suppress(self._duckdb.Error, Unavailable):
                duck.end_teams_transaction(connection)

    def _wrap(self, owner: Any, name: str, check: _Check) -> None:
        if name not in vars(owner):
            return
        function, patches = getattr(owner, name), self._gate.patches

        @wraps(function)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            caller = sys._getframe(1)
            while caller.f_code is wrapper.__code__ and caller.f_back:  # type: ignore[attr-defined]
                caller = caller.f_back
            is_watched = patches.is_active(wrapper) and not origins.name_of(caller).startswith("agentkernel.")
            if is_watched:
                check(name, arguments, keywords)
            # DuckDB looks for data frames among the variables of the frame that calls it.
            scope = {**caller.f_locals, "__call": partial(function, *arguments, **keywords)}
            result = eval(_CALL, caller.f_globals, scope)
            if is_watched and name == "connect" and _database(arguments, keywords) in ("", ":memory:"):
                self._new.add(result)
            return result

        patches.replace(owner, name, wrapper)

    def _on_module(self, name: str, arguments: _Arguments, keywords: dict[str, Any]) -> None:
        if name == "connect":
            path = _database(arguments, keywords)
            if path and not re.match(r":|\w\w+:", path):
                self._gate.require([Touch("creates", from_here(path))])
        elif name == "write_csv":
            self._gate.require(output(_argument(arguments[1:], keywords, _FILE_KEYWORDS)))
        else:
            connection = keywords.get("connection") or self._duckdb.default_connection()
            name, arguments = ("sql", arguments[2:]) if name == "query_df" else (name, arguments)
            self._on_connection(name, (connection, *arguments), keywords)

    def _on_connection(self, name: str, arguments: _Arguments, keywords: dict[str, Any]) -> None:
        connection, *rest = arguments
        if duck.is_closed(connection):
            return
        if self._gate.is_teams_thread():
            self._guard_transaction(connection, name)
        if name in _RUN_SQL:
            self._judge(connection, _argument(rest, keywords, _SQL_KEYWORDS))
        elif name in _WRITE_TABLE:
            self._judge(connection, f"INSERT INTO {_argument(rest, keywords, _NAME_KEYWORDS)} VALUES (1)")
        elif name == "begin":
            self._note_begin(connection)
        elif name in _CLOSE and connection not in self._new:
            variables = [variable for held, variable in self._gate.holders if held is connection]
            with connection.cursor() as cursor:
                is_in_memory = not all(path for path, *_ in duck.databases(cursor).values())
            if is_in_memory and (variables or connection is self._duckdb.default_connection()):
                self._gate.require(self._gate.memory_write(None, variables, duck.notes(connection).is_stored))

    def _on_relation(self, name: str, arguments: _Arguments, keywords: dict[str, Any]) -> None:
        relation, *rest = arguments
        if name in _RELATION_FILES:
            self._gate.require(output(_argument(rest, keywords, _FILE_KEYWORDS)))
        elif name == "query":
            self._judge(relation, _argument(rest[1:], keywords, _SQL_KEYWORDS))
        else:
            table = _argument(rest, keywords, _NAME_KEYWORDS)
            if name in ("insert", "update"):
                table = (re.findall(rf"\bFROM\s+({statements.NAME})", relation.sql_query()) or [""])[0]
            template = _RELATION_TABLES[name]
            self._require(relation, [(template.partition(" ")[0], template.format(table))])

    def _guard_transaction(self, connection: Any, method: str) -> None:
        """Any error aborts a transaction, and DuckDB has no savepoints, so even a read is asked about."""
        if connection not in self._probed:
            if not method.startswith("execute") and method not in _CLOSE:
                connection.sql("SELECT 1")  # raises, as the call would, rather than end a pending result
            transaction = duck.transaction_of(connection)
            self._probed.add(connection)
            if transaction is not None and transaction == duck.notes(connection).team_transaction:
                self._transacting.add(connection)
            elif transaction not in (None, duck.ABORTED):
                self._in_users_transaction.add(connection)
        if connection in self._in_users_transaction:
            with connection.cursor() as cursor:
                name = next(iter(duck.databases(cursor).values()))[0] or "an in-memory database"
            reason = f"works in your open DuckDB transaction on {name}, which it or any error may end"
            self._gate.require([irreversible(reason)])

    def _note_begin(self, connection: Any) -> None:
        if self._gate.is_teams_thread() and connection not in self._in_users_transaction:
            self._transacting.add(connection)
            self._began.add(connection)

    def _judge(self, target: Any, sql: Any) -> None:
        if isinstance(sql, str):
            with self._duckdb.default_connection().cursor() as parser:
                parsed = parser.extract_statements(sql)
        else:
            parsed = [sql] if isinstance(sql, self._duckdb.Statement) else []
        script = [(statement.type.name, statement.query) for statement in parsed]
        if isinstance(sql, str) and not all(text for _, text in script):  # as for a PIVOT, before DuckDB 2
            script = [("MULTI", text) for text in statements.split(sql)]
        if isinstance(target, self._duckdb.DuckDBPyConnection) and any(
            kind == "TRANSACTION" and re.match(r"\s*(begin|start)", statements.bare(text), re.IGNORECASE)
            for kind, text in script
        ):
            self._note_begin(target)
        self._require(target, script)

    def _require(self, target: Any, script: list[tuple[str, str]]) -> None:
        """Judge all statements before any runs. `target` is a connection or a relation."""
        catalog = Catalog(partial(self._ask, target))
        reader = Script(catalog, partial(self._write, target, catalog))
        self._gate.require([effect for kind, text in script for effect in reader.effects(kind, text)])

    def _ask(self, target: Any, expression: str) -> Any:
        if isinstance(target, self._duckdb.DuckDBPyConnection):
            return target.execute(f"SELECT {expression}").fetchall()[0][0]
        return target.limit(0).aggregate("count(*)").project(expression).fetchall()[0][0]

    def _write(
        self, target: Any, catalog: Catalog, database: str, table: str | None, is_new: bool
    ) -> Iterator[Effect]:
        path, kind = catalog.databases[database]
        if database == "temp" and isinstance(target, self._duckdb.DuckDBPyConnection):
            own = duck.notes(target).team_temp_tables
            own.update([table] * is_new)
            if table in own:
                return
        if kind != "duckdb" and kind != "sqlite":
            yield irreversible(f"writes to {named(table)} the {kind} database {database}")
        elif path:
            yield from file_write(table, from_here(path))
        elif (database, table) not in self._created and not any(self._shares(target, c) for c in self._new):
            held = [(c, name) for c, name in self._gate.holders if self._shares(target, c)]
            is_stored = database != "temp" and any(duck.notes(c).is_stored for c, _ in held)
            effects = self._gate.memory_write(table, [name for _, name in held], is_stored)
            if effects and is_new:
                self._created.add((database, table))
                effects = [Risk("effort", f"creates the table {table}, which undo() will not remove")]
            yield from effects

    def _shares(self, target: Any, connection: Any) -> bool:
        """Whether `target` works on the databases of `connection`: it then counts a new cursor of that."""
        if type(connection) is not self._duckdb.DuckDBPyConnection or duck.is_closed(connection):
            return False
        if target is connection:
            return True
        count = partial(self._ask, target, "(FROM duckdb_connection_count())")
        before = count()
        with connection.cursor():
            return bool(count() > before)


_CALL = compile("__call()", "<duckdb>", "eval")


def _argument(positional: Any, keywords: dict[str, Any], names: tuple[str, ...]) -> Any:
    return positional[0] if positional else next((keywords[name] for name in names if name in keywords), None)


def _database(arguments: _Arguments, keywords: dict[str, Any]) -> str:
    return str(_argument(arguments, keywords, ("database",)) or "")
