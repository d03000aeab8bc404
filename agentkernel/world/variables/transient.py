"""The attributes that an object keeps out of its own pickle, such as a lock or a connection.

No snapshot holds them, so an object that is restored in place has to keep those that it has.
"""

import gc
import threading
from typing import Any

from agentkernel.world.variables.repairs import can_pickle, loose_attributes
from agentkernel.world.variables.users_code import own_dict

_LOCKS = (type(threading.Lock()), type(threading.RLock()), threading.Condition, threading.Event)
_STATE_DEPTH = 3


class TransientAttributes:
    """Made before the object is emptied."""

    def __init__(self, obj: Any) -> None:
        self._obj = obj
        self._if_missing: dict[str, object] = {}
        self._if_blank: dict[str, object] = {}
        self._always: dict[str, object] = {}
        cls: Any = type(obj)
        attributes = own_dict(obj)
        ancestry = {f"{base.__module__}.{base.__name__}" for base in cls.__mro__}
        if cls.__module__.startswith("pandas"):
            self._if_missing = {key: attributes[key] for key in loose_attributes(obj)}
        elif "matplotlib.cbook.CallbackRegistry" in ancestry:  # a pickle has none of its event handlers
            self._always = dict(attributes)
        elif cls.__getstate__ is not object.__getstate__:
            self._sort(attributes, cls.__getstate__(obj))
        if "matplotlib.figure.Figure" in ancestry:  # or it would leave its window
            self._always["canvas"] = attributes["canvas"]

    def put_back(self) -> None:
        """Call this when the pickle has filled the object."""
        attributes = own_dict(self._obj)
        for key, value in self._if_missing.items():
            if key not in attributes or (attributes[key] is None and not can_pickle(value)):
                attributes[key] = value
        attributes |= {key: value for key, value in self._if_blank.items() if attributes.get(key) is None}
        attributes |= self._always

    def _sort(self, attributes: dict[str, Any], state: object) -> None:
        """What `__setstate__` rebuilds is mostly better than the old, which may hold the action's work."""
        named = state if type(state) is dict else {}
        # A state such as a tuple does not say which attributes it holds.
        held = set() if named.keys() & attributes.keys() else _ids_in(state)
        for key, value in attributes.items():
            if named.get(key) is not None:
                continue
            if issubclass(type(value), _LOCKS):
                self._always[key] = value
            elif key in named:
                self._if_blank[key] = value
            elif id(value) not in held:
                self._if_missing[key] = value


def _ids_in(state: object) -> set[int]:
    found, level = {id(state)}, [state]
    for _ in range(_STATE_DEPTH):
        dicts = [item for item in level if type(item) is dict]
        level = gc.get_referents(*(item for item in level if type(item) in (tuple, list)))
        level += [value for item in dicts for value in item.values()]
        found.update(map(id, level))
    return found
