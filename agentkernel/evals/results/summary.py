"""Summarises a table of trials as a table of teams."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import get_close_matches
from itertools import combinations
from math import nan
from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import UsageError
from agentkernel.core.views.tables import Columns, frame
from agentkernel.evals.results.clusters import clusters_of
from agentkernel.evals.results.paired import paired
from agentkernel.evals.results.statistics import ROUNDING, estimate, pass_all, pass_at
from agentkernel.evals.results.table import ERRORS, LOST
from agentkernel.models.scripted import Scripted

if TYPE_CHECKING:
    import pandas as pd

By = str | Sequence[str] | None

MECHANICS = "scripted: a check of mechanics, not of quality"

_SPENT = ("tokens", "cost", "seconds")
_PAIR: Columns = {
    "tasks": int,
    "difference": float,
    "low": float,
    "high": float,
    "wins": int,
    "ties": int,
    "losses": int,
    "p_value": float,
}
_AGAINST_FIRST = {"difference": "difference", "diff_low": "low", "diff_high": "high", "p_value": "p_value"}
_OWN_COLUMNS = ("score", "worst", "best", "clusters", "trials", "errors", "missing", "note", "against")


def summarise(
    df: "pd.DataFrame",
    by: By,
    score: str,
    k: int | Sequence[int] | None,
    passing: float,
    cluster: str | None,
) -> "pd.DataFrame":
    keys = _keys(df, by)
    scores = _scores(df, score, keys, cluster)
    sizes, passes = _sizes(df, k), passed(scores["score"], passing)
    teams = list(df["team"].unique())
    rows = []
    for team in teams:
        for group, part in _groups(df, keys):
            if (trials := part[part["team"] == team]).empty:
                continue
            own = scores.loc[trials.index]
            row = {"team": team, **group, "tasks": trials["task"].nunique(), "trials": len(trials)}
            row |= {"clusters": own["cluster"].nunique(), **_headline(own, within_task="task" in keys)}
            row |= _pass_rates(passes[trials.index].groupby(trials["task"], sort=False), sizes)
            row["errors"] = trials["status"].isin(ERRORS).sum()
            row["missing"] = own["score"].isna().sum()
            row |= {name: trials[name].astype(float).mean() for name in _SPENT}
            pair = _paired(scores.loc[part.index], team, teams[0]) if team != teams[0] else {}
            row |= {column: pair.get(name) for column, name in _AGAINST_FIRST.items()}
            rows.append(row | {"note": MECHANICS if is_scripted(trials) else ""})
    rates = [f"pass{sign}{size}" for size in sizes for sign in "@^"]
    columns: Columns = {
        **dict.fromkeys(["team", *keys], object),
        **dict.fromkeys(["tasks", *_cluster_column(scores), "trials"], int),
        **dict.fromkeys(["score", "low", "high", "worst", "best", *rates], float),
        **dict.fromkeys(["errors", "missing"], int),
        **dict.fromkeys(_AGAINST_FIRST if len(teams) > 1 else [], float),
        **dict.fromkeys(_SPENT, float),
        **({"note": str} if is_scripted(df) else {}),
    }
    return frame(columns, rows).set_index(["team", *keys])


def compare(df: "pd.DataFrame", by: By, score: str, cluster: str | None) -> "pd.DataFrame":
    keys = _keys(df, by)
    scores = _scores(df, score, keys, cluster)
    rows = (
        {"team": team, "against": against, **group, **_paired(scores.loc[part.index], team, against)}
        | {"note": MECHANICS if is_scripted(part[part["team"].isin([team, against])]) else ""}
        for against, team in combinations(df["team"].unique(), 2)
        for group, part in _groups(df, keys)
    )
    index = ["team", "against", *keys]
    columns: Columns = {
        **dict.fromkeys(index, object),
        **dict.fromkeys(["tasks", *_cluster_column(scores)], int),
        **_PAIR,
        **({"note": str} if is_scripted(df) else {}),
    }
    return frame(columns, rows).set_index(index)


def scores_in(df: "pd.DataFrame", column: str) -> "pd.Series[float]":
    """A column as scores. A trial that was lost has none of its scorer's details, and gets zero in each."""
    _require(df, column)
    try:
        scores = df[column].astype("Float64").astype(float)
    except (TypeError, ValueError):
        raise UsageError(f"The column {column!r} holds text, not scores. To group by it, use by=.") from None
    if not scores.dropna().between(-ROUNDING, 1 + ROUNDING).all():
        raise UsageError(
            f"Scores run from 0 to 1, and {column!r} runs from {scores.min():g} to {scores.max():g}. "
            f"For its mean: results.df.groupby('team')[{column!r}].mean()."
        )
    return scores.mask(scores.isna() & df["status"].isin(LOST), 0.0).clip(0, 1)


def passed(scores: "pd.Series[float]", passing: float) -> "pd.Series[float]":
    """1 for a pass, 0 for a failure, and missing where the score is."""
    if not isinstance(passing, int | float) or not 0 <= passing <= 1:
        raise UsageError(f"The score to reach must be a number from 0 to 1, not {passing!r}.")
    return (scores >= passing - ROUNDING).astype(float).where(scores.notna())


def is_scripted(trials: "pd.DataFrame") -> bool:
    return bool((trials["model"] == Scripted.name).any())


