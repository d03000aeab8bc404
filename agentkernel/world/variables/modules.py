"""The data in the user's own modules and their classes: `settings.RATE`, `settings.Config.lr`."""

import abc
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from agentkernel.core.parts import Entry
from agentkernel.world.variables.left_out import Identities
from agentkernel.world.variables.users_code import (
    has_only_users_bases,
    is_users_module,
    modules_that,
    own_dict,
)

_DEFINITIONS = (type, FunctionType, BuiltinFunctionType, ModuleType)
_BOOKKEEPING = ("__", "_abc_", "_is_protocol", "_is_runtime_protocol")
_RELOADED = "was reloaded, and stays so until the module is reloaded again"
_seen_definitions: WeakKeyDictionary[ModuleType, dict[str, object]] = WeakKeyDictionary()


def module_entry(module: str) -> str:
    """The name of the hidden entry that owns a module's members."""
    return f"<module {module}>"


def is_module_entry(name: str) -> bool:
    return name.startswith("<module ")


def entries_of(module: str, identities: Identities) -> dict[str, Entry]:
    """The entry that owns its members, and one for its code, which no snapshot holds but a reload changes."""
    owner = module_entry(module)
    loading = identities.of(own_dict(sys.modules[module]).get("__spec__"))
    place = {"owner": owner, "path": [module, "__spec__"], "in_module": True}
    return {
        owner: Entry("module", detail={"members": module}),
        f"{module} (its code)": Entry(loading, (), {"summary": "module", **place}, _RELOADED),
    }


class Modules:
    """An isolated world has its own data for each module, which is swapped in while it is active."""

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
                names.add(own_dict(value).get("__name__", ""))
            elif type(value) in (FunctionType, type, abc.ABCMeta):
                names.add(str(value.__module__))
        return {name: data for name in sorted(names) if (data := self.data_of(name)) is not None}

    def data_of(self, name: str) -> dict[str, Any] | None:
        module = sys.modules.get(name)
        if module is None or not is_users_module(module) or own_dict(module) is self._namespace:
            return None
        return _get_data(module) if self._own is None else self._own.setdefault(name, _get_data(module))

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


def _get_data(module: ModuleType) -> dict[str, Any]:
    """A class's attribute has a key such as `Config.lr`."""
    attributes = list(own_dict(module).items())
    for name, cls in _classes(module).items():
        attributes += [(f"{name}.{key}", value) for key, value in list(vars(cls).items())]
    data, definitions = {}, _seen_definitions.setdefault(module, {})
    for key, value in attributes:
        holder, _, name = key.rpartition(".")
        if name.startswith(_BOOKKEEPING) or not name.isidentifier():
            continue
        is_descriptor = holder and type(value) is not FunctionType and hasattr(type(value), "__get__")
        if is_descriptor or _is_definition(value):
            definitions[key] = value
        else:
            data[key] = value
    return data


def _set_data(module: ModuleType, data: Mapping[str, object]) -> None:
    gone, classes = _get_data(module).keys() - data.keys(), _classes(module)
    replaced = {key: value for key, value in _seen_definitions[module].items() if key in gone}
    for key in gone - replaced.keys():
        holder, _, name = key.rpartition(".")
        delattr(classes[holder] if holder else module, name)
    for key, value in {**replaced, **data}.items():
        holder, _, name = key.rpartition(".")
        if not holder:
            own_dict(module)[name] = value
        elif holder in classes:
            setattr(classes[holder], name, value)


def _classes(module: ModuleType) -> dict[str, type]:
    """The plain classes that it defines. A library's base or metaclass has its own uses for attributes."""
    attributes = own_dict(module)
    return {
        name: value
        for name, value in list(attributes.items())
        if type(value) is type or type(value) is abc.ABCMeta
        if (value.__module__, value.__name__) == (attributes.get("__name__"), name)
        if has_only_users_bases(value)
    }


def _is_definition(value: object) -> bool:
    """Code or a sentinel, which importing gives again. A cell's function that was put there is data."""
    if issubclass(type(value), _DEFINITIONS):
        return issubclass(type(value), ModuleType) or value.__module__ != "__main__"
    return type(value) is object or type(value).__module__ in ("typing", "__future__", "logging")


@lru_cache(maxsize=4)
def _loaded_from(folders: tuple[str, ...], _modules_loaded: int) -> list[str]:
    return [
        name
        for name in modules_that(is_users_module)
        if issubclass(type(module := sys.modules.get(name)), ModuleType)
        if str(own_dict(module).get("__file__")).startswith(folders)
    ]
