"""Runs side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.parts import Entry
from agentkernel.core.run import Run, journal_of
from agentkernel.core.step import total_cost
from agentkernel.core.store.snapshots import digest_of, is_hidden
from agentkernel.core.text import shorten

if TYPE_CHECKING:
    import pandas as pd

_MAX_ROWS = 60
_STYLE = "text-align: left; vertical-align: top; white-space: pre-wrap"


@dataclass(frozen=True, repr=False)
class Comparison:
    """Each table has a column for each run."""

    part_at: int | None
    """The first step at which the runs differ, or `None` if they never do."""
    summary: "pd.DataFrame"
    steps: "pd.DataFrame"
    """From `part_at` on."""
    variables: "pd.DataFrame"
    files: "pd.DataFrame"
    """`variables` and `files` hold those that differ at the runs' last steps."""

    def __repr__(self) -> str:
        tables = (
            f"{title}\n{table.to_string(max_rows=_MAX_ROWS, max_colwidth=60)}"
            for title, table in self._tables()
        )
        return "\n\n".join([self._headline(), *tables])

    def _repr_html_(self) -> str:
        names = "".join(f'<th style="{_STYLE}">{escape(name)}</th>' for name in self.summary.columns)
        rows = [f"<tr><th></th>{names}</tr>"]
        for title, table in self._tables():
            if table is not self.summary:
                cut = f" (the first {_MAX_ROWS} of {len(table):,})" if len(table) > _MAX_ROWS else ""
                rows.append(f'<tr><th colspan="{table.shape[1] + 1}" style="{_STYLE}">{title}{cut}</th></tr>')
            for row in table.head(_MAX_ROWS).itertuples():
                cells = (escape(shorten("" if cell is None else str(cell), 600)) for cell in row)
                rows.append("<tr>" + "".join(f'<td style="{_STYLE}">{cell}</td>' for cell in cells) + "</tr>")
        # The classes keep MathJax from reading text between dollar signs.
        return (
            f'<p>{self._headline()}</p><table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'
        )

    def _headline(self) -> str:
        return (
            "The runs have the same steps."
            if self.part_at is None
            else f"The runs part at step {self.part_at}."
        )

    def _tables(self) -> list[tuple[str, "pd.DataFrame"]]:
        tables = {
            "Summary": self.summary,
            "Steps": self.steps,
            "Variables that differ": self.variables,
            "Files that differ": self.files,
        }
        return [(title, table) for title, table in tables.items() if len(table)]


def compare(*runs: Run) -> Comparison:
    """Where runs part, then their answers, cost, steps, and the variables and files that differ."""
    import pandas as pd

    if len(runs) < 2:
        raise UsageError("compare takes two or more runs: ak.compare(run, alt).")
    journals = [journal_of(run) for run in runs]
    names = [run.name or run.id for run in runs]
    names = [name if names.count(name) == 1 else f"{name} ({n})" for n, name in enumerate(names, 1)]

    def table(rows: dict[object, list[object]], index: str) -> pd.DataFrame:
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=index), names, dtype=object)

    steps = {
        index: [f"{run[index].agent}: {run[index].content}" if index < len(run) else None for run in runs]
        for index in range(max(map(len, runs)))
    }
    part_at = next((index for index, row in steps.items() if len(set(row)) > 1), None)
    summaries = [_summary(run) for run in runs]
    figures = dict.fromkeys(key for summary in summaries for key in summary)
    return Comparison(
        part_at,
        table({key: [summary.get(key) for summary in summaries] for key in figures}, ""),
        table({i: list(row) for i, row in steps.items() if part_at is not None and i >= part_at}, "step"),
        table(_differing(journals, "variable"), "variable"),
        table(_differing(journals, "file"), "file"),
    )


def _summary(run: Run) -> dict[str, object]:
    calls = [call for step in run for call in step.calls]
    return {
        "status": run.status,
        "answer": run.answer,
        **getattr(journal_of(run).loop, "figures", dict)(),  # a driver's own, such as a score
        "steps": len(run),
        "model": ", ".join(dict.fromkeys(call.model for call in calls)),
        "tokens": sum(step.tokens_in + step.tokens_out for step in run),
        "cost": total_cost(calls),
        "seconds": round(sum(step.seconds for step in run), 1),
    }


def _differing(journals: Sequence[Journal], what: str) -> dict[object, list[object]]:
    """From the snapshots' own summaries, so that nothing is unpickled."""
    manifests = [journal.store.snapshots.load(journal.steps[-1].after).get(what, {}) for journal in journals]
    rows: dict[object, list[object]] = {}
    for name in sorted({name for manifest in manifests for name in manifest if not is_hidden(what, name)}):
        entries = [manifest.get(name) for manifest in manifests]
        versions = list(dict.fromkeys(map(digest_of, entries)))
        if len(versions) > 1:
            shown = [_shown(entry) for entry in entries]
            if len(set(shown)) < len(versions):  # they differ in a way that the summaries do not show
                shown = [
                    f"{text} #{entry.digest[:6]}" if entry else text
                    for text, entry in zip(shown, entries, strict=True)
                ]
            rows[name] = list(shown)
    return rows


def _shown(entry: Entry | None) -> str:
    return "(absent)" if entry is None else str(entry.detail.get("summary") or entry.problem or "present")
