"""Attributes of the user's modules, and of objects that cannot be stored whole, as entries of their own.

`settings.RATE` and `app.df` are then snapshotted, compared and restored like any variable.
"""

import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType, SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

MAX_MEMBERS = 200
MAX_DEPTH = 3

_DEFINITIONS = (type, FunctionType, BuiltinFunctionType, ModuleType)
_seen_definitions: WeakKeyDictionary[ModuleType, dict[str, object]] = WeakKeyDictionary()


def members_of(holder: object) -> dict[str, Any] | None:
    """The live dict of a small dict's items or a plain object's attributes. `None` for anything else."""
    members = holder if type(holder) is dict else _attributes(holder)
    if members is None or len(members) > MAX_MEMBERS or "__builtins__" in members:
        return None
    return members if all(type(key) is str for key in list(members)) else None


def member_name(holder_name: str, holder: object, key: str) -> str:
    return f"{holder_name}[{key!r}]" if type(holder) is dict else f"{holder_name}.{key}"


def module_entry(module: str) -> str:
    """The name of the hidden entry that owns a module's members."""
    return f"<module {module}>"


def is_module_entry(name: str) -> bool:
    return name.startswith("<module ")


def find_members(namespace: dict[str, Any], path: Sequence[str]) -> dict[str, Any] | None:
    """The members of the object at `path`, which is a variable's name and then keys."""
    members: dict[str, Any] | None = namespace
    for key in path:
        members = members_of(members.get(key)) if members is not None else None
    return members


def is_users_class(cls: type) -> bool:
    module = str(cls.__module__)
    return module == "__main__" or is_users_module(sys.modules.get(module))


def is_users_module(module: object) -> bool:
    """Whether it was loaded from source that is neither Python's, nor installed, nor agentkernel's."""
    if not issubclass(type(module), ModuleType):
        return False
    name, file = map(_module_dict(module).get, ("__name__", "__file__"))
    is_ours = str(name).partition(".")[0] in ("agentkernel", "__main__")
    return isinstance(file, str) and not is_ours and _is_users_file(file)


class Modules:
    """The data in the user's own modules. An isolated world has its own, swapped in while it is active."""

    def __init__(self, namespace: dict[str, Any], folders: Sequence[Path], isolated: bool) -> None:
        """With no `folders`, no module is looked after."""
        self._namespace = namespace
        self._folders = tuple(f"{folder}{os.sep}" for folder in folders)
        self._own: dict[str, dict[str, Any]] | None = {} if isolated else None
        """None while the modules themselves hold this world's data."""

    def data(self) -> dict[str, dict[str, Any]]:
        """By module: those loaded from the workspace, and others of the user's that a variable names."""
        if not self._folders:
            return {}
        names = set(_loaded_from(self._folders, len(sys.modules)))
        for value in list(self._namespace.values()):
            if issubclass(type(value), ModuleType):
                names.add(_module_dict(value).get("__name__", ""))
            elif type(value) is FunctionType or type(value) is type:
                names.add(str(value.__module__))
        return {name: data for name in sorted(names) if (data := self.data_of(name)) is not None}

    def assign(self, name: str, values: Mapping[str, object], removed: Sequence[str] = ()) -> None:
        if (data := self.data_of(name)) is None:
            return
        data.update(values)
        for key in removed:
            data.pop(key, None)
        if self._own is None:
            _set_data(sys.modules[name], data)

    @contextmanager
    def active(self) -> Iterator[None]:
        if self._own is None:
            yield
            return
        own, self._own = self.data(), None
        modules = {name: sys.modules[name] for name in own}
        outer = {name: _get_data(module) for name, module in modules.items()}
        try:
            for name, module in modules.items():
                _set_data(module, own[name])
            yield
        finally:
            self._own = {name: _get_data(module) for name, module in modules.items()}
            for name, module in modules.items():
                _set_data(module, outer[name])

    def data_of(self, name: str) -> dict[str, Any] | None:
        module = sys.modules.get(name)
        if module is None or not is_users_module(module) or _module_dict(module) is self._namespace:
            return None
        return _get_data(module) if self._own is None else self._own.setdefault(name, _get_data(module))


def _get_data(module: ModuleType) -> dict[str, Any]:
    data, definitions = {}, _seen_definitions.setdefault(module, {})
    for key, value in list(_module_dict(module).items()):
        if key.startswith("__") or not key.isidentifier():
            continue
        if _is_definition(value):
            definitions[key] = value
        else:
            data[key] = value
    return data


def _set_data(module: ModuleType, data: Mapping[str, object]) -> None:
    attributes = _module_dict(module)
    for key in _get_data(module).keys() - data.keys():
        if key in (definitions := _seen_definitions[module]):  # a function that something had replaced
            attributes[key] = definitions[key]
        else:
            del attributes[key]
    attributes.update(data)


def _is_definition(value: object) -> bool:
    """Code or a sentinel, which importing gives again. A cell's function that was put there is data."""
    if issubclass(type(value), _DEFINITIONS):
        return issubclass(type(value), ModuleType) or value.__module__ != "__main__"
    return type(value) is object or type(value).__module__ in ("typing", "__future__", "logging")


def _attributes(holder: object) -> dict[str, Any] | None:
    bases = [base for base in type(holder).__mro__ if base.__module__ not in ("abc", "typing")]
    if not all(base in (object, SimpleNamespace) or is_users_class(base) for base in bases):
        return None
    return object.__getattribute__(holder, "__dict__") if type(holder).__dictoffset__ else None


def _module_dict(module: object) -> dict[str, Any]:
    """A lazily loaded module would load if it were asked."""
    attributes: dict[str, Any] = object.__getattribute__(module, "__dict__")
    return attributes


@lru_cache(maxsize=4)
def _loaded_from(folders: tuple[str, ...], _modules_loaded: int) -> list[str]:
    return [
        name
        for name, module in list(sys.modules.items())
        if issubclass(type(module), ModuleType)
        if str(_module_dict(module).get("__file__")).startswith(folders) and is_users_module(module)
    ]


@cache
def _is_users_file(file: str) -> bool:
    is_installed = "site-packages" in file or "dist-packages" in file
    return file.endswith(".py") and not is_installed and not file.startswith(sysconfig.get_path("stdlib"))
