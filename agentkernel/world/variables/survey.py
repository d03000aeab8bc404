"""One look at a namespace: each variable's digest, and which variables belong together."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import combinations

from agentkernel.core.secrets import redact
from agentkernel.core.store.chunks import digest
from agentkernel.world.variables.exact_digest import ExactDigest
from agentkernel.world.variables.recipe import Unstorable
from agentkernel.world.variables.reducer import Reducer


class Survey:
    """Give it values with `add`, and then call `finish`."""

    def __init__(self, reducer: Reducer) -> None:
        self.reducer = reducer
        self.digests: dict[str, ExactDigest] = {}
        self.problems: dict[str, str] = {}
        self.classes: dict[str, type] = {}
        """By tag: equal classes have equal tags in any namespace, so a restore can reuse a live one."""
        self.tags: dict[int, str] = {}
        self._values: dict[str, object] = {}
        self._shared: set[int] = set()

    def add(self, values: Mapping[str, object]) -> None:
        self._values |= values
        for name, value in values.items():
            try:
                self.digests[name] = ExactDigest(value, self.reducer)
            except Exception as error:  # noqa: BLE001 - pickling runs the value's own code
                self.problems[name] = problem_from(error)

    def finish(self) -> None:
        self._shared = self._find_shared()
        self._tag_classes()

    def groups(self, names: Collection[str]) -> list[list[str]]:
        """Split `names` so that no two groups reach the same mutable object."""
        group_of = {name: [name] for name in names}
        holders: dict[int, str] = {}
        for name in names:
            for other in {
                holders.setdefault(key, name) for key in self._shared & self.digests[name].reached.keys()
            }:
                if (group := group_of[other]) is not (joining := group_of[name]):
                    group += joining
                    group_of.update(dict.fromkeys(joining, group))
        return [sorted(group) for name, group in group_of.items() if group[0] == name]

    def links(self, group: list[str]) -> dict[str, dict[str, str]]:
        """How each member is tied to other variables. `b = a` in place of a copy changes only this."""
        links = {name: dict.fromkeys(self._class_names(name), "class") for name in group}
        shared = {name: self._shared & self.digests[name].reached.keys() for name in group}
        for one, other in combinations(group, 2):
            if common := shared[one] & shared[other]:
                first, second = self.digests[one], self.digests[other]
                places = zip(map(first.reached.get, common), map(second.reached.get, common), strict=True)
                layout = (sum(map(hash, places)), first.windows(common), second.windows(common))
                links[one][other] = links[other][one] = digest(repr(layout).encode())[:16]
        return links

    def _class_names(self, name: str) -> list[str]:
        classes = self.digests[name].classes.values()
        return [cls.__name__ for cls in classes if self._is_named(cls) and cls.__name__ != name]

    def _is_named(self, cls: type) -> bool:
        return self._values.get(cls.__name__) is cls

    def _find_shared(self) -> set[int]:
        """Instances do not share the insides of their class: those count once something else holds them."""
        shared: set[int] = set()
        seen: set[int] = set()
        keepers: dict[int, str] = {}
        for found in self.digests.values():
            again = seen & found.reached.keys()
            shared |= found.tangled
            shared.update(
                key for key in again if key not in keepers or keepers[key] != found.keepers.get(key)
            )
            seen.update(found.reached)
            keepers.update(found.keepers)
        return shared

    def _tag_classes(self) -> None:
        classes = {key: cls for found in self.digests.values() for key, cls in found.classes.items()}
        twins: Counter[str] = Counter()
        # Running a cell again makes an equal class. The one that has the name comes first.
        for cls in sorted(classes.values(), key=self._is_named, reverse=True):
            found = ExactDigest(cls, self.reducer)
            twins[found.digest] += 1
            tag = f"{found.digest} {twins[found.digest]}"
            if self._shared.isdisjoint(found.reached):
                self.tags[id(cls)] = tag
            else:  # it comes back with the variables that share its insides, never from the live namespace
                self.tags[id(cls)] = f"{tag} shared"
            self.classes[tag] = cls


def problem_from(error: Exception) -> str:
    if isinstance(error, Unstorable):
        return str(error)
    if isinstance(error, RecursionError):
        return "is nested too deeply to be pickled"
    return f"cannot be pickled ({describe(error)})"


def describe(error: Exception) -> str:
    return redact(f"{type(error).__name__}: {error}").splitlines()[0][:200]
