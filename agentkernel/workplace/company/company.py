"""`ak.Company`: the public interface to a simulated company."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from agentkernel.core.checks import whole
from agentkernel.core.errors import UsageError
from agentkernel.core.prompts import Prompts
from agentkernel.workplace.company import checks, initial_data, staffing, tables
from agentkernel.workplace.company.account import ROOT
from agentkernel.workplace.company.colleagues import Colleagues
from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.initial_data import NEWCOMER
from agentkernel.workplace.company.records import FIRM, SERVICES, Conditions, Names, Person
from agentkernel.workplace.company.services.base import find_person
from agentkernel.workplace.company.session import Session
from agentkernel.workplace.company.state import State

if TYPE_CHECKING:
    import pandas as pd

    from agentkernel.core.run import Run
    from agentkernel.models.base import Model
    from agentkernel.workplace.company.intranet.server import IntranetServer
    from agentkernel.workplace.company.intranet.view import IntranetView

D = TypeVar("D")


class Company:
    """A small software firm, held in memory. A run works in a copy of its own: see `Company.of`.

    `model` plays the colleagues. Without one they follow rules, and always answer alike.

    A model is given the colleague's role and manner, the facts that the asker may hear, and the day's last
    five exchanges. A call that would exceed the run's budget is not made, and the run gives up. Recordings
    keep the replies. The team's sampling, hooks, faults and fallback do not apply, and `step.own_calls`
    leaves these calls out.
    """

    _server: "IntranetServer | None"

    def __init__(
        self,
        seed: int = 0,
        model: "str | Model | None" = None,
        *,
        prompts: Mapping[str, str] | str | os.PathLike[str] | None = None,
    ) -> None:
        seed = whole("seed", seed, 0, 2**63 - 1)
        if model is not None:
            from agentkernel.models.specs import resolve

            model = resolve(model)
        self._open(_initial_state(seed).copy(), model, Prompts(prompts))

    @staticmethod
    def of(run: "Run", at: int | None = None) -> "Company":
        """The company that `run` works in. With `at`, a copy of it as it was after that step."""
        from agentkernel.workplace.company.part import live_company, stored_state

        if not isinstance(live := live_company(run), Company):
            return _opened(stored_state(run, at), None, Prompts())
        return live if at is None else live.with_state(stored_state(run, at))

    def copy(self) -> "Company":
        return self.with_state(self._state.copy())

    def with_state(self, state: State) -> "Company":
        """Return a company with this state, whose colleagues are played as this one's are."""
        return _opened(state, self.colleagues.model, self.colleagues.prompts)

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (self._state.copy(), self.colleagues.model, self.colleagues.prompts)

    def __repr__(self) -> str:
        players = self.colleagues.model.name if self.colleagues.model else "rules"
        return f"<Company {FIRM}, seed {self.seed}, at {self.now:%a %Y-%m-%d %H:%M}, played by {players}>"

    # Signing in

    def login(self, name: str = NEWCOMER, password: str | None = None) -> Session:
        """Sign in as a person. No password is needed, but one that is given is checked."""
        try:
            login = find_person(self._state, name).login
        except ServiceError:
            if password is None:
                raise
            login = ""
        if password is not None and not (login and password == self.password(login)):
            raise ServiceError("Invalid username or password.", 401)
        return Session(self, login)

    @property
    def root(self) -> Session:
        """A session that may see and do everything, even in a service that is down.

        It marks nothing as read.
        """
        return Session(self, ROOT.login)

    def password(self, login: str = NEWCOMER) -> str:
        words = f"{self.seed} {find_person(self._state, login).login}"
        return f"quill-{hashlib.sha256(words.encode()).hexdigest()[:8]}"

    # Setting the scene

    def hire(
        self,
        login: str,
        name: str,
        role: str,
        *,
        groups: Iterable[str] = (),
        manner: str = "",
        duties: Iterable[str] = (),
        played: bool = True,
    ) -> Person:
        """Add a person. Nobody answers for one who is not `played`, such as one whom an agent is to be."""
        with self._state.transaction():
            login = staffing.hire(self._state, login, name)
            return self.change(login, role=role, groups=groups, manner=manner, duties=duties, played=played)

    def change(self, login: str, **details: Any) -> Person:
        """Set a person's `role`, `groups`, `manner`, `duties` or `played`."""
        return staffing.change(self._state, login, details)

    def teach(
        self,
        login: str,
        text: str,
        *,
        about: Iterable[str],
        needs: Iterable[str] = (),
        ask: str = "",
        only: Iterable[str] = (),
        share: str | None = None,
    ) -> None:
        """Give a colleague something that they tell only when asked `about` it, in those words or others.

        Until they hear one of `needs`, they `ask` back. `only` limits who is told, and `share` is a
        file on the drive that is shared with whoever is.

        `needs` is met by a word that starts with one of its items, and a number must match whole. With no
        fact that fits, a colleague names whoever's duties do. A message that asks for nothing gets any fact
        that they have not yet told that day.
        """
        path = share and self.root.drive.get(share).path
        staffing.teach(self._state, login, text, about, needs, ask, only, path)

    @property
    def seed(self) -> int:
        return self._state.conditions.seed

    @property
    def now(self) -> datetime:
        """The company's clock, which moves only when it is set."""
        return self._state.conditions.now

    @now.setter
    def now(self, time: datetime) -> None:
        if not isinstance(time, datetime) or time.tzinfo or time.year < 1970:
            raise UsageError(f"now takes a datetime from 1970 on, with no time zone, not {time!r}.")
        self._state.put(self._state.conditions, now=time)

    @property
    def down(self) -> Names:
        """The services that have been made to fail."""
        return self._state.conditions.down

    def fail(self, service: str) -> None:
        """Take a service down: until `repair`, its every operation raises `Unavailable`."""
        down = {*self.down, checks.choice(service, "service", SERVICES)}
        self._state.put(self._state.conditions, down=tuple(sorted(down)))

    def repair(self, service: str) -> None:
        down = {*self.down} - {checks.choice(service, "service", SERVICES)}
        self._state.put(self._state.conditions, down=tuple(sorted(down)))

    # Working in it

    def equip(
        self,
        team: D,
        login: str = NEWCOMER,
        *,
        services: Iterable[str] | None = None,
        tools: bool = True,
        browser: bool | None = None,
        signed_in: bool = True,
        internet: bool = False,
    ) -> D:
        """`team` or another driver, working here as `login`. Each run starts in a copy of this company.

        `services` names the services, or single tools, to offer as tools. The team's WebSurfer is pointed
        at the intranet; `browser=True` adds one, and False removes it.

        Git needs no approval to clone from the intranet into the workspace, or for everyday commands in a
        clone whose only remote is the intranet. A `git push` on a line after `git clone URL && cd app` does
        wait, because after a failed clone it would push the workspace's own repository. Commits made with git
        carry the real date, so their ids differ between runs.
        """
        from agentkernel.workplace.company.equipping import equipped

        login = self.login(login).login
        return cast(D, equipped(team, self, login, services, tools, browser, signed_in, internet))

    def use(
        self, tool: str, /, login: str = NEWCOMER, workspace: str | os.PathLike[str] = ".", **arguments: Any
    ) -> str:
        """Call one of the agents' tools by hand."""
        from agentkernel.workplace.company.tools import ToolContext, tool_named

        return tool_named(tool, login).use(
            ToolContext(self.login(login), Path(workspace).resolve()), arguments
        )

    # Looking

    @property
    def messages(self) -> "pd.DataFrame":
        """All mail and chat, with a row for each recipient."""
        return tables.messages(self._state)

    @property
    def calls(self) -> "pd.DataFrame":
        """The model calls that played the colleagues. Those of a run are also in `run.calls`."""
        return tables.calls(self._state)

    def view(self, path: str = "/", login: str = NEWCOMER) -> "IntranetView":
        """The intranet as `login` sees it now, to read in a notebook. It needs no server."""
        from agentkernel.workplace.company.intranet.view import IntranetView

        return IntranetView(self.copy(), login, path)

    def serve(self) -> str:
        """Start the intranet on loopback, unless it is running, and return its address."""
        from agentkernel.workplace.company.intranet.server import IntranetServer

        with self._state.transaction():
            self._server = self._server or IntranetServer(self)
            return self._server.url

    def close(self) -> None:
        """Stop serving. Nothing is lost."""
        server, self._server = self._server, None
        if server:
            server.close()

    def _open(self, state: State, model: "Model | None", prompts: Prompts) -> None:
        self._state = state
        self._server = None
        self.colleagues = Colleagues(state, model, prompts)


def _opened(state: State, model: "Model | None", prompts: Prompts) -> Company:
    company = Company.__new__(Company)
    company._open(state, model, prompts)
    return company


@lru_cache(8)
def _initial_state(seed: int) -> State:
    state = State()
    state.put(Conditions(seed=seed, now=initial_data.OPENING))
    initial_data.populate(_opened(state, None, Prompts()))
    return state
