"""A namespace as `__main__`, which is where pickle and dataclasses look for a cell's definitions."""

import builtins
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_MODULE = "__agentkernel_module__"


class _Main:
    """Serves as `__main__` for a namespace that has no module."""


def new_namespace() -> dict[str, Any]:
    """The dict of a fresh `__main__` module."""
    module = types.ModuleType("__main__")
    vars(module).update({"__builtins__": builtins, _MODULE: module})
    return vars(module)


@contextmanager
def as_main(namespace: dict[str, Any]) -> Iterator[None]:
    module: Any = namespace.get(_MODULE)
    if getattr(module, "__dict__", None) is not namespace:
        module = _Main()
        module.__dict__ = namespace
    outer = sys.modules["__main__"]
    try:
        sys.modules["__main__"] = module
        yield
    finally:
        sys.modules["__main__"] = outer
