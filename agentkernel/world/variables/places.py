"""Where the live value behind an entry is: in the namespace, a module, an object or a random generator."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agentkernel.core.parts import Entry
from agentkernel.world.variables import randomness
from agentkernel.world.variables.connections import refill
from agentkernel.world.variables.left_out import Placeholder
from agentkernel.world.variables.members import find_members
from agentkernel.world.variables.modules import Modules, is_module_entry

Detail = Mapping[str, Any]
"""An entry's. That of a member has its `owner` and `path`."""


@dataclass(frozen=True)
class Places:
    namespace: dict[str, Any]
    modules: Modules
    generators: randomness.Randomness

    def exists(self, name: str, detail: Detail) -> bool:
        """A member of an object has no place in a fork, which lacks the object."""
        if "owner" not in detail:
            return not is_module_entry(name)
        return is_module_entry(detail["owner"]) or self._holder(detail) is not None

    def get(self, name: str, detail: Detail) -> object:
        if "owner" not in detail:
            return self.namespace.get(name)
        return (self._holder(detail) or {}).get(detail["path"][-1])

    def set(self, name: str, detail: Detail, value: object) -> None:
        """Raises `ConflictError` for a database that the user is at work on."""
        if name in randomness.NAMES:
            self.generators.set(name, value)
        elif "owner" not in detail:
            if (live := self.namespace.get(name)) is value or not refill(live, value):
                self.namespace[name] = value
        elif is_module_entry(detail["owner"]):
            module, key = detail["path"]
            self.modules.assign(module, {key: value})
        elif (holder := self._holder(detail)) is not None:
            holder[detail["path"][-1]] = value

    def remove(self, name: str, detail: Detail) -> None:
        if "owner" not in detail:
            self.namespace.pop(name, None)
        elif is_module_entry(detail["owner"]):
            module, key = detail["path"]
            self.modules.assign(module, {}, [key])
        else:
            (self._holder(detail) or {}).pop(detail["path"][-1], None)

    def stand_in(self, name: str, entry: Entry, problem: str) -> None:
        """Put a placeholder for a variable that was not restored, unless it has a value."""
        is_vacant = name not in self.namespace or type(self.namespace[name]) is Placeholder
        if is_vacant and name not in randomness.NAMES and "owner" not in entry.detail:
            self.namespace[name] = Placeholder(name, entry, problem)

    def _holder(self, detail: Detail) -> dict[str, Any] | None:
        root, *keys = detail["path"][:-1]
        if detail.get("in_module"):
            return find_members(self.modules.data_of(root) or {}, keys)
        return find_members(self.namespace, [root, *keys])
