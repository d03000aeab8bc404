"""What `resample` and `blame` return."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agentkernel.core.step import Step
from agentkernel.core.text import one_line
from agentkernel.core.views.tables import Columns, frame
from agentkernel.evals.diagnosis import fork_sampling
from agentkernel.evals.diagnosis.fork_sampling import Sample, outcomes_of, tally
from agentkernel.evals.results.statistics import estimate
from agentkernel.evals.results.summary import MECHANICS
from agentkernel.evals.results.table import as_html

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

SURE = 0.95
"""The probability at which the search stops."""

_STEPS: Columns = {
    "kind": str,
    "agent": str,
    "forks": int,
    "passed": int,
    "rate": float,
    "low": float,
    "high": float,
    "probability": float,
}


class Resampling:
    """`rate` is the share of forks that passed, `low` to `high` its 95% interval, and `forks` their table."""

    def __init__(self, samples: Sequence[Sample], caveats: Sequence[str]) -> None:
        self.at = samples[0].at
        self._outcomes = outcomes_of(samples)
        self.rate, self.low, self.high = estimate(self._outcomes)
        self.forks = fork_sampling.table(samples)
        self._caveats = caveats

    def __repr__(self) -> str:
        found = f"From step {self.at}, no fork had an outcome."
        if self._outcomes:
            found = (
                f"From step {self.at}, {tally(self._outcomes)} passed: "
                f"{self.rate:.0%} (95% interval {self.low:.0%} to {self.high:.0%})."
            )
        return "\n".join([found, *self._caveats])


class Blame:
    """`step` is the likeliest first step after which forks fail, or `None` if there was no collapse.

    `probability` is the chance that it is that step. `df` has a row for each step, and `forks` for each fork.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        probabilities: Sequence[float],
        samples: Sequence[Sample],
        caveats: Sequence[str],
    ) -> None:
        likeliest = max(range(len(steps)), key=probabilities.__getitem__)
        has_passed = any(sample.passed for sample in samples if sample.at < likeliest)
        self.step = likeliest if has_passed else None
        self.probability = probabilities[likeliest] if has_passed else None
        self.forks = fork_sampling.table(samples)
        rows = []
        for step, probability in zip(steps, [0.0, *probabilities[1:]], strict=True):
            outcomes = outcomes_of(sample for sample in samples if sample.at == step.index)
            values = (step.kind, step.agent, len(outcomes), sum(outcomes), *estimate(outcomes), probability)
            rows.append(dict(zip(_STEPS, values, strict=True)))
        self.df: pd.DataFrame = frame(_STEPS, rows).rename_axis("step")
        self._lines = [*self._finding(steps, samples), *caveats]

    def plot(self) -> "Figure":
        """The success rate of forks from each step, over the probability that each step is to blame."""
        from agentkernel.evals.results import plots

        label = [line for line in self._lines if MECHANICS in line]
        return plots.collapse(self.df, self.step, " ".join([self._lines[0], *label]))

    def __repr__(self) -> str:
        return "\n".join(self._lines)

    def _repr_html_(self) -> str:
        told = self.df[(self.df["forks"] > 0) | (self.df["probability"] >= 0.01)]
        return as_html(self._lines, told)

    def _finding(self, steps: Sequence[Step], samples: Sequence[Sample]) -> list[str]:
        if not samples:
            return ["No step is to blame: the run passes the check."]
        if all(sample.passed is None for sample in samples):
            return ["No step can be blamed: no fork had an outcome."]
        if self.step is None or self.probability is None:
            return [
                f"No collapse was found: {tally(outcomes_of(samples))} passed.",
                "The task may be beyond this team, the check may be wrong, or more forks may be needed (n=).",
            ]
        step = steps[self.step]
        claim = "Success collapses" if self.probability >= SURE else "Not settled: success may collapse"
        before = tally(outcomes_of(sample for sample in samples if sample.at < step.index))
        after = tally(outcomes_of(sample for sample in samples if sample.at >= step.index))
        return [
            f"{claim} at step {step.index} (probability {self.probability:.2f}).",
            f"Before it, {before} passed; from it on, {after}.",
            f"Step {step.index}, {step.kind} by {step.agent}: {one_line(step.content, 200)}",
        ]
