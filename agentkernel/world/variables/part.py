"""A namespace as a part of the world."""

import builtins
import sys
import types
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agentkernel.core.chunks import Chunks
from agentkernel.core.errors import StoreError
from agentkernel.core.parts import Entry, Manifest
from agentkernel.core.secrets import remember_variables
from agentkernel.world.variables import randomness
from agentkernel.world.variables.connections import refill
from agentkernel.world.variables.left_out import Placeholder, identity_digest, is_skipped
from agentkernel.world.variables.pickles import GroupPickle, load
from agentkernel.world.variables.recipe import Destination
from agentkernel.world.variables.reducer import Reducer
from agentkernel.world.variables.summary import summarize
from agentkernel.world.variables.survey import Survey, describe, problem_from

_MODULE = "__agentkernel_module__"


def new_namespace() -> dict[str, Any]:
    """The dict of a fresh `__main__` module."""
    module = types.ModuleType("__main__")
    vars(module).update({"__builtins__": builtins, _MODULE: module})
    return vars(module)


class _Main:
    """Serves as `__main__` for a namespace that has no module."""


class Variables:
    """Snapshots and restores the variables of `namespace`, and the states of the random generators.

    `only` names the only variables to store. An `isolated` part has its own `__main__` and random states,
    which are the process's only inside `active()`.

    An entry's `detail` has `shares`, the variables that are restored with it, and `links`, a token for each
    variable to which it is tied. Between two variables with unchanged digests, a changed link means that a
    copy became an alias or the reverse; restore both to take that back.
    """

    def __init__(
        self,
        namespace: dict[str, Any],
        chunks: Chunks,
        *,
        only: Collection[str] | None = None,
        isolated: bool = False,
        workspace: Path | None = None,
    ) -> None:
        self._workspace = workspace
        self._namespace = namespace
        self._chunks = chunks
        self._only = None if only is None else frozenset(only)
        self._isolated = isolated
        self._randomness = randomness.Randomness(isolated)
        self._columns: dict[str, Any] = {}
        self._pins: list[object] = []

    def snapshot(self) -> Manifest:
        values = self._variables() | self._randomness.states()
        survey = self._survey(values)
        manifest: dict[str, Entry] = {}
        for group, pickled in self._pickle(values, survey):
            chunks, links = pickled.store(self._chunks), survey.links(group)
            for name in group:
                detail: dict[str, Any] = {"summary": summarize(name, values[name]), "pickle": pickled.keys}
                detail["shares"] = [other for other in group if other != name]
                detail["links"] = links[name]
                if survey.prints[name].classes:
                    detail["has_classes"] = True
                manifest[name] = Entry(survey.prints[name].digest, chunks, detail)

        pins: list[object] = []
        for name in values.keys() - manifest.keys():
            value = values[name]
            if type(value) is Placeholder and value._name == name:
                manifest[name] = value._entry
            else:
                problem = survey.problems.get(name, "is not among the variables chosen for snapshots")
                detail = {"summary": type(value).__name__, "shares": [], "links": {}}
                manifest[name] = Entry(identity_digest(value, pins), (), detail, problem)
        self._pins, self._columns = pins, survey.reducer.columns
        return {name: manifest[name] for name in values}

    def restore(self, manifest: Manifest, names: Collection[str]) -> Mapping[str, str]:
        """Also restores whatever shares an object with one of `names` in `manifest`."""
        problems = {name: entry.problem for name in names if (entry := manifest.get(name)) and entry.problem}
        groups = _groups(manifest, [name for name in names if name in manifest and name not in problems])
        destination = Destination(self._namespace, self._chunks, self._workspace)
        if any(manifest[name].detail.get("has_classes") for group in groups for name in group):
            destination.classes = self._survey(self._variables()).classes

        values, failures = _load(manifest, groups, destination)
        for group in failures:  # they are tried again below, when it is too late for a StoreError
            for key in manifest[group[0]].chunks:
                self._chunks.get(key)

        for name in names:
            if name not in manifest:
                self._namespace.pop(name, None)
        while values:
            self._bind({name: values[name] for name in manifest if name in values})
            # A class's own unpickling code may have been waiting for these globals.
            values, failures = _load(manifest, list(failures), destination)

        problems |= {name: problem for group, problem in failures.items() for name in group}
        for name, problem in problems.items():
            vacant = name not in self._namespace or type(self._namespace[name]) is Placeholder
            if vacant and name not in randomness.NAMES:
                self._namespace[name] = Placeholder(name, manifest[name], problem)
        return problems

    @contextmanager
    def active(self) -> Iterator[None]:
        if not self._isolated:
            yield
            return
        module: Any = self._namespace.get(_MODULE)
        if getattr(module, "__dict__", None) is not self._namespace:
            module = _Main()
            module.__dict__ = self._namespace
        outer = sys.modules["__main__"]
        try:
            sys.modules["__main__"] = module
            with self._randomness.active():
                yield
        finally:
            sys.modules["__main__"] = outer

    def close(self) -> None:
        self._columns, self._pins = {}, []

    def _variables(self) -> dict[str, Any]:
        return {name: value for name, value in list(self._namespace.items()) if not is_skipped(name, value)}

    def _survey(self, values: Mapping[str, object]) -> Survey:
        chosen = {
            name: value
            for name, value in values.items()
            if self._only is None or name in self._only or name in randomness.NAMES
        }
        secret = dict.fromkeys(remember_variables(values), "holds a secret key")
        kept = {name: value for name, value in chosen.items() if name not in secret}
        survey = Survey(kept, Reducer(self._namespace, self._columns, self._workspace))
        survey.problems |= secret
        return survey

    def _pickle(
        self, values: Mapping[str, object], survey: Survey
    ) -> Iterator[tuple[list[str], GroupPickle]]:
        """Each group with its pickle. What fails is added to the survey's problems."""

        def attempt(group: list[str]) -> GroupPickle | str:
            try:
                return GroupPickle({name: values[name] for name in group}, survey)
            except Exception as error:  # noqa: BLE001 - pickling runs the value's own code
                return problem_from(error)

        groups = survey.groups(survey.prints)
        while groups:
            group = groups.pop()
            if not isinstance(result := attempt(group), str):
                yield group, result
                continue
            alone = {name: attempt([name]) for name in group} if len(group) > 1 else {}
            culprits = {name: why for name, why in alone.items() if isinstance(why, str)}
            survey.problems |= culprits or dict.fromkeys(group, result)
            groups += survey.groups([name for name in group if name not in survey.problems])

    def _bind(self, values: Mapping[str, object]) -> None:
        for name, value in values.items():
            if name in randomness.NAMES:
                self._randomness.set(name, value)
            elif not refill(self._namespace.get(name), value):
                self._namespace[name] = value


def _groups(manifest: Manifest, names: Collection[str]) -> list[tuple[str, ...]]:
    members: dict[tuple[str, ...], list[str]] = {}
    for name, entry in manifest.items():
        members.setdefault(tuple(entry.detail.get("pickle", ())), []).append(name)
    wanted = set(names)
    return [tuple(group) for group in members.values() if not wanted.isdisjoint(group)]


def _load(
    manifest: Manifest, groups: list[tuple[str, ...]], destination: Destination
) -> tuple[dict[str, Any], dict[tuple[str, ...], str]]:
    """The values of the groups that load, and why each of the others does not."""
    values, failures = {}, {}
    for group in groups:
        try:
            loaded = load(manifest[group[0]].detail["pickle"], destination)
            values.update({name: loaded[name] for name in group})
        except StoreError:
            raise
        except Exception as error:  # noqa: BLE001 - unpickling runs the value's own code
            failures[group] = f"cannot be unpickled here ({describe(error)})"
    return values, failures
