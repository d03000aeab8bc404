"""The process's random generators, and a fork's own states for them."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

NAMES = {"<random>": "random", "<numpy.random>": "numpy.random"}


class Randomness:
    def __init__(self, isolated: bool) -> None:
        importlib.import_module("random")
        self._own: dict[str, Any] | None = {} if isolated else None
        """None while the process's generators hold this world's states."""

    def states(self) -> dict[str, Any]:
        loaded = [name for name, module in NAMES.items() if module in sys.modules]
        if self._own is None:
            return {name: _get(name) for name in loaded}
        self._own |= {name: _fresh(name) for name in loaded if name not in self._own}
        return dict(self._own)

    def set(self, name: str, state: Any) -> None:
        if self._own is None:
            _set(name, state)
        else:
            self._own[name] = state

    @contextmanager
    def active(self) -> Iterator[None]:
        if self._own is None:
            yield
            return
        own, self._own = self.states(), None
        outer = self.states()
        try:
            for name, state in own.items():
                _set(name, state)
            yield
        finally:
            self._own = self.states()
            for name in self._own:
                _set(name, outer.get(name) or _fresh(name))


def _get(name: str) -> Any:
    module = sys.modules[NAMES[name]]
    return module.getstate() if name == "<random>" else module.get_state(legacy=False)


def _fresh(name: str) -> Any:
    module = sys.modules[NAMES[name]]
    return module.Random().getstate() if name == "<random>" else module.RandomState().get_state(legacy=False)


def _set(name: str, state: Any) -> None:
    module = importlib.import_module(NAMES[name])
    if name == "<random>":
        module.setstate(state)
        return
    if type(module.get_bit_generator()).__name__ != state["bit_generator"]:
        module.set_bit_generator(getattr(module, state["bit_generator"])())
    module.set_state(state)
