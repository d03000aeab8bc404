"""Corrections for objects whose own way of pickling is unsteady, lossy or has side effects."""

import copyreg
import functools
import itertools
import types
from collections.abc import Callable, Collection
from typing import Any

import cloudpickle

from agentkernel.world.variables.recipe import Kind, Recipe

Repair = Callable[[Any, Recipe], None]


def repairs_for(cls: Any, ancestry: set[str]) -> list[Repair]:
    repairs = [repair for name, repair in _BY_ANCESTOR.items() if name in ancestry]
    caches = {
        name
        for base in cls.__mro__
        for name, value in vars(base).items()
        if isinstance(value, functools.cached_property)
    }
    if any(name.startswith("matplotlib.") for name in ancestry):
        caches |= {"_parents", "_number"}  # a transform's dict of addresses, and pyplot's count of figures
    if caches:
        repairs.append(functools.partial(_leave_out_of_digest, caches))
    if any(name.startswith("pandas.") for name in ancestry):
        repairs.append(functools.partial(_drop, "_cache"))
    if issubclass(cls, BaseException) and cls.__reduce__ is BaseException.__reduce__:
        repairs.append(_skip_exception_init)
    if not hasattr(cls, "__setstate__") and (hasattr(cls, "__getattr__") or issubclass(cls, dict)):
        repairs.append(_fill_directly)
    return repairs


def loose_attributes(frame: object) -> list[str]:
    """Those that were set on a frame and cannot be pickled, as patsy's are. pandas would leave them out."""
    return [name for name, value in vars(frame).items() if name[0] != "_" and not can_pickle(value)]


def can_pickle(value: object) -> bool:
    try:
        cloudpickle.dumps(value)
    except Exception:  # noqa: BLE001 - pickling runs the value's own code
        return False
    return True


def drop_loose_attributes(frame: object, recipe: Recipe) -> Recipe:
    for name in loose_attributes(frame):
        _drop(name, frame, recipe)
    return recipe


def _drop(name: str, _: object, recipe: Recipe) -> None:
    if type(recipe.state) is dict:
        recipe.state = {key: value for key, value in recipe.state.items() if key != name} or None


def _leave_out_of_digest(names: Collection[str], _: object, recipe: Recipe) -> None:
    if recipe.state is None or type(recipe.state) is dict:
        state = recipe.state or {}
        rest = {key: state[key] for key in sorted(state, key=str) if key not in names}
        recipe.essence = (recipe.call, recipe.args, rest, recipe.items, recipe.pairs)
        recipe.caches = [value for key, value in state.items() if key in names]


def _skip_exception_init(error: BaseException, recipe: Recipe) -> None:
    """Pickle would pass `args` to an `__init__` that takes something else."""
    if isinstance(type(error).__init__, types.FunctionType):
        recipe.call, recipe.args = copyreg.__newobj__, (type(error), *error.args)  # type: ignore[attr-defined]


def _fill_directly(obj: object, recipe: Recipe) -> None:
    """Pickle would look for `__setstate__` on the empty object, which few a `__getattr__` survives."""
    if recipe.fill is None and (recipe.state is obj or type(recipe.state) is dict):
        recipe.fill = fill_dict


def fill_dict(obj: object, state: dict[str, Any]) -> None:
    if state is obj:  # a dict whose keys are its attributes
        object.__setattr__(obj, "__dict__", state)
    else:
        vars(obj).update(state)


def _ignore_order(members: Any, recipe: Recipe) -> None:
    recipe.essence = (recipe.call, frozenset(members), recipe.state)


def _put_back_callback_id(registry: Any, recipe: Recipe) -> None:
    """Pickling a matplotlib registry uses up its next id."""
    if isinstance(next_id := recipe.state.get("_cid_gen"), int):
        registry._cid_gen = itertools.count(next_id)


def _freeze_if_empty(proxy: Any, recipe: Recipe) -> None:
    if not proxy:  # every dataclass field holds the same one
        recipe.kind = Kind.FROZEN


_BY_ANCESTOR: dict[str, Repair] = {
    "builtins.set": _ignore_order,
    "builtins.frozenset": _ignore_order,
    "builtins.mappingproxy": _freeze_if_empty,
    "matplotlib.cbook.CallbackRegistry": _put_back_callback_id,
    "matplotlib.figure.Figure": functools.partial(_drop, "_restore_to_pylab"),
}
