"""How to rebuild one object, and which of that counts as its value."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from agentkernel.core.store.chunks import Chunks

MAX_BYTES = 4 << 30
ATOMS = frozenset({type(None), bool, int, float, str, bytes})
"""The types whose objects cannot change, and hold no others."""


class Unstorable(Exception):
    """A value is left out. The message is worded to follow a variable's name."""


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Unstorable(f"is larger than {MAX_BYTES / (1 << 30):g} GB")


def address_of(array: Any) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


class Kind(Enum):
    MUTABLE = auto()
    """Whoever holds it shares it."""
    SHELL = auto()
    """Cannot change, but may hold things that can, like a tuple."""
    FROZEN = auto()
    """Cannot change, all the way down."""
    CLASS = auto()
    """A class that no module can supply."""


@dataclass(slots=True, eq=False)
class Recipe:
    """Pickle's reduce value with what a digest needs. Inside another recipe, it stands for what it builds."""

    call: Callable[..., Any] | None
    """None for what pickle finds by name."""
    args: tuple[Any, ...] = ()
    state: Any = None
    items: list[Any] | None = None
    pairs: list[tuple[Any, Any]] | None = None
    fill: Callable[[Any, Any], None] | None = None

    kind: Kind = Kind.MUTABLE
    essence: Any = None
    """What to digest in place of the fields above, where they hold accidents such as memory layout."""
    caches: Any = None
    """Stored objects that `essence` leaves out, but that may still be shared or unstorable."""
    size: int = 0
    """Bytes of data for which `essence` holds only a digest."""
    array: Any = None
    """The NumPy array that this rebuilds, if writing to it can reach other arrays."""


@dataclass
class Destination:
    """Where the pickles of one restore are going."""

    namespace: dict[str, Any]
    chunks: Chunks
    workspace: Path | None
    classes: dict[str, type] = field(default_factory=dict)
    """By tag. Each pickle carries the classes it needs, and all must end up with the same ones."""
    unfilled: set[type] = field(default_factory=set)


DESTINATION: ContextVar[Destination] = ContextVar("destination")
