"""The `manual` model's requests as forms: the kernel's end of frontend/form.js."""

import json
import threading
import time
import uuid
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import traitlets

from agentkernel.agents.coder import fenced
from agentkernel.core.errors import UsageError
from agentkernel.models.base import Request, message_text
from agentkernel.models.caller import WRITE_AGAIN
from agentkernel.notebook.render import assets, markup, static
from agentkernel.notebook.widget import message_pump
from agentkernel.notebook.widget.cell_output import Cell, current_cell
from agentkernel.notebook.widget.channel import Reply, WidgetChannel
from agentkernel.notebook.widget.form_fields import Field, field_for, value_of

GREETING_SECONDS = 20.0
_POLL_SECONDS = 0.2
_OPEN_CHARACTERS = 3000
_JOBS = {
    "plan": "Write the task ledger: the facts, and a plan.",
    "progress": "Write the progress ledger: judge the last round, and say what comes next.",
    "code": "Write the code. The team sees only what it prints.",
    "answer": "Write the answer for the user.",
    **dict.fromkeys(("browse", "read", "tool"), "Choose an action."),
}
_HELP = {
    "plan": {"facts": "What is known, or has to be found", "plan": "The first item is carried out at once"},
    "progress": {
        "reason": "Your judgement, in a sentence",
        "done": "The outputs answer the whole task",
        "looping": "The team is repeating itself",
        "progressing": "The last round added something",
        "instruction": "What that agent should do next. Not needed when done",
    },
}


class _Channel(WidgetChannel):
    _esm = assets.script("form.js")
    _css = assets.styles("run.css", "live.css", "form.css")
    form = traitlets.Dict().tag(sync=True)


@dataclass
class _Slot:
    """The one output in which a cell's forms follow each other, since JupyterLab folds away the fiftieth."""

    execution: str | None = None
    display_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    is_shown: bool = False
    has_widgets: bool = True
    entered: Any = None

    def show(self, cell: Cell, bundle: dict[str, Any]) -> None:
        cell.show(bundle, self.display_id, update=self.is_shown)
        self.is_shown = True


_slot = _Slot()


def fill_in(request: Request) -> str | None:
    """Show a form and wait for the reply. Returns `None` if no form can be shown, or none connects."""
    global _slot
    cell = current_cell()
    if cell is None or not cell.is_interactive:
        return None
    if _slot.execution != cell.execution:
        _slot = _Slot(cell.execution)
    with message_pump.MessagePump(cell.shell.kernel).running():
        return _Form(request, cell, _slot).wait() if _slot.has_widgets and message_pump.is_running() else None


class _Form:
    def __init__(self, request: Request, cell: Cell, slot: _Slot) -> None:
        self._request, self._cell, self._slot = request, cell, slot
        self._field = _field_for(request)
        self._connected, self._sent = threading.Event(), threading.Event()
        self._text: str | None = None

    def wait(self) -> str | None:
        request, slot = self._request, self._slot
        channel = _Channel()
        channel.listen(self)
        deadline = time.monotonic() + GREETING_SECONDS
        try:
            channel.form = self._description()  # only now, since the front end answers it at once
            slot.show(self._cell, channel.bundle("If no form appears, you can type the reply in a moment."))
            while not self._sent.wait(_POLL_SECONDS):
                if not self._connected.is_set() and time.monotonic() > deadline:
                    slot.has_widgets = False
                    break
                if request.on_text:  # which is also where a run that is asked to pause stops waiting
                    request.on_text("Waiting for your reply, in the form below.")
            return self._text
        finally:
            note = f"You wrote the {request.purpose} reply as {request.agent}." * self._sent.is_set()
            slot.show(
                self._cell, {"text/html": static.framed(note and markup.note(note)), "text/plain": note}
            )
            channel.disconnect()

    def _description(self) -> dict[str, Any]:
        request = self._request
        messages = [(message["role"], message_text(message)) for message in request.messages]
        complaint = ""
        if len(messages) > 2 and messages[-1][1].endswith(WRITE_AGAIN):
            complaint, messages = messages[-1][1].removesuffix(WRITE_AGAIN).strip(), messages[:-2]
        return {
            "title": f"You are {request.agent}.",
            "job": _JOBS.get(request.purpose, f"Write the {request.purpose} reply."),
            "asked_html": _asked_html(messages, has_schema=bool(request.schema)),
            "field": asdict(self._field),
            "entered": self._slot.entered if complaint else _first_entries(request),
            "problem": complaint,
        }

    def _on_hello(self, reply: Reply) -> None:
        self._connected.set()
        reply()

    def _on_send(self, reply: Reply, entered: Any) -> None:
        if not self._sent.is_set():  # a second click, or a second view
            self._text, self._slot.entered = _reply_text(self._request, self._field, entered), entered
        reply()
        self._sent.set()


def _field_for(request: Request) -> Field:
    if not request.schema:
        return Field("code" if request.purpose == "code" else "text")
    whole, helps = field_for(request.schema), _HELP.get(request.purpose, {})
    if whole.kind != "group":
        return whole
    # Outside a list, a text may be left empty: a node need not write to every neighbour.
    fields = (
        replace(f, help=helps.get(f.name, f.help), blank=("",) if f.kind == "text" else f.blank)
        for f in whole.fields
    )
    return replace(whole, fields=tuple(fields))


def _first_entries(request: Request) -> dict[str, Any] | None:
    """The form's initial values. "progressing" starts ticked, since unticked it counts as a stall."""
    return {"progressing": True} if request.purpose == "progress" and request.schema else None


def _reply_text(request: Request, field: Field, entered: Any) -> str:
    value = value_of(field, entered)
    if not request.schema:
        return fenced(value) if field.kind == "code" else str(value)
    if request.purpose == "progress" and value.get("instruction") == "" and not value.get("done"):
        raise UsageError('Write an "instruction" for the next agent, or tick "done".')
    return json.dumps(value, ensure_ascii=False)


def _asked_html(messages: list[tuple[str, str]], has_schema: bool) -> str:
    """Render the request, with the task and the latest steps open and all before them folded."""
    *earlier, (_, text) = messages or [("user", "")]
    start = max(text.find("\n\nTask: "), 0)
    if len(text) - start > _OPEN_CHARACTERS:
        start = max(text.rfind("\n\n", start, len(text) - _OPEN_CHARACTERS), start)
    before = [f"[{role}]\n{words}" for role, words in [*earlier, ("user", text[:start])] if words]
    folded = before and (
        "<details><summary>What comes first: standing instructions, the notebook, earlier turns</summary>"
        f"{''.join(map(markup.preformatted, before))}</details>"
    )
    note = "This is what a model would be sent." + " The form writes the JSON for you." * has_schema
    latest = markup.preformatted(text[start:].strip())
    return f'{markup.note(note)}{folded or ""}<div class="ak-latest">{latest}</div>'
