"""The effects of DuckDB's statements, whose kinds its own parser has told."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from agentkernel.safety.code.effects import Effect, Touch, irreversible, upload
from agentkernel.safety.code.watch.databases import statements
from agentkernel.safety.code.watch.databases.gate import from_here
from agentkernel.safety.code.watch.databases.statements import NAME, bare, parts

_HARMLESS = ("SELECT", "SET", "VARIABLE_SET", "TRANSACTION", "LOAD", "VACUUM", "ANALYZE")
_TEXT = r"'(?:[^']|'')*'"
_FLAGS = re.IGNORECASE | re.DOTALL
_WRITING_CALL = re.compile(
    r"\s*import\b|\s*(?:call|pragma)\s+\w*(?:import|copy|dbgen|dsdgen|create|drop|execute|delete|expire|clean)",
    _FLAGS,
)
_WRAPPER = re.compile(
    r"\s*(?:explain\s*(?:analy[sz]e\b|\([^)]*analy[sz]e[^)]*\))|prepare\b.*?\bas\b)(.*)", _FLAGS
)
_QUERIES = ("", "WITH", "FROM", "PIVOT", "UNPIVOT", "VALUES", "DESCRIBE", "SHOW", "SUMMARIZE")

Writer = Callable[[str, str | None, bool], Iterable[Effect]]
"""Gives the effects of writing to a database's table, which may be a new one."""


class Catalog:
    """What a connection sees. Nothing is asked of it until a statement writes."""

    def __init__(self, ask: Callable[[str], Any]) -> None:
        self._ask = ask

    @cached_property
    def databases(self) -> dict[str, tuple[str | None, str]]:
        """The path and the type of each, by name."""
        rows = self._ask("(SELECT list([lower(database_name), path, type]) FROM duckdb_databases())")
        return {name: (_file(path), kind) for name, path, kind in rows}

    @cached_property
    def current(self) -> str:
        return str(self._ask("lower(current_database())"))

    @cached_property
    def tables(self) -> set[tuple[str, str]]:
        """The database and name of each table and view."""
        rows = self._ask("(SELECT list([table_catalog, table_name]) FROM information_schema.tables)")
        return {(database.lower(), name.lower()) for database, name in rows or ()}


class Script:
    """Reads statements in order, so that one can write to what an earlier one attaches."""

    def __init__(self, catalog: Catalog, write: Writer) -> None:
        self._catalog, self._write = catalog, write

    def effects(self, kind: str, text: str) -> Iterator[Effect]:
        full, statement = bare(text, keep_text=True), bare(text)
        first = "".join(re.findall(r"\w+", statement)[:1]).upper()
        if kind in ("EXPLAIN", "PREPARE", "MULTI", "CREATE") and first not in (
            "CREATE",
            "EXPLAIN",
            "PREPARE",
        ):
            kind = "SELECT" if first in _QUERIES else first  # a PIVOT is parsed into several statements
        if kind in ("EXPLAIN", "PREPARE"):
            if inner := _WRAPPER.match(full):
                yield from self.effects("MULTI", inner[1])
        elif kind == "ATTACH":
            yield from self._attach(full)
        elif kind == "EXPORT":
            yield from output(_text(full))
        elif first == "COPY":
            yield from self._copy(full)
        elif used := re.match(rf"\s*use\s+({NAME})", statement, _FLAGS):
            if (name := parts(used[1])[0]) in self._catalog.databases:
                self._catalog.current = name
        elif kind == "DETACH":
            name = parts(statement)[-1]
            if self._catalog.databases.get(name) == (None, "duckdb"):
                yield from self._write(name, None, False)
        elif re.match(r"\s*(?:create|drop)\s+(?:or\s+replace\s+)?(?:\w+\s+)?secret\b", statement, _FLAGS):
            if first == "DROP" or re.search(r"\bpersistent\b", statement, _FLAGS):
                yield irreversible("changes DuckDB's stored secrets")
        elif names := statements.tables(statement):
            for name in names:
                yield from self._table(name, statement)
        elif kind not in _HARMLESS and (kind not in ("CALL", "PRAGMA") or _WRITING_CALL.match(statement)):
            yield from self._write(self._catalog.current, None, False)

    def _table(self, name: str, statement: str) -> Iterable[Effect]:
        catalog, (*qualifiers, table) = self._catalog, parts(name)
        creates = re.match(r"\s*create\b(?!\s+(?:unique\s+)?index)(\s+or\s+replace)?", statement, _FLAGS)
        if qualifiers and qualifiers[0] in catalog.databases:
            database = qualifiers[0]
        elif statements.is_temporary(statement) or (not creates and ("temp", table) in catalog.tables):
            database = "temp"
        else:
            database = catalog.current
        exists = (database, table) in catalog.tables
        if creates and exists and not creates[1]:
            return []  # it fails, or does nothing
        catalog.tables.add((database, table))
        return self._write(database, table, bool(creates) and not exists)

    def _copy(self, statement: str) -> Iterable[Effect]:
        if found := re.match(rf"\s*copy\s+from\s+database\s+{NAME}\s+to\s+({NAME})", statement, _FLAGS):
            database = parts(found[1])[0]
            return self._write(database, None, False) if database in self._catalog.databases else []
        depth = 0
        for token in re.finditer(rf"{_TEXT}|{NAME}|[()]", statement):
            depth += (token[0] == "(") - (token[0] == ")")
            if depth == 0 and token[0].lower() == "from":
                return self._table(re.findall(NAME, statement)[1], "")
            if depth == 0 and token[0].lower() == "to":
                return output(_text(statement[token.end() :], at_start=True))
        return output(None)

    def _attach(self, statement: str) -> Iterator[Effect]:
        target = _text(statement)
        if target is None:
            yield Touch("creates", None)
            return
        rest = bare(statement)
        prefix = re.match(r"(\w\w+):", target)
        declared = re.search(r"\btype\s+(\w+)", rest, _FLAGS)
        kind = (declared[1] if declared else prefix[1] if prefix else "duckdb").lower()
        path = _file(target.removeprefix(f"{kind}:")) if kind in ("duckdb", "sqlite") else None
        alias = re.search(rf"\bas\s+({NAME})", rest, _FLAGS)
        name = parts(alias[1])[0] if alias else os.path.basename(path or "memory").partition(".")[0]  # noqa: PTH119
        self._catalog.databases.setdefault(name.lower(), (path, kind))
        if path and not re.search(r"\bread_only\b(?!\s+(?:false|0))", rest, _FLAGS):
            yield Touch("creates", from_here(path))


def output(target: Any) -> list[Effect]:
    """The effect of writing a file or a folder. `None` is one that cannot be told."""
    path = None if target is None else str(target)
    return [upload(path) if path and "://" in path else Touch("writes to", from_here(path))]


def _file(path: str | None) -> str | None:
    return None if not path or path.startswith(":memory:") else path


def _text(sql: str, *, at_start: bool = False) -> str | None:
    """The first string literal."""
    found = re.match(rf"\s*({_TEXT})", sql) if at_start else re.search(f"({_TEXT})", sql)
    return found[1][1:-1].replace("''", "'") if found else None
