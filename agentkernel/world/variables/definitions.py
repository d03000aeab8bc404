"""Recipes for modules, functions and classes.

cloudpickle's own would not do: they copy a function's globals, split shared closure cells, and hand back
the original class object, through which a fork would change its parent.
"""

import abc
import dis
import enum
import functools
import importlib
import marshal
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import MAGIC_NUMBER
from typing import Any

from agentkernel.world.variables.recipe import DESTINATION, Kind, Recipe, Unstorable

_HEAP_TYPE = 1 << 9
_BUILTIN_TYPES = {kind: name for name, kind in vars(types).items() if isinstance(kind, type)}
_FUNCTION_FIELDS = (
    *("__name__", "__qualname__", "__module__", "__doc__", "__defaults__", "__kwdefaults__"),
    *("__annotations__", "__dict__"),
)
_CODE_FIELDS = (
    *("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_cellvars", "co_flags"),
    *("co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_exceptiontable"),
)
_CLASS_CACHES = {"_abc_impl", "__slotnames__"}
_ENUM_TABLES = {
    *("_member_names_", "_member_map_", "_value2member_map_", "_unhashable_values_", "_hashable_values_"),
    "_unhashable_values_map_",
}
_MEMBER_FIELDS = {"_value_", "_name_", "__objclass__", "_sort_order_", "_inverted_"}


def library(name: object, namespace: dict[str, Any]) -> types.ModuleType | None:
    """The module of that name, if another process could import it."""
    module = sys.modules.get(name) if isinstance(name, str) and name != "__main__" else None
    return None if getattr(module, "__dict__", namespace) is namespace else module


def by_name(obj: Any, namespace: dict[str, Any]) -> Recipe | None:
    found: Any = library(getattr(obj, "__module__", None), namespace)
    name = getattr(obj, "__qualname__", "")
    for part in name.split("."):
        found = getattr(found, part, None)
    return Recipe(None, kind=Kind.FROZEN, essence=f"{obj.__module__}:{name}") if found is obj else None


def module_recipe(module: types.ModuleType, namespace: dict[str, Any]) -> Recipe:
    name = module.__name__
    if library(name, namespace) is not module:
        raise Unstorable(f"needs the module {name}, which cannot be imported by name")
    return Recipe(make_module, (name, _submodules(name, len(sys.modules))), kind=Kind.FROZEN, essence=name)


@functools.lru_cache(maxsize=256)
def _submodules(package: str, _modules_loaded: int) -> str:
    """`import a.b` binds only `a`, so a new process has to be told about `a.b`."""
    names = (name for name in list(sys.modules) if name.startswith(f"{package}.") and "._" not in name)
    return " ".join(sorted(name.removeprefix(package) for name in names))


def make_module(name: str, submodules: str = "") -> types.ModuleType:
    module = importlib.import_module(name)
    for suffix in submodules.split():
        if name + suffix not in sys.modules:
            with suppress(ImportError):  # the package is of use without it
                importlib.import_module(name + suffix)
    return module


