"""Helpers for web benchmarks: start a team's browser at a page, and inspect that page afterwards."""

import copy
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from agentkernel.agents.web_surfer.agent import WebSurfer
from agentkernel.core.errors import SetupError, UsageError
from agentkernel.core.parts import Part
from agentkernel.core.run import Run, journal_of
from agentkernel.core.store.chunks import Chunks
from agentkernel.safety.approval import Verdict, verdict
from agentkernel.safety.risk import Action
from agentkernel.team.team import Team
from agentkernel.team.variants import changed
from agentkernel.world.browser.guard import ActionError, Endpoint
from agentkernel.world.browser.part import BrowserPart
from agentkernel.world.browser.session import Session

if TYPE_CHECKING:
    from agentkernel.world.browser.window import Window

T = TypeVar("T")


class SiteSurfer(WebSurfer):
    """Reaches only `sites`. `start` is the browser's saved state at step 0, so a fork from there has it."""

    part_type = BrowserPart

    def __init__(self, sites: Sequence[str], start: dict[str, Any]) -> None:
        allow = [f"{f'[{e.host}]' if ':' in e.host else e.host}:{e.port}" for e in map(Endpoint.of, sites)]
        super().__init__(search=_no_results, allow=allow)
        self._start = start

    def use_timeout_of(self, other: WebSurfer) -> None:
        self._settings.timeout = other.timeout

    def parts(self, chunks: Chunks, workspace: Path) -> dict[str, Part]:
        part = self.part_type(self._settings, chunks, workspace)
        part.session.saved = copy.deepcopy(self._start)
        return {"browser": part}


def with_surfer(driver: Any, surfer: SiteSurfer) -> Team:
    # One is not added: that would undo an ablation that took it away.
    if not isinstance(driver, Team) or not isinstance(own := driver.agents.get(surfer.name), WebSurfer):
        raise UsageError("This benchmark needs an ak.Team that has the WebSurfer among its agents.")
    surfer.use_timeout_of(own)
    agents = list({**driver.agents, surfer.name: surfer}.values())
    return changed(driver, agents=agents, ask=_lets_it_browse if driver.ask == "risky" else driver.ask)


def open_pages(run: Run, urls: Sequence[str]) -> None:
    """Open each URL in a tab, and show the first.

    A site that is down is an error, and not the team's failure.
    """
    session = session_of(run)
    for number, url in enumerate(urls):
        if number:
            in_window(run, lambda window: window.context.new_page())
        if not (view := session.do("visit", {"url": url}, named=True)).ok:
            raise SetupError(f"The task's page {url} did not open. {' '.join(view.notes)} Is its site up?")
    if len(urls) > 1:
        session.do("tab", {"number": 1})


def session_of(run: Run) -> Session:
    return cast(BrowserPart, journal_of(run).world.parts["browser"]).session


def in_window(run: Run, work: Callable[["Window"], Awaitable[T]]) -> T:
    """Do `work` in the run's browser, which is opened again if it has closed."""
    try:
        return session_of(run).in_window(work)
    except ActionError as failure:
        raise SetupError(str(failure)) from failure


def _lets_it_browse(action: Action) -> Verdict:
    """Allow form submissions, which these tasks need. Only the benchmark's own sites can be reached."""
    return "allow" if action.kind == "browse" else verdict("risky", action)


def _no_results(query: str) -> list[dict[str, str]]:
    return []
