"""The format of OpenAI's Chat Completions API, with what compatible servers add to it."""

import json
from dataclasses import dataclass, field
from typing import Any

from agentkernel.core.step import ToolCall
from agentkernel.models.base import Message
from agentkernel.models.wire.completion import Completion
from agentkernel.models.wire.prompt_cache import MARK
from agentkernel.models.wire.request import WireRequest, reasoning_blocks

BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}
"""OpenAI's form of a mark for the cache."""

_REASONING_TEXTS = ("reasoning_content", "reasoning")
_STREAMED_DETAILS = ("text", "summary")


def body(request: WireRequest, *, openrouter: bool = False) -> dict[str, Any]:
    fields = {
        "messages": [_message(message, openrouter) for message in request.messages],
        request.limit_name: request.limit,
        **request.options,
    }
    if request.reasoning and openrouter:
        fields["reasoning"] = {"effort": request.reasoning}
    elif request.reasoning:
        fields["reasoning_effort"] = request.reasoning
    if output := request.output_format:
        schema = {} if output.schema is None else {"json_schema": output.definition()}
        fields["response_format"] = {"type": output.kind, **schema}
    if request.tools:
        fields["tools"] = list(request.tools)
        if request.tool_choice != "auto":
            fields["tool_choice"] = request.tool_choice
    return fields


def _message(message: Message, openrouter: bool) -> Message:
    # Servers disagree on what a message's name may hold, and no prompt depends on one.
    sent = {key: value for key, value in message.items() if key not in ("name", "reasoning_blocks")}
    if isinstance(sent.get("content"), list) and not openrouter:
        sent["content"] = [_with_breakpoint(part) for part in sent["content"]]
    if calls := message.get("tool_calls"):
        sent["tool_calls"] = [call | _returned_fields(message, n) for n, call in enumerate(calls)]
    return sent | _returned_fields(message, None)


def _with_breakpoint(part: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in part.items() if key != MARK} | BREAKPOINT if MARK in part else part


def _returned_fields(message: Message, call: int | None) -> dict[str, Any]:
    return {key: value for block in reasoning_blocks(message, "chat", call) for key, value in block.items()}


@dataclass
class ChatCompletion(Completion):
    _reasoning: dict[str, Any] = field(default_factory=dict)
    """The message's fields that hold reasoning, each under the name that this server uses."""
    _positions: dict[int | None, int] = field(default_factory=dict)
    """By the server's index, the position of the call that is being streamed."""

    def add(self, event: dict[str, Any]) -> None:
        self.extras |= event
        self.model = event.get("model") or self.model
        self.usage = event.get("usage") or self.usage
        choice = (event.get("choices") or [{}])[0]
        part = choice.get("delta") or choice.get("message") or {}
        content = part.get("content")
        if isinstance(content, list):
            content = "".join(piece["text"] for piece in content if piece.get("type") == "text")
        if content is not None:
            self.add_text(content)
        self.refusal += part.get("refusal") or ""
        self._add_reasoning(part)
        for call in part.get("tool_calls") or ():
            self._add_call(call)
        if finish := choice.get("finish_reason"):
            # OpenRouter says "stop" for an upstream ending that it has no word for.
            self.finish = (finish == "stop" and choice.get("native_finish_reason")) or finish
        elif event.get("usage") and ("message" in choice or not any(part.values())):
            # Some servers give no ending. Usage beside a piece of text is none: Gemini sends it with each.
            self.finish = self.finish or "stop"

    def _add_call(self, delta: dict[str, Any]) -> None:
        function = delta.get("function") or {}
        index, name, identifier = delta.get("index"), function.get("name") or "", delta.get("id") or ""
        position = self._positions.get(index)
        # Gemini gives no index, and some servers give every call the same one.
        if position is None or (name and _starts_another(self.calls[position], index, identifier)):
            position = self._positions[index] = len(self.calls)
            self.calls.append(ToolCall(name, "", identifier))
        elif name and not (call := self.calls[position]).name:
            self.calls[position] = ToolCall(name, call.arguments, call.id or identifier)
        if (arguments := function.get("arguments")) is not None:
            self.add_arguments(position, arguments if isinstance(arguments, str) else json.dumps(arguments))
        if extra := delta.get("extra_content"):  # Gemini's thought signature
            self.keep("chat", {"extra_content": extra}, position)

    def _add_reasoning(self, part: dict[str, Any]) -> None:
        for name in _REASONING_TEXTS:
            if isinstance(text := part.get(name), str) and text:
                self._reasoning[name] = self._reasoning.get(name, "") + text
        for detail in part.get("reasoning_details") or ():
            _merge_detail(self._reasoning.setdefault("reasoning_details", []), detail)
        if self._reasoning and not self.reasoned:
            self.reasoned = True
            self.keep("chat", self._reasoning, None)  # it goes on growing


def _starts_another(call: ToolCall, index: int | None, identifier: str) -> bool:
    if identifier and call.id:
        return identifier != call.id
    return index is None


def _merge_detail(details: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """OpenRouter streams a block of reasoning in pieces, with its signature last, and wants it back whole."""
    last = details[-1] if details else {}
    is_same = all(last.get(key) == piece.get(key) for key in ("type", "index"))
    if not is_same or piece.get("type") == "reasoning.encrypted" or last.get("signature"):
        details.append(dict(piece))
        return
    for key, value in piece.items():
        if value:
            last[key] = (last.get(key) or "") + value if key in _STREAMED_DETAILS else value
