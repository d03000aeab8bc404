"""What one action does to the variables that a snapshot cannot show, or that other threads use too."""

import gc
import inspect
import io
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import Any, Literal

import xxhash

from agentkernel.core.parts import Manifest
from agentkernel.world.variables.left_out import Placeholder
from agentkernel.world.variables.reach import OtherThreads, Reach
from agentkernel.world.variables.recipe import ATOMS
from agentkernel.world.variables.users_code import is_users_class, own_dict

Author = Literal["action", "thread", "either"]

_MAX_OBJECTS = 10_000
_CONTAINERS = (list, tuple, set, frozenset, dict, deque)


class ActionTracker:
    """Made just before the action. `code` is `None` if what it can reach is unknown.

    `unstored` are the values that no snapshot holds. `on_change` gets each that the action may have changed.
    """

    def __init__(
        self,
        namespace: dict[str, Any],
        code: str | None,
        reach: Reach,
        threads: OtherThreads,
        before: Manifest,
        unstored: Mapping[str, object],
        on_change: Callable[[object], None],
        guard_maps: bool,
    ) -> None:
        self.reach = reach
        self.threads = threads
        self.guarded: list[str] = []
        """The variables whose memory maps were read-only while it ran."""
        self._namespace = namespace
        self._code = code
        self._before = before
        self._unstored = {name: value for name, value in unstored.items() if type(value) is not Placeholder}
        self._on_change = on_change
        self._guard_maps = guard_maps

    @contextmanager
    def running(self) -> Iterator[None]:
        watched = {name: value for name, value in self._unstored.items() if self.reach.includes(name, value)}
        read = Reach.read_by(self._namespace, self._code) if watched and self._code else None
        before = {name: _state_of(value) for name, value in watched.items()}
        used_up = [
            name
            for name, value in watched.items()
            if read and read.includes(name, value) and any(map(self._may_advance, _inside(value)))
        ]
        maps = {name: list(filter(_is_writable_map, _inside(value))) for name, value in watched.items()}
        self.guarded = [name for name in maps if maps[name] and self._guard_maps]
        try:
            with _read_only([array for name in self.guarded for array in maps[name]], self._namespace):
                yield
        finally:
            for name, value in watched.items():
                state = _state_of(value)
                has_begun = name in used_up and not _is_unstarted(value)
                if state != before[name] or has_begun:
                    self._on_change(value)

    def author(self, name: str, value: object, inside: set[int] | None, after: Manifest) -> Author:
        """Who may have made a change to this variable. `after` is the snapshot that shows it."""
        entry = after.get(name) or self._before.get(name)

        def is_within(reach: Reach) -> bool:
            return reach.includes(name, value, inside) or bool(entry and reach.includes_owner(entry.detail))

        if self._threads_reach is None:
            return "action"
        if not is_within(self.reach):
            return "thread"
        return "either" if is_within(self._threads_reach) else "action"

    @cached_property
    def _threads_reach(self) -> Reach | None:
        return self.threads.reach_of_busy(self._namespace)

    def _may_advance(self, obj: Any) -> bool:
        """Nothing shows how far an iterator has been read, so any use of one is taken to move it."""
        cls = type(obj)
        if issubclass(cls, io.IOBase):
            return not obj.closed and obj.readable() and obj is not sys.stdin
        if inspect.isgenerator(obj):
            return inspect.getgeneratorstate(obj) != inspect.GEN_CLOSED
        is_reused_cursor = hasattr(cls, "execute") and ".execute" in str(self._code)
        return hasattr(cls, "__next__") and not is_reused_cursor


def _is_unstarted(obj: Any) -> bool:
    if inspect.isgenerator(obj):
        return inspect.getgeneratorstate(obj) == inspect.GEN_CREATED
    return issubclass(type(obj), io.IOBase) and _mark(obj) == 0


def _state_of(value: object) -> list[object]:
    return list(map(_mark, _inside(value)))


def _mark(obj: Any) -> object:
    cls, numpy = type(obj), sys.modules.get("numpy")
    if cls in ATOMS:
        return cls, obj
    if numpy and cls is numpy.ndarray and obj.flags.forc and not obj.dtype.hasobject and obj.size:
        return xxhash.xxh3_64_digest(obj.ravel("K").view("u1"))
    if issubclass(cls, io.IOBase):
        with suppress(OSError, ValueError):  # `tell` would flush it
            return os.lseek(obj.fileno(), 0, os.SEEK_CUR)
    return id(obj), len(obj) if cls in _CONTAINERS else 0


@contextmanager
def _read_only(maps: list[Any], namespace: dict[str, Any]) -> Iterator[None]:
    """A write to a memory map reaches its file unseen, so it has to be made to fail."""
    for array in maps:
        array.flags.writeable = False
    try:
        yield
    finally:
        mappings = {id(array._mmap) for array in maps}
        others = [value for value in list(namespace.values()) if maps and type(value) is type(maps[0])]
        slices = [value for value in others if id(value._mmap) in mappings]  # taken meanwhile
        for array in sorted(maps + slices, key=lambda array: type(array.base) is type(array)):  # bases first
            with suppress(ValueError):
                array.flags.writeable = True


def _inside(value: object) -> Iterator[Any]:
    """A value and the data in it, without the private workings of libraries' objects."""

    def walk() -> Iterator[Any]:
        waiting, seen = deque([(value, True)]), set()
        while waiting:
            obj, is_outermost = waiting.popleft()
            if type(obj) in ATOMS or id(obj) not in seen:
                seen.add(id(obj))
                yield obj
                is_plain = type(obj) in _CONTAINERS or is_users_class(type(obj))
                waiting += ((part, is_plain) for part in islice(_parts(obj, is_outermost), _MAX_OBJECTS))

    return islice(walk(), _MAX_OBJECTS)


def _parts(obj: Any, is_outermost: bool) -> list[Any]:
    cls, pandas = type(obj), sys.modules.get("pandas")
    if cls is dict:
        return [] if "__builtins__" in obj else [part for pair in list(obj.items()) for part in pair]
    if cls in _CONTAINERS:
        return list(obj)
    if pandas and issubclass(cls, pandas.DataFrame | pandas.Series):
        return [*obj._mgr.axes, *(block.values for block in obj._mgr.blocks)]
    if is_users_class(cls):
        return [part for part in gc.get_referents(obj) if part is not cls]
    if is_outermost and cls.__dictoffset__ and not issubclass(cls, type):
        attributes = list(own_dict(obj).items())
        return [item for key, item in attributes if key[:1] != "_" and type(item) in (*ATOMS, *_CONTAINERS)]
    return []


def _is_writable_map(obj: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return bool(numpy and type(obj) is numpy.memmap and obj._mmap is not None and obj.flags.writeable)
