"""Storing arrays whose items overlap in memory, such as sliding windows and broadcasts."""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Array = NDArray[Any]
Axes = tuple[tuple[int, int], ...]
"""For each axis of a view: the axis of its source that it moves along, and by how many items."""

_MIN_BYTES = 1 << 16
_MIN_OVERLAP = 1.5


def overlap_of(array: Array) -> tuple[Array, Axes] | None:
    """The items that a heavily overlapping view repeats, each once, and how it moves over them.

    Neither depends on the memory around those items, so a restored view gives the same.
    """
    if array.flags.forc or array.nbytes < _MIN_BYTES or array.dtype.kind == "T":
        return None
    moving = [axis for axis in range(array.ndim) if array.shape[axis] > 1 and array.strides[axis]]
    units: list[int] = []
    extents: list[int] = []
    group_of = {}
    for axis in sorted(moving, key=lambda axis: abs(array.strides[axis])):
        stride = abs(array.strides[axis])
        if not extents or stride > extents[-1]:  # it steps over all of the axis below
            units.append(stride)
            extents.append(0)
        units[-1] = math.gcd(units[-1], stride)
        extents[-1] += stride * (array.shape[axis] - 1)
        group_of[axis] = len(units) - 1
    shape = [extent // unit + 1 for extent, unit in zip(extents, units, strict=True)]
    if math.prod(shape) * _MIN_OVERLAP > array.size or min(units, default=array.itemsize) < array.itemsize:
        return None
    axes = tuple(
        (len(units) - 1 - group_of[axis], stride // units[group_of[axis]]) if axis in group_of else (0, 0)
        for axis, stride in enumerate(array.strides)
    )
    forwards = array[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in array.strides)]
    return as_strided(forwards, shape[::-1] or [1], units[::-1] or [0], writeable=False), axes


def make_windows(source: Array, shape: tuple[int, ...], axes: Axes) -> Array:
    strides = [source.strides[axis] * step for axis, step in axes]
    offset = sum(-stride * (length - 1) for stride, length in zip(strides, shape, strict=True) if stride < 0)
    return np.ndarray(shape, source.dtype, source, offset, strides)