def _scores(df: "pd.DataFrame", score: str, keys: list[str], cluster: str | None) -> "pd.DataFrame":
    """Each trial's team, task, cluster and score, with the least and the most that the score could be.

    Whether a scorer fails can depend on the answer, so the intervals use `floor` and `ceiling`. Whether a
    trial is skipped does not, so it has only `worst` and `best`.
    """
    if cluster is not None:
        _require(df, cluster)
    scores, clusters = scores_in(df, score), clusters_of(df, cluster)
    if keys and all(clusters[part.index].nunique() == 1 for _, part in _groups(df, keys)):
        clusters = clusters_of(df, "task")  # each row is about one cluster, whose tasks are all that varies
    worst, best = scores.fillna(0.0), scores.fillna(1.0)
    is_counted = scores.notna() | (df["status"] != "skipped")
    bounds = {"floor": worst.where(is_counted), "ceiling": best.where(is_counted)}
    return df[["team", "task"]].assign(cluster=clusters, score=scores, worst=worst, best=best, **bounds)


def _cluster_column(scores: "pd.DataFrame") -> list[str]:
    return ["clusters"] if scores["cluster"].nunique() < scores["task"].nunique() else []


def _task_means(scores: "pd.DataFrame") -> "pd.DataFrame":
    return scores.drop(columns="team").groupby(["cluster", "task"], sort=False).mean()


def _cluster_means(tasks: "pd.DataFrame") -> "pd.DataFrame":
    return tasks.groupby(level="cluster", sort=False).mean()


def _headline(scores: "pd.DataFrame", within_task: bool) -> dict[str, float]:
    """Within one task, the repeats are all that varies."""
    units = scores if within_task else _cluster_means(_task_means(scores))
    is_scored = units["score"].notna().any()
    return {
        "score": estimate(units["score"].dropna()).mean,
        "low": estimate(units["floor"].dropna()).low if is_scored else nan,
        "high": estimate(units["ceiling"].dropna()).high if is_scored else nan,
        "worst": estimate(units["worst"]).mean,
        "best": estimate(units["best"]).mean,
    }


def _pass_rates(by_task: Any, sizes: Sequence[int]) -> dict[str, float]:
    counts = list(zip(map(int, by_task.sum()), map(int, by_task.count()), strict=True))
    return {
        f"pass{sign}{size}": estimate(rate(size, *count) for count in counts if count[1] >= size).mean
        for size in sizes
        for sign, rate in (("@", pass_at), ("^", pass_all))
    }


def _paired(scores: "pd.DataFrame", team: Hashable, against: Hashable) -> dict[str, Any]:
    ours, theirs = (_task_means(scores[scores["team"] == name]) for name in (team, against))
    ours, theirs = ours.align(theirs, join="inner", axis="index")
    tasks = (ours[["score"]] - theirs[["score"]]).assign(
        floor=ours["floor"] - theirs["ceiling"], ceiling=ours["ceiling"] - theirs["floor"]
    )
    units = _cluster_means(tasks)
    gaps = units["score"].dropna()
    least, most = (paired(units[bound].dropna() if len(gaps) else []) for bound in ("floor", "ceiling"))
    is_unsigned = least.mean < 0 < most.mean  # the missing scores could favour either team
    wins, losses = (gaps > ROUNDING).sum(), (gaps < -ROUNDING).sum()
    return {
        "tasks": tasks["score"].count(),
        "clusters": len(gaps),
        "difference": gaps.mean(),
        "low": least.low,
        "high": most.high,
        "p_value": 1.0 if is_unsigned else max(least.p_value, most.p_value),
        "wins": wins,
        "ties": len(gaps) - wins - losses,
        "losses": losses,
    }


def _groups(df: "pd.DataFrame", keys: list[str]) -> Iterator[tuple[dict[str, Any], "pd.DataFrame"]]:
    if not keys:
        yield {}, df
        return
    for values, part in df.groupby(keys, dropna=False, sort="task" not in keys, observed=True):
        yield dict(zip(keys, values, strict=True)), part


def _keys(df: "pd.DataFrame", by: By) -> list[str]:
    keys = [] if by is None else list(by) if isinstance(by, list | tuple) else [by]
    for key in keys:
        _require(df, key)
        if key in (*_PAIR, *_SPENT, *_OWN_COLUMNS):
            raise UsageError(f"The summary has its own column {key!r}. Copy yours to another name in .df.")
    return [str(key) for key in dict.fromkeys(keys) if key != "team"]


def _require(df: "pd.DataFrame", column: object) -> None:
    if not isinstance(column, str) or column not in df:
        close = get_close_matches(str(column), list(map(str, df)), n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"They have: {', '.join(map(str, df))}."
        raise UsageError(f"The results have no column {column!r}. {hint}")


def _sizes(df: "pd.DataFrame", k: Any) -> list[int]:
    counts = df.groupby(["team", "task"], sort=False).size()
    usual, repeats = (counts.mode().max(), counts.max()) if len(df) else (1, 1)
    sizes = [usual] if k is None else list(k) if isinstance(k, Sequence) else [k]
    if not all(hasattr(size, "__index__") and 1 <= size <= repeats for size in sizes):
        raise UsageError(f"k must be a whole number from 1 to the number of repeats, {repeats}, not {k!r}.")
    return list(map(int, sizes))
