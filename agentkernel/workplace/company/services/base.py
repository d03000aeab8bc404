"""What the services share."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import ClassVar, Concatenate, ParamSpec, TypeVar

from agentkernel.workplace.company import checks
from agentkernel.workplace.company.account import Account
from agentkernel.workplace.company.errors import ServiceError, Unavailable
from agentkernel.workplace.company.records import EVERYONE, Comment, Names, Person, Seen
from agentkernel.workplace.company.state import State

P = ParamSpec("P")
S = TypeVar("S", bound="Service")
T = TypeVar("T")


class Service:
    name: ClassVar[str]

    def __init__(self, me: Account, state: State) -> None:
        self._me = me
        self._state = state

    @property
    def _now(self) -> datetime:
        return self._state.conditions.now

    @property
    def _seen(self) -> Seen:
        return self._state.get(Seen, self._me.login) or Seen(login=self._me.login)

    def _person(self, name: object) -> Person:
        return find_person(self._state, name)

    def _login_or_nobody(self, name: object) -> str:
        return "" if name in (None, "", "none", "nobody") else self._person(name).login

    def _audience(self, who: object) -> Names:
        return audience(self._state, who)

    def _comment(self, text: object) -> Comment:
        return Comment(
            author=self._me.login, text=checks.text(text, "Comment", required=True), time=self._now
        )


def operation(method: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[S, P], T]:
    """Make a method a transaction that raises `Unavailable` while its service is down."""

    @wraps(method)
    def whole(service: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        with service._state.transaction():
            if service.name in service._state.conditions.down and not service._me.is_root:
                raise Unavailable(f"The {service.name} service is unavailable. Nothing was done.")
            return method(service, *args, **kwargs)

    return whole


def find_person(state: State, name: object) -> Person:
    """Find a person by login, full name or mail address, the last also as in `Name <address>`."""
    given = checks.line(name, "The name")
    wanted = given.rpartition("<")[2].removesuffix(">").removeprefix("@").casefold()
    if person := state.get(Person, wanted):
        return person
    staff = state.all(Person)
    if not (found := [person for person in staff if wanted in (person.name.casefold(), person.email)]):
        raise checks.missing("person", given, [each for p in staff for each in (p.login, p.name, p.email)])
    if len(found) > 1:
        raise ServiceError(f"Several people are called {given}: {', '.join(p.login for p in found)}.")
    return found[0]


def audience(state: State, who: object) -> Names:
    """Validate a list of logins, groups and "everyone"."""
    groups = {EVERYONE, *(group for person in state.all(Person) for group in person.groups)}
    names = checks.several(who, "Who")
    return tuple(name.lower() if name.lower() in groups else find_person(state, name).login for name in names)
