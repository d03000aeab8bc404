"""Reading code for the few changes to an SQLite database that its authorizer does not hear of."""

import ast
import inspect
import sqlite3
from collections.abc import Iterator
from typing import Any

from agentkernel.safety.code.effects import Alter, Effect, Touch, absolute, irreversible
from agentkernel.safety.code.source.calls import Call
from agentkernel.safety.code.source.values import Thing, Value
from agentkernel.world.databases import sqlite


def effects(call: Call) -> Iterator[Effect]:
    if call.method == "close" and (connection := _live(call, _owner(call))):
        if sqlite.has_users_transaction(connection):
            yield irreversible(f"calls {ast.unparse(call.node.func)}(), which ends your open transaction")
        elif call.function.variable:
            yield from _closes(connection, call.function.variable)
    elif call.method == "backup" and _is_sqlite(call):
        given = [*call.node.args, *(item.value for item in call.node.keywords if item.arg == "target")]
        yield from _overwrites(call, call.argument(0, "target"), given[0] if given else None)
    elif call.method in ("deserialize", "blobopen") and not call.has("readonly") and _is_sqlite(call):
        yield from _overwrites(call, call.values.of(_owner(call)), _owner(call))


def _overwrites(call: Call, target: Value | None, node: ast.expr | None) -> Iterator[Effect]:
    if not isinstance(target, Thing):
        return
    if connection := _live(call, node):
        with sqlite.unrestricted(connection):
            path = sqlite.files(connection)["main"]
        if path:
            yield Touch("writes to", path, unseen=True)
        elif target.variable:
            yield Alter("changes", target.variable)
    elif target.name != "sqlite3.connect()" or target.source is None:
        yield Touch("writes to", None, unseen=True)
    elif name := sqlite.file_named(target.source):
        yield Touch("writes to", absolute(name, call.values.folder), unseen=True)


def _closes(connection: sqlite3.Connection, variable: str) -> Iterator[Effect]:
    with sqlite.unrestricted(connection):
        if not sqlite.files(connection)["main"]:
            yield Alter("empties", variable)


def _is_sqlite(call: Call) -> bool:
    return call.function.library == "sqlite3" or _live(call, _owner(call)) is not None


def _owner(call: Call) -> ast.expr | None:
    return call.node.func.value if isinstance(call.node.func, ast.Attribute) else None


def _live(call: Call, node: ast.expr | None) -> sqlite3.Connection | None:
    """The usable connection that a variable, or a chain of its attributes, holds now."""
    found: Any = _value(call, node)
    return found if issubclass(type(found), sqlite3.Connection) and sqlite.is_usable(found) else None


def _value(call: Call, node: ast.expr | None) -> object:
    match node:
        case ast.Name() if isinstance(thing := call.values.of(node), Thing):
            is_rebound = node.id in call.values.bound
            return call.values.namespace.get((thing.variable or "") if is_rebound else node.id)
        case ast.Attribute(owner, name):
            return inspect.getattr_static(_value(call, owner), name, None)
    return None
