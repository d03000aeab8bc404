import json
from typing import Literal

import pytest
from pydantic import BaseModel, Field, field_validator

from agentkernel.models.base import MalformedReply
from agentkernel.models.structured import parse_reply, schema_of


class Source(BaseModel):
    """Not for the model."""

    title: str


class Verdict(BaseModel):
    """Not for the model."""

    answer: Literal["yes", "no"]
    confidence: float = Field(0.5, description="From 0 to 1")
    sources: list[Source] = []

    @field_validator("confidence")
    @classmethod
    def in_range(cls, value, info):
        if value > (info.context or {}).get("highest", 1):
            raise ValueError("it is too high")
        return value


class Tree(BaseModel):
    children: list["Tree"]


def closed(**properties):
    required = list(properties)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def test_a_schema_is_inlined_closed_and_free_of_titles():
    expected = closed(
        answer={"type": "string", "enum": ["yes", "no"]},
        confidence={"type": "number", "description": "From 0 to 1"},
        sources={"type": "array", "items": closed(title={"type": "string"})},
    )
    assert json.dumps(schema_of(Verdict)) == json.dumps(expected)


def test_a_class_that_contains_itself_keeps_its_reference():
    tree = closed(children={"type": "array", "items": {"$ref": "#/$defs/Tree"}})
    assert schema_of(Tree) == tree | {"$defs": {"Tree": tree}}


def test_a_reply_is_found_among_prose():
    text = 'I think {"answer": "yes", "confidence": "0.9"}, and not {"other": 1}.'
    assert parse_reply(text, Verdict) == Verdict(answer="yes", confidence=0.9)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("Yes.", "The reply holds no JSON object."),
        ('{"confidence": 1}', 'The JSON object lacks "answer".'),
        ('{"answer": "maybe"}', "\"answer\" is not valid: Input should be 'yes' or 'no'."),
        ('{"answer": "no", "confidence": 0.9}', '"confidence" is not valid: it is too high.'),
        (
            '{"answer": "no", "sources": [{"title": 3}]}',
            '"sources.0.title" is not valid: Input should be a valid string.',
        ),
    ],
)
def test_a_bad_reply_is_explained_to_the_model(text, complaint):
    with pytest.raises(MalformedReply) as raised:
        parse_reply(text, Verdict, {"highest": 0.8})
    assert str(raised.value) == complaint
