"""Chooses the recipe for any object."""

import builtins
import copyreg
import dataclasses
import enum
import functools
import logging
import types
import typing
from collections.abc import Callable, Collection
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cloudpickle

from agentkernel.world.variables import definitions
from agentkernel.world.variables.blobs import Blobs
from agentkernel.world.variables.classes import class_recipe
from agentkernel.world.variables.connections import connection_rule
from agentkernel.world.variables.left_out import refusal
from agentkernel.world.variables.recipe import Kind, Recipe, Unstorable
from agentkernel.world.variables.repairs import Repair, drop_loose_attributes, repairs_for

if TYPE_CHECKING:
    from agentkernel.world.variables.arrays import Arrays, Columns

Rule = Callable[[Any], Recipe]

# In these packages, whatever is hashed by value cannot change. That does not hold everywhere (torch).
_VALUE_PACKAGES = {
    *("datetime", "dateutil", "decimal", "fractions", "ipaddress", "numpy", "pandas", "pathlib", "pyarrow"),
    *("re", "sympy", "typing", "uuid"),
}
_FROZEN = (
    *(complex, range, enum.Enum, dataclasses.Field, logging.Logger, types.GenericAlias, types.UnionType),
    *(types.MethodDescriptorType, types.WrapperDescriptorType, types.GetSetDescriptorType),
    *(types.EllipsisType, types.NotImplementedType),
)
_FROZEN_NAMES = {
    "datetime.tzinfo",
    "dateutil.tz._common._tzinfo",
    "collections._tuplegetter",
    "_collections._tuplegetter",
    "pandas._libs.sparse.SparseIndex",
}
_SHELLS = (slice, property, classmethod, staticmethod, types.MethodType, types.BuiltinFunctionType)
_NEW = copyreg.__newobj__  # type: ignore[attr-defined]


class _Traits(typing.NamedTuple):
    ancestry: set[str]
    """The full names of the class and its bases, so that no library is imported just to be recognised."""
    kind: Kind
    repairs: list[Repair]


class Reducer:
    """Takes each object apart once in a snapshot, so that what is digested is what is stored."""

    def __init__(
        self,
        namespace: dict[str, Any],
        earlier_columns: "Columns",
        workspace: Path | None,
        modules: Collection[str] = (),
    ) -> None:
        """The data in `modules` is stored. That of any other module is found again by its name."""
        self._modules = modules
        self.workspace = workspace
        self.namespace = namespace
        self.blobs = Blobs()
        self._earlier_columns = earlier_columns
        self._recipes: dict[int, Recipe] = {}
        self._alive: list[object] = []  # an id means something only while its object lives
        self._rules: dict[type, Rule] = {Recipe: lambda recipe: recipe}
        self._scopes: dict[int, Recipe] = {}

    @functools.cached_property
    def _arrays(self) -> "Arrays":
        from agentkernel.world.variables.arrays import Arrays

        return Arrays(self.blobs, self._earlier_columns)

    @property
    def columns(self) -> "Columns":
        """Work that the next snapshot need not repeat."""
        return self._arrays.columns if "_arrays" in vars(self) else {}

    def recipe(self, obj: object) -> Recipe:
        if (recipe := self._recipes.get(id(obj))) is None:
            cls = type(obj)
            if cls not in self._rules:
                self._rules[cls] = self._rule(cls)
            recipe = self._recipes[id(obj)] = self._rules[cls](obj)
            self._alive.append(obj)
        return recipe

    def _rule(self, cls: type) -> Rule:
        if rule := self._definition_rule(cls):
            return rule
        # A class of the user's may change, and must not be kept alive.
        importable = definitions.by_name(cls, self.namespace)
        traits = _library_traits(cls) if importable else _traits(cls)
        return self._data_rule(cls, traits) or self._instance_rule(cls, traits)

    def _definition_rule(self, cls: type) -> Rule | None:
        namespace = self.namespace

        def importable_or(rule: Rule) -> Rule:
            return lambda obj: definitions.by_name(obj, namespace) or rule(obj)

        if issubclass(cls, type):
            return importable_or(class_recipe)
        if issubclass(cls, types.ModuleType):
            return lambda module: definitions.module_recipe(module, namespace)
        scopes = self._scopes
        rules: dict[Any, Rule] = {
            types.FunctionType: importable_or(
                lambda obj: definitions.function_recipe(obj, namespace, scopes)
            ),
            functools._lru_cache_wrapper: importable_or(definitions.lru_cache_recipe),
            types.CodeType: definitions.code_recipe,
            types.CellType: definitions.cell_recipe,
            functools.cached_property: _cached_property_recipe,
            typing.TypeVar: _type_variable_recipe,
            typing.NewType: _new_type_recipe,
        }
        return rules.get(cls)

    def _data_rule(self, cls: type, traits: _Traits) -> Rule | None:
        name = f"{cls.__module__}.{cls.__name__}"
        if name == "numpy.ndarray":
            return self._arrays.recipe
        if name in ("numpy.ma.MaskedArray", "numpy.ma.core.MaskedArray"):
            return _masked_array_recipe
        if name == "pyarrow.lib.ChunkedArray":
            from agentkernel.world.variables.arrow import column_recipe

            return functools.partial(column_recipe, blobs=self.blobs)
        if any(base.startswith("pandas.") for base in traits.ancestry):
            import pandas as pd

            from agentkernel.world.variables import frames

            if issubclass(cls, pd.DataFrame | pd.Series):
                arrays = self._arrays
                return lambda frame: drop_loose_attributes(frame, frames.frame_recipe(frame, arrays))
            if issubclass(cls, pd.Index):
                return functools.partial(frames.index_recipe, arrays=self._arrays)
            if frames.has_own_recipe(cls):
                return functools.partial(frames.values_recipe, arrays=self._arrays)
        return connection_rule(traits.ancestry, self.blobs, self.workspace)

    def _instance_rule(self, cls: type, traits: _Traits) -> Rule:
        _, kind, repairs = traits
        reduce = cloudpickle.Pickler.dispatch_table.get(cls) or methodcaller("__reduce_ex__", 4)
        # Objects such as dataclasses.MISSING and the generator behind random.randint belong to their module.
        residents = {}
        home = definitions.library(cls.__module__, self.namespace)
        if (
            kind is Kind.MUTABLE
            and home is not None
            and home is not builtins
            and cls.__module__ not in self._modules
        ):
            residents = {id(value): name for name, value in list(vars(home).items()) if type(value) is cls}

        def rule(obj: Any) -> Recipe:
            if id(obj) in residents:
                return Recipe(definitions.make_global, (cls.__module__, residents[id(obj)]), kind=Kind.FROZEN)
            recipe = _from_reduce_value(obj, reduce(obj), kind)
            for repair in repairs:
                repair(obj, recipe)
            return recipe

        return rule


