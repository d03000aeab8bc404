"""A classical distributed algorithm for each built-in task.

From all that a node has received, each works out what to tell its neighbours and what it would answer.
None relies on timing, so delays only slow them. None repeats itself, so a lost message can break them.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from xxhash import xxh3_64_intdigest

from agentkernel.network.scoring import NOBODY

_PROPOSAL, _TAKEN = "Shall we pair?", "I am taken."
_IN_COVER, _OUT_OF_COVER = "I am a coordinator.", "I am not a coordinator."
_CANDIDATE = re.compile(r"The leader is (.*)\.")
_VALUE = re.compile(r"We follow (.*), who picks ([01])\.")


@dataclass(frozen=True)
class LocalView:
    """All that a node's algorithm may use."""

    name: str
    choices: Sequence[str]
    received: Mapping[str, Sequence[str]]
    """What each neighbour has said, oldest first."""
    rng: Random
    """It starts from the same state in every round."""

    def broadcast(self, text: str) -> dict[str, str]:
        return dict.fromkeys(self.received, text)

    def latest(self, meanings: Mapping[str, str]) -> dict[str, str]:
        """The meaning of each neighbour's last text that is in `meanings`."""
        return {
            sender: meanings[text]
            for sender, texts in self.received.items()
            for text in texts
            if text in meanings
        }

    def matches(self, pattern: re.Pattern[str]) -> list[tuple[str, ...]]:
        found = (pattern.fullmatch(text) for texts in self.received.values() for text in texts)
        return [match.groups() for match in found if match]

    @property
    def higher_ranked(self) -> list[str]:
        return [other for other in self.received if _rank(other) < _rank(self.name)]


Move = tuple[dict[str, str], str]
"""The text for each neighbour, and the node's current answer."""


@dataclass(frozen=True)
class Algorithm:
    move: Callable[[LocalView], Move]
    lie: Callable[[LocalView, str], str]
    """What a liar says in place of a text."""


def _coloring(me: LocalView) -> Move:
    """Jones and Plassmann: a node takes the first group that its higher-ranked neighbours have left."""
    known = me.latest({_joining(group): group for group in me.choices})
    taken = {known.get(other) for other in me.higher_ranked}
    group = next(group for group in me.choices if group not in taken)
    return {} if None in taken else me.broadcast(_joining(group)), group


def _vertex_cover(me: LocalView) -> Move:
    """The nodes outside a greedy maximal independent set are a minimal cover."""
    known = me.latest({_IN_COVER: "Yes", _OUT_OF_COVER: "No"})
    higher_ranked = {known.get(other) for other in me.higher_ranked}
    if "No" in higher_ranked:
        return me.broadcast(_IN_COVER), "Yes"
    return ({}, "Yes") if None in higher_ranked else (me.broadcast(_OUT_OF_COVER), "No")


def _matching(me: LocalView) -> Move:
    """Hoepman: propose along the best free link. Two who propose to each other are a pair."""
    free = [other for other, texts in me.received.items() if _TAKEN not in texts]
    if not free:
        return {}, NOBODY
    best = min(free, key=lambda other: _rank(*sorted((me.name, other))))
    refusals = dict.fromkeys(free, _TAKEN) if _PROPOSAL in me.received[best] else {}
    return refusals | {best: _PROPOSAL}, best


def _leader_election(me: LocalView) -> Move:
    """Flooding: pass on the first name in the alphabet."""
    (leader,) = min([(me.name,), *me.matches(_CANDIDATE)])
    return me.broadcast(f"The leader is {leader}."), "Yes" if leader == me.name else "No"


def _consensus(me: LocalView) -> Move:
    """Flooding: every node tosses a coin, and the coin of the first name in the alphabet wins."""
    leader, value = min([(me.name, me.rng.choice("01")), *me.matches(_VALUE)])
    return me.broadcast(f"We follow {leader}, who picks {value}."), value


def _joining(group: str) -> str:
    return f"I join {group}."


def _rank(*names: str) -> tuple[int, tuple[str, ...]]:
    """An order that both ends of a link can work out. A hash keeps chains of waiting nodes short."""
    return xxh3_64_intdigest("\n".join(names).encode()), names


ALGORITHMS = {
    "coloring": Algorithm(
        _coloring, lambda me, text: me.rng.choice([t for t in map(_joining, me.choices) if t != text])
    ),
    "vertex_cover": Algorithm(
        _vertex_cover, lambda me, text: _OUT_OF_COVER if text == _IN_COVER else _IN_COVER
    ),
    "matching": Algorithm(_matching, lambda me, text: _PROPOSAL if text == _TAKEN else _TAKEN),
    # A name that no node has, and that comes before all others.
    "leader_election": Algorithm(_leader_election, lambda me, text: "The leader is (nobody)."),
    "consensus": Algorithm(
        _consensus, lambda me, text: f"We follow (nobody), who picks {me.rng.choice('01')}."
    ),
}
