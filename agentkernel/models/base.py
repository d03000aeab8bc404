"""The `Model` protocol, with its requests, replies and errors."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from agentkernel.core.errors import ModelError, UsageError
from agentkernel.core.step import ToolCall
from agentkernel.core.text import tokens
from agentkernel.models.sampling import Sampling

Message = dict[str, Any]
"""In the OpenAI chat format. A reply that called tools is followed by one result for each call:

    {"role": "assistant", "content": TEXT or None, "reasoning_blocks": [...],
     "tool_calls": [{"id": ID, "type": "function", "function": {"name": NAME, "arguments": JSON}}]}
    {"role": "tool", "tool_call_id": ID, "content": TEXT}

`reasoning_blocks` is our own key. It is there only in a request to the model whose `Reply` had them.
"""
ToolSpec = dict[str, Any]
"""`{"type": "function", "function": {"name": ..., "description": ..., "parameters": JSON SCHEMA}}`"""


@dataclass(frozen=True)
class Request:
    purpose: str
    agent: str
    messages: list[Message]
    schema: dict[str, Any] | None = None
    """The JSON schema that the reply should follow, if it is structured."""
    max_tokens: int = 1024
    """Room for the visible reply. A back end adds what a reasoning model needs to think."""
    seed: int | None = None
    on_text: Callable[[str], None] | None = field(default=None, repr=False, compare=False)
    """Called with the reply so far, as it streams in."""
    prefill: str = ""
    """How the reply should start. Only the embedded model honours it; the reply's text includes it."""
    stop: tuple[str, ...] = ()
    """Texts that end the reply. Only the embedded model honours them; the text includes the one met."""
    opening: int = 0
    """How many of the first messages are the same for every task."""
    sampling: Sampling = field(default_factory=Sampling)
    """What the user set. Its `max_tokens` is already in this request's."""
    tools: tuple[ToolSpec, ...] = ()
    """Only a model with `native_tools` is sent these, or messages that hold tool calls."""
    tool_choice: str | dict[str, Any] = "auto"
    """`auto`, `required`, `none` or one function, as OpenAI has it. A back end may relax `required`."""


@dataclass(frozen=True)
class Reply:
    text: str | None
    cut_off: bool = False
    """The output limit ended the reply."""
    tokens_in: int | None = None
    tokens_out: int | None = None
    cached_tokens: int | None = None
    cost: float | None = None
    """In dollars. An unknown price is `None`, not zero."""
    retries: int = 0
    """Transient failures before this reply."""
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning_blocks: tuple[dict[str, Any], ...] = ()
    """Opaque JSON that the provider needs back with these tool calls, such as signed thinking."""
    cache_write_tokens: int | None = None
    """Like `cached_tokens`, they are a part of `tokens_in`."""


class Model(Protocol):
    """A model may also have these attributes:

    - `vision`: it accepts images (default False);
    - `native_tools`: it takes `request.tools` and gives `reply.tool_calls` (default False: it is sent text);
    - `spec`: the text from which `resolve` makes it again, free of keys (default None);
    - `reusable`: its stored replies may stand in for new ones (default True);
    - `base_url`, `temperature`, `top_p`: a stored reply stands in only while these are unchanged;
    - `small`: it does better with short prompts and an example (default: a window of 16k or less);
    - `guided`: a team takes its routine decisions by rule, and checks its results in forks (default False);
    - `prepare()`: does slow set-up, once. `name` and `context` are final only after it.
    """

    @property
    def name(self) -> str: ...

    @property
    def context(self) -> int:
        """The window, in tokens, for a request and its reply together."""

    def complete(self, request: Request) -> Reply:
        """Raises `ModelError`, or `SetupError` where a person must supply something first."""


class ContextOverflow(ModelError):
    """The server refused a request as too long. `window` is its limit, if it named one."""

    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window


class ToolsRefused(ModelError):
    """The server does not take tools for this model. The request is made again, with the tools as text."""


class MalformedReply(ModelError):
    """A reply cannot be used. The message is addressed to the model, which is asked again."""


def is_reusable(model: Model) -> bool:
    return bool(getattr(model, "reusable", True))


def message_text(message: Message) -> str:
    """The text of a message, whose content is a text or a list of parts."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", f"[{part.get('type')}]") for part in content)


def prompt_tokens(request: Request) -> int:
    """An estimate of a request's tokens that errs high. Images are not counted."""
    return sum(map(message_tokens, request.messages)) + json_tokens(request.tools)


def message_tokens(message: Message) -> int:
    return tokens(message_text(message)) + json_tokens(message.get("tool_calls"))


def json_tokens(value: Any) -> int:
    return tokens(json.dumps(value, ensure_ascii=False)) if value else 0


def checked_window(context: object) -> int:
    if not isinstance(context, int) or isinstance(context, bool) or context < 1:
        raise UsageError(f"context is the model's window in tokens, such as 8192, not {context!r}.")
    return context
