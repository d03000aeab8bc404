"""Digests all of a value for a snapshot, and notes the mutable objects that it reaches.

The bytes of a pickle would not do: they depend on which equal strings are one object, on the order of sets,
and on memory layout.
"""

import gc
import marshal
import sys
from collections.abc import Collection, Iterable
from itertools import chain, count
from operator import length_hint
from typing import Any

import xxhash

from agentkernel.core.store.chunks import digest
from agentkernel.world.variables.recipe import ATOMS, Kind, Recipe, Unstorable, address_of, check_size
from agentkernel.world.variables.reducer import Reducer

_NUMBERS = frozenset({type(None), bool, int, float})
_CONTAINERS = frozenset({tuple, list, dict})
_PLAIN = ATOMS | _CONTAINERS
_SETS = (set, frozenset)
_MARSHAL = 2  # the last version that writes equal values alike
_BULK_DEPTH = 4
_BULK_ITEMS = 1 << 26  # a list may hold one long string a million times
_SKETCH_DEPTH = 5
_FLUSH_BYTES = 1 << 20
_UNVISITED = -1

# Whose object is being visited: the variable's, nobody's, or else that of the class with this name.
# By name, because `dataclass(slots=True)` leaves two classes that share their methods.
_VARIABLE = "<variable>"
_NOBODY = "<nobody>"


