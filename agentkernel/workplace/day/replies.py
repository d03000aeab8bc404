"""An employee's structured replies. Their context has `length`, `count` and the `tasks` on offer."""

from typing import Annotated, Any, Self

from pydantic import field_validator, model_validator

from agentkernel.core.text import one_line
from agentkernel.models.fields import Flag, Lenient, Structured, choice, complaint, from_context, resolved
from agentkernel.models.structured import Context

MAX_PLANNED = 12
_MAX_LENGTH = 300
_MAX_FACTS = 3


def _text(max_length: Any) -> Lenient:
    schema = {"type": "string", "maxLength": max_length}
    return Lenient(schema, lambda value, context: one_line(str(value or ""), _MAX_LENGTH))


def _list(item: Lenient, max_items: Any, keep: int | None = None) -> Lenient:
    """Distinct texts that are not blank: the first `keep`, or else `max_items`. One text is a list of one."""

    def parse(value: Any, context: Context) -> list[str]:
        values = [value] if isinstance(value, str) else value
        if not isinstance(values, list):
            raise complaint("must be a list of texts.")
        texts = dict.fromkeys(filter(None, (one_line(str(each), _MAX_LENGTH) for each in values)))
        kept = list(texts)[: keep or resolved(max_items, context)]
        return list(dict.fromkeys(item.parse(text, context) for text in kept))

    return Lenient({"type": "array", "items": item.schema, "maxItems": max_items}, parse)


_SHORT, _LONG = _text(from_context("length")), _text(_MAX_LENGTH)
_TASK = choice(from_context("tasks"))
_Lines = Annotated[list[str], _list(_SHORT, from_context("count"))]


class Objectives(Structured):
    objectives: _Lines


class Agenda(Structured):
    tasks: Annotated[list[str], _list(_TASK, from_context("count"), keep=MAX_PLANNED)]
    focus: Annotated[str, _LONG] = ""


class NextTask(Structured):
    task: Annotated[str, _TASK]


class Outline(Structured):
    steps: _Lines


class TaskNote(Structured):
    note: Annotated[str, _SHORT]


class TaskNoteWithFacts(TaskNote):
    facts: Annotated[list[str], _list(_LONG, _MAX_FACTS)] = []  # noqa: RUF012 - pydantic copies it

    @field_validator("facts", mode="before")
    @classmethod
    def _allow_any_blank(cls, facts: Any) -> Any:
        return facts or []


class Reflection(Structured):
    lessons: _Lines


class ColleagueReply(Structured):
    later: Flag
    answer: Annotated[str, _LONG] = ""

    @model_validator(mode="after")
    def _answers_or_waits(self) -> Self:
        if not (self.answer or self.later):
            raise ValueError('Give an "answer", or set "later" to true.')
        return self
