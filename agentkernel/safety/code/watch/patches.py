"""Wrapping functions for a while, and putting them back as they were."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import update_wrapper, wraps
from pkgutil import resolve_name
from types import ModuleType
from typing import Any
from weakref import WeakSet

Before = Callable[[tuple[Any, ...], dict[str, Any]], tuple[Any, ...] | None]
"""Sees a call's arguments and keywords first. It may return other arguments."""

_wrappers: WeakSet[Any] = WeakSet()


class _ModuleFunction:
    """A wrapper that pickles as the module's own function, since code may hand it to another process."""

    def __init__(self, call: Callable[..., Any], original: Callable[..., Any], name: str) -> None:
        update_wrapper(self, original)
        self._call, self._name = call, name

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._call(*arguments, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_name, (self._name,)


class Patches:
    def __init__(self) -> None:
        self._applied: dict[tuple[int, str], tuple[Any, Any, bool]] = {}
        self._wrapper_of: dict[int, Any] = {}
        self._original_of: dict[int, Any] = {}

    def wrap(self, owner: Any, name: str, before: Before) -> None:
        if (key := (id(owner), name)) in self._applied:
            return
        original = getattr(owner, name)
        if original in _wrappers:  # someone else's patch had kept it, and has put it back
            original = original.__wrapped__

        def call(*arguments: Any, **keywords: Any) -> Any:
            if id(wrapper) in self._original_of:
                arguments = before(arguments, keywords) or arguments
            return original(*arguments, **keywords)

        wrapper: Any = (
            _ModuleFunction(call, original, f"{owner.__name__}:{name}")
            if isinstance(owner, ModuleType)
            else wraps(original)(call)
        )
        with suppress(TypeError, AttributeError):  # a class that is written in C
            is_inherited = name not in vars(owner)
            setattr(owner, name, wrapper)
            _wrappers.add(wrapper)
            self._applied[key] = owner, wrapper, is_inherited
            self._wrapper_of[id(original)], self._original_of[id(wrapper)] = wrapper, original

    def remove(self) -> None:
        """A wrapper that someone else has wrapped meanwhile stays under theirs, and does nothing."""
        for (_, name), (owner, wrapper, is_inherited) in self._applied.items():
            if vars(owner).get(name) is wrapper:
                delattr(owner, name) if is_inherited else setattr(owner, name, wrapper.__wrapped__)
        for table in (self._applied, self._wrapper_of, self._original_of):
            table.clear()

    def wrap_aliases(self, namespaces: Iterable[dict[str, Any]]) -> None:
        """Point the names that `from module import function` made at the wrappers."""
        _substitute(namespaces, self._wrapper_of)

    def unwrap_aliases(self, namespaces: Iterable[dict[str, Any]]) -> None:
        _substitute(namespaces, self._original_of)


def _substitute(namespaces: Iterable[dict[str, Any]], substitutes: dict[int, Any]) -> None:
    for namespace in namespaces:
        for name, value in list(namespace.items()):
            if id(value) in substitutes:
                namespace[name] = substitutes[id(value)]