def _traits(cls: type) -> _Traits:
    ancestry = {f"{base.__module__}.{base.__name__}" for base in cls.__mro__}
    if problem := refusal(cls, ancestry):
        raise Unstorable(problem)
    return _Traits(ancestry, _kind(cls, ancestry), repairs_for(cls, ancestry))


_library_traits = functools.lru_cache(maxsize=1024)(_traits)


def _kind(cls: Any, ancestry: set[str]) -> Kind:
    by_value = cls.__hash__ not in (None, object.__hash__)
    package = str(cls.__module__).partition(".")[0]
    if issubclass(cls, _FROZEN) or ancestry & _FROZEN_NAMES or (by_value and package in _VALUE_PACKAGES):
        return Kind.FROZEN
    if issubclass(cls, _SHELLS) or (
        issubclass(cls, tuple | str | bytes | int | float) and not cls.__dictoffset__
    ):
        return Kind.SHELL
    if by_value and dataclasses.is_dataclass(cls) and cls.__dataclass_params__.frozen:  # type: ignore[union-attr]
        return Kind.SHELL
    return Kind.MUTABLE


def _from_reduce_value(obj: object, value: Any, kind: Kind) -> Recipe:
    if isinstance(value, str):
        module = getattr(obj, "__module__", None)
        if module == "__main__":
            raise Unstorable(f"needs {value}, which can be pickled only by its name in this session")
        return Recipe(None, kind=Kind.FROZEN, essence=f"{module}:{value}")
    recipe = Recipe(*value)
    recipe.kind = kind
    if recipe.items is not None:
        recipe.items = list(recipe.items)
    if recipe.pairs is not None:
        recipe.pairs = list(recipe.pairs)
    return recipe


def _masked_array_recipe(obj: Any) -> Recipe:
    options = {"fill_value": obj.fill_value, "hard_mask": obj.hardmask}
    return Recipe(make_called, (type(obj), (obj.data, obj.mask), options))


def _cached_property_recipe(obj: Any) -> Recipe:
    return Recipe(type(obj), (obj.func,), {"attrname": obj.attrname, "__doc__": obj.__doc__})


def _type_variable_recipe(obj: Any) -> Recipe:
    options = {name: getattr(obj, f"__{name}__") for name in ("bound", "covariant", "contravariant")}
    return Recipe(
        make_called, (typing.TypeVar, (obj.__name__, *obj.__constraints__), options), kind=Kind.FROZEN
    )


def _new_type_recipe(obj: Any) -> Recipe:
    return Recipe(_NEW, (type(obj),), vars(obj), kind=Kind.FROZEN)


def make_called(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return function(*args, **options)
