"""A node's replies, which are its messages and its final answer: their schemas, and parsing them."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel

from agentkernel.core.text import one_line, well_formed
from agentkernel.models.base import MalformedReply
from agentkernel.models.fields import Lenient, from_context
from agentkernel.models.parsing import json_object
from agentkernel.models.structured import Schema, object_schema, parse_reply

MARKER = "### Final Answer ###"

_MARKERS = re.compile(r"final[ _]answer(?: is)?|^\W*answer(?=\W*:)", re.IGNORECASE | re.MULTILINE)
_MARKUP = re.compile(r"^(?:[\s#*_`\"'\u2018\u201c:>\[${]|\\boxed|\\text|- )+")
# What may follow an answer: nothing, or a sign and then a remark. So "No one" is not No, nor "0.5" 0.
_AFTER_ANSWER = r"[*_`\"'\u2019\u201d\]$}]*\s*(?:$|[.,;:!#](?!\d)|[-\u2013\u2014]\s|\()"
_SILENCE = re.compile(r"\{\s*\}")
_ENDS_IN_SILENCE = re.compile(r"\{\s*\}[\s`.]*\Z")


class Misaddressed(MalformedReply):
    """Some messages are for nodes that are not neighbours. `sent` holds the others."""

    def __init__(self, message: str, sent: dict[str, str]) -> None:
        super().__init__(message)
        self.sent = sent


class Decision(BaseModel):
    """A final answer as JSON. Any text is accepted here, since `read_answer` finds the choice in it."""

    answer: Annotated[
        str, Lenient({"type": "string", "enum": from_context("choices")}, lambda value, context: str(value))
    ] = ""


def messages_schema(neighbours: Sequence[str], length: int | None) -> Schema:
    """The keys differ from node to node, so no class describes this reply."""
    text = {"type": "string", **({"maxLength": length} if length else {})}
    return object_schema(dict.fromkeys(neighbours, text))


def read_messages(text: str, neighbours: Sequence[str]) -> dict[str, str]:
    """The last JSON object that names a neighbour, in the neighbours' order and without blank messages."""
    if _ENDS_IN_SILENCE.search(text) and (text.count("{") == 1 or not text.lstrip().startswith("{")):
        return {}
    known = {name.strip().casefold(): name for name in neighbours}
    others: list[dict[str, Any]] = []

    def addressed(fields: dict[str, Any]) -> dict[str, Any]:
        if not any(key.strip().casefold() in known for key in fields):
            others.append(fields)
            raise MalformedReply("It names no neighbour.")
        return fields

    try:
        fields = json_object(text, addressed)
    except MalformedReply:
        fields = next(filter(None, others), {})
        if not fields and not _SILENCE.search(text):
            raise MalformedReply("The reply holds no JSON object from neighbours' names to texts.") from None
    exact = set(neighbours)
    by_name = {key if key in exact else known.get(key.strip().casefold(), key): fields[key] for key in fields}
    sent = {name: words for name in neighbours if (words := _words(by_name, name))}
    if unknown := [one_line(name, 40) for name in by_name if name not in exact]:
        raise Misaddressed(
            f"{', '.join(unknown[:5])}: not among your neighbours, who are {', '.join(neighbours)}.", sent
        )
    return sent


def read_answer(text: str, choices: Sequence[str]) -> str:
    """The choice after the last marker that has one, in `{"answer": ...}`, or alone on the last line."""
    lines = [line for line in text.splitlines() if line.strip("` \t")]
    # Reasoning may weigh "if my final answer is Yes", so such words count only where nothing plainer is said.
    is_plain = MARKER in text or any(line.strip(" \t*`.") in choices for line in lines[-1:])
    markers = re.finditer(MARKER, text) if is_plain else _MARKERS.finditer(text)
    places = [text[marker.end() : marker.end() + 1000] for marker in markers][::-1]
    with suppress(MalformedReply):
        places.append(parse_reply(text, Decision).answer)
    for place in [*places, *lines[-1:]]:
        if (choice := _opening_choice(place, choices)) is not None:
            return choice
    raise MalformedReply(f"The answer must be exactly one of: {', '.join(choices)}.")


def as_reply(sent: Mapping[str, str]) -> str:
    return json.dumps(sent, ensure_ascii=False)


def _words(fields: Mapping[str, Any], name: str) -> str:
    if isinstance(value := fields.get(name), dict | list):
        raise MalformedReply(f"The message for {name} must be one text.")
    return "" if value is None else well_formed(str(value).strip())  # JSON can spell half of an emoji


def _opening_choice(text: str, choices: Sequence[str]) -> str | None:
    lines = [start.partition("\n")[0].strip() for start in (text.strip(), _MARKUP.sub("", text))]
    for fold in (str, str.casefold):
        for line in map(fold, lines):
            fitting = [choice for choice in choices if _opens_with(line, fold(choice.strip()))]
            if fitting:
                return max(fitting, key=len)
    return None


def _opens_with(line: str, words: str) -> bool:
    return line.startswith(words) and bool(re.match(_AFTER_ANSWER, line[len(words) :]))
