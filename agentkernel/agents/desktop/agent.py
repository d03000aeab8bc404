"""Desktop: the member of the team that works LibreOffice through its windows."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from agentkernel.agents.base import Report, Turn
from agentkernel.agents.desktop import commands, files, proposal
from agentkernel.agents.desktop.proposal import KIND
from agentkernel.agents.details import TurnDetails
from agentkernel.agents.quoting import as_data
from agentkernel.core.errors import UsageError
from agentkernel.core.parts import Part
from agentkernel.core.secrets import redact
from agentkernel.core.store.chunks import Chunks
from agentkernel.core.text import fit
from agentkernel.safety.risk import Action
from agentkernel.world import screenshots
from agentkernel.world.desktop import programs
from agentkernel.world.desktop.errors import ActionError
from agentkernel.world.desktop.observation import VIEW_TOKENS, Observation
from agentkernel.world.desktop.part import DesktopPart
from agentkernel.world.desktop.session import Session

_NAMES_TOKENS = 300


class Desktop:
    """Works LibreOffice Writer, Calc and Impress on a private display, with no network and no macros.

    Args:
        timeout: seconds after which a program that does not respond is stopped.
    """

    name = "Desktop"
    description = (
        "Works LibreOffice Writer, Calc and Impress through their windows, one action a turn: opens, edits, "
        "formats and saves documents, spreadsheets and slides."
    )

    def __init__(self, *, timeout: float = 30) -> None:
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 1 <= timeout <= 3600:
            raise UsageError(f"timeout must be a number of seconds, from 1 to 3600, not {timeout!r}.")
        self.timeout = timeout

    def settings(self) -> dict[str, Any]:
        return {"timeout": self.timeout}

    def parts(self, chunks: Chunks, workspace: Path) -> dict[str, Part]:
        return {"desktop": DesktopPart(chunks, workspace, self.timeout)}

    def act(self, turn: Turn) -> Report | Action:
        programs.find()  # before a model is paid to choose an action
        session = _session(turn)
        session.settle_saves(written=())  # any that still wait were not approved
        view = session.observe()
        offered = commands.offered(view.screen)
        picture = view.marked() if turn.vision else None
        documents = ", ".join(name for name in session.visibility.names if not name.endswith("/"))
        values = {
            "commands": offered.lines(),
            "screen": as_data("screen", redact(repr(view))),
            "files": fit(documents, min(_NAMES_TOKENS, turn.room // 12)),
            "instruction": turn.instruction,
        }
        choice = turn._choose(
            replace(commands.EVERYTHING.toolbox(), sequential=True),
            lambda native: turn.prompt("desktop", native=native, **values),
            purpose=KIND,
            schema=offered.schema(),
            images=screenshots.as_urls(picture),
        )
        if isinstance(choice, Report):
            return replace(choice, kind=choice.kind or KIND)
        try:
            return proposal.propose(*choice, view.screen, files.workspace_of(turn))
        except ActionError as failure:
            return Report(str(failure), ok=False, kind=KIND)

    def perform(self, action: Action, turn: Turn) -> Report:
        session, arguments = _session(turn), dict(action.arguments)
        if "approved" in arguments:
            return _report(
                action, session, Observation(session.observe().screen), arguments["approved"], turn
            )
        place = arguments.pop("place", None)
        return _report(action, session, session.do(action.name, arguments, place), (), turn)


def _session(turn: Turn) -> Session:
    session = cast(DesktopPart, turn.part("desktop")).session
    session.limit = min(turn.room // 2, VIEW_TOKENS)
    files.show(session.visibility, turn)
    return session


def _report(
    action: Action, session: Session, view: Observation, approved: Collection[str], turn: Turn
) -> Report:
    """Write what the action saved, or ask for approval of that, and say how the screen is then."""
    saves, notes, ok = session.state.saves, list(view.notes), view.ok
    refused = {name: reason for name in saves if (reason := files.refusal(name, turn))}
    harms = [harm for name in saves if name not in refused and (harm := files.harm(name, saves[name], turn))]
    details: TurnDetails = {"wrote": []}
    if set(harms) - set(approved) and not getattr(turn, "never_asks", False):
        session.hold_saves()
        details["next"] = {
            "arguments": {"approved": harms},
            "text": f"Save {', '.join(name for name in saves if name not in refused)}",
            "reason": "; it also ".join(harms),
            "note": "Until then the file is as it was, and the edits stay in their window",
        }
        return Report("\n".join([action.text, *notes]), ok, details=details)
    written = []
    for name, save in saves.items():
        try:
            if name in refused:
                raise UsageError(f"{name} {refused[name]}. Choose another name.")
            details["wrote"].append(files.write(name, save, turn))
            written.append(name)
            notes.append(f"Saved {name}.")
        except UsageError as error:
            notes.append(f"Not saved: {error}")
            ok = False
    if approved and not saves:
        notes, ok = ["What was saved is no longer at hand, so nothing was written. Save it again."], False
    if saves or session.office is None:  # after a crash, this opens the documents again
        session.settle_saves(written)
        view = session.observe(clear_notes=True)
        notes += view.notes
    outputs = screenshots.as_outputs(view.screenshot)
    summary = as_data("screen", replace(view, notes=notes).summary)
    return Report(f"{action.text}\n{summary}", ok, outputs=outputs, details=details)
