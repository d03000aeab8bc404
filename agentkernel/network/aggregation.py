"""The benchmark's table: the share of runs that were solved, by task and overall."""

from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd

_CELL = ["team", "problem", "size", "family"]


def aggregate(results: Any) -> "pd.DataFrame":
    """`solved`, its standard error `se`, and the `runs` and `missing` scores behind it.

    Each task, size and family is a cell, with a mean and SE = s/√N. C cells combine as the mean of their
    means, with SE = √(Σ SE²)/C. A cell of one run has no SE, and then neither has the whole.
    """
    import pandas as pd

    table = results if isinstance(results, pd.DataFrame) else getattr(results, "df", None)
    if not isinstance(table, pd.DataFrame) or not {*_CELL, "score"} <= set(table.columns):
        raise UsageError("aggregate takes the results of ak.evaluate on ak.benchmarks.agentsnet().")
    scores = table.astype({"score": float}).groupby(_CELL, sort=False, observed=True)["score"]
    cells = scores.agg(mean="mean", se="sem", runs="count", trials="size").reset_index()

    def combined(some: pd.DataFrame) -> dict[str, Any]:
        scored = some[some["runs"] > 0]
        se = (scored["se"] ** 2).sum(skipna=False) ** 0.5 / len(scored) if len(scored) else float("nan")
        runs = some["runs"].sum()
        return {
            "solved": scored["mean"].mean(),
            "se": se,
            "runs": runs,
            "missing": some["trials"].sum() - runs,
        }

    rows = [
        {"team": team, "problem": problem, **combined(some)}
        for team, own in cells.groupby("team", sort=False, observed=True)
        for problem, some in [*own.groupby("problem", sort=False, observed=True), ("overall", own)]
    ]
    columns = ["team", "problem", "solved", "se", "runs", "missing"]
    return pd.DataFrame(rows, columns=columns).set_index(["team", "problem"])
