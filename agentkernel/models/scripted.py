"""A model whose replies come from a function, for tests and lessons."""

import json
from collections.abc import Callable
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.step import ToolCall
from agentkernel.core.text import tokens
from agentkernel.models.base import Reply, Request, checked_window, prompt_tokens

Script = Callable[[Request], str | dict[str, Any] | ToolCall | list[ToolCall] | Reply | None]


class Scripted:
    """`function(request)` returns a text, a dict to send as JSON, `None` for no content, or a `Reply`.

    With `native_tools` it gets `request.tools`, and may return a `ToolCall` or a list of them.
    """

    name = "scripted"
    reusable = False
    small = False

    def __init__(
        self, function: Script, context: int = 8192, vision: bool = False, native_tools: bool = False
    ) -> None:
        if not callable(function):
            raise UsageError('Scripted takes a function of the request: Scripted(lambda request: "Hello").')
        self.function = function
        self.context = checked_window(context)
        self.vision = vision
        self.native_tools = native_tools

    def __repr__(self) -> str:
        return f"Scripted({getattr(self.function, '__name__', '...')}, context={self.context})"

    def complete(self, request: Request) -> Reply:
        result = self.function(request)
        if isinstance(result, Reply):
            return result
        calls = result if isinstance(result, list) and result else [result]
        if made := tuple(call for call in calls if isinstance(call, ToolCall)):
            if len(made) < len(calls):
                raise UsageError("A list from a scripted function holds only ak.ToolCall objects.")
            used = sum(tokens(call.name + call.arguments) for call in made)
            return Reply(None, tokens_in=prompt_tokens(request), tokens_out=used, cost=0.0, tool_calls=made)
        text = _as_text(result)
        if text and request.on_text:
            request.on_text(text)
        return Reply(text, tokens_in=prompt_tokens(request), tokens_out=tokens(text) if text else 0, cost=0.0)


def _as_text(result: object) -> str | None:
    if result is None or isinstance(result, str):
        return result
    if not isinstance(result, dict):
        raise UsageError(f"A scripted function returns a text, a dict or None, not {type(result).__name__}.")
    try:
        return json.dumps(result, ensure_ascii=False)
    except (TypeError, ValueError) as error:
        raise UsageError(f"The scripted function returned a dict that is not JSON: {error}.") from error
