"""One person, signed in. Tools and web pages do everything through a session."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from agentkernel.workplace.company.records import EVERYONE, Person
from agentkernel.workplace.company.services.chat import Chat
from agentkernel.workplace.company.services.code import Code
from agentkernel.workplace.company.services.drive import Drive
from agentkernel.workplace.company.services.mail import Mailbox
from agentkernel.workplace.company.services.people import People
from agentkernel.workplace.company.services.tracker import Tracker
from agentkernel.workplace.company.services.wiki import Wiki

if TYPE_CHECKING:
    from agentkernel.workplace.company.company import Company
    from agentkernel.workplace.company.state import State

ROOT = Person(login="root", name="Intranet", role="The system's own account", played=False)


class Session:
    def __init__(self, company: "Company", state: "State", login: str) -> None:
        self.company = company
        self.login = login
        self._state = state
        self.people = People(self, state)
        self.chat = Chat(self, state)
        self.mail = Mailbox(self, state)
        self.drive = Drive(self, state)
        self.wiki = Wiki(self, state)
        self.tracker = Tracker(self, state)
        self.code = Code(self, state)

    def __repr__(self) -> str:
        return f"<Session of {self.login}: people, chat, mail, drive, wiki, tracker, code>"

    @property
    def person(self) -> Person:
        return self._state.get(Person, self.login) or ROOT

    @property
    def is_root(self) -> bool:
        return self.login == ROOT.login

    def is_among(self, who: Iterable[str]) -> bool:
        """`who` holds logins, groups or "everyone"."""
        return self.is_root or not {EVERYONE, self.login, *self.person.groups}.isdisjoint(who)
