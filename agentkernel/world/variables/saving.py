"""One snapshot of a namespace: what to read, what to carry over, and each value's entry."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from agentkernel.core.errors import StoreFull
from agentkernel.core.parts import NO_ROOM, Entry
from agentkernel.core.secrets import remember_variables
from agentkernel.core.store.chunks import Chunks
from agentkernel.world.variables import members
from agentkernel.world.variables.exact_digest import ExactDigest
from agentkernel.world.variables.groups import LARGE_BYTES, Group
from agentkernel.world.variables.left_out import Identities, Placeholder, is_skipped
from agentkernel.world.variables.modules import is_module_entry, module_entry
from agentkernel.world.variables.object_graph import ObjectGraph
from agentkernel.world.variables.pickles import GroupPickle
from agentkernel.world.variables.reach import Contents
from agentkernel.world.variables.reducer import Reducer
from agentkernel.world.variables.summary import summarize
from agentkernel.world.variables.survey import Survey, problem_from

_SECRET = "holds a secret key"
_NOT_CHOSEN = "is not among the variables chosen for snapshots"


@dataclass(frozen=True)
class Member:
    owner: str
    """The entry of the module or object that holds it."""
    path: Sequence[str]
    """A module's or a variable's name, and then keys."""
    in_module: bool


class Saving:
    """`unchanged` are groups that need not be read again, if the same names still hold the same objects."""

    def __init__(self, reducer: Reducer, only: Collection[str] | None, unchanged: Sequence[Group]) -> None:
        self.values: dict[str, object] = {}
        self.members: dict[str, Member] = {}
        self.holders: set[str] = set()
        """The values that are left out, but whose members have entries."""
        self.survey = Survey(reducer)
        self.carried = list(unchanged)
        self._only = only
        self._carried_ids = {
            name: address for group in unchanged for name, address in group.value_ids.items()
        }

    def add(self, variables: Mapping[str, object], modules: Mapping[str, Mapping[str, object]]) -> None:
        """All at once, since a variable may hold a copy of a credential that only a module names."""
        values = dict(variables)
        for module, data in modules.items():
            keys = {f"{module}.{key}": key for key in data}
            values |= self._new_members(module_entry(module), [module], keys, data)
        self._add(values)

    def add_members_of(self, names: Collection[str]) -> None:
        """Take apart those of these values that cannot be stored whole."""
        for name in names:
            problem, holder = self.survey.problems.get(name), self.values[name]
            path = self.members[name].path if name in self.members else [name]
            if problem is None or problem == _SECRET or problem.startswith("is larger"):
                continue
            if len(path) <= members.MAX_DEPTH and (data := members.members_of(holder)) is not None:
                self.holders.add(name)
                keys = {members.member_name(name, holder, key): key for key in list(data)}
                self._add(found := self._new_members(name, path, keys, data))
                self.add_members_of(found)

    def store(self, chunks: Chunks) -> list[Group]:
        while stale := [group for group in self.carried if not self._can_carry(group)]:
            self.carried = [group for group in self.carried if group not in stale]
            self._read([name for group in stale for name in group.entries if name in self.values])
        self.survey.finish()
        return [self._stored(names, pickled, chunks) for names, pickled in self._pickles()] + self.carried

    def left_out(self, name: str, identities: Identities) -> Entry:
        value = self.values[name]
        if type(value) is Placeholder and value._name == name:
            detail = {key: item for key, item in value._entry.detail.items() if key != "members"}
            return replace(value._entry, detail=detail)
        detail = {"summary": type(value).__name__, "shares": [], "links": {}, **self._place(name)}
        if name in self.holders:
            detail["members"] = identities.of(value)
        return Entry(identities.version_of(value), (), detail, self.survey.problems[name])

    def _add(self, values: Mapping[str, object]) -> None:
        self.values |= values
        self.survey.problems |= dict.fromkeys(remember_variables(values), _SECRET)
        if self._only is not None:
            self.survey.problems |= dict.fromkeys(values.keys() - self._only, _NOT_CHOSEN)
        self._read([name for name in values if self._carried_ids.get(name) != id(values[name])])

    def _new_members(
        self, owner: str, path: Sequence[str], keys: Mapping[str, str], data: Mapping[str, object]
    ) -> dict[str, object]:
        found = {name: data.get(key) for name, key in keys.items() if name not in self.values}
        found = {name: value for name, value in found.items() if not is_skipped(name, value)}
        in_module = self.members[owner].in_module if owner in self.members else is_module_entry(owner)
        self.members |= {name: Member(owner, [*path, keys[name]], in_module) for name in found}
        return found

    def _read(self, names: Collection[str]) -> None:
        seen = self.survey.digests.keys() | self.survey.problems.keys()
        self.survey.add({name: self.values[name] for name in names if name not in seen})

    def _can_carry(self, group: Group) -> bool:
        """Not if a value that was read has come to share an object with it."""
        ids = {name: id(self.values.get(name)) for name in group.entries if name not in self.survey.problems}
        if ids != group.value_ids:
            return False
        for found in self.survey.digests.values():
            if (found.reached.keys() & group.ids) - (found.keepers.keys() & group.in_classes):
                return False
        return all(self._class_digest(cls) == digest for cls, digest in group.classes)

    def _class_digest(self, cls: type) -> str:
        try:
            digest = ExactDigest(cls, self.survey.reducer).digest
        except Exception as error:  # noqa: BLE001 - pickling runs the value's own code
            digest = problem_from(error)
        return f"{digest} {self.values.get(cls.__name__) is cls}"

    def _pickles(self) -> Iterator[tuple[list[str], GroupPickle]]:
        """Each group with its pickle. What fails is added to the survey's problems."""
        survey = self.survey

        def attempt(group: list[str]) -> GroupPickle | str:
            try:
                return GroupPickle({name: self.values[name] for name in group}, survey)
            except Exception as error:  # noqa: BLE001 - pickling runs the value's own code
                return problem_from(error)

        groups = survey.groups(survey.digests)
        while groups:
            group = groups.pop()
            if not isinstance(result := attempt(group), str):
                yield group, result
                continue
            alone = {name: attempt([name]) for name in group} if len(group) > 1 else {}
            culprits = {name: why for name, why in alone.items() if isinstance(why, str)}
            survey.problems |= culprits or dict.fromkeys(group, result)
            groups += survey.groups([name for name in group if name not in survey.problems])

    def _stored(self, names: list[str], pickled: GroupPickle, chunks: Chunks) -> Group:
        values, digests = {name: self.values[name] for name in names}, [self.survey.digests[n] for n in names]
        try:
            entries = self._entries(names, pickled.keys, pickled.store(chunks))
            is_large = sum(found.size for found in digests) > LARGE_BYTES
        except StoreFull:
            details = {
                name: {"summary": summarize(name, values[name]), **self._place(name)} for name in names
            }
            entries = {
                name: Entry(self.survey.digests[name].digest, (), details[name], NO_ROOM) for name in names
            }
            is_large = False
        classes = {address: cls for found in digests for address, cls in found.classes.items()}
        ids = set(classes).union(*(found.reached for found in digests))
        in_classes = set[int]().union(*(found.keepers for found in digests))
        graph = ObjectGraph.of(values.values()) if is_large else None
        if any(found.has_recipes for found in digests) and ids:
            # The addresses of the recipes' own lists are soon another's, and would look shared.
            walked = [*classes.values(), *(() if graph else values.values())]
            real = chain(
                graph.ids() if graph else (), Contents(self.survey.reducer.namespace, walked).objects
            )
            bases = (id(base) for found in digests for base in found.views.values())
            ids = ids.intersection(real).union(classes, bases)
        return Group(
            tuple(pickled.keys),
            entries,
            {name: id(value) for name, value in values.items()},
            pickled.numbers(ids),
            ids,
            in_classes,
            [(cls, self._class_digest(cls)) for cls in classes.values() if is_large],
            is_large,
            graph,
        )

    def _entries(self, names: list[str], keys: list[str], chunks: tuple[str, ...]) -> dict[str, Entry]:
        entries, links = {}, self.survey.links(names)
        for name in names:
            detail = {"summary": summarize(name, self.values[name]), "pickle": keys, **self._place(name)}
            detail["shares"] = [other for other in names if other != name]
            detail["links"] = links[name]
            if self.survey.digests[name].classes:
                detail["has_classes"] = True
            entries[name] = Entry(self.survey.digests[name].digest, chunks, detail)
        return entries

    def _place(self, name: str) -> dict[str, Any]:
        return vars(self.members[name]) if name in self.members else {}
