"""The staff directory."""

from agentkernel.workplace.company import checks
from agentkernel.workplace.company.records import Person
from agentkernel.workplace.company.services.base import Service, operation


class People(Service):
    name = "people"

    @operation
    def get(self, name: str) -> Person:
        return self._person(name)

    @operation
    def list(self, query: str = "") -> list[Person]:
        """List those with any word of `query` in their name, role, groups or duties."""
        words = checks.line(query, "Search", required=False).casefold().split()
        return [p for p in self._state.all(Person) if not words or any(w in _profile(p) for w in words)]


def _profile(person: Person) -> str:
    return " ".join([person.email, person.name, person.role, *person.groups, *person.duties]).casefold()
