"""TheAgentCompany's own result files, and the table in which it reports a run."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import UsageError
from agentkernel.core.views.tables import Columns, frame
from agentkernel.evals.results import summary
from agentkernel.evals.results.results import Results
from agentkernel.evals.tasks.task import AnyPath
from agentkernel.workplace.scoring import category_of, checked_points, score
from agentkernel.world.documents.decoding import decode
from agentkernel.world.documents.errors import named, parsing
from agentkernel.world.documents.formats import load

if TYPE_CHECKING:
    import pandas as pd

_RESULT_FILES = "eval_*.json"
_FIGURES: Columns = {
    "tasks": int,
    "missing": int,
    **dict.fromkeys(["full", "partial", "steps", "cost"], float),
}


def company_results(folder: AnyPath, team: str | None = None) -> Results:
    """A run of TheAgentCompany, from its eval_*.json files. They record neither steps nor cost."""
    if not isinstance(folder, str | os.PathLike):
        raise UsageError(f"Give the folder that has a run's {_RESULT_FILES} files, not {folder!r}.")
    path = Path(folder).expanduser().resolve()
    files = sorted(path.glob(_RESULT_FILES)) or sorted(path.glob(f"results/{_RESULT_FILES}"))
    if not files:
        problem = (
            f"has no {_RESULT_FILES}, nor has a results folder in it" if path.is_dir() else "is no folder"
        )
        raise UsageError(f"{path} {problem}. Give the folder of one run of TheAgentCompany.")
    run = path.parent if path.name == "results" else path
    rows: dict[str, dict[str, Any]] = {}
    for file in files:
        task = file.stem.removeprefix("eval_").removesuffix("-image")
        if task in rows:
            raise UsageError(f"{file.parent} has two result files for {task}. Remove one.")
        rows[task] = {"task": task, "team": team or run.name, "tags": {"category": category_of(task)}}
        rows[task] |= _outcome(file)
    return Results(rows.values(), name="TheAgentCompany")


def company_table(*results: Results, by: str | None = "category") -> "pd.DataFrame":
    """For each team, over all its tasks and then `by` a column: the full and partial scores in percent,
    and the mean steps, which are model calls, and cost. With by="services", a task counts for each of its.
    """
    if not results or not all(isinstance(each, Results) for each in results):
        raise UsageError("company_table takes the results of ak.evaluate or of company_results.")
    if by is not None and not any(by in each.df for each in results):
        raise UsageError(f"The results have no column {by!r} to split by.")
    rows = []
    for df in (each.df for each in results):
        groups = df[by] if by in df else df["team"].iloc[:0]
        groups = groups.str.split(", ").explode() if by == "services" else groups
        for team, trials in df.groupby("team", sort=False):
            mine = groups[groups.index.isin(trials.index)]
            parts = [("all", trials), *((name, trials.loc[each.index]) for name, each in mine.groupby(mine))]
            rows += [{"team": team, "group": name, **_figures(part)} for name, part in parts]
    scripted = any(row["note"] for row in rows)
    table = frame({"team": object, "group": object, **_FIGURES, **({"note": str} if scripted else {})}, rows)
    table = table.set_index(["team", "group"]).rename_axis(["team", by])
    return table if by else table.droplevel(1)


def _figures(trials: "pd.DataFrame") -> dict[str, Any]:
    """Average one group's results. Each task counts once, however often it was repeated."""

    def mean(column: "pd.Series[Any]") -> float:
        return float(column.astype(float).groupby(trials["task"]).mean().mean())

    scores = summary.scores_in(trials, "score")
    return {
        "tasks": trials["task"].nunique(),
        "missing": scores.isna().sum(),
        "full": 100 * mean(summary.passed(scores, 1.0)),
        "partial": 100 * mean(scores),
        "steps": mean(trials["calls"]),
        "cost": mean(trials["cost"]),
        "note": summary.MECHANICS if summary.is_scripted(trials) else "",
    }


def _outcome(file: Path) -> dict[str, Any]:
    """Read one result file.

    Checkpoints are stored before any bonus, and the strategy is not, so the final score is taken as is.
    """
    with named(str(file)), parsing("JSON"):
        stored = json.loads(decode(load(file), []))
    try:
        final = score(stored["final_score"]["result"], stored["final_score"]["total"])
        pairs = [checked_points(each["result"], each["total"]) for each in stored.get("checkpoints", ())]
    except (KeyError, TypeError):
        raise UsageError(
            f"{file} is not a result file: its final_score and each checkpoint need a result and a total."
        ) from None
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from None
    marks = [{"name": str(n), "earned": pair[0], "points": pair[1]} for n, pair in enumerate(pairs, 1)]
    details = {"earned": final.result, "points": final.total, "checkpoints": marks, "full": final.full}
    return {"score": final.partial, "details": details}
