"""Writes results as CSV, Parquet or chat JSONL. A file is replaced only once the new one is complete."""

import csv
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentkernel.core.atomic_write import draft_of
from agentkernel.core.errors import UsageError
from agentkernel.core.secrets import redact
from agentkernel.core.step import Call, Step
from agentkernel.core.text import well_formed
from agentkernel.evals.tasks.task import AnyPath
from agentkernel.models.tool_calls import addressed, turns

if TYPE_CHECKING:
    import pandas as pd


_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")
_EXACT_DIGITS = 15
# A formula, with full-width signs too; our own mark; or what would become a number, a date or a time.
_NOT_READ_AS_TEXT = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|['\t\r\n]|[\s$(.]*\d[\d\s.,/:%)eE+\-]*\Z")


def to_csv(df: "pd.DataFrame", path: AnyPath) -> Path:
    """Write the table for a spreadsheet. A date in words, such as March 5, is not escaped."""
    cells = df.astype(object).map(_cell).rename(columns=_cell)
    with draft_of(target := _target(path)) as draft:
        # Without a byte order mark, Excel reads UTF-8 as the local code page.
        cells.to_csv(draft, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC)
    return target


def to_parquet(df: "pd.DataFrame", path: AnyPath) -> Path:
    from pandas.api.types import infer_dtype

    # A Parquet column has one type, and ids such as 7 and "7b" have two.
    mixed = {name: "string" for name in df if infer_dtype(df[name]).startswith("mixed")}
    with draft_of(target := _target(path)) as draft:
        df.astype(mixed).to_parquet(draft, engine="pyarrow", index=False)
    return target


def to_chat(steps: Iterable[Step], path: AnyPath) -> Path:
    """A line for each reply that was used: the request as it was sent, and then the reply."""
    with draft_of(target := _target(path)) as draft:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            for call in (call for step in steps for call in _used(step)):
                file.write(json.dumps(redact(_example(call))) + "\n")
        if not draft.stat().st_size:
            raise UsageError("These runs used no reply from a model, so there is nothing to export.")
    return target


def _example(call: Call) -> dict[str, Any]:
    """A call in OpenAI's fine-tuning format. Reasoning blocks are for their own model alone."""
    messages = [
        {key: value for key, value in each.items() if key != "reasoning_blocks"} for each in call.messages
    ]
    if call.tool_calls:
        reply = addressed([*messages, *turns(call.reply, call.tool_calls, [], None)], "")[-1]
    else:
        reply = {"role": "assistant", "content": call.reply}
    return {"messages": [*messages, reply], **({"tools": call.tools} if call.tools else {})}


def _used(step: Step) -> list[Call]:
    if step.status == "failed" or "rejected" in step.details:
        return []
    calls = [call for call in step.own_calls if (call.reply or call.tool_calls) and not call.error]
    return calls[-1:] if step.kind == "answer" else calls  # an earlier one is a draft that was sent back


def _cell(value: Any) -> Any:
    """Escape a CSV cell: an apostrophe goes before whatever a spreadsheet would run or alter."""
    if not isinstance(value, str | int):
        return value
    text = well_formed(str(value))
    if _PLAIN_NUMBER.fullmatch(text):
        return value if sum(map(str.isdigit, text)) <= _EXACT_DIGITS else f"'{text}"
    return f"'{text}" if _NOT_READ_AS_TEXT.match(text) else text


def _target(path: AnyPath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"Name the file to write, not a {type(path).__name__}.")
    return Path(path).expanduser()
