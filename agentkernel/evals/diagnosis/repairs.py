"""What `repair` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import nan
from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import UsageError
from agentkernel.core.run import Run
from agentkernel.core.step import Step
from agentkernel.core.text import counted, one_line
from agentkernel.core.views.tables import Columns, frame
from agentkernel.evals.diagnosis import fork_sampling
from agentkernel.evals.diagnosis.findings import Blame
from agentkernel.evals.diagnosis.fork_sampling import Edit, Sample, Sampler, outcomes_of, tally
from agentkernel.evals.results.statistics import TAIL, estimate
from agentkernel.evals.results.table import as_html

if TYPE_CHECKING:
    import pandas as pd

_EDITS: Columns = {
    "edit": str,
    "how": str,
    "screened": bool,
    "forks": int,
    "passed": int,
    **dict.fromkeys(["rate", "low", "high", "unedited", "resampled", "p_value"], float),
}


@dataclass
class Candidate:
    """An edit, with the forks that screened it and the later ones that measure it."""

    edit: Edit
    screening: list[Sample] = field(default_factory=list)
    confirming: list[Sample] = field(default_factory=list)

    @property
    def is_promising(self) -> bool:
        return any(sample.passed for sample in self.screening)


class Repair:
    """`df` has a row for each edit of `step` that was tried, and `edits` has those that passed again.

    `unedited` is the rate of forks that keep the step, and `resampled` of those that take it again.
    """

    def __init__(
        self,
        run: Run,
        step: Step | None,
        candidates: Sequence[Candidate],
        unedited: Sequence[Sample],
        resampled: Sequence[Sample],
        blame: Blame | None,
        sampler: Sampler,
        notes: Sequence[str],
    ) -> None:
        self._run, self._candidates = run, candidates
        self._kept, self._retaken = outcomes_of(unedited), outcomes_of(resampled)
        self.step = None if step is None else step.index
        self.blame = blame
        self.unedited, self.resampled = estimate(self._kept).mean, estimate(self._retaken).mean
        self.forks = fork_sampling.table(sampler.samples)
        spent = sampler.meter.spent
        self.calls, self.tokens = sampler.meter.calls, spent.tokens
        self.cost = None if spent.unpriced else spent.dollars
        # In the order of proposal. Sorted by rate, the first would tend to be the luckiest.
        self.df: pd.DataFrame = frame(_EDITS, map(self._row, candidates))
        self.edits: pd.DataFrame = self.df[self.df["screened"] & (self.df["passed"] > 0)]
        self._lines = [*(self._finding(step) if step else []), *notes, *sampler.caveats()]

    def fork(self, edit: int | None = None) -> Run:
        """A new fork with the edit at that index of `df`, or else the first of `edits`. It takes no step."""
        if edit is None and self.edits.empty:
            raise UsageError("No edit passed. To fork with one that did not, give its index in .df.")
        if (index := self.edits.index[0] if edit is None else edit) not in self.df.index:
            raise UsageError(f"There is no edit {edit!r}. Give an index of .df.")
        chosen = self._candidates[index].edit
        if chosen.is_hint:
            return self._run.fork(chosen.at - 1, hint=chosen.text)
        return self._run.fork(chosen.at, replace=chosen.content)

    def __repr__(self) -> str:
        return "\n".join(self._lines)

    def _repr_html_(self) -> str:
        return as_html(self._lines, self.df)

    def _row(self, candidate: Candidate) -> dict[str, Any]:
        from scipy.stats import fisher_exact

        outcomes = outcomes_of(candidate.confirming if candidate.is_promising else candidate.screening)
        p_value = nan
        if candidate.is_promising and outcomes and self._kept:
            counts = [[side.count(True), side.count(False)] for side in (outcomes, self._kept)]
            compared = sum(other.is_promising for other in self._candidates)
            p_value = min(fisher_exact(counts, alternative="greater").pvalue * compared, 1.0)
        values = (
            *(candidate.edit.text, "hint" if candidate.edit.is_hint else "replace", candidate.is_promising),
            *(len(outcomes), sum(outcomes), *estimate(outcomes), self.unedited, self.resampled, p_value),
        )
        return dict(zip(_EDITS, values, strict=True))

    def _finding(self, step: Step) -> list[str]:
        where = f"step {step.index}, {step.kind} by {step.agent}"
        lines = [f"{len(self.edits)} of {counted(len(self.df), 'edit')} of {where}, passed in new forks."]
        if self._kept:
            lines.append(
                f"Unedited, {tally(self._kept)} passed; with the step taken again, {tally(self._retaken)}."
            )
        for index, row in self.edits.iterrows():
            claim = "better than unedited" if row["p_value"] < 2 * TAIL else "which may be chance"
            lines.append(
                f"Edit {index}: {row['passed']} of {row['forks']} passed (95% interval {row['low']:.0%} to "
                f"{row['high']:.0%}), {claim} (p = {row['p_value']:.2g}): {one_line(row['edit'], 160)}"
            )
        return lines
