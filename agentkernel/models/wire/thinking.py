"""Telling which reasoning blocks still follow the conversation that they were written in.

The newest Claude models refuse a request with any other. Ours change whenever a rejected reply, an old page
or an old step leaves them.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from agentkernel.core.store.chunks import short_digest
from agentkernel.models.base import Message, Reply, ToolSpec
from agentkernel.models.wire.request import WireRequest


def with_origin(reply: Reply, request: WireRequest) -> Reply:
    """Return the reply with a digest of `request` in each of its reasoning blocks."""
    if not reply.reasoning_blocks:
        return reply
    origin = _prefixes(request.tools, request.messages)[-1]
    return replace(reply, reasoning_blocks=tuple(b | {"origin": origin} for b in reply.reasoning_blocks))


def without_moved(tools: Sequence[ToolSpec], messages: list[Message]) -> list[Message]:
    """Return the messages without the blocks that were written after other tools or messages than these."""
    kept = []
    for message, prefix in zip(messages, _prefixes(tools, messages), strict=False):
        blocks = [b for b in message.get("reasoning_blocks", ()) if b.get("origin", prefix) == prefix]
        kept.append(message | {"reasoning_blocks": blocks} if "reasoning_blocks" in message else message)
    return kept


def _prefixes(tools: Sequence[ToolSpec], messages: list[Message]) -> list[str]:
    """The digest of what comes before each message, and then of all. Reasoning is left out."""

    def extended(prefix: str, value: object) -> str:
        return short_digest(json.dumps([prefix, value]))

    plain = (message | {"reasoning_blocks": None} for message in messages)
    return list(accumulate(plain, extended, initial=extended("", tools)))
