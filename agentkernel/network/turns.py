"""A node's turn: asking its model, and making a step of the reply."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agentkernel.core.step import Call, Step
from agentkernel.engine.parallel import is_serial
from agentkernel.models.base import Model
from agentkernel.models.caller import Caller, UnusableReply
from agentkernel.models.query import Query
from agentkernel.network.chat import Chat
from agentkernel.network.node import Node, Turn, seeded_rng
from agentkernel.network.replies import Misaddressed, read_answer, read_messages


def ask_model(caller: Caller, model: Model, chat: Chat, node: Node, turn: Turn, seed: int | None) -> Step:
    """A reply that is still unusable after its retry gives a step that is not ok, and the run goes on."""
    if not is_serial(model) and (prepare := getattr(model, "prepare", None)):
        prepare()  # a server's window, on which the schema depends, is known only then
    question = Query(
        turn.purpose,
        node.name,
        lambda model, room: chat.messages(node, turn, model, room),
        lambda text: step_for(text, node, turn, chat.message_length),
        chat.schema(node, turn, model),
        # With one seed for all, nodes in similar positions would all make the same choice.
        seed=None if seed is None else seeded_rng("call", seed, turn.round, node.name).getrandbits(31),
    )
    try:
        return caller.ask([model], question)
    except UnusableReply as failure:
        return _unusable(failure, caller.calls, node, turn, chat.message_length)


def step_for(reply: str, node: Node, turn: Turn, length: int | None = None) -> Step:
    """Parse a reply into a step, with messages cut to `length`. Raises `MalformedReply`."""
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
    return Step(turn.purpose, node.name, reply, details={"round": turn.round, **data})
