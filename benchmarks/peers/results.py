"""The results file, a line of JSON for each trial, and the table made from it."""

import json
import statistics
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agentkernel.evals.results.statistics import estimate

Row = dict[str, Any]

COSTS = {
    "calls": ("Model calls", "g"),
    "tokens_in": ("Tokens in, sent", ",.0f"),
    "uncached": ("Tokens in, not cached", ",.0f"),
    "tokens_out": ("Tokens out", ",.0f"),
    "seconds": ("Seconds", ".1f"),
    "overhead": ("Overhead, seconds", ".2f"),
    "cpu_seconds": ("Overhead, CPU seconds", ".2f"),
}


def append(path: Path, row: Row) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(row) + "\n")


def set_aside(path: Path, system: str) -> None:
    """The system's rows so far stay in the file, and no longer count."""
    append(path, {"set_aside": system})


def read(path: Path) -> list[Row]:
    rows: list[Row] = []
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines() if path.exists() else ()):
        if "set_aside" in row:
            rows = [kept for kept in rows if kept["system"] != row["set_aside"]]
        else:
            rows.append(row)
    return rows


def table(rows: Sequence[Row], systems: Sequence[str], questions: Sequence[str]) -> str:
    """Markdown, over those of the questions that every system has done."""
    found = {(row["system"], row["question"]): row for row in rows}
    shared = [question for question in questions if all((system, question) in found for system in systems)]
    if not shared:
        return "No question has been put to every system yet."
    warm = [question for question in shared if not any(found[system, question]["cold"] for system in systems)]
    columns = [
        _column([found[system, q] for q in shared], [found[system, q] for q in warm]) for system in systems
    ]
    lines = [["", *systems], ["---"] * (len(systems) + 1)]
    lines += [[label, *(column[label] for column in columns)] for label in columns[0]]
    note = f"Costs are medians over the questions that were warm for all: {len(warm)} of {len(shared)}."
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + f"\n\n{note}"


def _column(rows: Sequence[Row], warm: Sequence[Row]) -> dict[str, str]:
    results = Counter(row["result"] for row in rows)
    limits = Counter(row["limit"] for row in rows if row["limit"])
    which = ", ".join(f"{name}: {count}" for name, count in limits.most_common())
    accuracy = estimate(float(row["result"] == "right") for row in rows)
    cold = [row for row in rows if row["cold"]]
    return {
        "Version": ", ".join(dict.fromkeys(row["version"] for row in rows)),
        "Right": f"{results['right']} of {len(rows)}",
        "Accuracy (95% interval)": f"{accuracy.mean:.0%} ({accuracy.low:.0%} to {accuracy.high:.0%})",
        "Wrong answer": str(results["wrong"]),
        "Stopped at a limit": f"{results['limit']} ({which})" if which else "0",
        "Error": str(results["error"]),
        **{label: _median([row[name] for row in warm], style) for name, (label, style) in COSTS.items()},
        "Cold question, seconds": _median([row["seconds"] for row in cold], ".1f"),
        "Cold question, overhead": _median([row["overhead"] for row in cold], ".2f"),
        "Characters in an answer": _median([len(row["answer"]) for row in rows if row["answer"]], ",.0f"),
    }


def _median(values: Sequence[float | None], style: str) -> str:
    known = [value for value in values if value is not None]
    return format(statistics.median(known), style) if known else "-"
