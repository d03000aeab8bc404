"""The `manual` model's requests as forms: the kernel's end of frontend/form.js."""

import json
import threading
import time
import uuid
from dataclasses import asdict, replace
from typing import Any

import traitlets

from agentkernel.agents.coder import fenced
from agentkernel.core.errors import UsageError
from agentkernel.core.step import NAVIGATION_KINDS
from agentkernel.models.base import Request, message_text
from agentkernel.models.query import WRITE_AGAIN
from agentkernel.models.structured import without_object_root
from agentkernel.notebook.render import assets, markup
from agentkernel.notebook.widget import message_pump
from agentkernel.notebook.widget.cell_output import CellOutput, current_cell
from agentkernel.notebook.widget.channel import Responder, WidgetChannel
from agentkernel.notebook.widget.form_fields import Field, field_for, value_of

GREETING_SECONDS = 20.0
_POLL_SECONDS = 0.2
_OPEN_CHARACTERS = 3000
_JOBS = {
    "plan": "Write the task ledger: the facts, and a plan.",
    "progress": "Write the progress ledger: judge the last round, and say what comes next.",
    "code": "Write the code. The team sees only what it prints.",
    "answer": "Write the answer for the user.",
    **dict.fromkeys((*NAVIGATION_KINDS, "tool"), "Choose an action."),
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


class _Forms:
    """The forms of one cell, which follow each other in one widget and one output.

    A reloaded page gets no more of a cell's outputs, but still hears from a widget that it has.
    """

    def __init__(self, cell: CellOutput) -> None:
        self.cell = cell
        self.has_widgets = True
        self._display_id = uuid.uuid4().hex
        self._is_shown = False
        self._connected, self._sent = threading.Event(), threading.Event()
        self._open: tuple[str, Request, Field] | None = None
        """The form that waits, with its id."""
        self._text: str | None = None
        self.channel = _Channel()
        self.channel.listen(self)

    def wait(self, request: Request) -> str | None:
        form_id, field = uuid.uuid4().hex, _field_for(request)
        self._text, self._open = None, (form_id, request, field)
        self._sent.clear()
        deadline = time.monotonic() + GREETING_SECONDS
        try:
            self.channel.form = {"id": form_id, **_description(request, field)}
            self._show(self.channel.bundle("If no form appears, you can type the reply in a moment."))
            while not self._sent.wait(_POLL_SECONDS):
                if not self._connected.is_set() and time.monotonic() > deadline:
                    self.has_widgets = False
                    break
                if request.on_text:  # which is also where a run that is asked to pause stops waiting
                    request.on_text("Waiting for your reply, in the form below.")
            return self._text
        finally:
            self._open, self.channel.form = None, {}
            self._show({"text/html": "<span></span>", "text/plain": ""})

    def _show(self, bundle: dict[str, Any]) -> None:
        self.cell.show(bundle, self._display_id, update=self._is_shown)
        self._is_shown = True

    def _on_hello(self, reply: Responder) -> None:
        """Replies with what was last entered in the form that waits."""
        self._connected.set()
        waiting = self._open
        reply(waiting and _drafts.get(waiting[1]))

    def _on_is_needed(self, reply: Responder) -> None:
        reply(self._open is not None)

    def _on_draft(self, reply: Responder, form: str, entered: Any) -> None:
        if (waiting := self._open) and waiting[0] == form:
            _drafts.keep(waiting[1], entered)
        reply()

    def _on_send(self, reply: Responder, form: str, entered: Any) -> None:
        waiting = self._open
        if not waiting or waiting[0] != form or self._sent.is_set():  # a second click, or a second view
            reply()
            return
        _, request, field = waiting
        _drafts.keep(request, entered)
        self._text = _reply_text(request, field, entered)
        _drafts.mark_sent(request)
        reply()
        self._sent.set()


class _Drafts:
    """What has been entered in forms, by role: after a pause the role is asked again, perhaps with more."""

    def __init__(self) -> None:
        self._unsent: dict[str, Any] = {}
        self._sent: dict[str, Any] = {}

    def get(self, request: Request) -> Any:
        return self._unsent.get(self._role(request))

    def keep(self, request: Request, entered: Any) -> None:
        self._unsent[self._role(request)] = entered

    def mark_sent(self, request: Request) -> None:
        self._sent[self._role(request)] = self._unsent.pop(self._role(request))

    def mark_refused(self, request: Request) -> None:
        self._unsent.setdefault(self._role(request), self._sent.get(self._role(request)))

    def _role(self, request: Request) -> str:
        return json.dumps([request.purpose, request.agent, request.schema])


_forms: _Forms | None = None
_drafts = _Drafts()


def fill_in(request: Request) -> str | None:
    """Show a form and wait for the reply. Returns `None` if no form can be shown, or none connects."""
    global _forms
    cell = current_cell()
    if cell is None or not cell.is_interactive:
        return None
    with message_pump.MessagePump(cell.shell.kernel).running():
        if not message_pump.is_running():
            return None
        if _forms is None or _forms.cell.execution != cell.execution:
            if _forms:
                _forms.channel.disconnect()
            _forms = _Forms(cell)
        return _forms.wait(request) if _forms.has_widgets else None


def _description(request: Request, field: Field) -> dict[str, Any]:
    messages = [(message["role"], message_text(message)) for message in request.messages]
    complaint = ""
    if len(messages) > 2 and messages[-1][1].endswith(WRITE_AGAIN):
        complaint, messages = messages[-1][1].removesuffix(WRITE_AGAIN).strip(), messages[:-2]
        _drafts.mark_refused(request)
    return {
        "title": f"You are {request.agent}.",
        "job": _JOBS.get(request.purpose, f"Write the {request.purpose} reply."),
        "asked_html": _asked_html(messages, has_schema=bool(request.schema)),
        "field": asdict(field),
        "entered": _drafts.get(request) or _first_entries(request),
        "problem": complaint,
    }


def _field_for(request: Request) -> Field:
    if not request.schema:
        return Field("code" if request.purpose == "code" else "text")
    whole, helps = field_for(without_object_root(request.schema)), _HELP.get(request.purpose, {})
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
