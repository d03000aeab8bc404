"""Weighted checks, for partial credit."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from numbers import Real
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.grading.evidence import Evidence, call
from agentkernel.grading.score import as_score, fault


@dataclass(frozen=True)
class Checkpoint:
    """A named check that is worth some points."""

    name: str
    check: Callable[..., Any]
    """Returns a bool, a share of the points from 0 to 1, or a `Score`."""
    points: float = 1

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise UsageError(f"A checkpoint's name must be some text, not {self.name!r}.")
        if not callable(self.check):
            raise UsageError(f"The check of {self.name!r} must be a function, not {self.check!r}.")
        points: Any = self.points
        if isinstance(points, bool) or not isinstance(points, Real) or not 0 < float(points) < math.inf:
            raise UsageError(f"The points of {self.name!r} must be a number above 0, not {points!r}.")


@dataclass(frozen=True)
class Mark:
    """The result of one checkpoint."""

    name: str
    points: float
    earned: float
    """0 if the check raised, or gave no score."""
    error: str | None = None
    missing: bool = False
    """The check said that it could not tell, as a judge does whose model has failed."""
    details: Mapping[str, Any] = field(default_factory=dict)


def grade(checkpoints: Iterable[Checkpoint], evidence: Evidence) -> list[Mark]:
    """Run each checkpoint. A check that raises loses its own points, and no others."""
    made_once = {name: cache(make) for name, make in evidence.items()}
    return [_mark(checkpoint, made_once) for checkpoint in checkpoints]


def _mark(checkpoint: Checkpoint, evidence: Evidence) -> Mark:
    name, points = checkpoint.name, checkpoint.points
    try:
        score = as_score(call(checkpoint.check, evidence))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the check is the user's code
        return Mark(name, points, 0.0, fault(error))
    return Mark(name, points, points * (score.value or 0.0), score.error, score.value is None, score.details)
