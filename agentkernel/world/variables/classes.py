"""Recipes for classes that no module can supply.

cloudpickle's own would hand back the original class object, through which a fork would change its parent.
"""

import abc
import enum
import types
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agentkernel.world.variables.definitions import annotations_of, by_name, make_global
from agentkernel.world.variables.recipe import DESTINATION, Kind, Recipe, Unstorable

_HEAP_TYPE = 1 << 9
_BUILTIN_TYPES = {kind: name for name, kind in vars(types).items() if isinstance(kind, type)}
_INCIDENTAL = {
    "_abc_impl",
    "__slotnames__",
    "__firstlineno__",
    "__annotations__",
    "__annotations_cache__",
    "__annotate_func__",
}
_ENUM_TABLES = {
    *("_member_names_", "_member_map_", "_value2member_map_", "_unhashable_values_", "_hashable_values_"),
    "_unhashable_values_map_",
}
_MEMBER_FIELDS = {"_value_", "_name_", "__objclass__", "_sort_order_", "_inverted_"}


def class_recipe(cls: type) -> Recipe:
    """The pickler adds the class's tag to the arguments, once it knows all the classes of the snapshot."""
    if cls in _BUILTIN_TYPES:
        return Recipe(make_global, ("types", _BUILTIN_TYPES[cls]), kind=Kind.FROZEN)
    if not cls.__flags__ & _HEAP_TYPE:
        raise Unstorable(f"needs the class {cls.__name__}, which cannot be imported by name")
    attributes = _own_attributes(cls)
    if annotations := annotations_of(cls):
        attributes["__annotations__"] = annotations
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
    made = _INCIDENTAL | ({*_ENUM_TABLES, *cls.__members__} if isinstance(cls, enum.EnumType) else set())
    slots = (types.MemberDescriptorType, types.GetSetDescriptorType)
    return {
        name: value
        for name, value in vars(cls).items()
        if name not in made and not (isinstance(value, slots) and value.__objclass__ is cls)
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
