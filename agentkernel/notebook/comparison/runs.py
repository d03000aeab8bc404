"""Runs side by side."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.parts import Entry
from agentkernel.core.run import Run, journal_of
from agentkernel.core.step import total_cost, total_tokens
from agentkernel.core.store.snapshots import digest_of, is_hidden
from agentkernel.core.text import shorten
from agentkernel.notebook.comparison.difference import Difference

if TYPE_CHECKING:
    import pandas as pd

_MAX_ROWS = 60
_MAX_DETAILED = 20
_NUMBER = re.compile(r"[-+.\de]{1,24}|True|False")
_STYLE = "text-align: left; vertical-align: top; white-space: pre-wrap"


@dataclass(frozen=True)
class Detail:
    """How one variable or file differs between the first run and another."""

    what: str
    name: str
    runs: tuple[str, str]
    difference: Difference

    @property
    def title(self) -> str:
        return f"{self.what.capitalize()} {self.name}"

    @property
    def summary(self) -> str:
        cut = f"Only {len(self.difference.rows)} differences are listed." * self.difference.is_cut
        return f"{self.difference.summary} {cut}".strip()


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
    _details: Sequence[Detail] = ()

    @property
    def differences(self) -> "pd.DataFrame":
        """The cells, rows, columns, items and lines that differ, between the first run and each other."""
        import pandas as pd

        rows = [
            {"what": each.what, "name": each.name, "run": each.runs[1], **vars(row)}
            for each in self._details
            for row in each.difference.rows
        ]
        return pd.DataFrame(rows, columns=["what", "name", "run", "where", "first", "second"])

    def __repr__(self) -> str:
        tables = (
            f"{title}\n{table.to_string(max_rows=_MAX_ROWS, max_colwidth=60)}"
            for title, table in self._tables()
        )
        return "\n\n".join([headline(self), *tables, *map(_detail_text, self._details)])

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
        for detail in self._details:
            words = f"<b>{escape(detail.title)}</b> {escape(detail.summary)}"
            rows.append(
                f'<tr><td colspan="{len(self.summary.columns) + 1}" style="{_STYLE}">{words}</td></tr>'
            )
            for each in detail.difference.rows:
                values = dict(zip(detail.runs, (each.first, each.second), strict=True))
                texts = [each.where, *(values.get(name, "") for name in self.summary.columns)]
                rows.append(
                    "<tr>" + "".join(f'<td style="{_STYLE}">{escape(t)}</td>' for t in texts) + "</tr>"
                )
        # The classes keep MathJax from reading text between dollar signs.
        return f'<p>{headline(self)}</p><table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'

    def _tables(self) -> list[tuple[str, "pd.DataFrame"]]:
        tables = {
            "Summary": self.summary,
            "Steps": self.steps,
            "Variables that differ": self.variables,
            "Files that differ": self.files,
        }
        return [(title, table) for title, table in tables.items() if len(table)]


def headline(comparison: Comparison) -> str:
    at = comparison.part_at
    return "The runs have the same steps." if at is None else f"The runs part at step {at}."


def detailed_differences(comparison: Comparison) -> Sequence[Detail]:
    return comparison._details


def _detail_text(detail: Detail) -> str:
    rows = (f"  {row.where}: {row.first} → {row.second}" for row in detail.difference.rows)
    return "\n".join([f"{detail.title} ({' → '.join(detail.runs)}). {detail.summary}".strip(), *rows])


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
    variables, files = (_differing(journals, what) for what in ("variable", "file"))
    details = [*_details("variable", variables, journals, names), *_details("file", files, journals, names)]
    return Comparison(
        part_at,
        table({key: [summary.get(key) for summary in summaries] for key in figures}, ""),
        table({i: list(row) for i, row in steps.items() if part_at is not None and i >= part_at}, "step"),
        table(_summaries("variable", variables, details, names), "variable"),
        table(_summaries("file", files, details, names), "file"),
        [detail for detail in details if not _is_plain(detail)],
    )


def _summary(run: Run) -> dict[str, object]:
    calls = [call for step in run for call in step.calls]
    return {
        "status": run.status,
        "answer": run.answer,
        **getattr(journal_of(run).loop, "figures", dict)(),  # a driver's own, such as a score
        "steps": len(run),
        "model": ", ".join(dict.fromkeys(call.model for call in calls)),
        "tokens": total_tokens(calls),
        "cost": total_cost(calls),
        "seconds": round(sum(step.seconds for step in run), 1),
    }


def _differing(journals: Sequence[Journal], what: str) -> dict[str, list[Entry | None]]:
    manifests = [journal.store.snapshots.load(journal.steps[-1].after).get(what, {}) for journal in journals]
    names = sorted({name for manifest in manifests for name in manifest if not is_hidden(what, name)})
    versions = {name: [manifest.get(name) for manifest in manifests] for name in names}
    return {name: entries for name, entries in versions.items() if len(set(map(digest_of, entries))) > 1}


def _details(
    what: str, differing: Mapping[str, list[Entry | None]], journals: Sequence[Journal], runs: Sequence[str]
) -> list[Detail]:
    from agentkernel.notebook.comparison.entries import entry_difference

    pairs = [
        (name, number, [first, other])
        for name, (first, *others) in differing.items()
        for number, other in enumerate(others, 1)
        if first and other and first.digest != other.digest
    ]
    return [
        Detail(
            what, name, (runs[0], runs[n]), entry_difference(what, name, [journals[0], journals[n]], entries)
        )
        for name, n, entries in pairs[:_MAX_DETAILED]
    ]


def _is_plain(detail: Detail) -> bool:
    """Whether it is of two short values, which their summaries show whole."""
    rows = detail.difference.rows
    return (
        len(rows) == 1
        and rows[0].where == "value"
        and all(map(_NUMBER.fullmatch, (rows[0].first, rows[0].second)))
    )


def _summaries(
    what: str, differing: Mapping[str, list[Entry | None]], details: Sequence[Detail], runs: Sequence[str]
) -> dict[object, list[object]]:
    """The snapshots' own summaries. Those that are alike go on with the first difference."""
    table: dict[object, list[object]] = {}
    for name, entries in differing.items():
        shown = dict(zip(runs, map(_shown, entries), strict=True))
        if len(set(shown.values())) < len(set(map(digest_of, entries))):
            sides: dict[str, str] = {}
            for detail in (each for each in details if (each.what, each.name) == (what, name)):
                for row in detail.difference.rows[:1]:
                    sides.setdefault(detail.runs[0], f" ({row.where}: {row.first})")
                    sides[detail.runs[1]] = f" ({row.where}: {row.second})"
            for run, entry in zip(runs, entries, strict=True):
                is_other = entry is not None and digest_of(entry) != digest_of(entries[0])
                shown[run] += sides.get(run, " (different)" * is_other)
        table[name] = list(shown.values())
    return table


def _shown(entry: Entry | None) -> str:
    return "(absent)" if entry is None else str(entry.detail.get("summary") or entry.problem or "present")
