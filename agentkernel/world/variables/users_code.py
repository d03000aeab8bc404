"""Telling the user's own modules and classes from those of libraries."""

import sys
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from types import ModuleType, SimpleNamespace
from typing import Any

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def is_users_class(cls: type) -> bool:
    module = str(cls.__module__)
    return module == "__main__" or is_users_module(sys.modules.get(module))


def has_only_users_bases(cls: type) -> bool:
    """Whether no library has a hand in the class, so that its attributes are all the user's."""
    bases = [base for base in cls.__mro__ if base.__module__ not in ("abc", "typing")]
    return all(base in (object, SimpleNamespace) or is_users_class(base) for base in bases)


def is_users_module(module: object) -> bool:
    """Whether it was loaded from source that is neither Python's, nor installed, nor agentkernel's."""
    if not issubclass(type(module), ModuleType):
        return False
    name, file = map(own_dict(module).get, ("__name__", "__file__"))
    is_ours = str(name).partition(".")[0] in ("agentkernel", "__main__")
    return isinstance(file, str) and not is_ours and _is_users_file(file)


def modules_that(test: Callable[[object], bool]) -> list[str]:
    """The names of the loaded modules that pass `test`. It is remembered until one is imported."""
    while True:
        with suppress(RuntimeError):  # another thread has just imported one
            name, module = next(reversed(sys.modules.items()))
            break
    return _modules_that(test, len(sys.modules), name, id(module))


@lru_cache(maxsize=2)
def _modules_that(test: Callable[[object], bool], *version: object) -> list[str]:
    return [name for name, module in sys.modules.copy().items() if test(module)]


def own_dict(obj: object) -> dict[str, Any]:
    """`vars(obj)`, without running its code. A lazily loaded module would load."""
    attributes: dict[str, Any] = object.__getattribute__(obj, "__dict__")
    return attributes


@cache
def _is_users_file(file: str) -> bool:
    is_installed = "site-packages" in file or "dist-packages" in file
    return file.endswith(".py") and not is_installed and not file.startswith(_STANDARD_LIBRARY)
