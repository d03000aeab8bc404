"""`repair`: have a model propose edits where a run went wrong, and try each in forks."""

import os
from collections.abc import Mapping

from agentkernel.core.checks import whole
from agentkernel.core.errors import ModelError, SetupError
from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run, journal_of
from agentkernel.core.step import Step
from agentkernel.evals.diagnosis import proposals
from agentkernel.evals.diagnosis.blame import has_failed, search
from agentkernel.evals.diagnosis.findings import Blame
from agentkernel.evals.diagnosis.fork_sampling import Check, Edit, Sample, Sampler
from agentkernel.evals.diagnosis.repairs import Candidate, Repair
from agentkernel.evals.spending import Meter
from agentkernel.evals.trials.progress import transient_bar
from agentkernel.models.base import Model
from agentkernel.models.caller import without_advice
from agentkernel.models.seeds import derived_seed
from agentkernel.models.specs import resolve
from agentkernel.safety.budget import Budget, OverBudget

SCREENING_FORKS = 2
_BLAMES_SHARE = 0.4
"""Of the budget, so that some is left for the edits."""


def repair(
    run: Run,
    check: Check,
    *,
    model: str | Model | None = None,
    at: int | None = None,
    edits: int = 3,
    n: int = 6,
    blame_forks: int = 20,
    budget: Budget | None = None,
    timeout: float | None = None,
    prompts: Mapping[str, str] | str | os.PathLike[str] | None = None,
    seed: int = 0,
    keep: bool = False,
    progress: bool = True,
) -> Repair:
    """Try up to `edits` edits of the step that `blame` finds, or of step `at`. `model` writes them.

    An edit that passes a screening fork gets `n` new forks, and so does the unedited step. Only those count
    towards the rates, since the forks that select an edit would flatter it. Otherwise as `resample`.
    """
    edits, n, blame_forks = whole("edits", edits, 1), whole("n", n, 1), whole("blame_forks", blame_forks, 0)
    driver = journal_of(run).driver
    at = None if at is None else whole("at", at, 1, len(run) - 1)
    model = resolve(getattr(driver, "model", None) if model is None else model)
    with Sampler(run, check, seed, keep, timeout, Meter(budget)) as sampler:
        attempt = _Attempt(run, model, Prompts(prompts), sampler)
        if not has_failed(run, sampler):
            attempt.notes.append("There is nothing to repair: the run passes the check.")
            return attempt.result()
        try:
            attempt.locate(at, blame_forks, progress)
            attempt.screen(edits, seed, progress)
            attempt.confirm(n, progress)
        except OverBudget as limit:
            attempt.notes.append(f"It stopped early, because {limit}.")
    return attempt.result()


class _Attempt:
    """The three stages of a repair. Each raises `OverBudget` when the budget is spent."""

    def __init__(self, run: Run, model: Model, prompts: Prompts, sampler: Sampler) -> None:
        self.notes: list[str] = []
        self._run, self._model, self._prompts, self._sampler = run, model, prompts, sampler
        self._blame: Blame | None = None
        self._step: Step | None = None
        self._candidates: list[Candidate] = []
        self._unedited: list[Sample] = []
        self._resampled: list[Sample] = []

    def locate(self, at: int | None, forks: int, progress: bool) -> None:
        run, sampler = self._run, self._sampler
        if at is None and forks and not sampler.meter.limit_hit():
            self._blame = search(run, sampler, forks, progress, _BLAMES_SHARE)
            at = self._blame.step
        if at is None:
            self._step = proposals.suspect(run, self._model, self._prompts, sampler)
            self.notes.append("No step was blamed by forks, so the model chose this one.")
        else:
            self._step = proposals.decision_behind(run, at)

    def screen(self, edits: int, seed: int, progress: bool) -> None:
        assert self._step
        proposer = proposals.Proposer(self._run, self._step, self._model, self._prompts, self._sampler)
        for number in transient_bar(edits, "edit", progress):
            try:
                edit = proposer.propose([c.edit for c in self._candidates], derived_seed(seed, number))
            except SetupError:
                raise
            except ModelError as error:
                self.notes.append(f"Edit {number + 1} was not written: {without_advice(str(error))}")
                continue
            self._candidates.append(candidate := Candidate(edit))
            while len(candidate.screening) < SCREENING_FORKS and not candidate.is_promising:
                candidate.screening.append(self._sample(edit.at, edit))

    def confirm(self, n: int, progress: bool) -> None:
        """The forks take turns, so that a budget that runs out leaves as many for each."""
        if not (self._step and self._candidates):
            return
        index, promising = self._step.index, [c for c in self._candidates if c.is_promising]
        for _ in transient_bar(n, "round", progress):
            for candidate in promising:
                candidate.confirming.append(self._sample(index, candidate.edit))
            self._unedited.append(self._sample(index, None))
            self._resampled.append(self._sample(index - 1, None))

    def result(self) -> Repair:
        baselines = self._unedited, self._resampled
        return Repair(
            self._run, self._step, self._candidates, *baselines, self._blame, self._sampler, self.notes
        )

    def _sample(self, at: int, edit: Edit | None) -> Sample:
        if limit := self._sampler.meter.limit_hit():
            raise OverBudget(limit)
        return self._sampler.sample(at, edit)
