"""Starting to watch a library when it is there: at once, or as soon as the code has imported it."""

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class ImportWatch:
    """Calls each of `starters`, which are keyed by a module's name, with that module."""

    def __init__(self, starters: Mapping[str, Callable[[ModuleType], None]]) -> None:
        self._starters = starters
        self._searching: set[str] = set()

    def __enter__(self) -> None:
        for name, start in self._starters.items():
            if isinstance(module := sys.modules.get(name), ModuleType):
                start(module)
        sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        with suppress(ValueError):
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._starters or name in self._searching:
            return None
        self._searching.add(name)
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self._searching.discard(name)
        loader: Any = spec and spec.loader
        if getattr(loader, "name", None) == name:  # the loader is this module's alone
            loader.exec_module = partial(self._load, loader, loader.exec_module)
        return spec

    def _load(self, loader: Any, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        vars(loader).pop("exec_module", None)
        execute(module)
        if self in sys.meta_path:
            self._starters[loader.name](sys.modules.get(loader.name, module))
