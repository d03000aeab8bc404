"""Office work in the simulated company. These are our own tasks, and not TheAgentCompany's 175."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from agentkernel.core.checks import one_or_several, seed_list
from agentkernel.core.errors import UsageError
from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run
from agentkernel.evals.benchmarks.data_files import Overrides
from agentkernel.evals.benchmarks.hidden_tests import run_tests
from agentkernel.evals.tasks.launch import start_task
from agentkernel.evals.tasks.scoring import score_of_marks
from agentkernel.evals.tasks.task import AnyPath, Task
from agentkernel.grading import Score
from agentkernel.models.base import Model
from agentkernel.models.specs import resolve
from agentkernel.team.team import Team
from agentkernel.workplace.company import Company
from agentkernel.workplace.company.records import FIRM
from agentkernel.workplace.scoring import Completion
from agentkernel.workplace.tasks.assignment import Assignment
from agentkernel.workplace.tasks.definition import LEVELS, Definition, definitions_in

if TYPE_CHECKING:
    import pandas as pd

Names = str | Iterable[str] | None

_TOOLS = ("all", "needed", "none")


class CompanyTask(Task):
    """A task that can also be started and graded by hand."""

    @property
    def company(self) -> Company:
        """A copy of the company as the task begins."""
        return self._assignment.company

    def start(self, team: Team, *, workspace: AnyPath | None = None, seed: int | None = None) -> Run:
        """Step 0 of a run in this task's company, with none of your variables."""
        return start_task(self, team, Path(workspace or "."), seed)

    def grade(self, run: Run) -> "pd.DataFrame":
        """A row for each checkpoint: its points, those earned now, and the step at which it was first met."""
        return self._assignment.table(run)

    def score(self, run: Run) -> Completion | None:
        """The full and the partial score. `None` if a judge failed, and `grade` then says why."""
        return self._assignment.completion(self._assignment.marks_of(run))

    @property
    def _assignment(self) -> Assignment:
        return cast(Assignment, self.inputs)


def company(
    names: Names = None,
    *,
    level: str | None = None,
    categories: Names = None,
    seeds: int | Iterable[int] = 0,
    source: AnyPath | None = None,
    tools: str = "all",
    browser: bool | None = None,
    colleagues: str | Model | None = None,
    judge: str | Model | None = None,
    prompts: Overrides = None,
) -> list[CompanyTask]:
    """Each task once for each of `seeds`. docs/company.md describes the arguments.

    `level` is "basic", "hard" or "all". Without it you get the basic tasks, or any that you name.
    `source` is a file or a folder of your own tasks, in place of the built-in ones.

    The hard software tasks work on `tallybook`, a billing engine written for them, whose faults the seed
    chooses. Hidden tests take only its package's folder from `main`, and ask only for what a docstring
    promises or a colleague says. Only a browser meets pop-ups, so admin-archive-contracts gives a team with a
    browser no drive tools.
    """
    if tools not in _TOOLS:
        raise UsageError(f"tools is one of {', '.join(map(repr, _TOOLS))}, not {tools!r}.")
    if not isinstance(browser, bool | None) or (tools == "none" and browser is False):
        raise UsageError('browser is True, False or None, and cannot be False with tools="none".')
    if not isinstance(source, str | os.PathLike | None):
        raise UsageError(f"source is the path of a task's file, or of a folder of them, not {source!r}.")
    levels = _levels(source, level, by_name=names is not None)
    found = _chosen(list(levels), names, categories)
    players, examiner = (None if model is None else resolve(model) for model in (colleagues, judge))
    wording, seeds, tasks = Prompts(prompts), seed_list(seeds), []
    for definition in found:
        services = {"all": None, "needed": definition.services, "none": ()}[tools]
        first = Assignment(definition, seeds[0], run_tests, players, examiner, services, browser)
        if source is not None:
            _refuse_faults(first)
        tasks += [_task(replace(first, seed=seed), levels[definition], wording) for seed in seeds]
    return tasks


def _levels(source: AnyPath | None, level: str | None, by_name: bool) -> dict[Definition, str | None]:
    """Load the tasks to choose from, each with its level. A user's own have none."""
    if level not in (None, "all", *LEVELS):
        raise UsageError(f"level is one of {', '.join(map(repr, [*LEVELS, 'all']))}, not {level!r}.")
    if source is not None:
        if level is not None:
            raise UsageError("level chooses among the built-in tasks, so it cannot go with source.")
        return dict.fromkeys(definitions_in(Path(source).expanduser()))
    level = level or ("all" if by_name else "basic")
    return {task: name for name in LEVELS if level in (name, "all") for task in definitions_in(LEVELS[name])}


def _task(assignment: Assignment, level: str | None, wording: Prompts) -> CompanyTask:
    about = assignment.definition
    return CompanyTask(
        f"{about.name}/{assignment.seed}",
        wording.render("company_task", firm=FIRM, login=about.login, task=about.prompt),
        inputs=assignment,
        scorer=_score,
        tags={
            "name": about.name,
            "category": about.category,
            **({"level": level} if level else {}),
            "services": ", ".join(about.services),
            "actions": about.actions,
            "judged": ".judge(" in about.source,
            "company_seed": assignment.seed,
        },
    )


def _score(task: CompanyTask, run: Run) -> Score:
    marks = task._assignment.marks_of(run)
    summed, completion = score_of_marks(marks), task._assignment.completion(marks)
    if completion is None:
        return Score(None, summed.error, {**summed.details, "earned": None, "full": None})
    details = {**summed.details, "earned": completion.result, "full": completion.full}
    return Score(completion.partial, summed.error, details)


def _refuse_faults(assignment: Assignment) -> None:
    """Run a user's `set_up` once, so that a mistake in it is reported now and not in every trial."""
    _ = assignment.checkpoints


def _chosen(found: Sequence[Definition], names: Names, categories: Names) -> list[Definition]:
    by_name = {definition.name: definition for definition in found}
    kinds = _among("category", categories, dict.fromkeys(definition.category for definition in found))
    chosen = [by_name[name] for name in _among("task", names, by_name) if by_name[name].category in kinds]
    if not chosen:
        raise UsageError("No task has one of those names and one of those categories.")
    return chosen


def _among(what: str, given: Any, known: Collection[str]) -> list[str]:
    wanted = list(known) if given is None else list(map(str, one_or_several(given)))
    for name in wanted:
        if name not in known:
            near = get_close_matches(name, known, n=1)
            advice = f"Did you mean {near[0]!r}?" if near else f"There are: {', '.join(known)}."
            raise UsageError(f"There is no company {what} {name!r}. {advice}")
    return list(dict.fromkeys(wanted))
