"""Reading code for writes to databases that cannot be watched."""

import re
from collections.abc import Iterator

from agentkernel.safety.code.calls import Call
from agentkernel.safety.code.effects import (
    Alter,
    Effect,
    Touch,
    absolute,
    host_of,
    irreversible,
)
from agentkernel.safety.code.values import Thing, text

_SQL_METHODS = ("execute", "executemany", "executescript", "exec_driver_sql", "sql")
_SQL_WRITE = re.compile(
    r"(?:^|[;)])\s*(?:--.*\n\s*)*(insert|update|delete|drop|alter|truncate|replace|merge|grant|revoke"
    r"|create(?!\s+(?:or\s+replace\s+)?temp))\b(?!\s*\()",
    re.IGNORECASE,
)


def effects(call: Call) -> Iterator[Effect]:
    if call.method == "to_sql":
        statement, connection = "INSERT", call.argument(1, "con")
    elif call.method == "backup" and call.function.library == "sqlite3":
        statement, connection = "BACKUP", call.argument(0, "target")
        if connection == Thing("sqlite3.connect()"):
            yield Touch("writes to", None, unseen=True)
    elif call.method in _SQL_METHODS and (found := _SQL_WRITE.search(call.beginning(0, "sql query") or "")):
        statement, connection = found[1].upper(), call.function
    else:
        return
    if not isinstance(connection, Thing):
        connection = Thing("sqlalchemy", text(connection))
    source = connection.source or ""
    if connection.library in ("sqlite3", "duckdb") and not connection.variable:
        is_file = source and not source.startswith((":memory:", "file:")) and ".connect()" in connection.name
        if is_file and (path := absolute(source, call.values.folder)):
            yield Touch("writes to", path, unseen=True)
    elif connection.variable:
        yield Alter("writes to the database in", connection.variable)
        if connection.library not in ("sqlite3", "duckdb", "_duckdb"):
            yield irreversible(f"runs {statement} on the database in {connection.variable}")
    elif connection.library != "?" and not source.startswith("sqlite:"):  # the watch sees SQLite
        where = f" at {host_of(source)}" if "://" in source else ""
        yield irreversible(f"runs {statement} on a database{where}")
