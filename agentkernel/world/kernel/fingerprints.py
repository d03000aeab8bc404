"""Approximate digests of values, for matching a run's inputs with those of an earlier run or a recording.

They survive a change of machine or of library version, and sample large values. A snapshot needs
`variables.exact_digest` instead, which sees every change.
"""

import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from types import FunctionType
from typing import Any

import xxhash

_MAX_ROWS = 100_000  # a larger table is sampled evenly
_MAX_ITEMS = 10_000
_DEEPEST = 5
_TOLD_BY_TEXT = ("datetime", "decimal", "pathlib")


def fingerprint(value: object) -> str:
    hasher = xxhash.xxh3_64()
    with suppress(Exception):  # an odd value is marked by what was seen of it
        for piece in islice(_pieces(value, _DEEPEST), _MAX_ITEMS * 10):
            hasher.update(piece if isinstance(piece, bytes) else piece.encode(errors="replace"))
            hasher.update(b"\0")
    return hasher.hexdigest()


def _pieces(value: Any, depth: int) -> Iterator[str | bytes]:
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.generic):
        value = value.item()
    yield type(value).__name__
    if isinstance(value, str | bytes):
        yield value
    elif isinstance(value, int | float | complex) or type(value).__module__ in _TOLD_BY_TEXT:
        yield str(value)
    elif isinstance(value, FunctionType):
        yield _source(value)
        yield from _pieces(value.__defaults__, min(depth, 1))
    elif not depth:
        return
    elif pandas and isinstance(value, pandas.DataFrame | pandas.Series):
        table = pandas.DataFrame(value)
        yield repr((table.shape, [str(label) for label in table.columns]))
        sample = table.iloc[:: len(table) // _MAX_ROWS + 1]
        yield _column(pandas.Series(sample.index.to_flat_index()))
        yield from (_column(column) for _, column in sample.items())
    elif numpy and isinstance(value, numpy.ndarray):
        yield repr(value.shape)
        sample = value.flat[:: value.size // _MAX_ROWS + 1]
        yield sample.astype("float64").tobytes() if value.dtype.kind in "iufb" else repr(sample.tolist())
    elif isinstance(value, set | frozenset):
        yield from sorted(map(fingerprint, value))
    elif isinstance(value, dict | list | tuple):
        yield str(len(value))
        for item in islice(value.items() if isinstance(value, dict) else value, _MAX_ITEMS):
            yield from _pieces(item, depth - 1)
    elif not isinstance(value, type):
        state = getattr(value, "__dict__", {})
        yield from _pieces({name: state[name] for name in sorted(state) if name[:1] != "_"}, depth - 1)


def _source(function: FunctionType) -> str | bytes:
    try:
        return inspect.getsource(function)
    except OSError:  # bytecode will do, though it differs between versions of Python
        code = function.__code__
        constants = [constant for constant in code.co_consts if not inspect.iscode(constant)]
        return code.co_code + repr((code.co_names, constants)).encode()


def _column(column: Any) -> str | bytes:
    present = column.dropna()
    gaps = column.isna().to_numpy().tobytes()
    if column.dtype.kind in "iufb":
        return bytes(gaps + present.to_numpy("float64").tobytes())
    return bytes(gaps + "\0".join(map(str, present.tolist())).encode(errors="replace"))
