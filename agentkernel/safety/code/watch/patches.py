"""Wrapping functions for a while, and putting them back as they were."""

import gc
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, update_wrapper, wraps
from itertools import compress
from operator import attrgetter
from pkgutil import resolve_name
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

Before = Callable[[tuple[Any, ...], dict[str, Any]], tuple[Any, ...] | None]
"""Sees a call's arguments and keywords first. It may return other arguments."""

_BOUND_METHODS = frozenset({"method", "builtin_function_or_method", "builtin_method", "nb_bound_method"})
_IMMUTABLE_TYPE = 1 << 8
_INHERITED = object()
_NAME = attrgetter("__name__")

_identity = object.__hash__
"""Tells live objects apart as `id` does, but raises no audit event, which would cost a call of the hook."""

_retired: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
"""Each wrapper that has been removed, with what it replaced. Someone else's patch may put one back."""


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
        self._applied: dict[tuple[int, str], tuple[Any, Any, Any]] = {}
        """By owner and name: the owner, the wrapper, and what it replaced."""
        self._wrapper_of: dict[int, Any] = {}
        self._original_of: dict[int, Any] = {}

    def wrap(self, owner: Any, name: str, before: Before) -> None:
        """Have `before` see each call of a function of a module, a class or an object."""
        self.replace(owner, name, self.wrapper(owner, name, getattr(owner, name), before))

    def wrapper(self, owner: Any, name: str, original: Any, before: Before) -> Any:
        """The wrapper for `wrap`, which may be put in place many times."""

        def call(*arguments: Any, **keywords: Any) -> Any:
            if self.is_active(wrapper):
                arguments = before(arguments, keywords) or arguments
            return original(*arguments, **keywords)

        wrapper: Any = (
            _ModuleFunction(call, original, f"{owner.__name__}:{name}")
            if isinstance(owner, ModuleType)
            else wraps(original)(call)
        )
        return wrapper

    def replace(self, owner: Any, name: str, wrapper: Any) -> None:
        """Put `wrapper` in a function's place. It must only pass calls on once it is no longer active."""
        if (key := (id(owner), name)) in self._applied:
            return
        with suppress(TypeError, AttributeError):
            original, replaced = getattr(owner, name), vars(owner).get(name, _INHERITED)
            _set(owner, name, wrapper)
            self._applied[key] = owner, wrapper, replaced
            self._pair(original, wrapper)

    def is_active(self, wrapper: object) -> bool:
        return _identity(wrapper) in self._original_of

    def remove(self) -> None:
        """A wrapper that someone else has wrapped meanwhile stays under theirs, and does nothing."""
        for (_, name), (owner, wrapper, replaced) in self._applied.items():
            while replaced in _retired:
                replaced = _retired[replaced]
            if vars(owner).get(name) is wrapper:
                _set(owner, name, replaced)
            if isinstance(owner, type | ModuleType):
                _retired[wrapper] = replaced
        for table in (self._applied, self._wrapper_of, self._original_of):
            table.clear()

    def wrap_aliases(self, namespaces: Iterable[dict[str, Any]]) -> None:
        """Point the names that `from module import function` or `run = con.execute` made at the wrappers."""
        for namespace in namespaces:
            values = list(namespace.values())
            for value in compress(values, map(_BOUND_METHODS.__contains__, map(_NAME, map(type, values)))):
                if _identity(value) not in self._wrapper_of and self._is_bound_original(value):
                    self._pair(value, getattr(value.__self__, value.__name__))
            _swap(namespace, self._wrapper_of)

    def unwrap_aliases(self, namespaces: Iterable[dict[str, Any]]) -> None:
        for namespace in namespaces if self._original_of else ():
            _swap(namespace, self._original_of)

    def _pair(self, original: Any, wrapper: Any) -> None:
        self._wrapper_of[_identity(original)], self._original_of[_identity(wrapper)] = wrapper, original

    def _is_bound_original(self, method: Any) -> bool:
        if self.is_active(method):
            return False
        name = getattr(method, "__name__", "")
        return any((id(cls), name) in self._applied for cls in type(method.__self__).__mro__)


def _swap(namespace: dict[str, Any], substitutes: dict[int, Any]) -> None:
    """Rebind each name whose value has a substitute. Few namespaces have any, so that is checked first."""
    if not substitutes.keys().isdisjoint(map(_identity, list(namespace.values()))):
        for name, value in list(namespace.items()):
            if _identity(value) in substitutes:
                namespace[name] = substitutes[_identity(value)]


def _set(owner: Any, name: str, value: Any) -> None:
    if not (isinstance(owner, type) and owner.__flags__ & _IMMUTABLE_TYPE) or name.startswith("__"):
        delattr(owner, name) if value is _INHERITED else setattr(owner, name, value)
        return
    # A class that is written in C refuses `setattr`, but its plain methods are looked up like any others.
    [members] = gc.get_referents(vars(owner))
    replaced = members.get(name)  # kept alive until the interpreter's caches have let go of it
    if value is _INHERITED:
        del members[name]
    else:
        members[name] = value
    _type_modified()(owner)
    del replaced


@cache
def _type_modified() -> Callable[[type], None]:
    import ctypes

    return ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))
