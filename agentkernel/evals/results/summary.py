"""Summarises a table of trials as a table of teams."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import get_close_matches
from itertools import combinations
from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import UsageError
from agentkernel.core.views.tables import Columns, frame
from agentkernel.evals.results.statistics import ROUNDING, estimate, pass_all, pass_at
from agentkernel.evals.results.table import LOST
from agentkernel.models.scripted import Scripted

if TYPE_CHECKING:
    import pandas as pd

By = str | Sequence[str] | None

MECHANICS = "scripted: a check of mechanics, not of quality"

ERRORS = (*LOST, "failed")
_SPENT = ("tokens", "cost", "seconds")
_PAIR: Columns = {
    "tasks": int,
    "difference": float,
    "low": float,
    "high": float,
    "wins": int,
    "ties": int,
    "losses": int,
}


def summarise(
    df: "pd.DataFrame", by: By, score: str, k: int | Sequence[int] | None, passing: float
) -> "pd.DataFrame":
    keys, scores = _keys(df, by), scores_in(df, score)
    sizes, passes = _sizes(df, k), passed(scores, passing)
    teams = list(df["team"].unique())
    rows = []
    for team in teams:
        for group, part in _groups(df, keys):
            if (trials := part[part["team"] == team]).empty:
                continue
            # Within one task, the repeats are all that varies.
            units = scores[trials.index].dropna() if "task" in keys else _task_means(trials, scores)
            row = {"team": team, **group, "tasks": trials["task"].nunique(), "trials": len(trials)}
            row |= zip(("score", "low", "high"), estimate(units), strict=True)
            row |= _pass_rates(passes[trials.index].groupby(trials["task"], sort=False), sizes)
            row["errors"] = trials["status"].isin(ERRORS).sum()
            row["missing"] = scores[trials.index].isna().sum()
            row |= {name: trials[name].astype(float).mean() for name in _SPENT}
            pair = _paired(part, scores, team, teams[0]) if team != teams[0] else dict.fromkeys(_PAIR)
            row |= {"difference": pair["difference"], "diff_low": pair["low"], "diff_high": pair["high"]}
            rows.append(row | {"note": MECHANICS if is_scripted(trials) else ""})
    rates = [f"pass{sign}{size}" for size in sizes for sign in "@^"]
    columns: Columns = {
        **dict.fromkeys(["team", *keys], object),
        **dict.fromkeys(["tasks", "trials"], int),
        **dict.fromkeys(["score", "low", "high", *rates], float),
        **dict.fromkeys(["errors", "missing"], int),
        **dict.fromkeys(["difference", "diff_low", "diff_high"] if len(teams) > 1 else [], float),
        **dict.fromkeys(_SPENT, float),
        **({"note": str} if is_scripted(df) else {}),
    }
    return frame(columns, rows).set_index(["team", *keys])


def compare(df: "pd.DataFrame", by: By, score: str) -> "pd.DataFrame":
    keys, scores = _keys(df, by), scores_in(df, score)
    rows = (
        {"team": team, "against": against, **group, **_paired(part, scores, team, against)}
        | {"note": MECHANICS if is_scripted(part[part["team"].isin([team, against])]) else ""}
        for against, team in combinations(df["team"].unique(), 2)
        for group, part in _groups(df, keys)
    )
    index = ["team", "against", *keys]
    columns: Columns = {**dict.fromkeys(index, object), **_PAIR, **({"note": str} if is_scripted(df) else {})}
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


def _task_means(trials: "pd.DataFrame", scores: "pd.Series[float]") -> "pd.Series[float]":
    return scores[trials.index].groupby(trials["task"], sort=False).mean().dropna()


def _pass_rates(by_task: Any, sizes: Sequence[int]) -> dict[str, float]:
    counts = list(zip(map(int, by_task.sum()), map(int, by_task.count()), strict=True))
    return {
        f"pass{sign}{size}": estimate(rate(size, *count) for count in counts if count[1] >= size).mean
        for size in sizes
        for sign, rate in (("@", pass_at), ("^", pass_all))
    }


def _paired(
    trials: "pd.DataFrame", scores: "pd.Series[float]", team: Hashable, against: Hashable
) -> dict[str, Any]:
    ours, theirs = (_task_means(trials[trials["team"] == name], scores) for name in (team, against))
    gaps = [ours[task] - theirs[task] for task in ours.index if task in theirs.index]
    wins, losses = sum(gap > ROUNDING for gap in gaps), sum(gap < -ROUNDING for gap in gaps)
    values = (len(gaps), *estimate(gaps, least=-1), wins, len(gaps) - wins - losses, losses)
    return dict(zip(_PAIR, values, strict=True))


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
        if key in (*_PAIR, *_SPENT, "score", "trials", "errors", "missing", "note", "against"):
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
