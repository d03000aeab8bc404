"""Keeps the pickle of a long list much the same when one of its items is dropped or inserted.

Pickle numbers each object that it writes, and refers to a repeated string by that number, so one item less
would change every later reference. Here those strings are written first, each in a slot that its hash picks.
"""

import gc
import zlib
from collections.abc import Mapping
from operator import getitem
from typing import Any

from agentkernel.world.variables.recipe import Recipe

_MIN_ITEMS = 1_000
_MAX_DEPTH = 3
_MIN_SLOTS = 64
_CONTAINERS = {list, tuple, dict}


def with_stable_memo(values: Mapping[str, Any]) -> object:
    """What to pickle for `values`. It unpickles as they would."""
    long = [value for value in values.values() if type(value) in _CONTAINERS and len(value) >= _MIN_ITEMS]
    if not long or not (repeated := _repeated_strings(long)):
        return values
    slots: list[str | None] = [None] * max(1 << (2 * len(repeated)).bit_length(), _MIN_SLOTS)
    # The frequent ones go first, so that a rare newcomer does not move them.
    for string, _ in sorted(repeated, key=lambda pair: (-pair[1].bit_length(), pair[0])):
        slot = zlib.crc32(string.encode(errors="surrogatepass")) % len(slots)
        while slots[slot] is not None:
            slot = (slot + 1) % len(slots)
        slots[slot] = string
    table = [[] if string is None else string for string in slots]  # an empty list takes a number too
    return Recipe(getitem, ((table, values), 1))


def _repeated_strings(level: list[Any]) -> list[tuple[str, int]]:
    """Each string object that these containers, or those within them, hold several times, and how often."""
    import numpy as np

    strings: list[str] = []
    for _ in range(_MAX_DEPTH):
        items = gc.get_referents(*{id(container): container for container in level}.values())
        kinds = set(map(type, items))
        if str in kinds:
            strings += items if len(kinds) == 1 else [item for item in items if type(item) is str]
        if kinds.isdisjoint(_CONTAINERS):
            break
        level = [item for item in items if type(item) in _CONTAINERS]
    addresses = np.frombuffer(np.fromiter(strings, object, len(strings)).tobytes(), np.uintp)
    _, places, counts = np.unique(addresses, return_index=True, return_counts=True)
    found = zip(places[counts > 1].tolist(), counts[counts > 1].tolist(), strict=True)
    return [(strings[place], count) for place, count in found]
