"""Searching the user's data for a word, which tells a loop variable called `token` from a credential."""

import sys
from collections import deque
from typing import Any

_MAX_SETTINGS = 50
_COLLECTIONS: tuple[Any, ...] = (list, tuple, set, frozenset, deque)


def occurs_as_data(word: str, value: Any) -> bool:
    """Whether `word` is in a table, an array, a collection or a text.

    A string that equals it, or a small dict that has it as a value, is a copy rather than data.
    """
    if type(value) is str:
        return word in value and word != value and word in value.replace(",", " ").split()
    if type(value) is dict and len(value) <= _MAX_SETTINGS:
        value = [*value, *(item for item in value.values() if type(item) is not str)]
    stack, seen = [value], dict[int, object]()
    while stack:
        value = stack.pop()
        if type(value) is str:
            if word in value:
                return True
        elif id(value) not in seen and (parts := _parts(word, value)):
            seen[id(value)] = value
            stack += parts
    return False


def _parts(word: str, value: Any) -> list[Any]:
    """The parts of a value that could hold `word`."""
    cls = type(value)
    if issubclass(cls, dict):
        return [*dict.keys(value), *dict.values(value)]
    if issubclass(cls, _COLLECTIONS):
        return list(next(kind for kind in _COLLECTIONS if issubclass(cls, kind)).__iter__(value))
    if issubclass(cls, str):
        return [str.__str__(value)]
    pandas, numpy, polars = map(sys.modules.get, ("pandas", "numpy", "polars"))
    if pandas and issubclass(cls, pandas.DataFrame):
        columns = [value.iloc[:, at] for at, dtype in enumerate(value.dtypes) if dtype.kind in "OU"]
        return [value.index, value.columns, *columns]
    if pandas and issubclass(cls, pandas.Series):
        return [value.index, *_cells(word, value)]
    if (pandas and issubclass(cls, pandas.Index)) or (numpy and cls is numpy.ndarray):
        return _cells(word, value)
    if polars and cls is polars.DataFrame:
        return list(value.get_columns())
    if polars and cls is polars.Series and not value.dtype.is_numeric():
        return list(value.to_list())
    return []


def _cells(word: str, column: Any) -> list[Any]:
    if column.dtype.name in ("str", "string"):
        return [word] if column.str.contains(word, regex=False, na=False).any() else []
    return [column.tolist()] if column.dtype.kind in "OUT" else []
