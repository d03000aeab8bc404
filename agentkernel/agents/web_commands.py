"""What WebSurfer's model may ask for."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agentkernel.agents.commands import Argument, Command, Commands
from agentkernel.world.browser.observation import Observation
from agentkernel.world.browser.tree import FIELDS

_REF = Argument(length=12)
_NO = Argument(bool, default=False)

EVERYTHING = Commands(
    [
        Command("click", arguments={"ref": _REF}),
        Command("type", "fill a field", {"ref": _REF, "text": Argument(length=1000), "enter": _NO}),
        Command("select", arguments={"ref": _REF, "option": Argument(length=100)}),
        Command("upload", "a workspace file", {"ref": _REF, "path": Argument()}),
        Command("hover", arguments={"ref": _REF}),
        Command("drag", arguments={"ref": _REF, "to": _REF}),
        Command("press", arguments={"key": Argument(length=20)}),
        Command("scroll", "up or down", {"direction": Argument(choices=("down", "up"), default="down")}),
        Command("find", "in this page", {"text": Argument(length=80)}),
        Command("answer", "from the whole page", {"question": Argument()}),
        Command("summarise"),
        Command("wait"),
        Command("back"),
        Command("tab", "switch", {"number": Argument(int)}),
        Command("close_tab"),
        Command("visit", arguments={"url": Argument(length=500)}),
        Command("search", "the web", {"query": Argument(length=120)}),
        Command("dialog", "answer it", {"accept": Argument(bool), "text": Argument(default="")}),
    ]
)


def offered(view: Observation) -> Commands:
    """The commands that make sense on this page, each with only the references that it can take."""
    lines = [line for line in view.shown if line.ref]
    refs = {
        "type": [line.ref for line in lines if line.role in FIELDS],
        "select": [line.ref for line in lines if line.role == "select"],
        "upload": [line.ref for line in lines if re.search(r"(?i)file|upload|attach|browse", line.label)],
        **{name: [line.ref for line in lines] for name in ("click", "hover", "drag")},
    }
    if view.dialog:
        useful = {"dialog"}
    elif not view.url:
        useful = {"visit", "search"}
    else:
        useful = {command.name for command in EVERYTHING.offered} - {"dialog"}
        useful -= {name for name, choices in refs.items() if not choices}
        if len(view.tabs) < 2:
            useful -= {"tab", "close_tab"}
    commands = [command for command in EVERYTHING.offered if command.name in useful]
    return Commands([_with_refs(command, refs.get(command.name, ())) for command in commands])


def _with_refs(command: Command, refs: Sequence[str]) -> Command:
    choice = Argument(choices=refs)
    return replace(command, arguments={k: choice if a is _REF else a for k, a in command.arguments.items()})