class ExactDigest:
    def __init__(self, value: object, reducer: Reducer) -> None:
        self.reached: dict[int, int] = {}
        """The id of each mutable object and array base, with its place in the order of visits."""
        self.keepers: dict[int, str] = {}
        """For those that were reached through a class, the name of the class."""
        self.tangled: set[int] = set()
        """Those that a class shares with another class, or with the variable itself."""
        self.classes: dict[int, type] = {}
        self.views: dict[Recipe, Any] = {}
        """Each array's recipe, with the array whose memory it uses."""
        self.has_recipes = False
        """If so, `reached` also has the recipes' own lists and dicts, which live no longer than they do."""

        self._reducer = reducer
        self._places = count()
        self._class_places: dict[int, int] = {}
        self._counted: set[Recipe] = set()
        self._later: list[tuple[object, str]] = []
        self._hasher = xxhash.xxh3_128()
        self._pending = bytearray()
        self.size = 0

        self._visit(value, _VARIABLE)
        self._flush()
        self.digest = self._hasher.hexdigest()
        while self._later:
            self._visit(*self._later.pop())
        self._flush()

    def windows(self, bases: set[int]) -> list[tuple[int, tuple[int, ...]]]:
        """Where in the memory of these bases its arrays lie."""
        return [
            (address_of(recipe.array) - address_of(base), recipe.array.strides)
            for recipe, base in self.views.items()
            if id(base) in bases
        ]

    def _visit(self, obj: Any, keeper: str) -> None:
        cls = type(obj)
        if cls in ATOMS:
            self._write(marshal.dumps(obj, _MARSHAL))
        elif cls in _CONTAINERS or cls in _SETS or cls is bytearray:
            if obj is self._reducer.namespace:
                raise Unstorable("is or holds the namespace itself")
            if cls is tuple or cls is frozenset or self._is_new(obj, keeper):
                for item in self._contents(obj, keeper):
                    self._visit(item, keeper)
        else:
            recipe = self._reducer.recipe(obj)
            if recipe.call is None:
                self._write(b"&%s;" % recipe.essence.encode())
                return
            self.has_recipes = True
            if recipe.kind is Kind.MUTABLE:
                if not self._is_new(obj, keeper):
                    return
            elif recipe.kind is Kind.FROZEN:
                keeper = _NOBODY
            elif recipe.kind is Kind.CLASS:
                if id(obj) in self.classes:
                    self._write(b"@%d;" % self._class_places[id(obj)])
                    return
                self.classes[id(obj)], self._class_places[id(obj)] = obj, next(self._places)
                keeper = obj.__name__
            for item in self._ingredients(recipe, keeper):
                self._visit(item, keeper)

    def _is_new(self, obj: object, keeper: str) -> bool:
        if keeper == _NOBODY:
            return True
        self._reach(address := id(obj), keeper)
        if self.reached[address] == _UNVISITED:
            self.reached[address] = next(self._places)
            return True
        self._write(b"@%d;" % self.reached[address])
        return False

    def _reach(self, address: int, keeper: str) -> None:
        if address not in self.reached:
            self.reached[address] = _UNVISITED
            if keeper != _VARIABLE:
                self.keepers[address] = keeper
        elif self.keepers.get(address, _VARIABLE) != keeper:
            self.tangled.add(address)

    def _ingredients(self, recipe: Recipe, keeper: str) -> Iterable[Any]:
        if recipe.size and recipe not in self._counted:
            self._counted.add(recipe)
            self.size += recipe.size
            check_size(self.size)
        if recipe.array is not None and keeper != _NOBODY:
            base = self.views[recipe] = _base(recipe.array)
            self._reach(id(base), keeper)
        if recipe.caches is not None:
            self._later.append((recipe.caches, keeper))
        if recipe.essence is not None:
            self._write(b"=")
            return (recipe.essence,)
        self._write(b"!%d;" % len(recipe.args))
        parts = [recipe.call, *recipe.args, recipe.state]
        if recipe.kind is Kind.SHELL and type(state := recipe.state) in (dict, list):
            # Only its contents can be shared.
            parts[-1] = tuple(state.items() if type(state) is dict else state)
        if recipe.items or recipe.pairs:
            self._write(b"+")
            parts += [tuple(recipe.items or ()), tuple(recipe.pairs or ())]
        return parts

    def _contents(self, container: Any, keeper: str) -> Iterable[Any]:
        """Write what can be written at once, and return the items that are left to visit."""
        cls = type(container)
        if cls is bytearray:
            self._write(b"~")
            return (bytes(container),)
        if cls in _CONTAINERS and self._write_plain(container, keeper):
            return ()
        self._write(b"#%s%d;" % (cls.__name__.encode(), len(container)))
        if cls is dict:
            return [part for pair in container.items() for part in pair]
        if cls not in _SETS:
            return tuple(container)
        if ATOMS.issuperset(map(type, container)):
            self._write(b"".join(sorted(marshal.dumps(item, _MARSHAL) for item in container)))
            return ()
        return sorted(container, key=self._sketch)

    def _write_plain(self, container: object, keeper: str) -> bool:
        """Take a tree of built-in containers and atoms in one go, at the speed of C, if this is one."""
        level, nested = [container], []
        for _ in range(_BULK_DEPTH):
            items = _held_by(level)
            kinds = set(map(type, items))
            if not kinds <= _PLAIN or (not kinds <= _NUMBERS and sum(map(length_hint, items)) > _BULK_ITEMS):
                return False
            if kinds <= ATOMS:
                break
            level = [item for item in items if type(item) in _CONTAINERS]
            nested += [id(item) for item in level if type(item) is not tuple]
        else:
            return False
        if nested and keeper != _NOBODY:
            if len(set(nested)) < len(nested) or not self.reached.keys().isdisjoint(nested):
                return False
            self.reached.update(zip(nested, self._places, strict=False))
            if keeper != _VARIABLE:
                self.keepers.update(dict.fromkeys(nested, keeper))
        self._write(marshal.dumps(container, _MARSHAL))  # type: ignore[arg-type]
        return True

    def _sketch(self, obj: Any, depth: int = _SKETCH_DEPTH) -> bytes:
        """Enough of a set's member to sort it by. Members may refer back to the set, hence the depth."""
        cls = type(obj)
        if cls in ATOMS:
            return marshal.dumps(obj, _MARSHAL)
        if not depth or cls is set or cls is bytearray:
            return b""
        parts: Collection[Any]
        if cls is dict:
            parts = [*obj, *obj.values()]
        elif cls in _CONTAINERS or cls is frozenset:
            parts = obj
        elif (recipe := self._reducer.recipe(obj)).kind is Kind.CLASS:
            parts = [obj.__qualname__]
        else:
            parts = [*recipe.args, recipe.state] if recipe.essence is None else [recipe.essence]
        sketches = [self._sketch(part, depth - 1) for part in parts]
        return digest(b"".join(sorted(sketches) if cls is frozenset else sketches)).encode()

    def _write(self, data: bytes) -> None:
        self._pending += data
        if len(self._pending) > _FLUSH_BYTES:
            self._flush()

    def _flush(self) -> None:
        self.size += len(self._pending)
        check_size(self.size)
        self._reducer.blobs.check(self._pending)
        self._hasher.update(self._pending)
        self._pending.clear()


def _held_by(containers: list[Any]) -> list[Any]:
    if sys.version_info < (3, 13):
        return gc.get_referents(*containers)
    # From 3.13 an instance holds the values of its `__dict__`, and the collector sees none in the dict.
    values = (container.values() for container in containers if type(container) is dict)
    return [*chain.from_iterable(containers), *chain.from_iterable(values)]


def _base(array: Any) -> Any:
    """The array that owns the memory. Stride tricks put a stand-in between the two."""
    link = array
    while (link := getattr(link, "base", None)) is not None:
        if isinstance(link, type(array)):
            array = link
    return array