def make_global(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def code_recipe(code: types.CodeType) -> Recipe:
    # File names and line numbers differ each time a cell is run, so they are stored but not digested.
    essence = tuple(getattr(code, name) for name in _CODE_FIELDS)
    return Recipe(make_code, (MAGIC_NUMBER, marshal.dumps(code, 2)), kind=Kind.FROZEN, essence=essence)


def make_code(magic: bytes, data: bytes) -> Any:
    if magic != MAGIC_NUMBER:
        raise ValueError("its code was compiled by another version of Python")
    return marshal.loads(data)


def cell_recipe(cell: types.CellType) -> Recipe:
    try:
        return Recipe(make_cell, state={"cell_contents": cell.cell_contents}, fill=fill_attributes)
    except ValueError:
        return Recipe(make_cell)


def make_cell() -> types.CellType:
    return types.CellType()


def fill_attributes(obj: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(obj, name, value)


def function_recipe(function: Any, namespace: dict[str, Any], scopes: dict[int, Recipe]) -> Recipe:
    """`scopes` holds a stand-in for each dict of globals that is neither `namespace` nor a library's."""
    home = function.__globals__
    module = library(home.get("__name__"), namespace)
    scope: Recipe | str | None = None
    used = {}
    if module is not None and vars(module) is home:
        scope = module.__name__
    elif home is not namespace:
        used = {name: home[name] for name in _global_names(function.__code__) if name in home}
        scope = scopes.setdefault(id(home), Recipe(dict)) if used else Recipe(dict, kind=Kind.FROZEN)
    fields = {name: getattr(function, name) for name in _FUNCTION_FIELDS}
    args = (function.__code__, scope, function.__closure__)
    return Recipe(make_function, args, (fields, used), fill=fill_function)


def _global_names(code: types.CodeType) -> Iterator[str]:
    yield from (
        op.argval for op in dis.get_instructions(code) if op.opname.endswith(("_GLOBAL", "LOAD_NAME"))
    )
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _global_names(constant)


def make_function(code: types.CodeType, scope: dict[str, Any] | str | None, closure: Any) -> Any:
    if scope is None:
        scope = DESTINATION.get().namespace
    elif isinstance(scope, str):
        scope = vars(importlib.import_module(scope))
    return types.FunctionType(code, scope, closure=closure)


def fill_function(function: Any, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    fields, used = state
    fill_attributes(function, fields)
    function.__globals__.update(used)


def lru_cache_recipe(wrapper: Any) -> Recipe:
    state = {name: value for name, value in vars(wrapper).items() if name != "cache_parameters"}
    return Recipe(make_lru_cache, (wrapper.__wrapped__, wrapper.cache_parameters()), state)


def make_lru_cache(function: Any, parameters: dict[str, Any]) -> Any:
    wrapper = functools.lru_cache(**parameters)(function)
    kept = wrapper.cache_parameters
    vars(wrapper).clear()  # `function` may not have its own attributes yet
    vars(wrapper)["cache_parameters"] = kept
    return wrapper


def class_recipe(cls: type) -> Recipe:
    """The pickler adds the class's tag to the arguments, once it knows all the classes of the snapshot."""
    if cls in _BUILTIN_TYPES:
        return Recipe(make_global, ("types", _BUILTIN_TYPES[cls]), kind=Kind.FROZEN)
    if not cls.__flags__ & _HEAP_TYPE:
        raise Unstorable(f"needs the class {cls.__name__}, which cannot be imported by name")
    attributes = _own_attributes(cls)
    body: dict[str, Any] = {
        name: attributes[name] for name in ("__module__", "__slots__", "__orig_bases__") if name in attributes
    }
    body["__qualname__"] = cls.__qualname__
    values, extras = _members(cls) if isinstance(cls, enum.EnumType) else ({}, {})
    virtual = [ref() for ref in abc._get_dump(cls)[0]] if isinstance(cls, abc.ABCMeta) else []  # type: ignore[attr-defined]
    args = (type(cls), cls.__name__, cls.__bases__, body, values)
    essence = (args, sorted(attributes.items()), extras, set(virtual))
    return Recipe(
        make_class, args, (attributes, extras, virtual), fill=fill_class, kind=Kind.CLASS, essence=essence
    )


def _own_attributes(cls: type) -> dict[str, Any]:
    """All but what Python puts there itself, when the class is made or first read."""
    made = _CLASS_CACHES | ({*_ENUM_TABLES, *cls.__members__} if isinstance(cls, enum.EnumType) else set())
    slots = (types.MemberDescriptorType, types.GetSetDescriptorType)
    return {
        name: value
        for name, value in vars(cls).items()
        if name not in made
        and not (isinstance(value, slots) and value.__objclass__ is cls)
        and not (name == "__annotations__" and not value)
    }


def _members(cls: Any) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """An enum's values, and the attributes that its members were given."""
    values, extras = {}, {}
    for name, member in cls.__members__.items():
        if cls._member_type_ is not object and member != member._value_:
            raise Unstorable(f"needs the enum {cls.__name__}, whose members differ from their values")
        values[name] = member._value_
        extras[name] = {key: value for key, value in vars(member).items() if key not in _MEMBER_FIELDS}
    return values, extras


def make_class(
    tag: str, meta: Any, name: str, bases: tuple[type, ...], body: dict[str, Any], values: dict[str, Any]
) -> type:
    destination = DESTINATION.get()
    if tag not in destination.classes:
        # Hooks of metaclasses and bases ran when the class was defined, and their work is in the snapshot.
        maker: Any = next(kind for kind in (enum.EnumType, abc.ABCMeta, type) if issubclass(meta, kind))
        contents = maker.__prepare__(name, bases)
        for key, value in {**body, **values}.items():
            contents[key] = value
        if values:
            contents["__init__"] = lambda *_: None
        with _without_subclass_hooks(bases, destination.namespace):
            destination.classes[tag] = maker.__new__(meta, name, bases, contents)
        destination.unfilled.add(destination.classes[tag])
    return destination.classes[tag]


@contextmanager
def _without_subclass_hooks(bases: tuple[type, ...], namespace: dict[str, Any]) -> Iterator[None]:
    hooks = {
        cls: vars(cls)["__init_subclass__"]
        for base in bases
        for cls in base.__mro__
        if "__init_subclass__" in vars(cls) and not by_name(cls, namespace)
    }
    try:
        for cls in hooks:
            type.__setattr__(cls, "__init_subclass__", classmethod(lambda _: None))
        yield
    finally:
        for cls, hook in hooks.items():
            type.__setattr__(cls, "__init_subclass__", hook)


def fill_class(cls: Any, state: tuple[dict[str, Any], dict[str, dict[str, Any]], list[type]]) -> None:
    unfilled = DESTINATION.get().unfilled
    if cls not in unfilled:
        return
    attributes, extras, virtual = state
    for name in _own_attributes(cls).keys() - attributes.keys():
        type.__delattr__(cls, name)
    for name, value in attributes.items():
        type.__setattr__(cls, name, value)
    for name, extra in extras.items():
        vars(cls[name]).update(extra)
    for subclass in virtual:
        cls.register(subclass)
    unfilled.remove(cls)
