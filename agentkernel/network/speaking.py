"""From a node's turn to its step: asking its model, and reading the reply."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agentkernel.core.step import Call, Step
from agentkernel.models.base import Model
from agentkernel.models.caller import Caller, Query, UnusableReply
from agentkernel.network.chat import Chat
from agentkernel.network.node import Node, Turn, chance
from agentkernel.network.replies import Misaddressed, read_answer, read_messages


def ask(caller: Caller, model: Model, chat: Chat, node: Node, turn: Turn, seed: int | None) -> Step:
    """A reply that is still unusable after its retry makes a step that is not ok, and stops nothing."""
    question = Query(
        turn.purpose,
        node.name,
        lambda model, room: chat.messages(node, turn, model, room),
        lambda text: step_for(text, node, turn, chat.message_length),
        chat.schema(node, turn, model),
        # With one seed for all, nodes in like positions would all make the same choice.
        seed=None if seed is None else chance("call", seed, turn.round, node.name).getrandbits(31),
    )
    try:
        step = caller.ask([model], question)
    except UnusableReply as failure:
        step = _unusable(failure, caller.calls, node, turn, chat.message_length)
    return replace(caller.with_keys(step), calls=tuple(caller.calls))


def step_for(reply: str, node: Node, turn: Turn, length: int | None = None) -> Step:
    """Raises `MalformedReply`."""
    if turn.purpose == "decide":
        return _step(reply, node, turn, answer=read_answer(reply, node.choices))
    return _step(reply, node, turn, sent=_cut(read_messages(reply, turn.neighbours), length))


def _unusable(
    failure: UnusableReply, calls: Sequence[Call], node: Node, turn: Turn, length: int | None
) -> Step:
    data: dict[str, Any]
    if turn.purpose == "decide":
        data = {"answer": None, "problem": "invalid answer"}
    elif isinstance(failure.fault, Misaddressed):
        data = {"sent": _cut(failure.fault.sent, length), "problem": "not a neighbour"}
    else:
        data = {"sent": {}, "problem": "malformed"}
    return replace(_step(calls[-1].reply or "", node, turn, **data), ok=False)


def _cut(sent: dict[str, str], length: int | None) -> dict[str, str]:
    return {name: text[:length] for name, text in sent.items()}


def _step(reply: str, node: Node, turn: Turn, **data: Any) -> Step:
    return Step(turn.purpose, node.name, reply, data={"round": turn.round, **data})
