"""The format of Anthropic's Messages API."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agentkernel.core.step import ToolCall
from agentkernel.models.base import Message, ToolSpec
from agentkernel.models.wire.completion import Completion
from agentkernel.models.wire.prompt_cache import MARK
from agentkernel.models.wire.request import WireRequest, content_parts, reasoning_blocks

Block = dict[str, Any]

MIN_BUDGET = 1024
THINKING_BUDGETS = {"minimal": MIN_BUDGET, "low": 2048, "medium": 8192, "high": 16_384}
"""In tokens, for models that take a budget in place of an effort. Higher efforts get `MAX_BUDGET`."""
MAX_BUDGET = 28_000

_DATA_URL = re.compile(r"data:([^;,]+);base64,(.*)", re.S)
_BLANK = {"type": "text", "text": "(empty)"}  # the API refuses a message without text


def body(request: WireRequest) -> dict[str, Any]:
    turns: list[Message] = []
    for message in request.messages:
        if message["role"] != "system":
            role = "assistant" if message["role"] == "assistant" else "user"
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"] += list(_blocks(message)) or [_BLANK]
    fields = {"messages": turns, "max_tokens": request.limit, **request.options}
    if system := [b for each in request.messages if each["role"] == "system" for b in _content(each)]:
        fields["system"] = system
    if request.tools:
        fields["tools"] = [_tool(tool) for tool in request.tools]
        fields["tool_choice"] = _tool_choice(request.tool_choice)
    output: dict[str, Any] = {}
    if request.output_format:
        output["format"] = {"type": "json_schema", "schema": request.output_format.schema}
    if request.thinking_type:
        fields["thinking"] = {"type": request.thinking_type}
    if request.thinking_type == "adaptive":
        output["effort"] = "low" if request.reasoning == "minimal" else request.reasoning
    elif request.thinking_type == "enabled":
        budget = min(THINKING_BUDGETS.get(request.reasoning or "", MAX_BUDGET), request.limit - MIN_BUDGET)
        fields["thinking"]["budget_tokens"] = max(budget, MIN_BUDGET)
    return fields | ({"output_config": output} if output else {})


def _blocks(message: Message) -> Iterator[Block]:
    if message["role"] == "tool":
        content = _content(message)
        marks = {MARK: content[-1].pop(MARK)} if content and MARK in content[-1] else {}
        result = {"type": "tool_result", "tool_use_id": _call_id(message["tool_call_id"])}
        yield result | ({"content": content} if content else {}) | marks
        return
    yield from reasoning_blocks(message, "messages", None)
    yield from _content(message)
    for position, call in enumerate(message.get("tool_calls") or ()):
        yield from reasoning_blocks(message, "messages", position)
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        yield {"type": "tool_use", "id": _call_id(call["id"]), "name": name, "input": arguments}


def _content(message: Message) -> list[Block]:
    parts = (part for part in content_parts(message) if part["type"] != "text" or part["text"].strip())
    return [_image(part) if part["type"] == "image_url" else dict(part) for part in parts]


def _image(part: Block) -> Block:
    url = part["image_url"]["url"]
    source = {"type": "url", "url": url}
    if data := _DATA_URL.fullmatch(url):
        source = {"type": "base64", "media_type": data[1], "data": data[2]}
    return {"type": "image", "source": source} | ({MARK: part[MARK]} if MARK in part else {})


def _call_id(identifier: str) -> str:
    """Another provider's id may hold characters that this one refuses."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", identifier)


def _tool(tool: ToolSpec) -> dict[str, Any]:
    fields = tool["function"].items()
    return {"input_schema" if key == "parameters" else key: value for key, value in fields if value}


def _tool_choice(choice: str | dict[str, Any]) -> dict[str, Any]:
    if isinstance(choice, dict):
        return {"type": "tool", "name": choice["function"]["name"]}
    return {"type": "any" if choice == "required" else choice}


@dataclass
class MessagesCompletion(Completion):
    _open: Block = field(default_factory=dict)
    """The block that is being streamed."""
    _counts: dict[str, int] = field(default_factory=dict)

    def add(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "message_start":
                self.add(event["message"])
            case "message":  # its start, or all of it if it was not streamed
                self.model = event.get("model")
                for block in event.get("content") or ():
                    self._start(block)
                self._update(event, event.get("usage"))
            case "content_block_start":
                self._start(event["content_block"])
            case "content_block_delta":
                self._add_delta(event["delta"])
            case "message_delta":
                self._update(event["delta"], event.get("usage"))

    def _start(self, block: Block) -> None:
        self._open = block
        if block["type"] == "text":
            self.add_text(block["text"])
        elif block["type"] == "tool_use":
            arguments = json.dumps(block["input"], ensure_ascii=False) if block["input"] else ""
            self.calls.append(ToolCall(block["name"], arguments, block["id"]))
        elif block["type"] in ("thinking", "redacted_thinking"):
            self.reasoned = True
            self.keep("messages", block, len(self.calls) or None)  # its deltas are added in place

    def _add_delta(self, delta: dict[str, Any]) -> None:
        match delta["type"]:
            case "text_delta":
                self.add_text(delta["text"])
            case "input_json_delta" if self._open["type"] == "tool_use":
                self.add_arguments(-1, delta["partial_json"])
            case "thinking_delta":
                self._open["thinking"] += delta["thinking"]
            case "signature_delta":
                self._open["signature"] = delta["signature"]

    def _update(self, ending: dict[str, Any], usage: dict[str, Any] | None) -> None:
        self.finish = ending.get("stop_reason") or self.finish
        self.refusal = (ending.get("stop_details") or {}).get("explanation") or self.refusal
        self._counts |= {name: count for name, count in (usage or {}).items() if isinstance(count, int)}
        if "input_tokens" in self._counts:
            read, written = (self._counts.get(f"cache_{use}_input_tokens", 0) for use in ("read", "creation"))
            self.usage = {
                "prompt_tokens": self._counts["input_tokens"] + read + written,  # it leaves those two out
                "completion_tokens": self._counts.get("output_tokens"),
                "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
            }
