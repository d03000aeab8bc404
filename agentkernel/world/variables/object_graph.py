"""A quick test that a large value of plain Python objects is unchanged: all its references are the same."""

import datetime
import decimal
import enum
import gc
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import is_
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any

from agentkernel.world.variables.users_code import is_users_class

_SIZED = (list, tuple, dict, set, frozenset, defaultdict, Counter)
_ATOMS = (type(None), bool, int, float, complex, str, bytes, range, decimal.Decimal, uuid.UUID)
_TIMES = (datetime.date, datetime.datetime, datetime.time, datetime.timedelta)


class ObjectGraph:
    """It keeps every object alive, so that no other can take its address."""

    def __init__(self, nodes: list[Any]) -> None:
        self._nodes = nodes
        self._sized = [node for node in nodes if type(node) in _SIZED]
        self._dicts = [node for node in self._sized if isinstance(node, dict)]
        self._lengths = list(map(len, self._sized))
        self._references = gc.get_referents(*nodes)
        self._keys = list(chain.from_iterable(self._dicts))  # the collector leaves out keys that are strings

    @classmethod
    def of(cls, values: Iterable[object]) -> "ObjectGraph | None":
        """`None` if some object has state that its references do not show. Classes are not looked into."""
        nodes: dict[int, object] = {}
        level: list[Any] = [list(values)]
        while level:
            kinds = {kind for kind in set(map(type, level)) if not _is_leaf(kind)}
            if not all(map(_is_transparent, kinds)):
                return None
            fresh = {id(obj): obj for obj in level if type(obj) in kinds and id(obj) not in nodes}
            nodes |= fresh
            level = gc.get_referents(*fresh.values())
        return cls(list(nodes.values()))

    def ids(self) -> Iterator[int]:
        return map(id, self._nodes)

    def is_unchanged(self) -> bool:
        references = gc.get_referents(*self._nodes)
        return (
            len(references) == len(self._references)
            and all(map(is_, references, self._references))
            and list(map(len, self._sized)) == self._lengths
            and all(map(is_, chain.from_iterable(self._dicts), self._keys))
        )


def _is_leaf(cls: type) -> bool:
    return cls in _ATOMS or cls in _TIMES or issubclass(cls, type | enum.Enum | PurePath)


def _is_transparent(cls: type) -> bool:
    plain_bases = (object, tuple, SimpleNamespace)
    return cls in _SIZED or all(base in plain_bases or is_users_class(base) for base in cls.__mro__)
