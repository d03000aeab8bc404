"""Builds DataFrames and HTML tables from trial rows."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import UsageError
from agentkernel.core.text import well_formed
from agentkernel.core.views.tables import Columns, frame

if TYPE_CHECKING:
    import pandas as pd

Row = Mapping[str, Any]

LOST = ("crashed", "timeout")
"""The statuses of trials that began and never reached their scorer. They score zero."""
ERRORS = (*LOST, "failed")

_TRIAL: Columns = {"task": object, "team": object, "repeat": int}
_COLUMNS: Columns = {
    **_TRIAL,
    "score": float,
    "status": object,
    "answer": object,
    "steps": "Int64",
    "calls": "Int64",
    "tokens_in": "Int64",
    "tokens_out": "Int64",
    "tokens": "Int64",
    "cost": float,
    "seconds": float,
    "interventions": "Int64",
    "run_id": object,
    "seed": "Int64",
    "sandboxed": "boolean",
    "model": object,
    "error": object,
}
_CHECKPOINTS: Columns = {**_TRIAL, "name": object, "points": float, "earned": float, "error": object}


def checked_row(row: Row, position: int) -> dict[str, Any]:
    """`row` with every field, of which only `task` and `team` are required."""
    if not isinstance(row, Mapping) or row.get("task") is None or row.get("team") is None:
        raise UsageError(f"Row {position} of the results must be a dict with a task and a team.")
    full = {name: _storable(row.get(name)) for name in _COLUMNS}
    if full["score"] is None and full["status"] in LOST:
        full["score"] = 0.0
    extras = {name: dict(row.get(name) or {}) for name in ("sampling", "tags", "details")}
    return full | {"repeat": full["repeat"] or 0} | extras


def trials(rows: Sequence[Row]) -> "pd.DataFrame":
    """The fixed columns, then one for each sampling setting, tag, and detail that is a single value.

    A tag or detail whose name is taken gets `tag_` or `detail_` before it.
    """
    import pandas as pd

    try:
        columns = dict(frame(_COLUMNS, rows).items())
    except (TypeError, ValueError, OverflowError) as error:
        raise UsageError(f"A row of the results has a field of the wrong type: {error}.") from error
    for field, prefix in (("sampling", "sampling_"), ("tags", "tag_"), ("details", "detail_")):
        for key in dict.fromkeys(key for row in rows for key in row[field]):
            values = [row[field].get(key) for row in rows]
            if field == "details" and any(map(_is_nested, values)):
                continue
            name = str(key)
            while name in columns:
                name = prefix + name
            columns[name] = pd.Series(pd.array([_storable(value) for value in values]))
    return pd.DataFrame(columns)


def checkpoints(rows: Sequence[Row]) -> "pd.DataFrame":
    blank = dict.fromkeys(_CHECKPOINTS)
    return frame(
        _CHECKPOINTS,
        (
            {**blank, **mark, **{name: row[name] for name in _TRIAL}}
            for row in rows
            if isinstance(marks := row["details"].get("checkpoints"), list | tuple)
            for mark in marks
            if isinstance(mark, Mapping)
        ),
    )


def as_html(lines: Sequence[str], df: "pd.DataFrame") -> str:
    """Render a caption and a table as HTML, escaped against both scripts and MathJax."""
    words = "".join(f"<p>{escape(line)}</p>" for line in lines)
    cells = df.to_html(float_format=format_number, na_rep="", max_rows=40, border=0) if len(df) else ""
    return f'<div class="tex2jax_ignore mathjax_ignore">{words}{cells}</div>'


def format_number(number: float) -> str:
    if 1e-6 < abs(number) < 1e-3:  # a cheap trial's cost is not zero
        return f"{number:.6f}"
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3f}"


def _is_nested(value: object) -> bool:
    return isinstance(value, list | tuple | Mapping)


def _storable(value: Any) -> Any:
    if _is_nested(value):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return well_formed(value) if isinstance(value, str) else value
