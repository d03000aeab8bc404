"""The WebSurfer of a team that works in a company."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from agentkernel.agents.base import Turn
from agentkernel.agents.web_surfer.agent import WebSurfer
from agentkernel.core.parts import Part
from agentkernel.core.store.chunks import Chunks
from agentkernel.workplace.company.part import NAME, CompanyPart
from agentkernel.workplace.company.records import HOST
from agentkernel.world.browser.guard import Endpoint
from agentkernel.world.browser.session import Session
from agentkernel.world.browser.settings import Settings

_HOME = f"http://{HOST}/"


class IntranetSurfer(WebSurfer):
    """A WebSurfer with the settings of `like`.

    Without `internet`, it reaches only the intranet and what `like` allows.
    """

    def __init__(
        self,
        login: str,
        like: WebSurfer,
        *,
        signed_in: bool,
        internet: bool,
        timeout: float,
        brings: Callable[[Chunks, Path], dict[str, Part]],
    ) -> None:
        self.login = login
        self._signed_in = signed_in
        self._internet = internet
        self._brings = brings
        self._given: Settings = like._given if isinstance(like, IntranetSurfer) else like._settings
        given = self._given
        allow = given.allow if internet else given.allow or []
        self._settings = Settings(given.search, allow, given.private, max(given.timeout, timeout))
        self.description = (
            f"Uses the company's intranet at {_HOME} in a browser, one action a turn: code, drive, wiki, "
            f"tracker, chat, mail and people.{' It can also search the web.' * internet}"
        )

    def settings(self) -> None:
        return None

    def parts(self, chunks: Chunks, workspace: Path) -> dict[str, Part]:
        return super().parts(chunks, workspace) | self._brings(chunks, workspace)

    def _session(self, turn: Turn) -> Session:
        """Route the session to this run's company.

        This is done on every turn, so that a fork cannot reach its parent's.
        """
        from agentkernel.workplace.company.intranet import auth, search

        session, company = super()._session(turn), cast(CompanyPart, turn.part(NAME)).company
        session.guard.simulated[Endpoint(HOST, 80)] = lambda: Endpoint.of(company.serve())
        if not self._internet:
            session.settings = session.settings.searching(
                lambda query: search.hits(company, self.login, query)
            )
        if session.owner != self.login:
            cookies: list[Any] = [auth.cookie(company, self.login)] if self._signed_in else []
            session.start_afresh(self.login, _HOME, cookies)
        return session
