"""A score, or the reason that there is none."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from agentkernel.core.errors import Error, UsageError
from agentkernel.core.secrets import redact
from agentkernel.core.step import sum_costs
from agentkernel.core.text import one_line


@dataclass(frozen=True)
class Score:
    value: float | None
    """From 0 to 1. `None` is a missing score, which is not a zero."""
    error: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON data. Its scalars become columns of an evaluation's results."""

    def __post_init__(self) -> None:
        if self.value is not None:
            object.__setattr__(self, "value", _share(self.value))
        elif not self.error:
            object.__setattr__(self, "error", "The scorer gave no score, and no reason.")
        if not isinstance(self.details, Mapping):
            raise UsageError(f"A score's details are a dict, not a {type(self.details).__name__}.")
        try:
            details = json.loads(json.dumps(dict(self.details), default=_plain))
        except (TypeError, ValueError) as error:
            raise UsageError(f"A score's details must be JSON data: {error}.") from None
        object.__setattr__(self, "details", details)


def as_score(result: object) -> Score:
    """Convert what a scorer or a check returned to a `Score`."""
    return result if isinstance(result, Score) else Score(_share(result))


def fault(error: BaseException) -> str:
    """Describe an exception from a user's function in one line."""
    return one_line(
        redact(str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"), 400
    )


def judges_spent(details: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Name the judges, and sum their usage, over the details of several scores."""
    judged = [each for each in details if "judge_tokens" in each]
    if not judged:
        return {}
    cost = sum_costs([each.get("judge_cost") for each in judged])
    models = ", ".join(dict.fromkeys(str(each["judge_model"]) for each in judged if each.get("judge_model")))
    tokens = sum(each["judge_tokens"] for each in judged)
    return {"judge_model": models or None, "judge_tokens": tokens, "judge_cost": cost}


def unwrapped(value: Any) -> Any:
    """Convert a NumPy scalar to Python's. Anything else is returned as it is."""
    return value.item() if getattr(value, "shape", None) == () else value


def _plain(value: Any) -> Any:
    """NumPy's values as Python's, and anything else as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _share(value: Any) -> float:
    number = unwrapped(value)
    if not isinstance(number, Real) or not 0 <= float(number) <= 1:
        raise UsageError(f"A score is True, False or a number from 0 to 1, not {one_line(repr(value), 60)}.")
    return float(number)
