"""The fields of an employee's structured replies: their schemas, and reading them."""

from collections.abc import Sequence
from typing import Any

from agentkernel.core.text import one_line
from agentkernel.models.base import MalformedReply
from agentkernel.models.parsing import require

_MOST_CHARACTERS = 300


def text(small: bool) -> dict[str, Any]:
    return {"type": "string", "maxLength": 100 if small else _MOST_CHARACTERS}


def one_of(options: Sequence[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(options)}


def several(item: dict[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "maxItems": most}


def line(fields: dict[str, Any], key: str) -> str:
    return one_line(str(fields.get(key) or ""), _MOST_CHARACTERS)


def lines(fields: dict[str, Any], key: str, most: int) -> list[str]:
    require(fields, key)
    items = [fields[key]] if isinstance(fields[key], str) else fields[key]
    if not isinstance(items, list):
        raise MalformedReply(f'"{key}" must be a list of texts.')
    return list(dict.fromkeys(filter(None, (one_line(str(item), _MOST_CHARACTERS) for item in items))))[:most]
