"""What WebSurfer's model may ask for."""

import re
from typing import Annotated

from agentkernel.agents.commands import Boolean, Command, Commands, Integer, Text, one_of, up_to
from agentkernel.models.fields import from_context
from agentkernel.world.browser.observation import Observation
from agentkernel.world.browser.tree import FIELDS

Ref = Annotated[str, one_of(from_context("refs"))]


class Click(Command):
    ref: Ref


class Type(Command):
    help = "fill a field"
    ref: Ref
    text: Annotated[str, up_to(1000)]
    enter: Boolean = False


class Select(Command):
    ref: Ref
    option: Annotated[str, up_to(100)]


class Upload(Command):
    help = "a workspace file"
    ref: Ref
    path: Text


class Hover(Command):
    ref: Ref


class Drag(Command):
    ref: Ref
    to: Ref


class Press(Command):
    key: Annotated[str, up_to(20)]


class Scroll(Command):
    help = "up or down"
    direction: Annotated[str, one_of(["down", "up"])] = "down"


class Find(Command):
    help = "in this page"
    text: Annotated[str, up_to(80)]


class Answer(Command):
    help = "from the whole page"
    question: Text


class Summarise(Command):
    pass


class Wait(Command):
    pass


class Back(Command):
    pass


class Tab(Command):
    help = "switch"
    number: Integer


class CloseTab(Command):
    pass


class Visit(Command):
    url: Annotated[str, up_to(500)]


class Search(Command):
    help = "the web"
    query: Annotated[str, up_to(120)]


class Dialog(Command):
    help = "answer it"
    accept: Boolean
    text: Text = ""


EVERYTHING = Commands(
    [
        *(Click, Type, Select, Upload, Hover, Drag, Press, Scroll, Find, Answer, Summarise, Wait),
        *(Back, Tab, CloseTab, Visit, Search, Dialog),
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
        useful = {command.action for command in EVERYTHING.offered} - {"dialog"}
        useful -= {name for name, choices in refs.items() if not choices}
        if len(view.tabs) < 2:
            useful -= {"tab", "close_tab"}
    commands = [command for command in EVERYTHING.offered if command.action in useful]
    return Commands(commands, {action: {"refs": choices} for action, choices in refs.items()})
