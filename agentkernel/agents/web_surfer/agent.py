"""WebSurfer: the member of the team that uses a browser."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from agentkernel.agents.base import Report, Turn
from agentkernel.agents.details import TurnDetails
from agentkernel.agents.quoting import as_data
from agentkernel.agents.web_surfer import commands, proposal
from agentkernel.core.parts import Part
from agentkernel.core.secrets import redact
from agentkernel.core.store.chunks import Chunks
from agentkernel.core.text import fit, tokens
from agentkernel.safety.risk import Action
from agentkernel.world import screenshots
from agentkernel.world.browser.guard import INTERACTIONS, ActionError, Endpoint
from agentkernel.world.browser.observation import VIEW_TOKENS, Observation, count_fitting
from agentkernel.world.browser.part import BrowserPart
from agentkernel.world.browser.session import Session, address
from agentkernel.world.browser.settings import Search, Settings

MAX_FAILED_LOGINS = 3
MAX_PIECES = 12


class WebSurfer:
    """Browses the web in Chromium. The arguments are those of `Browser`."""

    name = "WebSurfer"
    description = (
        "Uses a web browser, one action a turn: searches, opens and reads pages, clicks, fills forms."
    )

    def __init__(
        self,
        *,
        search: Search = "ddgs",
        allow: Sequence[str] | None = None,
        private: bool = False,
        timeout: float = 20,
    ) -> None:
        self._settings = Settings(search, allow, private, timeout)

    @property
    def timeout(self) -> float:
        return self._settings.timeout

    def settings(self) -> dict[str, Any] | None:
        """The arguments that make this agent again, or None if they hold a function or a password."""
        chosen = self._settings
        if callable(chosen.search) or redact(chosen.search) != chosen.search:
            return None
        return {
            "search": str(chosen.search),
            "allow": chosen.allow,
            "private": chosen.private,
            "timeout": chosen.timeout,
        }

    def parts(self, chunks: Chunks, workspace: Path) -> dict[str, Part]:
        return {"browser": BrowserPart(self._settings, chunks, workspace)}

    def act(self, turn: Turn) -> Report | Action:
        session = self._session(turn)
        session.limit = min(turn.room // 3, VIEW_TOKENS)
        view = session.do("observe", {})
        offered = commands.offered(view)
        page = as_data("page", view.text) if view.url or not view.ok else ""
        picture = view.marked() if turn.vision else None
        values = {"commands": offered.lines(), "page": page, "instruction": turn.instruction}
        choice = turn._choose(
            replace(commands.EVERYTHING.toolbox(), sequential=True, targets=partial(proposal.targets, view)),
            lambda native: turn.prompt("web_browse", native=native, **values),
            purpose="browse",
            schema=offered.schema(),
            images=screenshots.as_urls(picture),
        )
        if isinstance(choice, Report):
            return replace(choice, kind=choice.kind or "browse")
        name, arguments = choice
        try:
            if name in ("summarise", "answer"):
                return _read_whole_page(view, arguments.get("question", ""), turn)
            site = Endpoint.of(view.url)
            if name in INTERACTIONS and session.passwords.failed_logins[str(site)] >= MAX_FAILED_LOGINS:
                raise ActionError(
                    f"Logging in to {site} has failed {MAX_FAILED_LOGINS} times, so I will not click or type "
                    "there again: the account could be locked. Tell the user."
                )
            return proposal.propose(name, arguments, view, session)
        except ActionError as failure:
            return Report(str(failure), ok=False, kind="browse")

    def perform(self, action: Action, turn: Turn) -> Report:
        session, allowed = self._session(turn), action.risk.level == "irreversible"
        done = action.text.partition("\n")[0]
        session.guard.approved = None if getattr(turn, "never_asks", False) else _sites_shown(action)
        if allowed and session.can_release and session.held_for == action.arguments:
            view = session.do("release", {}, may_write=True)
        else:
            try:
                arguments = proposal.current_arguments(action, session)
            except ActionError as failure:
                return Report(f"{done}: {failure}", ok=False)
            named = action.name == "visit" and _names(turn.task, arguments["url"])
            view = session.do(action.name, arguments, may_write=allowed, named=named)
        session.held_for = action.arguments if view.held else None

        details: TurnDetails = {"url": view.url}
        if view.downloads:
            details["wrote"] = list(view.downloads)
        if view.held:
            details |= {"held": f"sends data to {view.held}", "downloaded": list(session.saved_meanwhile)}
        outputs = screenshots.as_outputs(view.screenshot)
        return Report(f"{done}\n{as_data('page', view.text)}", ok=view.ok, outputs=outputs, details=details)

    def _session(self, turn: Turn) -> Session:
        return cast(BrowserPart, turn.part("browser")).session


def _sites_shown(action: Action) -> set[str]:
    """The page's own site, and any that the reason names."""
    page = re.findall(r"^on (\S+)$", action.text, re.MULTILINE)
    named = (word.rstrip(".,") for word in action.risk.reason.split())
    return {*named, *(str(Endpoint.of(url)) for url in page)}


def _names(task: str, url: str) -> bool:
    """Whether the person's own words give this site's address."""
    words = re.findall(r"(?:https?://|localhost\b|\d+\.\d+\.\d+\.\d+)[^\s\"'<>`,;)]*", task)
    try:
        return Endpoint.of(address(url)) in {Endpoint.of(address(word.rstrip(".!?:"))) for word in words}
    except ActionError:
        return False


def _read_whole_page(view: Observation, question: str, turn: Turn) -> Report:
    if not view.lines:
        raise ActionError("There is no page text to read.")

    def ask(text: str) -> str:
        prompt = turn.prompt("web_summary", page=as_data("page", f"{view.title}\n{text}"), question=question)
        return str(turn.ask(prompt, purpose="summary", history=False)).strip()

    room = turn.room - tokens(turn.prompt("web_summary", page=as_data("page", view.title), question=question))
    rest, findings = view.lines, list[str]()
    while rest and len(findings) < MAX_PIECES:
        count = count_fitting(rest, room * 9 // 10)
        findings.append(ask("\n".join(line.content for line in rest[:count])))
        rest = rest[count:]
    useful = [text for text in findings if text.lower().rstrip(".") != "not stated"] or findings[:1]
    result = (
        useful[0] if len(useful) == 1 else ask("\n".join(fit(text, room // len(useful)) for text in useful))
    )
    unread = f" (its last {len(rest):,} of {len(view.lines):,} lines were not read; use find)" if rest else ""
    return Report(
        f"From {view.url}{unread}:\n{as_data('page', result)}", kind="browse", details={"url": view.url}
    )
