"""Faults on purpose, to see how a team copes with them."""

import ast
import random
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.models.base import Model, Reply, Request
from agentkernel.models.caller import TransientFailure
from agentkernel.safety.risk import Action
from agentkernel.world.kernel import python

MODEL_KINDS = ("model_error", "rate_limit", "malformed_reply")
ACTION_KINDS = ("slow_action", "failing_action", "denied_permission", "dirty_data")
KINDS = MODEL_KINDS + ACTION_KINDS

_DIRT = ("NaN", "#N/A", "null", "\ufffd\ufffd")


@dataclass(frozen=True)
class Faults:
    """Each model call and each action meets one of `kinds` with probability `rate`.

    `delay` is how many seconds a slow action or a rate limit costs.
    """

    rate: float = 0.1
    kinds: Collection[str] = KINDS
    seed: int = 0
    delay: float = 1.0

    def __post_init__(self) -> None:
        kinds = [self.kinds] if isinstance(self.kinds, str) else self.kinds
        if not isinstance(kinds, Collection) or not kinds or not all(kind in KINDS for kind in kinds):
            raise UsageError(f"kinds takes some of {', '.join(KINDS)}; not {self.kinds!r}.")
        if not hasattr(self.seed, "__index__"):
            raise UsageError(f"seed must be a whole number, not {self.seed!r}.")
        for name, most in (("rate", 1), ("delay", 3600)):
            value = getattr(self, name)
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most:
                raise UsageError(f"{name} must be a number from 0 to {most}, not {value!r}.")
        object.__setattr__(self, "kinds", tuple(kind for kind in KINDS if kind in kinds))
        object.__setattr__(self, "seed", int(self.seed))

    @staticmethod
    def of(faults: "Faults | None") -> "Faults | None":
        if not isinstance(faults, Faults | None):
            raise UsageError("faults takes an ak.Faults, such as ak.Faults(rate=0.1).")
        return faults


@dataclass(frozen=True)
class Fault:
    kind: str
    delay: float
    chance: random.Random
    """For its details, such as where code stops."""


@dataclass
class Injector:
    """Draws the faults of one run, and keeps their kinds until a step takes them."""

    faults: Faults | None
    seed: int | None
    position: Callable[[], tuple[int, int]]
    """The coming step's index, and how many model calls it has made."""
    _drawn: list[str] = field(default_factory=list)

    def draw(self, among: Sequence[str]) -> Fault | None:
        if self.faults is None:
            return None
        chance = random.Random(repr((self.faults.seed, self.seed, self.position(), among[0])))
        kinds = [kind for kind in self.faults.kinds if kind in among]
        if not kinds or chance.random() >= self.faults.rate:
            return None
        self._drawn.append(kinds[int(chance.random() * len(kinds))])
        return Fault(self._drawn[-1], self.faults.delay, chance)

    def take(self) -> list[str]:
        drawn, self._drawn = self._drawn, []
        return drawn


@dataclass(frozen=True)
class FaultyModel:
    """`model`, with a chance of a fault in each call."""

    model: Model
    injector: Injector

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)

    def complete(self, request: Request) -> Reply:
        fault = self.injector.draw(MODEL_KINDS)
        if fault is None:
            return self.model.complete(request)
        if fault.kind == "model_error":
            raise TransientFailure(f"{self.model.name} had a server error (an injected fault).")
        if fault.kind == "rate_limit":
            raise TransientFailure(f"{self.model.name} hit a rate limit (an injected fault).", fault.delay)
        reply = self.model.complete(request)
        start = (reply.text or "")[: int(fault.chance.random() * len(reply.text or ""))]
        if request.schema:  # with no closing brace, no repair can turn it into a different action
            return replace(reply, text=start.replace("}", ""))
        return replace(reply, text=start, cut_off=True)


def cut_short(action: Action, chance: random.Random) -> Action:
    """An `execute` action's first statements: at least one, and perhaps all."""
    pieces = [
        (number, language, statement)
        for number, (language, code) in enumerate(action.arguments["blocks"])
        for statement in _statements(language, code)
    ]
    blocks: dict[int, list[str]] = {}
    for number, language, statement in pieces[: 1 + int(chance.random() * len(pieces))]:
        blocks.setdefault(number, [language, ""])[1] += f"{statement}\n"
    return replace(action, arguments=action.arguments | {"blocks": list(blocks.values())})


def dirtied(text: str, chance: random.Random) -> str:
    """`text` with about half of its numbers spoilt, or of its words if it has none. Always at least one."""
    spots = list(re.finditer(r"\d+(?:[.,]\d+)*", text)) or list(re.finditer(r"\S+|\A", text))
    certain = spots[int(chance.random() * len(spots))]
    pieces, end = [], 0
    for spot in spots:
        if spot is certain or chance.random() < 0.5:
            pieces += [text[end : spot.start()], _DIRT[int(chance.random() * len(_DIRT))]]
            end = spot.end()
    return "".join([*pieces, text[end:]])


def _statements(language: str, code: str) -> list[str]:
    try:
        return [code] if language != "python" else [ast.unparse(node) for node in python.parse(code).body]
    except SyntaxError:
        return [code]
