"""Recipes for database connections."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from agentkernel.world.variables.blobs import Blobs
from agentkernel.world.variables.recipe import Recipe


def connection_rule(
    ancestry: set[str], blobs: Blobs, workspace: Path | None
) -> Callable[[Any], Recipe] | None:
    """How to store objects of a class with these bases, if it is a connection that can be stored."""
    return None


def refill(live: object, restored: object) -> bool:
    """Give a live connection the data of a restored one. False if these are not two such connections."""
    return False
