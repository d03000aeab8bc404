"""The request parameters that a model's server accepts, learnt from its errors and not from a table."""

import re
from dataclasses import dataclass, field
from typing import Any

from agentkernel.models.base import Request, prompt_tokens
from agentkernel.models.openai.errors import Failure

THINKING_ROOM = 8192

_OTHER_LIMIT = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_ABOUT_FORMAT = re.compile(r"response.?format|schema|json.?(object|mode)|structured|grammar|guided", re.I)
_ABOUT_THIS_SCHEMA = re.compile(r"invalid schema|strict|conversion|parse grammar|unknown name", re.I)
_ABOUT_SIZE = re.compile(r"too large|at most|less than|greater than|maximum|range|exceed", re.I)


@dataclass
class Dialect:
    limit: str
    thinks: bool
    refused: set[str] = field(default_factory=set)
    """Parameters, output formats, and "room" for a limit that was raised to allow thinking."""

    def body(self, request: Request, window: int) -> dict[str, Any]:
        body: dict[str, Any] = {
            # Servers disagree on what a message's name may hold, and no prompt depends on one.
            "messages": [{k: v for k, v in message.items() if k != "name"} for message in request.messages],
            self.limit: request.max_tokens + self.room(request, window),
        }
        if "stream" not in self.refused:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if request.seed is not None:
            body["seed"] = request.seed
        if request.schema and (response_format := self._format(request.purpose, request.schema)):
            body["response_format"] = response_format
        return {name: value for name, value in body.items() if name not in self.refused}

    def room(self, request: Request, window: int) -> int:
        """Tokens added to the output limit, which hidden reasoning counts against."""
        if not self.thinks or "room" in self.refused:
            return 0
        return max(min(THINKING_ROOM, window - prompt_tokens(request) - request.max_tokens), 0)

    def learn(self, failure: Failure, request: Request, body: dict[str, Any]) -> None:
        """Stop sending the parameter of `body` that the server rejected."""
        if (
            failure.status not in (400, 422, 500, 501)
            or failure.bad_key
            or failure.out_of_credit
            or failure.too_long
        ):
            return
        if "response_format" in body and _ABOUT_FORMAT.search(failure.details):
            kind, this_use = _format_names(request.purpose, body["response_format"])
            self.refused.add(this_use if _ABOUT_THIS_SCHEMA.search(failure.details) else kind)
            return
        if failure.transient:
            return
        named = {name for name in body if re.search(rf"\b{name}\b", failure.details)}
        if self.limit not in named:
            self.refused |= named & {"seed", "stream_options"} or named & {"stream"}
        elif _ABOUT_SIZE.search(failure.reason):
            self.refused.add("room")
        else:
            self.refused.add(self.limit)
            self.limit = _OTHER_LIMIT[self.limit]
            # It is reasoning models that insist on the newer name.
            self.thinks |= self.limit == "max_completion_tokens"

    def _format(self, purpose: str, schema: dict[str, Any]) -> dict[str, Any] | None:
        """The strongest kind of structured output that has not been refused."""
        named = {"name": re.sub(r"[^A-Za-z0-9_-]", "_", purpose)[:64], "schema": schema}
        formats: list[dict[str, Any]] = [
            {"type": "json_schema", "json_schema": named},
            {"type": "json_object"},
        ]
        if schema.get("type") == "object" and _is_strict(schema):
            formats.insert(0, {"type": "json_schema", "json_schema": named | {"strict": True}})
        return next((each for each in formats if self.refused.isdisjoint(_format_names(purpose, each))), None)


def _format_names(purpose: str, response_format: dict[str, Any]) -> tuple[str, str]:
    """A server may lack a kind of format altogether, or only dislike what one schema holds."""
    kind = response_format["type"]
    return kind, f"{kind} {purpose} strict={'strict' in response_format.get('json_schema', {})}"


def _is_strict(schema: Any) -> bool:
    """Strict mode wants every value typed, and every object closed with all its properties required."""
    if not isinstance(schema, dict) or schema.keys() & {"allOf", "oneOf", "not", "if", "patternProperties"}:
        return False
    properties = schema.get("properties", {})
    inner = [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", [])]
    kind = schema.get("type", "")
    if "object" in kind and (
        schema.get("additionalProperties") is not False or set(schema.get("required", ())) != set(properties)
    ):
        return False
    if "array" in kind:
        inner.append(schema.get("items"))
    return bool(schema.keys() & {"type", "$ref", "anyOf"}) and all(map(_is_strict, inner))
