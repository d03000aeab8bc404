"""A classical distributed algorithm for each built-in task.

Each works out, from all that a node has heard, what its neighbours should now know and what it would answer.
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
class Knowledge:
    name: str
    choices: Sequence[str]
    heard: Mapping[str, Sequence[str]]
    """What each neighbour has said, oldest first."""
    chance: Random
    """It starts from the same state in every round."""

    def tell_all(self, text: str) -> dict[str, str]:
        return dict.fromkeys(self.heard, text)

    def latest(self, meanings: Mapping[str, str]) -> dict[str, str]:
        """What each neighbour last said, of the texts that mean something."""
        return {
            sender: meanings[text]
            for sender, texts in self.heard.items()
            for text in texts
            if text in meanings
        }

    def matches(self, pattern: re.Pattern[str]) -> list[tuple[str, ...]]:
        found = (pattern.fullmatch(text) for texts in self.heard.values() for text in texts)
        return [match.groups() for match in found if match]

    @property
    def seniors(self) -> list[str]:
        return [other for other in self.heard if _rank(other) < _rank(self.name)]


Position = tuple[dict[str, str], str]
"""What to tell whom, and the answer as things stand."""


@dataclass(frozen=True)
class Algorithm:
    position: Callable[[Knowledge], Position]
    lie: Callable[[Knowledge, str], str]
    """What a liar says in place of a text."""


def _coloring(me: Knowledge) -> Position:
    """Jones and Plassmann: once its seniors have chosen, a node takes the first group that they left."""
    known = me.latest({_joining(group): group for group in me.choices})
    taken = {known.get(other) for other in me.seniors}
    group = next(group for group in me.choices if group not in taken)
    return {} if None in taken else me.tell_all(_joining(group)), group


def _vertex_cover(me: Knowledge) -> Position:
    """The nodes outside a greedy maximal independent set are a minimal cover."""
    known = me.latest({_IN_COVER: "Yes", _OUT_OF_COVER: "No"})
    seniors = {known.get(other) for other in me.seniors}
    if "No" in seniors:
        return me.tell_all(_IN_COVER), "Yes"
    return ({}, "Yes") if None in seniors else (me.tell_all(_OUT_OF_COVER), "No")


def _matching(me: Knowledge) -> Position:
    """Hoepman: propose along the best free link. Two who propose to each other are a pair."""
    free = [other for other, texts in me.heard.items() if _TAKEN not in texts]
    if not free:
        return {}, NOBODY
    best = min(free, key=lambda other: _rank(*sorted((me.name, other))))
    refusals = dict.fromkeys(free, _TAKEN) if _PROPOSAL in me.heard[best] else {}
    return refusals | {best: _PROPOSAL}, best


def _leader_election(me: Knowledge) -> Position:
    """Flooding: pass on the first name in the alphabet."""
    (leader,) = min([(me.name,), *me.matches(_CANDIDATE)])
    return me.tell_all(f"The leader is {leader}."), "Yes" if leader == me.name else "No"


def _consensus(me: Knowledge) -> Position:
    """Flooding: every node tosses a coin, and the coin of the first name in the alphabet wins."""
    leader, value = min([(me.name, me.chance.choice("01")), *me.matches(_VALUE)])
    return me.tell_all(f"We follow {leader}, who picks {value}."), value


def _joining(group: str) -> str:
    return f"I join {group}."


def _rank(*names: str) -> tuple[int, tuple[str, ...]]:
    """An order that both ends of a link can work out. A hash keeps chains of waiting nodes short."""
    return xxh3_64_intdigest("\n".join(names).encode()), names


ALGORITHMS = {
    "coloring": Algorithm(
        _coloring, lambda me, text: me.chance.choice([t for t in map(_joining, me.choices) if t != text])
    ),
    "vertex_cover": Algorithm(
        _vertex_cover, lambda me, text: _OUT_OF_COVER if text == _IN_COVER else _IN_COVER
    ),
    "matching": Algorithm(_matching, lambda me, text: _PROPOSAL if text == _TAKEN else _TAKEN),
    # A name that no node has, and that comes before all others.
    "leader_election": Algorithm(_leader_election, lambda me, text: "The leader is (nobody)."),
    "consensus": Algorithm(
        _consensus, lambda me, text: f"We follow (nobody), who picks {me.chance.choice('01')}."
    ),
}
