"""Starting to watch a library when it is there: at once, or as soon as the code has imported it."""

import importlib.util
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class ImportWatch:
    def __init__(self, starters: Mapping[str, Callable[[ModuleType], None]]) -> None:
        self._starters = dict(starters)
        self._searching: set[str] = set()

    def __enter__(self) -> None:
        for name, start in self._starters.items():
            if module := sys.modules.get(name):
                start(module)
        sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        self._starters.clear()
        with suppress(ValueError):
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._starters or name in self._searching or name in sys.modules:
            return None
        self._searching.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching.discard(name)
        loader: Any = spec and spec.loader
        if getattr(loader, "name", None) == name:  # the loader is this module's alone
            execute = loader.exec_module

            def execute_and_start(module: ModuleType) -> None:
                vars(loader).pop("exec_module", None)
                execute(module)
                if start := self._starters.get(name):
                    start(module)

            loader.exec_module = execute_and_start
        return spec
