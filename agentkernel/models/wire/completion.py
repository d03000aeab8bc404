"""A reply as it is put together from a server's events, and what its ending and its usage mean."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from agentkernel.core.step import ToolCall
from agentkernel.core.text import tokens
from agentkernel.models.base import Reply, json_tokens
from agentkernel.models.wire.request import Api

# Some templates open the block in the prompt, so that only its end shows.
_THINKING = re.compile(r"\s*<think>.*?(?:</think>\s*|\Z)|.*?^</think>$\s*", re.S | re.M)

# Servers add endings of their own to OpenAI's, such as Gemini's "content_filter: RECITATION".
_FILTERED = re.compile(
    r"content.?filter|refusal|safety|recitation|prohibited|blocklist|spii|sensitive|guardrail", re.I
)
_CUT_OFF = re.compile(r"length|max_(output_)?tokens|context_window", re.I)
_FAILED = re.compile(r"error|fail|abort|cancel|malformed|unexpected|insufficient|incomplete|^other$", re.I)


@dataclass
class Completion:
    """Each API has a subclass, whose `add` reads its events. `usage` has the chat API's names."""

    content: str | None = None
    refusal: str = ""
    reasoned: bool = False
    finish: str | None = None
    model: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    calls: list[ToolCall] = field(default_factory=list)
    blocks: list[dict[str, Any]] = field(default_factory=list)
    """What has to be sent back with the calls."""
    extras: dict[str, Any] = field(default_factory=dict)
    """The latest value of every top-level field."""

    def add(self, event: dict[str, Any]) -> None:
        raise NotImplementedError

    def add_text(self, text: str) -> None:
        self.content = (self.content or "") + text

    def add_arguments(self, position: int, text: str) -> None:
        call = self.calls[position]
        self.calls[position] = replace(call, arguments=call.arguments + text)

    def keep(self, api: Api, data: dict[str, Any], call: int | None) -> None:
        """Keep a reasoning block, which belongs to the call at position `call`, or else to the text."""
        self.blocks.append({"api": api, "call": call, "data": data})

    def estimate_usage(self, tokens_in: int) -> None:
        """Fill in the counts of a reply that broke off, where the server did not get to give them."""
        if self.finish and self.usage.get("completion_tokens") is not None:
            return
        written = tokens(self._with_arguments(self.content))
        self.usage = self.usage | {
            "prompt_tokens": self.usage.get("prompt_tokens") or tokens_in,
            "completion_tokens": max(self._tokens_out or 0, written + json_tokens(self.blocks)),
        }

    @property
    def has_begun(self) -> bool:
        return bool(self.content or self.calls or self.reasoned or self.usage.get("prompt_tokens"))

    @property
    def text(self) -> str | None:
        if self.content and "think>" in self.content and (thinking := _THINKING.match(self.content)):
            return self.content[thinking.end() :]
        return self.content

    @property
    def filtered(self) -> bool:
        return bool(self.refusal or _FILTERED.search(self.finish or ""))

    @property
    def cut_off(self) -> bool:
        return bool(_CUT_OFF.search(self.finish or ""))

    @property
    def failed(self) -> bool:
        """The server stopped for a reason of its own, or gave no ending."""
        return not self.filtered and (not self.finish or bool(_FAILED.search(self.finish)))

    @property
    def only_thought(self) -> bool:
        """The output limit came before anything visible."""
        return self.cut_off and not self.text and not self.calls

    @property
    def thought(self) -> bool:
        """The model spent output tokens on something other than the reply."""
        counted = self._reasoning_tokens
        uncounted = self._tokens_out != self.usage.get("completion_tokens")
        return bool(self.reasoned or counted or uncounted or self.only_thought or self.text != self.content)

    @property
    def visible_tokens(self) -> int:
        """The length of the reply without its thinking. Where the server does not say, it errs low."""
        visible = self._with_arguments(self.text)
        if self._reasoning_tokens and self._tokens_out:
            return min(self._tokens_out - self._reasoning_tokens, tokens(visible))
        return len(visible.split())

    @property
    def upstream_cost_unknown(self) -> bool:
        """OpenRouter used the user's own key, and reports only its fee."""
        return bool(self.usage.get("is_byok")) and not self._upstream_cost

    def reply(self) -> Reply:
        cache = self.usage.get("prompt_tokens_details") or {}
        return Reply(
            self.text,
            cut_off=self.cut_off,
            tokens_in=self.usage.get("prompt_tokens"),
            tokens_out=self._tokens_out,
            cached_tokens=cache.get("cached_tokens"),
            cache_write_tokens=cache.get("cache_write_tokens") or cache.get("cache_creation_tokens"),
            cost=self._reported_cost,
            tool_calls=tuple(replace(call, arguments=call.arguments or "{}") for call in self.calls),
            reasoning_blocks=tuple(self.blocks) if self.calls else (),
        )

    def _with_arguments(self, text: str | None) -> str:
        return " ".join([text or "", *(call.arguments for call in self.calls)])

    @property
    def _reasoning_tokens(self) -> int:
        return (self.usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0

    @property
    def _tokens_out(self) -> int | None:
        counted: int | None = self.usage.get("completion_tokens")
        tokens_in, total = self.usage.get("prompt_tokens"), self.usage.get("total_tokens")
        if tokens_in is None or not total:
            return counted
        return max(counted or 0, int(total - tokens_in))  # Gemini counts thinking only in the total

    @property
    def _reported_cost(self) -> float | None:
        """What OpenRouter charged and, with the user's own upstream key, what that provider charged."""
        charged = _dollars(self.usage.get("cost"))
        # With OpenRouter's credits, the upstream cost is a part of what it charged.
        if self._upstream_cost and self.usage.get("is_byok", not charged):
            return (charged or 0.0) + self._upstream_cost
        return charged

    @property
    def _upstream_cost(self) -> float | None:
        return _dollars((self.usage.get("cost_details") or {}).get("upstream_inference_cost"))


def _dollars(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and value >= 0 else None
