"""What is remembered of the stored groups of a namespace. It is addresses, which keep no value alive."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from heapq import nsmallest

from agentkernel.core.parts import Entry
from agentkernel.world.variables.in_place import Originals
from agentkernel.world.variables.object_graph import ObjectGraph

LARGE_BYTES = 1 << 20
MAX_REMEMBERED = 10_000  # objects of each earlier version

Key = tuple[str, ...]
"""The chunks of a group's pickle."""


@dataclass(eq=False)
class Group:
    """Variables that share objects, as they were stored."""

    key: Key
    entries: dict[str, Entry]
    value_ids: dict[str, int]
    numbers: dict[int, int]
    """Each mutable object's number in the pickle, by its id."""
    ids: set[int]
    """Of its mutable objects, its classes and the arrays that own its memory."""
    in_classes: set[int]
    """Those of `ids` that it has only by way of a class, and so does not share with other instances."""
    classes: list[tuple[type, str]]
    """For a large group, the user's classes in it, each with its digest."""
    is_large: bool
    graph: ObjectGraph | None


class Groups:
    """Those of the latest snapshot, and which objects earlier versions were taken from."""

    def __init__(self) -> None:
        self.latest: list[Group] = []
        self._before_action: dict[Key, Group] = {}
        self._pinned: Mapping[int, object] = {}
        self._earlier: dict[Key, dict[int, int]] = {}
        """The `numbers` of the objects that an action changed in place, and that so lived on."""

    @contextmanager
    def acting(self, reachable: Mapping[int, object]) -> Iterator[None]:
        """Enclose an action and its rollback. `reachable` has, by id, the objects that it could change."""
        self._before_action, self._pinned = {group.key: group for group in self.latest}, reachable
        try:
            yield
        finally:
            for key in self._before_action.keys() - {group.key for group in self.latest}:
                numbers = self._before_action[key].numbers
                alive = _among(numbers.keys() & reachable.keys(), self.latest)
                outermost = nsmallest(MAX_REMEMBERED, alive, key=numbers.__getitem__)
                self._earlier.setdefault(key, {address: numbers[address] for address in outermost})
            self._before_action, self._pinned = {}, {}

    def originals(self, key: Key, current: Mapping[int, object], others: Collection[str]) -> Originals:
        """The objects into which the pickle `key` may be restored.

        `current` has the objects of the values that it replaces. An object that one of the variables `others`
        has come to hold is that variable's to keep, unless the action under way made the variable.
        """
        if key in self._before_action:
            numbers, objects = self._before_action[key].numbers, self._pinned
            others = {
                name for group in self._before_action.values() for name in group.entries if name in others
            }
        else:
            numbers, objects = self._earlier.get(key, {}), current
        found = numbers.keys() & objects.keys()
        found -= _among(
            found, [group for group in self.latest if not group.entries.keys().isdisjoint(others)]
        )
        return {numbers[address]: objects[address] for address in found}

    def has_earlier(self, key: Key) -> bool:
        return bool(self._earlier.get(key))

    def forget(self, names: Collection[str]) -> None:
        """These are about to change unseen, so the next snapshot must read them."""
        for group in self.latest:
            if not group.entries.keys().isdisjoint(names):
                group.is_large, group.graph = False, None


def _among(addresses: set[int], groups: list[Group]) -> set[int]:
    return set[int]().union(*(addresses & group.ids for group in groups))
