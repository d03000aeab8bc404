"""What an evaluation found."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from agentkernel.core.driver import Driver
from agentkernel.evals import summary, table

if TYPE_CHECKING:
    import pandas as pd


class Results:
    def __init__(
        self,
        rows: Iterable[table.Row],
        *,
        name: str | None = None,
        workspace: str | os.PathLike[str] | None = None,
        teams: Mapping[str, Driver] | None = None,
    ) -> None:
        self.name = name
        self._rows = [table.checked_row(row, position) for position, row in enumerate(rows)]
        self.df = table.trials(self._rows)

    def summary(
        self,
        by: summary.By = None,
        *,
        score: str = "score",
        k: int | Sequence[int] | None = None,
        passing: float = 1.0,
    ) -> "pd.DataFrame":
        return summary.summarise(self.df, by, score, k, passing)
