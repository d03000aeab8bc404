"""The steps that a person adds to a network's run. Each function checks that the state allows its step."""

from dataclasses import asdict
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.step import USER, Step
from agentkernel.core.text import counted
from agentkernel.network.state import State
from agentkernel.safety.budget import checked_extension


def say(state: State, text: str) -> Step:
    """Every node reads it, in the first round that has not begun."""
    if state.is_deciding and state.has_begun:
        raise UsageError(
            "The nodes have given their answers, or begun to. To tell them something before that: "
            f"run.fork(round={state.last_round}, hint=...)."
        )
    return _step(state, "say", text)


def extend(state: State, text: str, rounds: Any, budget: Any) -> Step:
    rounds, budget = checked_extension(rounds, budget, example=2)
    if state.outcome or (rounds and state.is_deciding and state.has_begun):
        raise UsageError(
            "The nodes have given their answers, or begun to. To let them talk for longer: "
            f"run.fork(round={state.last_round}).extend(rounds=...)."
        )
    added = [counted(rounds, "round")] if rounds else []
    added += budget.amounts()
    return _step(
        state,
        "extend",
        f"Added {' and '.join(added) or 'nothing'}.",
        rounds=rounds or 0,
        budget=asdict(state.budget.extended(budget, state.spent)),
        aside=not rounds,  # a recording costs nothing, so it never meets the budget
    )


def edit(state: State, text: str, sender: str, receiver: str) -> Step:
    """Change, add or, with no text, take back a message of the round that has just ended."""
    _require_round_end(state)
    if state.round == 1:
        raise UsageError("No message has been sent by round 0. Fork at round 1 or later to edit one.")
    _require_node(state, sender)
    if receiver not in state.graph[sender]:
        neighbours = ", ".join(state.graph[sender]) or "none"
        raise UsageError(f"{receiver} is not a neighbour of {sender}, whose neighbours are {neighbours}.")
    if not state.is_alive(sender, state.round - 1):
        raise UsageError(f"{sender} had crashed by round {state.round - 1}, and sent nothing in it.")
    news = f"now says: {text}" if text else "is taken back."
    content = f"The message from {sender} to {receiver} in round {state.round - 1} {news}"
    return _step(state, "edit", content, sender=sender, receiver=receiver, text=text)


def remove(state: State, name: str) -> Step:
    _require_round_end(state)
    _require_node(state, name)
    if all(other in state.crashed or state.nodes[other].lies for other in state.graph if other != name):
        raise UsageError(f"Without {name}, no node would be left to score.")
    return _step(state, "remove", f"{name} is removed after round {state.round - 1}.", node=name)


def decide(state: State, text: str) -> Step:
    _require_round_end(state)
    return _step(state, "decide", f"The nodes answer now, after round {state.round - 1}.")


def _require_round_end(state: State) -> None:
    if state.has_begun:
        raise UsageError("That is done between two rounds. Say which has just ended: fork(round=...).")


def _require_node(state: State, name: str) -> None:
    if name not in state.graph:
        raise UsageError(f"The network has no node {name!r}. run.graph has its nodes.")


def _step(state: State, verb: str, content: str, /, **data: Any) -> Step:
    round = state.round if state.has_begun else state.round - 1
    return Step("human", USER, content, data={"verb": verb, "round": round, **data})
