"""Points as scores, by the rules of TheAgentCompany (arXiv 2412.14161)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.grading.score import unwrapped

SUM = "sum"
FINAL = "bonus_for_completing_final"
ANY = "bonus_for_completing_any"
ANY_OF_GIVEN = "bonus_for_completing_any_of_given_checkpoints"
STRATEGIES = (SUM, FINAL, ANY, ANY_OF_GIVEN)

CATEGORIES = ("sde", "pm", "ds", "admin", "hr", "finance")
OTHER = "other"

Points = tuple[int, int]
"""A result, and the total that it is out of."""


@dataclass(frozen=True)
class Completion:
    result: int
    total: int
    full: int
    """1 with every point, and otherwise 0."""
    partial: float
    """Half for the share of the points, and half for having them all."""


def score(result: int, total: int) -> Completion:
    """A task's two scores, from its final points."""
    result, total = checked_points(result, total)
    if not total:
        raise UsageError("A task that is worth 0 points has no score. Its total must be 1 or more.")
    full = int(result == total)
    return Completion(result, total, full, (result / total + full) / 2)


def final_points(checkpoints: Iterable[Points], strategy: str = SUM, given: Sequence[int] = ()) -> Points:
    """The points of a task, with the strategy's bonus. `given` counts checkpoints from 1."""
    pairs = [checked_points(*pair) for pair in checkpoints]
    if not pairs:
        return 0, 0
    check_strategy(strategy, given, len(pairs))
    result, total = map(sum, zip(*pairs, strict=True))
    complete = {place for place, (earned, worth) in enumerate(pairs, 1) if earned == worth}
    if strategy == FINAL and len(pairs) in complete:
        return total, total
    if (strategy == ANY and complete) or complete.intersection(given):
        return result - pairs[0][0] + pairs[0][1], total
    return result, total


def check_strategy(strategy: str, given: Any, count: int) -> None:
    if strategy not in STRATEGIES:
        raise UsageError(f"The strategy must be one of {', '.join(STRATEGIES)}, not {strategy!r}.")
    if not isinstance(given, list | tuple) or bool(given) != (strategy == ANY_OF_GIVEN):
        raise UsageError(f"A list of given checkpoints goes with the strategy {ANY_OF_GIVEN}, and no other.")
    if not all(type(place) is int and 1 <= place <= count for place in given):
        raise UsageError(f"The given checkpoints are numbers from 1 to {count}, not {given!r}.")


def checked_points(result: Any, total: Any) -> Points:
    """True and False are 1 and 0, as in published files."""
    pair = unwrapped(result), unwrapped(total)
    if not all(isinstance(each, Real) and each % 1 == 0 for each in pair) or not 0 <= pair[0] <= pair[1]:
        raise UsageError(f"Points are whole numbers with 0 <= result <= total, not {result!r} of {total!r}.")
    return int(pair[0]), int(pair[1])


def category_of(name: str) -> str:
    prefix = name.partition("-")[0].lower()
    return prefix if prefix in CATEGORIES else OTHER
