"""Formats records as short text for a model."""

from collections.abc import Iterable
from typing import Any

from agentkernel.workplace.company.records import Comment, Message


def lines(items: Iterable[str], otherwise: str) -> str:
    return "\n".join(items) or otherwise


def details(record: object, *fields: str) -> str:
    """Such as "status: todo; labels: bug, ui", without the fields that are empty."""
    values = {field: getattr(record, field) for field in fields}
    shown = {
        field: ", ".join(value) if isinstance(value, tuple) else value for field, value in values.items()
    }
    return "; ".join(f"{field}: {value}" for field, value in shown.items() if value not in ("", None))


def said(remark: Message | Comment) -> str:
    speaker = remark.sender if isinstance(remark, Message) else remark.author
    return f"[{remark.time:%Y-%m-%d %H:%M}] {speaker}: {remark.text}"


def thread(heading: str, description: str, comments: Iterable[Comment]) -> str:
    return "\n".join(filter(None, [heading, description, *map(said, comments)]))


def given(**arguments: Any) -> dict[str, Any]:
    """Drop empty values, which a small model writes for what it means to leave alone."""
    return {name: value for name, value in arguments.items() if value not in (None, "", [], ())}
