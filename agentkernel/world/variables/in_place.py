"""Restoring values into the very objects that they were taken from, so that whoever holds those sees it.

A pickle numbers its objects. As each is made again, the original with that number is emptied and takes its
place, and the rest of the pickle fills it.
"""

import copyreg
import enum
import io
import random
import sys
from collections import deque
from collections.abc import Callable, Mapping
from types import CellType, SimpleNamespace
from typing import Any

from agentkernel.world.variables.connections import refill
from agentkernel.world.variables.recipe import Destination, address_of
from agentkernel.world.variables.transient import TransientAttributes
from agentkernel.world.variables.users_code import own_dict

Originals = Mapping[int, object]
"""The mutable objects that went into a pickle, by their number in it."""

_CONTAINERS = (list, dict, set, deque, bytearray)
_SET_BY_STATE = (random.Random, io.StringIO, io.BytesIO)
_PYTHON_LAYOUT = ("__dict__", "__weakref__", "__slots__")


class InPlace:
    def __init__(self, originals: Originals, destination: Destination) -> None:
        self._originals = originals
        self._destination = destination
        self._attribute_dicts: set[int] = set()
        self._transient: list[TransientAttributes] = []
        self._inverses: list[Callable[[], object]] = []

    def substitute(self, number: int, fresh: Any) -> Any:
        original = self._originals.get(number)
        if original is None or type(original) is not type(fresh) or id(original) in self._attribute_dicts:
            return fresh
        return original if self._take_over(original, fresh) else fresh

    def finish(self) -> None:
        for attributes in self._transient:
            attributes.put_back()

    def give_up(self) -> None:
        """Refill what was emptied, after the pickle has failed."""
        for inverse in reversed(self._inverses):
            inverse()

    def _take_over(self, original: Any, fresh: Any) -> bool:
        cls, numpy = type(original), sys.modules.get("numpy")
        if cls is CellType or refill(original, fresh):
            return True
        if numpy and cls is numpy.ndarray:
            return _copy_array(original, fresh)
        if issubclass(cls, type):
            return self._take_over_class(original, fresh)
        if cls in _SET_BY_STATE or _is_numpy_random(original, fresh):
            return True
        if cls.__dictoffset__ and own_dict(fresh):
            return False  # what a constructor made may point at `fresh`
        if issubclass(cls, _CONTAINERS) and (cls.__module__ in ("builtins", "collections") or _is_plain(cls)):
            contents = dict(original) if issubclass(cls, dict) else list(original)
            self._inverses.append(lambda: _set_contents(original, contents))
            _set_contents(original, fresh)
        elif not _is_plain(cls) or issubclass(cls, tuple):
            return False
        self._clear_attributes(original)
        return True

    def _clear_attributes(self, original: Any) -> None:
        cls: Any = type(original)
        if cls.__dictoffset__:
            self._transient.append(TransientAttributes(original))
            attributes = own_dict(original)
            old = dict(attributes)
            attributes.clear()
            self._attribute_dicts.add(id(attributes))
            self._inverses.append(lambda: own_dict(original).update(old))
        for slot in copyreg._slotnames(cls):  # type: ignore[attr-defined]
            if hasattr(original, slot):
                value = getattr(original, slot)
                object.__delattr__(original, slot)
                self._inverses.append(lambda s=slot, v=value: object.__setattr__(original, s, v))  # type: ignore[misc]

    def _take_over_class(self, original: type, fresh: type) -> bool:
        destination = self._destination
        is_new = fresh in destination.unfilled and not isinstance(fresh, enum.EnumType)
        if not is_new or original.__bases__ != fresh.__bases__:
            return False
        destination.unfilled ^= {fresh, original}
        destination.classes |= {tag: original for tag, cls in destination.classes.items() if cls is fresh}
        return True


def _copy_array(original: Any, fresh: Any) -> bool:
    if (original.shape, original.dtype) != (fresh.shape, fresh.dtype):
        return False
    if address_of(original) == address_of(fresh) and original.strides == fresh.strides:
        return True  # a view of an array that has been taken over already
    if original.flags.writeable:
        original[...] = fresh
    return bool(original.flags.writeable)


def _is_numpy_random(original: Any, fresh: Any) -> bool:
    """Whether it is a generator whose whole state the pickle sets."""
    if (module := sys.modules.get("numpy.random")) is None:
        return False
    if type(original) is module.Generator:
        return original.bit_generator is fresh.bit_generator
    return type(original) is module.RandomState or issubclass(type(original), module.BitGenerator)


def _set_contents(container: Any, contents: Any) -> None:
    # By the library's own methods, since a subclass's may do more.
    base: Any = next(cls for cls in type(container).__mro__ if cls.__module__ in ("builtins", "collections"))
    base.clear(container)
    (base.update if issubclass(base, dict | set) else base.extend)(container, contents)


def _is_plain(cls: type) -> bool:
    """Whether all its state is in attributes and a built-in container, and none in a C library's fields."""
    return all(
        base in (object, SimpleNamespace, *_CONTAINERS)
        or (base.__base__ and base.__basicsize__ == base.__base__.__basicsize__)
        or any(name in vars(base) for name in _PYTHON_LAYOUT)
        for base in cls.__mro__
    )
