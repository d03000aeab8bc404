"""The format of OpenAI's Responses API, which its reasoning models need in order to call tools."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agentkernel.core.step import ToolCall
from agentkernel.models.base import Message, message_text
from agentkernel.models.openai.chat import BREAKPOINT
from agentkernel.models.openai.errors import late_failure
from agentkernel.models.wire.completion import Completion
from agentkernel.models.wire.prompt_cache import MARK
from agentkernel.models.wire.request import WireRequest, reasoning_blocks

MIN_LIMIT = 16


def body(request: WireRequest) -> dict[str, Any]:
    fields = {
        "input": [item for message in request.messages for item in _items(message)],
        "max_output_tokens": max(request.limit, MIN_LIMIT),
        # A run may be forked at any step, so the reasoning travels with it and OpenAI keeps nothing.
        "store": False,
        "include": ["reasoning.encrypted_content"],
        **request.options,
    }
    if request.reasoning:
        fields["reasoning"] = {"effort": request.reasoning}
    if output := request.output_format:
        schema = {} if output.schema is None else {"strict": False} | output.definition()
        fields["text"] = {"format": {"type": output.kind, **schema}}
    if request.tools:
        # Unless it is told otherwise, this API makes every optional argument a required one.
        fields["tools"] = [
            {"type": "function", "strict": False, **tool["function"]} for tool in request.tools
        ]
        choice = request.tool_choice
        fields["tool_choice"] = (
            choice if isinstance(choice, str) else {"type": "function", **choice["function"]}
        )
    return fields


def _items(message: Message) -> Iterator[dict[str, Any]]:
    if message["role"] == "tool":
        yield {
            "type": "function_call_output",
            "call_id": message["tool_call_id"],
            "output": _content(message),
        }
        return
    if message["role"] != "assistant":
        yield {"role": message["role"], "content": _content(message)}
        return
    blocks = reasoning_blocks(message, "responses", None)
    yield from (block for block in blocks if "phase" not in block)
    if text := message_text(message):
        yield {"role": "assistant", "content": text} | next((each for each in blocks if "phase" in each), {})
    for position, call in enumerate(message.get("tool_calls") or ()):
        yield from reasoning_blocks(message, "responses", position)
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _content(message: Message) -> str | list[dict[str, Any]]:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return [_part(part) | (BREAKPOINT if MARK in part else {}) for part in content]


def _part(part: dict[str, Any]) -> dict[str, Any]:
    if part["type"] == "image_url":
        image = part["image_url"]
        return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail", "auto")}
    return {"type": "input_text", "text": part["text"]} if part["type"] == "text" else part


@dataclass
class ResponsesCompletion(Completion):
    def add(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "response.output_text.delta":
                self.add_text(event["delta"])
            case "response.output_item.done":
                self._add_item(event["item"], with_text=False)
            case "response.completed" | "response.incomplete" | "response.failed":
                self._end(event["response"])
            case "error":
                raise late_failure(event)
            case None if "output" in event:  # it was not streamed
                self._end(event)

    def _end(self, response: dict[str, Any]) -> None:
        if response.get("output"):  # the whole reply, in place of its pieces
            self.content, self.refusal, self.calls, self.blocks = None, "", [], []
            for item in response["output"]:
                self._add_item(item, with_text=True)
        self.model = response.get("model")
        status, reason = (
            response.get("status", "completed"),
            (response.get("incomplete_details") or {}).get("reason"),
        )
        self.finish = f"{status}: {reason}" if reason else status
        if reason == "max_output_tokens":
            self.finish = "length"
        usage = response.get("usage") or {}
        self.usage = {
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens": usage.get("output_tokens"),
            "prompt_tokens_details": usage.get("input_tokens_details"),
            "completion_tokens_details": usage.get("output_tokens_details"),
        }
        if response.get("error"):
            raise late_failure(response["error"])

    def _add_item(self, item: dict[str, Any], with_text: bool) -> None:
        if item["type"] == "function_call":
            self.calls.append(ToolCall(item["name"], item["arguments"], item["call_id"]))
        elif item["type"] == "reasoning":
            self.reasoned = True
            if item.get("encrypted_content"):  # an id alone names something that was not stored
                kept = {key: item[key] for key in ("type", "id", "encrypted_content")}
                self.keep("responses", kept | {"summary": item.get("summary") or []}, len(self.calls) or None)
        elif item["type"] == "message":
            if item.get("phase"):
                self.keep("responses", {"phase": item["phase"]}, None)
            for part in item["content"]:
                self.refusal += part.get("refusal") or ""
                if with_text and "text" in part:
                    self.add_text(part["text"])
