"""Recipes for database connections.

A database in memory is stored with its data. One in a file is stored as the file's place, and its data is
left to the workspace's snapshot.
"""

import sqlite3
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from agentkernel.core.errors import ConflictError
from agentkernel.world.databases import Unavailable
from agentkernel.world.variables.blobs import Blobs
from agentkernel.world.variables.connections import duckdb_recipes, engine_recipes, sqlite_recipes
from agentkernel.world.variables.recipe import Recipe

_DUCKDB = {f"{module}.DuckDBPyConnection" for module in ("_duckdb", "duckdb", "duckdb.duckdb")}
_ENGINE = "sqlalchemy.engine.base.Engine"


def connection_rule(
    ancestry: set[str], blobs: Blobs, workspace: Path | None
) -> Callable[[Any], Recipe] | None:
    """How to store objects of a class with these bases, if it is a connection that can be stored."""
    if "sqlite3.Connection" in ancestry:
        return partial(sqlite_recipes.connection_recipe, blobs=blobs, workspace=workspace)
    if "sqlite3.Cursor" in ancestry:
        return sqlite_recipes.cursor_recipe
    if _ENGINE in ancestry:
        return partial(engine_recipes.engine_recipe, workspace=workspace)
    return duckdb_recipes.Connections(blobs, workspace).recipe if ancestry & _DUCKDB else None


def refill(live: Any, restored: Any) -> bool:
    """Give a live connection the data of a restored copy of it. False if these are not two such connections.

    Raises `ConflictError` if the user's own transaction or query is in the way.
    """
    cls = type(live)
    if cls is not type(restored):
        return False
    name = f"{cls.__module__}.{cls.__name__}"
    try:
        if issubclass(cls, sqlite3.Connection):
            return sqlite_recipes.refill(live, restored)
        if issubclass(cls, sqlite3.Cursor):
            return sqlite_recipes.refill_cursor(live, restored)
        if name == _ENGINE:
            return engine_recipes.refill(live, restored)
        return name in _DUCKDB and duckdb_recipes.refill(live, restored)
    except Unavailable as error:
        raise ConflictError(
            f"A database was not restored, because it {error}. Finish with it, and try again."
        ) from error
