"""The format in which values leave the sandbox: JSON, with raw buffers beside it.

A node is a JSON scalar, or a list of a tag and more nodes. Each tag stands for one fixed constructor, so
nothing in the data can name a module, a class or a function.
"""

import datetime as dt
import json
from collections import Counter, OrderedDict
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from operator import index
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from agentkernel.core.store.chunks import Buffer
from agentkernel.core.text import one_line

MAX_BYTES = 1_000_000_000
MAX_ITEMS = 10_000_000
MAX_DEPTH = 50

_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, Counter, OrderedDict)}
_TOO_LARGE = f"is larger than {MAX_BYTES // 10**9} GB or {MAX_ITEMS:,} objects"
_TOO_DEEP = f"is nested more than {MAX_DEPTH} deep"

Parts = tuple[Any, ...]
"""A tag, and the arguments of its constructor."""

_BUILD: dict[str, Callable[..., Any]] = {
    **{tag: lambda *items, kind=kind: kind(items) for tag, kind in _COLLECTIONS.items()},
    **{
        tag: lambda keys, values, kind=kind: kind(dict(zip(keys, values, strict=True)))
        for tag, kind in _MAPPINGS.items()
    },
    "int": lambda digits: int(digits, 16),
    "complex": complex,
    "bytes": lambda buffer: memoryview(buffer).tobytes(),
    "decimal": Decimal,
    "fraction": lambda above, below: Fraction(index(above), index(below)),  # a text could hold a huge power
    "path": Path,
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "datetime": lambda text, zone, fold: dt.datetime.fromisoformat(text).replace(tzinfo=zone, fold=fold),
    "timedelta": dt.timedelta,
    "timezone": dt.timezone,
    "zone": ZoneInfo,
}


class CodecError(Exception):
    """A value cannot be encoded or decoded. The message is worded to follow a variable's name."""


def encode(value: object) -> list[Buffer]:
    """Return the value's JSON, followed by the buffers that it refers to."""
    writer = _Writer()
    text = json.dumps(writer.node(value, MAX_DEPTH)).encode()
    writer.count(len(text))
    return [text, *writer.buffers]


def decode(buffers: Sequence[Buffer]) -> Any:
    if sum(map(len, buffers)) > MAX_BYTES:
        raise CodecError(_TOO_LARGE)
    try:
        return _Reader(buffers[1:]).value(json.loads(bytes(buffers[0])), MAX_DEPTH)
    except CodecError:
        raise
    except Exception as error:  # every constructor has its own ways to refuse
        raise CodecError(f"came out as data that cannot be read ({one_line(repr(error), 150)})") from error


class _Writer:
    def __init__(self) -> None:
        self.buffers: list[Buffer] = []
        self._bytes = self._items = 0

    def node(self, value: Any, depth: int) -> Any:
        kind = type(value)
        self.count(len(value) if kind is str or kind is memoryview else 0)
        if value is None or kind in (str, float, bool) or (kind is int and value.bit_length() <= 64):
            return value
        if kind is memoryview:
            self.buffers.append(value)
            return ["buffer", len(self.buffers) - 1]
        if not depth:
            raise CodecError(_TOO_DEEP)
        tag, *parts = _decompose(value)
        return [tag, *(self.node(part, depth - 1) for part in parts)]

    def count(self, size: int) -> None:
        self._bytes += size
        self._items += 1
        if self._bytes > MAX_BYTES or self._items > MAX_ITEMS:
            raise CodecError(_TOO_LARGE)


class _Reader:
    def __init__(self, buffers: Sequence[Buffer]) -> None:
        self._unused = dict(enumerate(buffers))  # each serves once, so the value is no larger than its data

    def value(self, node: Any, depth: int) -> Any:
        if type(node) is dict:
            raise TypeError("a JSON object is no node")
        if type(node) is not list:
            return node
        tag = node[0]
        if tag == "buffer":
            return memoryview(self._unused.pop(node[1]))
        if not depth:
            raise CodecError(_TOO_DEEP)
        parts = [self.value(part, depth - 1) for part in node[1:]]
        if tag in _BUILD:
            return _BUILD[tag](*parts)
        from agentkernel.world.sandbox import tables

        return tables.BUILD[tag](*parts)


def _decompose(value: Any) -> Parts:
    kind = type(value)
    if kind in _COLLECTIONS.values():
        return kind.__name__, *value
    if isinstance(value, dict) and kind.__module__ in ("builtins", "collections"):
        return kind.__name__ if kind in _MAPPINGS.values() else "dict", list(value), list(value.values())
    if str(kind.__module__).partition(".")[0] in ("numpy", "pandas"):
        from agentkernel.world.sandbox import tables

        parts = tables.decompose(value)
    else:
        parts = _scalar(value)
    if parts is None:
        raise CodecError(f"is or holds a {kind.__name__}, which is not plain data")
    return parts


def _scalar(value: Any) -> Parts | None:
    kind = type(value)
    if kind is int:
        return "int", hex(value)
    if kind is complex:
        return "complex", value.real, value.imag
    if kind is bytes:
        return "bytes", memoryview(value)
    if kind is Decimal:
        return "decimal", str(value)
    if kind is Fraction:
        return "fraction", value.numerator, value.denominator
    if isinstance(value, Path):
        return "path", str(value)
    if kind is dt.date or kind is dt.time:
        return kind.__name__, value.isoformat()
    if kind is dt.datetime:
        return "datetime", value.replace(tzinfo=None).isoformat(), value.tzinfo, value.fold
    if kind is dt.timedelta:
        return "timedelta", value.days, value.seconds, value.microseconds
    if isinstance(value, dt.tzinfo):
        name = getattr(value, "key", None) or getattr(value, "zone", None)  # zoneinfo's, or pytz's
        offset = None if name else value.utcoffset(None)
        return ("zone", name) if name else None if offset is None else ("timezone", offset)
    return None
