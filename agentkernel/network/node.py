"""What one node knows. Requests and baselines use nothing else, so no node sees beyond its neighbours."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class NodeMessage:
    """A message from a node to a neighbour."""

    round: int
    sender: str
    receiver: str
    text: str
    arrives: int | None
    """The round in which it is read. `None` if it is lost."""


@dataclass(frozen=True)
class Rules:
    """What every node is told."""

    goal: str
    question: str
    size: int
    rounds: int
    delay: int
    loss: float


@dataclass
class Turn:
    """One node's part in one round."""

    round: int
    left: int
    """The rounds of messages after this one. It is -1 when the node answers."""
    neighbours: Sequence[str]
    inbox: Sequence[NodeMessage]
    notices: Sequence[str]
    """From outside the network: the user's words, or that a neighbour has been removed."""
    reply: str = ""
    sent: dict[str, str] = field(default_factory=dict)
    rendered: dict[object, str] = field(default_factory=dict)
    """The turn as a prompt, cached because every later request repeats it."""

    @property
    def purpose(self) -> str:
        return "decide" if self.left < 0 else "message"


@dataclass
class Node:
    """A node's fixed knowledge, and the turns that it has taken."""

    name: str
    rules: Rules
    initial_neighbours: Sequence[str]
    choices: Sequence[str]
    private: str
    lies: bool
    turns: list[Turn] = field(default_factory=list)


def seeded_rng(*key: object) -> random.Random:
    """A generator that depends only on `key`, and so not on the order in which nodes reply."""
    return random.Random(repr(key))
