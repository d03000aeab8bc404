"""A Bayesian search for the step at which a success rate falls, from noisy passes and failures.

Under hypothesis c, forks from before step c pass at one unknown rate, and the others at a lower one.
Hypothesis 0 is that no step is to blame, because success is rare from the start.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

_HIGH = (0.2, 0.35, 0.5, 0.65, 0.8, 0.95)
_LOW = {0.01: 4, 0.05: 1.5, 0.1: 1, 0.2: 1, 0.3: 1, 0.4: 1}
"""Rates after the fall, and their prior weights: most mistakes are not recovered from."""
_MIN_FALL = 2
_NO_FALL = 0.2


class ChangePoint:
    """`suspicion` is a prior weight for each step. Step 0 is the task, and its weight is not used."""

    def __init__(self, suspicion: Sequence[float]) -> None:
        pairs = [(high, low) for high in _HIGH for low in _LOW if high >= low * _MIN_FALL]
        self._high, self._low = np.array(pairs).T
        of_rates = np.array([_LOW[low] for _, low in pairs])
        of_steps = np.array(suspicion[1:]) / sum(suspicion[1:]) * (1 - _NO_FALL)
        # A row for each hypothesis, and a column for each pair of rates.
        self._belief = np.outer([_NO_FALL, *of_steps], of_rates / of_rates.sum())
        self._undecided = np.zeros(len(suspicion) - 1)

    @property
    def probabilities(self) -> list[float]:
        return [float(chance) for chance in self._belief.sum(axis=1)]

    def add(self, at: int, passed: bool | None) -> None:
        """Record the outcome of a fork from step `at`.

        One with no outcome makes that step less worth trying.
        """
        if passed is None:
            self._undecided[at] += 1
            return
        self._belief[: at + 1] *= self._low if passed else 1 - self._low
        self._belief[at + 1 :] *= self._high if passed else 1 - self._high
        self._belief /= self._belief.sum()

    def best_probe(self) -> int:
        """The step from which one more fork is expected to tell most about the hypotheses."""
        chances = self._belief.sum(axis=1)
        before, after = self._belief @ self._high, self._belief @ self._low
        doubt_before, doubt_after = (
            chances * _entropy(passes / np.maximum(chances, 1e-300)) for passes in (before, after)
        )
        information = _entropy(_for_each_probe(before, after)) - _for_each_probe(doubt_before, doubt_after)
        return int(np.argmax(information / (1 + self._undecided)))


def _for_each_probe(before: Floats, after: Floats) -> Floats:
    """Sums over the hypotheses, of `before` where the probe precedes the fall, and otherwise of `after`."""
    sums: Floats = before.sum() + np.cumsum(after - before)[:-1]
    return sums


def _entropy(chance: Floats) -> Floats:
    chance = np.clip(chance, 1e-12, 1 - 1e-12)
    entropy: Floats = -chance * np.log(chance) - (1 - chance) * np.log1p(-chance)
    return entropy
