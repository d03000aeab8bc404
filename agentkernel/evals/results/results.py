"""`Results`: a row for each trial of an evaluation, with summaries, plots and exports."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentkernel.core.checks import positive, whole
from agentkernel.core.driver import Driver
from agentkernel.core.errors import UsageError
from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run, journal_of
from agentkernel.core.text import counted, one_line
from agentkernel.evals.rescoring import rescored
from agentkernel.evals.results import error_classes, exports, summary, table
from agentkernel.evals.results.summary import By
from agentkernel.evals.scanning.reader import Reader
from agentkernel.evals.scanning.scan import verdicts
from agentkernel.evals.spending import Meter
from agentkernel.evals.tasks.launch import driver_for
from agentkernel.evals.tasks.loading import checked_tasks
from agentkernel.evals.tasks.scoring import check_scorers
from agentkernel.evals.tasks.task import AnyPath, Scorer, Task, checked_scorer
from agentkernel.models.base import Model
from agentkernel.models.specs import resolve
from agentkernel.safety.budget import Budget
from agentkernel.stored import load

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Results:
    """`df` has a row for each trial. The methods read it afresh, so they see a column that you add.

    `workspace` is the folder whose store has the trials' runs. `teams` and `tasks` supply what a run cannot
    store as data. docs/evaluation.md describes the rows, and the statistics.
    """

    def __init__(
        self,
        rows: Iterable[table.Row],
        *,
        name: str | None = None,
        workspace: AnyPath | None = None,
        teams: Mapping[str, Driver] | None = None,
        tasks: Iterable[Task] = (),
    ) -> None:
        self.name = name
        self._workspace = Path(workspace or ".").expanduser().resolve()
        self._teams = dict(teams or {})
        self._tasks = {task.id: task for task in tasks}
        self._rows = [table.checked_row(row, position) for position, row in enumerate(rows)]
        self.df = table.trials(self._rows)

    # Statistics

    def summary(
        self,
        by: By = None,
        *,
        score: str = "score",
        k: int | Sequence[int] | None = None,
        passing: float = 1.0,
        cluster: str | None = None,
    ) -> "pd.DataFrame":
        """Each team's mean with its 95% interval, pass@k, pass^k, and its difference from the first team.

        `by` names columns to split by, and `score` the column to average. A trial passes at `passing`.
        Tasks with the same value in the column `cluster` count as one, as a task's seeds do by default.
        """
        return summary.summarise(self.df, by, score, k, passing, cluster)

    def compare(self, by: By = None, *, score: str = "score", cluster: str | None = None) -> "pd.DataFrame":
        """Each pair of teams' mean difference on their shared tasks, with its 95% interval and p-value."""
        return summary.compare(self.df, by, score, cluster)

    def plot(self, by: By = None, *, score: str = "score", cluster: str | None = None) -> "Figure":
        """Scores with their intervals, and score against cost. Tokens stand in for a zero or unknown cost."""
        from agentkernel.evals.results import plots

        if self.df.empty:
            raise UsageError("These results have no trials to plot.")
        title = [self.name, summary.is_scripted(self.df) and summary.MECHANICS]
        groups, teams = (self.summary(keys, score=score, cluster=cluster) for keys in (by, None))
        return plots.scores(groups, teams, score, " - ".join(part for part in title if part))

    def rescore(
        self,
        scorer: Scorer | str | None = None,
        *,
        tasks: Any = None,
        workers: int = 1,
        timeout: float | None = None,
        total_budget: Budget | None = None,
        trust: bool = False,
        progress: bool = True,
    ) -> "Results":
        """New results from the stored runs, with no agent run again.

        `scorer` replaces each task's scorer and checkpoints. `tasks` replace those with the same ids, as when
        an expected answer was wrong.
        """
        scorer = checked_scorer(scorer)
        known = self._tasks | {task.id: task for task in ([] if tasks is None else checked_tasks(tasks))}
        if scorer is not None:
            known = {name: replace(task, scorer=scorer, checkpoints=()) for name, task in known.items()}
        for task in known.values():
            check_scorers(task)
        earlier = [self._rows[index] for index in self.df.index]
        rows = rescored(
            *(earlier, known, self._teams, scorer),
            workspace=self._workspace,
            workers=whole("workers", workers, 1),
            timeout=positive("timeout", timeout),
            total=Budget.of(total_budget, "total_budget"),
            trust=trust,
            progress=progress,
        )
        new = Results(
            rows, name=self.name, workspace=self._workspace, teams=self._teams, tasks=known.values()
        )
        for added in self.df.columns.difference([*table.trials(self._rows), *new.df], sort=False):
            new.df[added] = self.df[added].array
        return new

    # Single trials

    def run(self, trial: Any, *, trust: bool = False) -> Run:
        """Open a trial's run, to read or fork it. `trial` is a row of `df`, its index, or its `run_id`."""
        stored = self._stored(trial, trust)
        row: Any = self.df.loc[self._index(trial)]
        if row["team"] not in self._teams:
            return stored
        task = self._tasks.get(row["task"]) or Task(str(row["task"]), stored.task)
        driver, journal = copy.copy(driver_for(task, self._teams[row["team"]])), journal_of(stored)
        for name in ("budget", "memory"):  # the evaluation's budget, and the memory as it was then
            if journal.record.settings.get(name) and (as_it_ran := getattr(journal.driver, name, None)):
                setattr(driver, name, as_it_ran)
        return load(stored.id, driver=driver, workspace=self._workspace, trust=trust)

    def details(self, trial: Any) -> dict[str, Any]:
        """All that the scorer reported on a trial, with the lists and tables that `df` leaves out."""
        return dict(self._rows[self._index(trial)]["details"])

    @property
    def checkpoints(self) -> "pd.DataFrame":
        """A row for each checkpoint of each trial."""
        return table.checkpoints(self._rows)

    def classify_failures(
        self,
        model: str | Model | None = None,
        *,
        passing: float = 1.0,
        prompts: Mapping[str, str] | AnyPath | None = None,
        progress: bool = True,
        budget: Budget | None = None,
    ) -> "pd.DataFrame":
        """Have a model put each trial that scored below `passing` in one of Magentic-One's error classes."""
        failed = self.df[summary.passed(self.df["score"], passing) == 0]
        model, wording = resolve(model), Prompts(prompts)
        reader = Reader(error_classes.question(wording, model), model, wording, Meter(budget))
        found = verdicts(reader, len(failed), lambda n: self._stored(failed.index[n]), progress)
        found = found[["label", "reason", "source", "error", "step"]].rename(columns={"label": "error_class"})
        return failed[["task", "team", "repeat", "run_id"]].join(found.set_axis(failed.index))

    # Files

    def to_csv(self, path: AnyPath) -> Path:
        """Write the rows as CSV. An apostrophe goes before any text that a spreadsheet would run or alter."""
        return exports.to_csv(self.df, path)

    def to_parquet(self, path: AnyPath) -> Path:
        return exports.to_parquet(self.df, path)

    def to_chat(self, path: AnyPath, *, passing: float = 1.0) -> Path:
        """Chat JSONL for fine-tuning: the requests and used replies of trials that reached `passing`."""
        good = self.df[(summary.passed(self.df["score"], passing) == 1) & self.df["run_id"].notna()]
        if good.empty:
            raise UsageError(f"No trial with a stored run scored {passing:g} or more. Lower passing.")
        return exports.to_chat((step for index in good.index for step in self._stored(index)), path)

    # Showing

    def __len__(self) -> int:
        return len(self.df)

    def __repr__(self) -> str:
        words, brief = self._overview()
        numbers = [brief.to_string(float_format=table.format_number, na_rep="")] if len(brief) else []
        return "\n".join([words[0], *numbers, *words[1:]])

    def _repr_html_(self) -> str:
        return table.as_html(*self._overview())

    def _overview(self) -> tuple[list[str], "pd.DataFrame"]:
        df, brief = self.df, self.summary()
        words = [
            f"{self.name or 'Results'}: {counted(len(df), 'trial')} of {counted(len(brief), 'team')} "
            f"on {counted(df['task'].nunique(), 'task')}, with 95% intervals."
        ]
        for trials, meaning in (
            (df[df["status"].isin(table.ERRORS)], "ended in an error, and counted"),
            (df[df["score"].isna()], "without a score, and left out of the means"),
        ):
            if len(trials):
                usual = [f" Most often: {one_line(str(why), 200)}" for why in trials["error"].mode()[:1]]
                words.append(f"{counted(len(trials), 'trial')} {meaning}.{''.join(usual)}")
        if brief["missing"].any():
            words.append("Each mean is from worst to best, whatever the missing scores are.")
        else:
            brief = brief.drop(columns=["worst", "best"])
        if "clusters" in brief:
            words.append("Variants of one task, such as its seeds, count as one cluster in the statistics.")
        if "note" in brief:
            scripted = ", ".join(map(str, brief.index[brief["note"] != ""]))
            words.append(f"The model of {scripted} is {summary.MECHANICS}.")
        return words, brief.drop(columns="note", errors="ignore").dropna(axis="columns", how="all")

    def _stored(self, trial: Any, trust: bool = False) -> Run:
        """Load a trial's run for reading its steps only."""
        row: Any = self.df.loc[self._index(trial)]
        if not isinstance(row["run_id"], str):
            cause = row["error"] if isinstance(row["error"], str) else ""
            raise UsageError(f"The trial of {row['team']!r} on {row['task']!r} left no run. {cause}".strip())
        return load(row["run_id"], workspace=self._workspace, trust=trust)

    def _index(self, trial: Any) -> int:
        if isinstance(trial, str):
            found = list(self.df.index[self.df["run_id"] == trial])
        else:
            # A Series is named by its index, and a row from itertuples() has it as a field.
            index = getattr(trial, "name" if hasattr(trial, "iloc") else "Index", trial)
            found = [index] if isinstance(index, Integral) and index in self.df.index else []
        if not found:
            raise UsageError(
                f"These results have no trial {one_line(repr(trial), 60)}. "
                "Give one row of results.df, its index, or its run_id."
            )
        return int(found[0])
