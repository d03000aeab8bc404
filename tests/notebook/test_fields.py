from typing import Literal

import pytest
from pydantic import TypeAdapter

import agentkernel as ak
from agentkernel.agents.web_surfer.commands import EVERYTHING
from agentkernel.notebook.widget.form_fields import field_for, value_of


def tool(
    size: int, rate: float | None, unit: Literal[1, "two"], tags: list[str], extra: dict, loud: bool = True
): ...


TOOL = field_for(TypeAdapter(tool).json_schema())
ENTERED = {"size": "3", "rate": "", "unit": "1", "tags": ["a", " "], "extra": '{"k": []}', "loud": ""}


def test_entries_become_values_of_the_schemas_types():
    assert value_of(TOOL, ENTERED) == {"size": 3, "rate": None, "unit": 1, "tags": ["a"], "extra": {"k": []}}
    more = value_of(TOOL, ENTERED | {"rate": "0.5", "loud": "false"})
    assert (more["rate"], more["loud"]) == (0.5, False)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"size": " "}, '"size" is empty'),
        ({"size": "2.5"}, '"size" must be a whole number'),
        ({"size": "true"}, '"size" must be a whole number'),
        ({"rate": "NaN"}, '"rate" must be a number'),
        ({"unit": "three"}, "one of 1, two"),
        ({"extra": "{k"}, '"extra" must be JSON'),
    ],
)
def test_a_bad_entry_is_named(change, complaint):
    with pytest.raises(ak.Error, match=complaint):
        value_of(TOOL, ENTERED | change)


def test_an_action_comes_with_its_own_arguments_only():
    actions = field_for(EVERYTHING.schema())
    assert [group.name for group in actions.fields] == [command.action for command in EVERYTHING.offered]
    reply = value_of(actions, {"chosen": "type", "entered": {"ref": "e1", "text": "hi", "url": "stale"}})
    assert EVERYTHING.check(reply) == ("type", {"ref": "e1", "text": "hi", "enter": False})
    assert value_of(actions, {"chosen": "back", "entered": {}}) == {"action": "back"}
