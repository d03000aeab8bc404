"""Hires people, and teaches them facts. This is for setting up a scenario: no service offers it."""

from collections.abc import Callable, Mapping
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.workplace.company import checks
from agentkernel.workplace.company.account import ROOT
from agentkernel.workplace.company.records import EVERYONE, Fact, Mind, Names, Person
from agentkernel.workplace.company.services.base import audience, find_person
from agentkernel.workplace.company.state import State


def hire(state: State, login: str, name: str) -> str:
    login, staff = checks.word(login, "login"), state.all(Person)
    taken = {each for person in staff for each in (person.login, *person.groups)}
    if login in {EVERYONE, ROOT.login, *taken}:
        raise UsageError(f"The login {login} is taken, by a person or a group. Choose another.")
    state.put(Person(login=login, name=checks.line(name, "name"), role=""))
    state.put(Mind(login=login))
    return login


def change(state: State, login: str, details: Mapping[str, Any]) -> Person:
    def groups(names: object, field: str) -> Names:
        checked = tuple(checks.word(name, "A group") for name in checks.several(names, field))
        if taken := [name for name in checked if name == ROOT.login or state.get(Person, name)]:
            raise UsageError(f"{taken[0]} is a login, so it cannot name a group.")
        return checked

    checkers: dict[str, Callable[[Any, str], Any]] = {
        "role": checks.line,
        "groups": groups,
        "manner": checks.text,
        "duties": checks.several,
        "played": lambda played, _: bool(played),
    }
    if unknown := sorted(details.keys() - checkers.keys()):
        raise UsageError(f"{', '.join(unknown)} cannot be changed. These can: {', '.join(checkers)}.")
    person = find_person(state, login)
    checked = {field: checkers[field](value, field) for field, value in details.items()}
    if "manner" in checked:
        state.put(_mind(state, person.login), manner=checked.pop("manner"))
    return state.put(person, **checked)


def teach(
    state: State,
    login: str,
    text: str,
    about: object,
    needs: object,
    ask: str,
    only: object,
    share: str | None,
) -> None:
    fact = Fact(
        text=checks.text(text, "text", required=True),
        about=checks.several(about, "about"),
        needs=checks.several(needs, "needs"),
        ask=checks.text(ask, "ask") or "Which one do you mean?",
        only=audience(state, only),
        share=share,
    )
    if not fact.about:
        raise UsageError('about needs a word that brings the fact up, such as about=["budget"].')
    mind = _mind(state, find_person(state, login).login)
    state.put(mind, facts=(*mind.facts, fact))


def _mind(state: State, login: str) -> Mind:
    return state.get(Mind, login) or Mind(login=login)
