"""Intervals and estimators for scores. docs/evaluation.md gives the method."""

from collections.abc import Iterable
from math import comb, fsum, nan
from typing import NamedTuple

TAIL = 0.025
"""The chance that each end of an interval is allowed to be wrong."""
ROUNDING = 1e-9
"""Partial credits that add up to 0.9999999999999999 are full marks."""


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


def estimate(values: Iterable[float]) -> Estimate:
    """The mean of independent values from 0 to 1, with its 95% interval.

    Each end is a Bayesian bootstrap of the values and one more, the worst for that end. That value
    stands for the tasks that a small sample missed, so equal scores never give an interval of no width.
    For scores of 0 and 1 this is the Clopper-Pearson interval.
    """
    seen = [float(value) for value in values]
    if not seen:
        return Estimate(nan, nan, nan)
    low, high = _bootstrap_quantile([*seen, 0.0], TAIL), _bootstrap_quantile([*seen, 1.0], 1 - TAIL)
    return Estimate(fsum(seen) / len(seen), low, high)


def is_pass(score: float) -> bool:
    return bool(score >= 1 - ROUNDING)


def pass_at(k: int, passes: int, trials: int) -> float:
    """The chance that any of `k` trials passes, estimated without bias from `trials` of them."""
    return 1 - pass_all(k, trials - passes, trials)


def pass_all(k: int, passes: int, trials: int) -> float:
    """The chance that all of `k` trials pass: pass^k."""
    return comb(passes, k) / comb(trials, k) if trials >= k else nan


def _bootstrap_quantile(values: list[float], share: float) -> float:
    """Of the mean under flat Dirichlet weights, from the beta with its range and first two moments."""
    from scipy.special import betaincinv

    start, span = min(values), max(values) - min(values)
    if not span:
        return start
    scaled = [(value - start) / span for value in values]
    mean = fsum(scaled) / len(scaled)
    variance = fsum((value - mean) ** 2 for value in scaled) / len(scaled) / (len(scaled) + 1)
    size = mean * (1 - mean) / variance - 1
    return start + span * float(betaincinv(mean * size, (1 - mean) * size, share))
