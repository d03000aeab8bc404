"""Who is using the services, as their permission checks see it."""

from collections.abc import Iterable

from agentkernel.workplace.company.records import EVERYONE, Person
from agentkernel.workplace.company.state import State

ROOT = Person(login="root", name="Intranet", role="The system's own account", played=False)


class Account:
    def __init__(self, state: State, login: str) -> None:
        self._state = state
        self.login = login

    @property
    def person(self) -> Person:
        return self._state.get(Person, self.login) or ROOT

    @property
    def is_root(self) -> bool:
        return self.login == ROOT.login

    def is_among(self, who: Iterable[str]) -> bool:
        """Whether this account is one of `who`, which holds logins, groups or "everyone"."""
        return self.is_root or not {EVERYONE, self.login, *self.person.groups}.isdisjoint(who)
