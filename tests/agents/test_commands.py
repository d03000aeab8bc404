from typing import Annotated

import pytest

from agentkernel.agents.commands import Boolean, Command, Commands, Integer, Text, one_of
from agentkernel.models.base import MalformedReply


class Back(Command):
    pass


class Page(Command):
    help = "turn to a page"
    number: Integer


class Type(Command):
    help = "fill a field"
    ref: Annotated[str, one_of(["e1", "e2"])]
    text: Text
    enter: Boolean = False


COMMANDS = Commands([Back, Page, Type])


def test_lines_name_each_command_and_its_arguments():
    assert COMMANDS.lines() == "back()\npage(number): turn to a page\ntype(ref, text, enter): fill a field"


def test_the_schema_bounds_texts_and_requires_what_has_no_default():
    typing = COMMANDS.schema()["anyOf"][2]
    assert typing["required"] == ["action", "ref", "text"]
    assert typing["properties"]["ref"]["enum"] == ["e1", "e2"]
    assert typing["properties"]["text"]["maxLength"] == 200


@pytest.mark.parametrize(
    ("reply", "arguments"),
    [
        ({"action": "back", "why": "a dead end"}, {}),
        ({"action": "page", "number": "3"}, {"number": 3}),
        ({"action": "type", "ref": "e1", "text": 42}, {"ref": "e1", "text": "42", "enter": False}),
        (
            {"action": "type", "ref": "e1", "text": "", "enter": "true"},
            {"ref": "e1", "text": "", "enter": True},
        ),
    ],
)
def test_near_misses_are_read_as_meant(reply, arguments):
    assert COMMANDS.check(reply) == (reply["action"], arguments)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({}, '"action" is missing'),
        ({"action": "fly"}, "one of: back, page, type"),
        ({"action": ["back"]}, "must be a JSON string"),
        ({"action": "page", "number": True}, "must be a JSON integer"),
        ({"action": "type", "ref": "e9", "text": "x"}, "one of: e1, e2"),
        ({"action": "type", "ref": "e1"}, '"text" is missing'),
    ],
)
def test_a_bad_reply_is_told_what_is_wrong(reply, message):
    with pytest.raises(MalformedReply, match=message):
        COMMANDS.check(reply)
