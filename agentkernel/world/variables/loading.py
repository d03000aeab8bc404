"""Reading groups of variables back from their pickles."""

import io
import pickle
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from agentkernel.core.errors import StoreError
from agentkernel.core.parts import Manifest
from agentkernel.world.variables.groups import Key
from agentkernel.world.variables.in_place import InPlace, Originals
from agentkernel.world.variables.recipe import DESTINATION, Destination
from agentkernel.world.variables.relocation import Relocation
from agentkernel.world.variables.survey import describe

Substitute = Callable[[int, Any], Any]
"""Given each object of a pickle with its number, just as it is made. Returns the object to use."""


def groups_of(manifest: Manifest, names: Collection[str]) -> dict[Key, list[str]]:
    """The groups that hold any of `names`."""
    groups: dict[Key, list[str]] = {}
    for name, entry in manifest.items():
        groups.setdefault(tuple(entry.detail.get("pickle", ())), []).append(name)
    wanted = set(names)
    return {key: group for key, group in groups.items() if not wanted.isdisjoint(group)}


def load_groups(
    manifest: Manifest,
    groups: Mapping[Key, list[str]],
    originals: Mapping[Key, Originals],
    destination: Destination,
    relocation: Relocation | None,
    bind: Callable[[Mapping[str, object]], None],
) -> dict[str, str]:
    """Load the groups, and give their values to `bind`. Returns why each name that does not load fails.

    Nothing is changed until every chunk has been read.
    """
    trial = replace(destination, classes=dict(destination.classes), unfilled=set())
    in_place = any(originals.values())
    loaded, failures = _load_copies(groups, trial if in_place else destination, relocation)
    for key in failures:  # they are tried again below, when it is too late for a StoreError
        for chunk in manifest[groups[key][0]].chunks:
            destination.chunks.get(chunk)
    while loaded:
        for key in sorted(loaded, key=lambda key: not originals[key]) if in_place else ():
            if originals[key] or any(manifest[name].detail.get("has_classes") for name in groups[key]):
                loaded[key] = _load_in_place(key, originals[key], destination, relocation) or loaded[key]
        bind({name: values[name] for key, values in loaded.items() for name in groups[key]})
        # A class's own unpickling code may have been waiting for these globals.
        loaded, failures = _load_copies(list(failures), trial if in_place else destination, relocation)
    return {name: problem for key, problem in failures.items() for name in groups[key]}


def _load_copies(
    keys: Collection[Key], destination: Destination, relocation: Relocation | None
) -> tuple[dict[Key, dict[str, Any]], dict[Key, str]]:
    loaded, failures = {}, {}
    for key in keys:
        try:
            loaded[key] = _load(key, destination, relocation)
        except StoreError:
            raise
        except Exception as error:  # noqa: BLE001 - unpickling runs the value's own code
            failures[key] = f"cannot be unpickled here ({describe(error)})"
    return loaded, failures


def _load_in_place(
    key: Key, originals: Originals, destination: Destination, relocation: Relocation | None
) -> dict[str, Any] | None:
    in_place = InPlace(originals, destination)
    try:
        values = _load(key, destination, None if originals else relocation, in_place.substitute)
    except Exception:  # noqa: BLE001 - the copy that did load will serve
        in_place.give_up()
        return None
    in_place.finish()
    return values


def _load(
    key: Key, destination: Destination, relocation: Relocation | None, substitute: Substitute | None = None
) -> dict[str, Any]:
    data = b"".join(map(destination.chunks.get, key))
    if relocation and relocation.may_apply(data):
        substitute = relocation.substitute
    unpickler = _Unpickler(data, substitute) if substitute else pickle.Unpickler(io.BytesIO(data))
    token = DESTINATION.set(destination)
    try:
        # From a frame of the namespace, since a statsmodels formula looks there for the names that it uses.
        values: dict[str, Any] = eval("load()", destination.namespace, {"load": unpickler.load})
        return values
    finally:
        DESTINATION.reset(token)


class _Unpickler(pickle._Unpickler):
    """Python's own, since the faster one in C has no such hook."""

    def __init__(self, data: bytes, substitute: Substitute) -> None:
        super().__init__(io.BytesIO(data))
        self._substitute = substitute

    def _memoize(self: Any) -> None:
        number = len(self.memo)
        self.memo[number] = self.stack[-1] = self._substitute(number, self.stack[-1])

    dispatch = {**pickle._Unpickler.dispatch, pickle.MEMOIZE[0]: _memoize}  # noqa: RUF012
