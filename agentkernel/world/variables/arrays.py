"""Recipes for NumPy arrays. Imported only once a namespace holds one."""

import datetime
import decimal
import pickle
from types import SimpleNamespace
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from agentkernel.core.store.chunks import digest
from agentkernel.world.variables import windows
from agentkernel.world.variables.blobs import Blob, Blobs, make_unpickled, read_into
from agentkernel.world.variables.recipe import Kind, Recipe, address_of, check_size

Array = NDArray[Any]
Columns = dict[str, tuple[Array, str, Blob, bool]]
"""Columns of Python scalars, by the digest of their pointers: a copy, the values' digest, a pickle, and
whether equal strings are to be made one object again."""

_OWN_CHUNKS_BYTES = 1 << 16
_MAX_VIEW_FACTOR = 1 << 10  # a view may seem this many times larger than the largest value
_MAX_PLAIN_ITEM_BYTES = 64  # a column may hold one long string a million times
_SAMPLE_ITEMS = 1 << 16
_SCALARS = {str, bytes, int, float, bool, type(None), datetime.date, decimal.Decimal}
_MISSING = {"NAType", "NaTType"}


class Arrays:
    def __init__(self, blobs: Blobs, earlier: Columns) -> None:
        self.blobs = blobs
        self.columns: Columns = {}
        self._earlier = earlier

    def recipe(self, array: Array) -> Recipe:
        if overlap := windows.overlap_of(array):
            check_size(array.nbytes // _MAX_VIEW_FACTOR)
            source, axes = overlap
            stored, (content,) = self.by_rows(source, [_without_padding(source)])
            recipe = Recipe(windows.make_windows, (stored, array.shape, axes), size=source.nbytes)
            recipe.essence = (stored.essence, array.shape, axes, array.flags.writeable, content)
        else:
            transposed = array.flags.f_contiguous and not array.flags.c_contiguous
            values = _without_padding(array.T if transposed else array)
            recipe, (content,) = self.by_rows(array, [values], transposed)
            recipe.essence = (recipe.essence, array.shape, transposed, array.flags.writeable, content)
        recipe.kind, recipe.array = Kind.MUTABLE, array
        if not array.flags.writeable:
            recipe.state, recipe.fill = False, fill_writeable
        return recipe

    def by_rows(self, array: Array, rows: Any, transposed: bool = False) -> tuple[Recipe, list[Any]]:
        """A recipe for a private copy whose essence is only the dtype, and the essence of each row.

        Long rows start their own chunks, so a DataFrame's column is stored once whatever block it is in.
        """
        check_size(array.nbytes)
        if array.dtype.hasobject:
            parts, contents = [], []
            for row in rows:
                part, content = self._objects(np.ascontiguousarray(row).reshape(-1))
                parts.append(part)
                contents.append(content)
        elif len(rows) > 1 and rows[0].nbytes < _OWN_CHUNKS_BYTES:
            parts, contents = [self._blob(array)], [(digest(_bytes(row)),) for row in rows]
        else:
            parts = [self._blob(row) for row in rows]
            contents = [blob.keys for blob in parts]
        dtype = array.dtype.str if array.dtype.kind not in "VT" else repr(array.dtype)
        make = make_object_array if array.dtype.hasobject else make_array
        args = (array.shape, array.dtype, transposed, parts)
        return Recipe(make, args, kind=Kind.SHELL, essence=dtype, size=array.nbytes), contents

    def _blob(self, array: Array) -> Blob:
        address = address_of(array) if array.flags.c_contiguous and array.nbytes > _OWN_CHUNKS_BYTES else None
        return self.blobs.of(_bytes(array), address, wide_text=array.dtype.kind in "UV")

    def _objects(self, row: Array) -> tuple[Any, Any]:
        """What unpickles as a list of the row's items, and their essence."""
        if row.dtype.kind != "O":
            items = row.tolist()
            return items, Recipe(list, (), items=items, kind=Kind.SHELL)
        # Scalars cannot change, and the copy keeps their addresses taken: equal pointers mean equal values.
        pointers = digest(row.tobytes())
        column = self.columns.get(pointers) or self._earlier.get(pointers)
        if column is None:
            items = row.tolist()
            if any(kind.__name__ not in _MISSING for kind in set(map(type, items)) - _SCALARS):
                return items, tuple(items)
            essence, plain = _pickle_scalars(items)
            blob = self.blobs.of(plain or pickle.dumps(items, 5), pickled=True)
            column = (row.copy(), essence, blob, bool(plain) and _has_repeats(items))
        self.columns[pointers] = column
        _, essence, blob, repeats = column
        return Recipe(make_shared if repeats else make_unpickled, (self.blobs.checked(blob),)), essence


def _without_padding(array: Array) -> Array:
    """The gaps between the fields of a record hold arbitrary bytes. scikit-learn's trees have such gaps."""
    names = array.dtype.names
    if not names or sum(array.dtype[name].itemsize for name in names) == array.itemsize:
        return array
    clean = np.zeros(array.shape, array.dtype)
    for name in names:
        clean[name] = array[name]
    return clean


def _pickle_scalars(items: list[Any]) -> tuple[str, bytes | None]:
    """The digest of a pickle with no memo, and that pickle unless its items are long.

    With no memo it does not matter which equal strings are one object, and dropping a row renumbers nothing.
    """
    hasher, frames = xxhash.xxh3_128(), []
    room = len(items) * _MAX_PLAIN_ITEM_BYTES

    def write(frame: bytes) -> None:
        nonlocal room
        hasher.update(frame)
        if (room := room - len(frame)) >= 0:
            frames.append(frame)

    pickler = pickle.Pickler(SimpleNamespace(write=write), 5)
    pickler.fast = True
    pickler.dump(items)
    return hasher.hexdigest(), b"".join(frames) if room >= 0 else None


def _has_repeats(items: list[Any]) -> bool:
    """Whether a sample holds one object several times."""
    sample = [item for item in items[:_SAMPLE_ITEMS] if type(item) is str]
    return len(set(map(id, sample))) < 0.99 * len(sample)


def _bytes(array: Array) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data if array.nbytes else memoryview(b"")


def make_shared(parts: list[bytes | str]) -> list[Any]:
    """Unpickle a list, and make its equal strings one object."""
    share = dict[str, str]().setdefault
    return [share(item, item) if type(item) is str else item for item in make_unpickled(parts)]


def make_array(shape: tuple[int, ...], dtype: Any, transposed: bool, blobs: list[Any]) -> Array:
    array = np.empty(shape, dtype, "F" if transposed else "C")
    if array.nbytes:
        read_into(_bytes(array.T if transposed else array), blobs)
    return array


def make_object_array(shape: tuple[int, ...], dtype: Any, transposed: bool, rows: list[Any]) -> Array:
    array = np.empty(shape, dtype, "F" if transposed else "C")
    flat, start = array.ravel("K"), 0
    for row in rows:
        flat[start : start + len(row)] = np.fromiter(row, object, len(row)) if dtype.kind == "O" else row
        start += len(row)
    return array


def fill_writeable(array: Array, writeable: bool) -> None:
    array.flags.writeable = writeable


def view_recipe(array: Array, base: Array) -> Recipe | None:
    """Rebuilds `array` over the memory of `base`, where that can be done."""
    if type(base) is not np.ndarray or not base.flags.forc or not array.size:
        return None
    if base.dtype.hasobject and not base.dtype.kind == array.dtype.kind == "O":
        return None
    layout = (array.shape, array.dtype, address_of(array) - address_of(base), array.strides)
    return Recipe(make_view, (base, *layout), None if array.flags.writeable else False, fill=fill_writeable)


def make_view(
    base: Array, shape: tuple[int, ...], dtype: Any, offset: int, strides: tuple[int, ...]
) -> Array:
    return np.ndarray(shape, dtype, base, offset, strides)
