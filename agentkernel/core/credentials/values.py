"""Credentials inside Python values. Nothing here runs the code of a value that it looks at."""

import gc
import linecache
from collections import deque
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice
from types import (
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    ModuleType,
)
from typing import Any

from agentkernel.core.credentials import text
from agentkernel.core.credentials.names import (
    COLLECTION_NAME,
    LOGIN_NAME,
    Credential,
    is_plain,
    is_word,
    named,
    suggests_credential,
)

Member = tuple[str, object]

# Anything larger is data, and not settings.
_MAX_TEXT = 4096
_MAX_ITEMS = 50
_MAX_ENTRIES = 200
_MAX_MEMBERS = 1000
_MAX_DEPTH = 6
_NUMBERS = (int, float, bool, complex, type(None))
_COLLECTIONS = (list, tuple, set, frozenset, deque)
_NO_SETTINGS = {"agentkernel", "matplotlib", "numpy", "pandas", "polars", "pyarrow", "scipy", "logging"}


def texts(name: str, value: object, *, of_large: bool = False) -> Iterator[tuple[str, str]]:
    """The strings in a small value, each with its name. `of_large` adds the first ones of a large value."""
    queue, seen, left = deque([(name, value, 0)]), set[int](), _MAX_MEMBERS
    while queue:
        name, value, depth = queue.popleft()
        if issubclass(type(value), str | bytes):
            yield from ((name, found) for found in _as_text(value, of_large))
        elif depth < _MAX_DEPTH and left > 0 and id(value) not in seen and not _is_number(value):
            seen.add(id(value))
            members = _members(name, value, of_large)
            left -= len(members)
            queue.extend((inner, member, depth + 1) for inner, member in members)


@lru_cache(4096)  # the same strings come up in every snapshot
def credentials(name: str, value: str) -> tuple[Credential, ...]:
    """What a string is under this name, and what it holds."""
    whole = named(name, value)
    return (*([whole] if whole else []), *(credential for _, credential in text.in_settings(value)))


def _is_number(value: object) -> bool:
    return any(type(value) is kind for kind in _NUMBERS)


def _as_text(value: Any, of_large: bool) -> list[str]:
    kind: Any = str if issubclass(type(value), str) else bytes
    head = kind.__getitem__(value, slice(_MAX_TEXT))
    if not head or (len(head) == _MAX_TEXT and not of_large):
        return []
    return [head] if kind is str else [head.decode()] if head.isascii() else []


def _members(name: str, value: Any, of_large: bool) -> list[Member]:
    cls = type(value)
    if issubclass(cls, dict):
        is_small = dict.__len__(value) <= _MAX_ENTRIES
        return _entries(name, list(islice(dict.items(value), _MAX_ENTRIES))) if is_small or of_large else []
    for kind in _COLLECTIONS:
        if issubclass(cls, kind):
            items = list(islice(kind.__iter__(value), _MAX_ITEMS + 1))
            return _items(name, cls, items) if len(items) <= _MAX_ITEMS or of_large else []
    if cls is partial or cls is MappingProxyType:
        return [(name, inner) for inner in gc.get_referents(value)]
    if cls is FunctionType:
        return _function_members(value) if value.__module__ in ("__main__", None) else []
    if issubclass(cls, type):
        return _entries(name, list(_class_dict(value).items())) if _package(value) == "__main__" else []
    if issubclass(cls, ModuleType) or _package(cls) in _NO_SETTINGS:
        return []
    return [*_entries(name, _attributes(value)[:_MAX_ENTRIES]), ("", cls)]


def _entries(name: str, entries: list[tuple[Any, Any]]) -> list[Member]:
    members = [(key if type(key) is str else "", item) for key, item in entries]
    if any(key == "username" for key, _ in members):
        members = [("api_key" if key == "key" else key, item) for key, item in members]
    if COLLECTION_NAME.search(name) and not any(suggests_credential(key) for key, _ in members):
        return [(_name_in_collection(item) or key, item) for key, item in members]
    return members


def _items(name: str, cls: type, items: list[Any]) -> list[Member]:
    if type(fields := _class_attribute(cls, "_fields")) is tuple:
        return _entries(name, list(zip(fields, items, strict=False)))
    if len(items) == 2 and type(items[0]) is str and type(items[1]) is str and not issubclass(cls, set):
        if LOGIN_NAME.search(name):
            return [("", items[0]), ("password", items[1])]
        if suggests_credential(items[0]) and not is_plain(items[1]):  # a header, but not two columns
            return [(items[0], items[1])]
    if COLLECTION_NAME.search(name):
        return [(_name_in_collection(item) or name, item) for item in items]
    flags = ["", *(item if type(item) is str and item.startswith("--") else "" for item in items)]
    return list(zip(flags, items, strict=False))


def _name_in_collection(item: object) -> str:
    return "password" if type(item) is str and not is_plain(item) else ""


def _function_members(function: FunctionType) -> list[Member]:
    code = function.__code__
    closure = zip(code.co_freevars, function.__closure__ or (), strict=True)
    parameters = reversed(code.co_varnames[: code.co_argcount])
    return [
        *zip(parameters, reversed(function.__defaults__ or ()), strict=False),
        *(function.__kwdefaults__ or {}).items(),
        *((name, item) for name, cell in closure for item in gc.get_referents(cell)),
        *_constants(code),
    ]


@lru_cache(512)
def _constants(code: CodeType) -> list[Member]:
    """The strings in a function. Only its source says which of them it uses as passwords."""
    last = max((line for _, line, _, _ in code.co_positions() if line), default=0)
    source = "".join(linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : last])
    found = [credential for _, credential in text.in_code(source)]
    passwords = [("password", c.text) for c in found if not is_word(c.text)]
    return [*passwords, *(("", constant) for constant in code.co_consts if type(constant) is str)]


def _attributes(value: object) -> list[tuple[Any, Any]]:
    """What is in an object's `__dict__` and slots, read past any property or `__getattribute__`."""
    found: list[tuple[Any, Any]] = []
    descriptor = _class_attribute(type(value), "__dict__")
    if type(descriptor) is GetSetDescriptorType or type(descriptor) is MemberDescriptorType:
        own = descriptor.__get__(value)
        found += islice(dict.items(own), _MAX_ENTRIES) if issubclass(type(own), dict) else ()
    for members in map(_class_dict, _bases(type(value))):
        for name, slot in list(members.items()) if "__slots__" in members else ():
            if type(slot) is MemberDescriptorType:
                try:
                    found.append((name, slot.__get__(value)))
                except AttributeError:
                    continue
    return found


_class_dict = vars(type)["__dict__"].__get__
_bases = vars(type)["__mro__"].__get__


def _class_attribute(cls: type, name: str) -> Any:
    return next((members[name] for members in map(_class_dict, _bases(cls)) if name in members), None)


def _package(cls: type) -> str:
    module = _class_dict(cls).get("__module__")
    return module.partition(".")[0] if type(module) is str else ""
