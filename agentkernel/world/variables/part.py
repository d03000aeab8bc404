"""A namespace as a part of the world."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agentkernel.core.errors import ConflictError
from agentkernel.core.parts import NO_ROOM, Entry, Manifest
from agentkernel.core.store.chunks import Chunks
from agentkernel.world.variables import randomness
from agentkernel.world.variables.environment import Environment
from agentkernel.world.variables.groups import Group, Groups, Key
from agentkernel.world.variables.in_place import Originals
from agentkernel.world.variables.left_out import Identities, is_skipped
from agentkernel.world.variables.loading import groups_of, load_groups
from agentkernel.world.variables.main_module import as_main
from agentkernel.world.variables.modules import Modules, entries_of, is_module_entry
from agentkernel.world.variables.places import Detail, Places
from agentkernel.world.variables.reach import Contents, OtherThreads, Reach
from agentkernel.world.variables.recipe import Destination
from agentkernel.world.variables.reducer import Reducer
from agentkernel.world.variables.relocation import Relocation
from agentkernel.world.variables.saving import Saving
from agentkernel.world.variables.survey import Survey
from agentkernel.world.variables.tracking import ActionTracker


class Variables:
    """Snapshots and restores the variables of `namespace`, and the states of the random generators.

    `only` names the only variables to store. An `isolated` part has its own `__main__`, random states, module
    data and environment, which are the process's only inside `active()`. With a `workspace`, the `members` of
    the user's modules and of objects that are left out get entries too.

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
        relocation: Relocation | None = None,
    ) -> None:
        self.latest: Manifest = {}
        self._namespace = namespace
        self._chunks = chunks
        self._only = None if only is None else frozenset({*only, *randomness.NAMES})
        self._isolated = isolated
        self._workspace = workspace
        self._relocation = relocation
        self._has_members = workspace is not None and only is None
        folders = [folder for folder in (workspace, relocation and relocation.origin) if folder]
        self._modules = Modules(namespace, folders if self._has_members else [], isolated)
        self._randomness = randomness.Randomness(isolated)
        self._environment = Environment()
        self._places = Places(namespace, self._modules, self._randomness)
        self._groups = Groups()
        self._scope: list[Reach] = []
        """During an action, what it and the other threads can change."""
        self._columns: dict[str, Any] = {}
        self._identities = Identities()

    def snapshot(self) -> Manifest:
        modules = self._modules.data()
        reducer = Reducer(self._namespace, self._columns, self._workspace, modules.keys())
        saving = Saving(reducer, self._only, list(filter(self._is_unchanged, self._groups.latest)))
        saving.add(self._variables() | self._randomness.states(), modules)
        if self._has_members:
            saving.add_members_of(list(saving.values))
        self._groups.latest = saving.store(self._chunks)

        self._identities.release()
        stored = {name: entry for group in self._groups.latest for name, entry in group.entries.items()}
        manifest = {
            name: stored.get(name) or saving.left_out(name, self._identities) for name in saving.values
        }
        for module in modules:
            manifest |= entries_of(module, self._identities)
        self._columns = self._columns | reducer.columns if saving.carried else reducer.columns
        self.latest = manifest
        return manifest

    def restore(self, manifest: Manifest, names: Collection[str]) -> Mapping[str, str]:
        """Also restores whatever shares an object with one of `names` in `manifest`."""
        modules = [manifest[n].detail["members"] for n in names if n in manifest and is_module_entry(n)]
        details = {name: manifest[name].detail if name in manifest else self._detail(name) for name in names}
        names = [name for name in names if self._places.exists(name, details[name])]
        problems = {name: entry.problem for name in names if (entry := manifest.get(name)) and entry.problem}
        groups = groups_of(manifest, [name for name in names if name in manifest and name not in problems])
        touched = {*names, *(name for group in groups.values() for name in group)}
        originals = self._originals(groups, touched)
        destination = Destination(self._namespace, self._chunks, self._workspace)
        if any(manifest[name].detail.get("has_classes") for group in groups.values() for name in group):
            destination.classes = self._live_classes()

        def bind(values: Mapping[str, object]) -> None:
            for name in filter(values.__contains__, manifest):
                try:
                    self._places.set(name, manifest[name].detail, values[name])
                except ConflictError:
                    problems[name] = "is a database with a transaction or a query of yours under way"

        self._groups.forget(touched)
        problems |= load_groups(manifest, groups, originals, destination, self._relocation, bind)
        for name in names:
            if name not in manifest:
                self._places.remove(name, details[name])
        for module in modules:  # in a fork, which must not have what the module has gained since
            keys = (key for key in self._modules.data().get(module, ()) if f"{module}.{key}" not in manifest)
            self._modules.assign(module, {}, list(keys))
        problems = {name: problem for name, problem in problems.items() if self._is_missed(manifest[name])}
        for name, problem in problems.items():
            self._places.stand_in(name, manifest[name], problem)
        return problems

    @contextmanager
    def tracking(
        self, code: str | None, take_snapshot: Callable[[], object], *, guard_maps: bool
    ) -> Iterator[ActionTracker]:
        """Enclose one action, its snapshots and any rollback. Large values beyond its reach are not read."""
        threads, reach = OtherThreads(), Reach.of_code(self._namespace, code, self._modules.data().values())
        try:
            self._scope = [reach, *([threads.reach(self._namespace)] if threads else [])]
            if threads:
                take_snapshot()  # they have been at work since the last
            with self._groups.acting(reach.objects):
                yield ActionTracker(
                    self._namespace,
                    code,
                    reach,
                    threads,
                    self.latest,
                    self._unstored(),
                    self._identities.count_change,
                    guard_maps,
                )
        finally:
            self._scope = []

    def value_of(self, name: str) -> object:
        """The live value behind an entry of the latest snapshot."""
        return self._places.get(name, self._detail(name))

    def ids_in(self, name: str) -> set[int]:
        """The ids of the mutable objects in a value, and in those that share any with it."""
        return next((group.ids for group in self._groups.latest if name in group.entries), set())

    def used_by(self, code: str, names: Collection[str], *, loosely: bool = False) -> list[str]:
        """Those of these entries that the code reads, itself or by way of the user's functions.

        `loosely` counts any that it might get at.
        """
        used = (Reach.of_code if loosely else Reach.read_by)(self._namespace, code)
        return [
            name
            for name in names
            if name in self.latest and used.includes(name, self.value_of(name), self.ids_in(name))
        ]

    @contextmanager
    def active(self) -> Iterator[None]:
        if not self._isolated:
            yield
            return
        with (
            as_main(self._namespace),
            self._randomness.active(),
            self._environment.active(),
            self._modules.active(),
        ):
            yield

    def pause(self, finished: bool) -> None:
        """The user takes over, and whatever they delete must be freed."""
        self._groups.latest = [group for group in self._groups.latest if group.graph and not finished]

    def close(self) -> None:
        self._columns, self._groups.latest = {}, []
        self._identities.release()

    def _variables(self) -> dict[str, Any]:
        return {name: value for name, value in list(self._namespace.items()) if not is_skipped(name, value)}

    def _unstored(self) -> dict[str, object]:
        """The values whose entries do not show a change in place."""
        return {
            name: self.value_of(name)
            for name, entry in self.latest.items()
            if entry.problem and entry.problem != NO_ROOM and "members" not in entry.detail
        }

    def _is_unchanged(self, group: Group) -> bool:
        if not group.is_large:
            return False
        in_scope = (
            r.includes(name, self.value_of(name), group.ids) for r in self._scope for name in group.entries
        )
        if self._scope and not any(in_scope):
            return True
        return group.graph is not None and group.graph.is_unchanged()

    def _originals(self, keys: Collection[Key], touched: set[str]) -> dict[Key, Originals]:
        roots = map(self.value_of, touched) if any(map(self._groups.has_earlier, keys)) else ()
        current = Contents(self._namespace, roots).objects
        others = {name for name in self.latest if name not in touched and self.value_of(name) is not None}
        found = {}
        for key in keys:
            found[key] = self._groups.originals(key, current, others)
            for original in found[key].values():
                current.pop(id(original), None)
        return found

    def _live_classes(self) -> dict[str, type]:
        survey = Survey(Reducer(self._namespace, self._columns, self._workspace))
        variables = self._variables()
        survey.add({name: variables[name] for name in variables if self._only is None or name in self._only})
        survey.finish()
        return survey.classes

    def _detail(self, name: str) -> Detail:
        return self.latest[name].detail if name in self.latest else {}

    def _is_missed(self, entry: Entry) -> bool:
        """A fork shares with its parent what it cannot copy of a module."""
        return not (self._isolated and "owner" in entry.detail and not self.latest)
