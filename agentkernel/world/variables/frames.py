"""Recipes for pandas objects. Imported only once a namespace holds one.

A frame is digested column by column, because pandas regroups its blocks while it is only being read. Under
copy-on-write each frame is rebuilt on memory of its own: restored frames would not know that they share.
"""

import copyreg
from typing import Any

import numpy as np
import pandas as pd
from pandas._libs.arrays import NDArrayBacked
from pandas._libs.internals import _unpickle_block
from pandas.core.arrays.masked import BaseMaskedArray
from pandas.core.internals.managers import BlockManager, SingleBlockManager

from agentkernel.core.store.chunks import digest
from agentkernel.world.variables.arrays import Array, Arrays
from agentkernel.world.variables.blobs import canonical
from agentkernel.world.variables.recipe import Kind, Recipe, check_size

_ALWAYS_COPIES_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


def frame_recipe(frame: Any, arrays: Arrays) -> Recipe:
    """For a DataFrame or a Series."""
    check_size(sum(block.values.nbytes for block in frame._mgr.blocks))
    writes_through = not _ALWAYS_COPIES_ON_WRITE and pd.get_option("mode.copy_on_write") is not True
    blocks, columns = [], [None] * (frame.shape[1] if frame.ndim == 2 else 1)
    for block in frame._mgr.blocks:
        values, contents = _values(block.values, arrays, writes_through)
        places = block.mgr_locs.as_array.tolist() if frame.ndim == 2 else [0]
        blocks.append((values, places))
        for place, content in zip(places, contents, strict=True):
            columns[place] = content
    axes = [index_recipe(axis, arrays, Kind.SHELL) for axis in frame._mgr.axes]
    manager = Recipe(make_manager, (blocks, axes), kind=Kind.SHELL, essence=(axes, columns))
    manager.caches = [values for values, _ in blocks]
    state = frame.__getstate__() | {name: value for name, value in vars(frame).items() if name[0] != "_"}
    state |= {"_mgr": manager, "_metadata": list(frame._metadata)}
    return Recipe(copyreg.__newobj__, (type(frame),), state)  # type: ignore[attr-defined]


def make_manager(blocks: list[tuple[Any, list[int]]], axes: list[Any]) -> Any:
    manager: Any = BlockManager if len(axes) == 2 else SingleBlockManager
    if len(axes) == 1:
        return manager.from_array(blocks[0][0], axes[0])
    return manager([_unpickle_block(values, np.array(places, np.intp), 2) for values, places in blocks], axes)


def index_recipe(index: Any, arrays: Arrays, kind: Kind = Kind.MUTABLE) -> Recipe:
    call, (cls, fields), *_ = index.__reduce__()
    return Recipe(call, (cls, {name: _private(part, arrays) for name, part in fields.items()}), kind=kind)


def _private(part: Any, arrays: Arrays) -> Any:
    if isinstance(part, list):
        return [_private(item, arrays) for item in part]
    if isinstance(part, pd.Index):
        return index_recipe(part, arrays, Kind.SHELL)
    if isinstance(part, np.ndarray | pd.api.extensions.ExtensionArray):
        return values_recipe(part, arrays, Kind.SHELL)
    return part


def values_recipe(values: Any, arrays: Arrays, kind: Kind = Kind.MUTABLE) -> Recipe:
    recipe, contents = _values(values, arrays, writes_through=False)
    return Recipe(make_same, (recipe,), kind=kind, essence=contents, caches=recipe)


def make_same(value: Any) -> Any:
    return value


def _values(values: Any, arrays: Arrays, writes_through: bool) -> tuple[Any, list[Any]]:
    """What rebuilds the values of a block, and the essence of each of its columns."""

    def plain(array: Array) -> tuple[Recipe, list[Any]]:
        recipe, contents = arrays.by_rows(array, array if array.ndim == 2 else [array])
        recipe.array = array if writes_through else None
        return recipe, [(recipe.essence, content) for content in contents]

    if isinstance(values, np.ndarray):
        return plain(values)
    cls, dtype = type(values), values.dtype
    if isinstance(values, NDArrayBacked):
        data, contents = plain(values._ndarray)
        freq = getattr(values, "__dict__", {}).get("_freq") if dtype.kind in "mM" else None
        recipe = Recipe(make_backed, (cls, data, dtype, freq), kind=Kind.SHELL)
        return recipe, [(dtype, freq, content) for content in contents]
    if isinstance(values, BaseMaskedArray):
        numbers, missing = values._data, values._mask  # type: ignore[attr-defined]
        (data, data_keys), (mask, mask_keys) = plain(numbers), plain(missing)
        present = canonical((data_keys, mask_keys), lambda: digest(numbers[~missing].tobytes()))
        return Recipe(cls, (data, mask), kind=Kind.SHELL), [(dtype, mask_keys, present)]
    if isinstance(values, pd.arrays.ArrowExtensionArray):
        column = values._pa_array  # type: ignore[attr-defined]
        return Recipe(make_arrow_backed, (cls, column, dtype), kind=Kind.SHELL), [(dtype, column)]
    copy = values.copy()
    return copy, [copy]


def has_own_recipe(cls: type) -> bool:
    return issubclass(cls, NDArrayBacked | BaseMaskedArray | pd.arrays.ArrowExtensionArray)


def make_backed(cls: Any, data: Array, dtype: Any, freq: Any) -> Any:
    values = cls.__new__(cls)
    NDArrayBacked.__init__(values, data, dtype)  # type: ignore[call-arg]
    if freq is not None:
        values._freq = freq
    return values


def make_arrow_backed(cls: Any, column: Any, dtype: Any) -> Any:
    values = cls(column)
    values._dtype = dtype
    return values
