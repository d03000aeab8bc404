"""All that one node knows. Requests and baselines are made from this alone, which keeps them local."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Letter:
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
    inbox: Sequence[Letter]
    news: Sequence[str]
    """From outside the network: the user's words, or that a neighbour has been removed."""
    reply: str = ""
    sent: dict[str, str] = field(default_factory=dict)
    shown: dict[object, str] = field(default_factory=dict)
    """The turn as a prompt, kept because every later request repeats it."""

    @property
    def purpose(self) -> str:
        return "decide" if self.left < 0 else "message"


@dataclass
class Node:
    name: str
    rules: Rules
    first_neighbours: Sequence[str]
    choices: Sequence[str]
    private: str
    lies: bool
    turns: list[Turn] = field(default_factory=list)


def chance(*key: object) -> random.Random:
    """Draws that depend only on `key`, and so not on the order in which nodes reply."""
    return random.Random(repr(key))
