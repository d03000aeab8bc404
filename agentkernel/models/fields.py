"""Field types for our own structured replies, which accept more than their schemas ask for.

A schema's limits guide a model that is held to them. One that is not may write "True" for true, or run
over a length, and asking it again would cost more than reading what it meant.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, get_args

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from agentkernel.core.text import one_line, well_formed
from agentkernel.models.parsing import find_option
from agentkernel.models.structured import COMPLAINT, FROM_CONTEXT, Context, Schema

FromContext = dict[str, str]


class Structured(BaseModel):
    """A structured reply, in which a null counts as a missing field unless the field's type allows it."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        nulls = {key for key, value in fields.items() if value is None}
        for name, field in cls.model_fields.items() if nulls else ():
            if type(None) in get_args(field.annotation):
                nulls.discard(field.alias or name)
        return {key: value for key, value in fields.items() if key not in nulls}


@dataclass(frozen=True, eq=False)
class Lenient:
    """In `Annotated`, gives a field its schema, and a function that parses whatever the model wrote."""

    schema: Schema
    parse: Callable[[Any, Context], Any]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        return core_schema.with_info_plain_validator_function(
            lambda value, info: self.parse(value, info.context or {})
        )

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: Any) -> Schema:
        return dict(self.schema)


def from_context(name: str) -> FromContext:
    """Stands for a limit or a list of options that each request gives in its context, under `name`."""
    return {FROM_CONTEXT: name}


def resolved(setting: Any, context: Context) -> Any:
    """`None` if the context lacks it, as when a user makes an instance."""
    return context.get(setting[FROM_CONTEXT]) if isinstance(setting, dict) else setting


def complaint(words: str) -> PydanticCustomError:
    """The error for a field's parser to raise. The model reads `words` after the field's name."""
    return PydanticCustomError(COMPLAINT, well_formed(words))


def line(max_length: int | FromContext, keep: int | None = None) -> Lenient:
    """Any value, as a text on one line. Only the schema has `max_length`; the text is cut at `keep`."""

    def parse(value: Any, context: Context) -> str:
        return one_line(str(value), keep) if keep else " ".join(str(value).split())

    return Lenient({"type": "string", "maxLength": max_length}, parse)


def choice(options: Sequence[str] | FromContext) -> Lenient:
    """One of `options`, whatever its case and spacing."""

    def parse(value: Any, context: Context) -> str:
        names = resolved(options, context) or [str(value)]
        if (option := find_option(str(value), names)) is None:
            raise complaint(f"must be one of {', '.join(names)}, not {_quoted(value)}.")
        return option

    return Lenient({"type": "string", "enum": options if isinstance(options, dict) else [*options]}, parse)


def as_flag(value: Any) -> bool | None:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower())
    return value if isinstance(value, bool) else None


def _parse_flag(value: Any, context: Context) -> bool:
    if (flag := as_flag(value)) is None:
        raise complaint(f"must be true or false, not {_quoted(value)}.")
    return flag


def _quoted(value: Any) -> str:
    return json.dumps(value, default=repr)[:60]


Flag = Annotated[bool, Lenient({"type": "boolean"}, _parse_flag)]
