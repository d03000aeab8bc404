"""Splits a text table into cells, detecting the separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.world.documents.formats import MAX_BYTES
from agentkernel.world.documents.sheets import Row, Sheet, bounded

_SEPARATORS = "\t;|,"  # in a tie, the one least likely to be part of a value
_SAMPLE_ROWS = 200
_NUMBER_WITH_COMMA = re.compile(r"-?\d+(,\d+)?")


def split(text: str, separator: str | None = None) -> tuple[Sheet, str]:
    """The table in `text`, and the separator that it uses."""
    text, separator = unwrap(text, separator)
    return parse(text, separator), separator


def unwrap(text: str, separator: str | None) -> tuple[str, str]:
    """The table's text without a code fence or a `sep=` line, and the separator that it uses."""
    if separator is not None and (
        not isinstance(separator, str) or len(separator) != 1 or separator in '"\n\r'
    ):
        raise UsageError(f"separator is one character, such as ';' or '\\t', not {separator!r}.")
    if fenced := re.fullmatch(r"\s*```\w*\n(.*)\n```\s*", text, re.DOTALL):
        text = "\n" + fenced[1]  # lines keep their numbers
    if told := re.match(r'"?sep=([^"\n])"?(?=\n)', text):
        text, separator = text[told.end() :], separator or told[1]
    return text, separator or find_separator(text)


@contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the csv module's limit, which is process-wide and refuses a cell that holds a long document."""
    limit = csv.field_size_limit(MAX_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def _reader(text: str, separator: str, **options: Any) -> Any:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, **options)


@_long_cells()
def parse(text: str, separator: str) -> Sheet:
    if separator == " ":
        text = re.sub(r"(?m)(?<! ) +$", "", text)
    elif separator == "|":
        text = re.sub(r"(?m)^\|[ :|-]+\|$", "", text)  # the rule under a Markdown table's header
    reader = _reader(text, separator, strict=True)
    try:
        return Sheet("", bounded(reader))
    except csv.Error:
        line = reader.line_num
    readings = [bounded(_reader(text, separator, quoting=q)) for q in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE)]
    note = f"A quotation mark is unmatched or out of place, at or before line {line}. Check the rows near it."
    return Sheet("", max(readings, key=_regular_rows), notes=[note])


def _regular_rows(rows: list[Row]) -> int:
    """How many rows share the commonest width above one."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


@_long_cells()
def find_separator(text: str) -> str:
    """The separator that splits the first rows most evenly. Lines must end in a plain line feed."""
    sample = text[:200_000]
    start = sample.split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS]
    lines = [line.strip() for line in start if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(map(_NUMBER_WITH_COMMA.fullmatch, lines[1:])):
        return "\t"  # one column, with decimal commas
    if (whole_rows := "\n".join(start)).count('"') % 2 == 0:
        sample = whole_rows
    present = [each for each in _SEPARATORS if each in sample] or ["\t"]
    if len(present) == 1 and '"' not in sample and all(present[0] in line for line in lines):
        return present[0]
    readings = {each: list(islice(_reader(sample, each), _SAMPLE_ROWS)) for each in present}
    best = max(readings, key=lambda each: _regular_rows(readings[each]))
    rows = [row for row in readings[best] if row]
    if _regular_rows(rows) > len(rows) / 3 or any(len(row) > 1 for row in (rows[:1] + rows[-2:])[:2]):
        return best
    words = [line.split() for line in lines if not line.startswith("#")]
    if len(set(map(len, words))) == 1 and any(re.fullmatch(r"-?[\d.]+", word) for word in words[-1][1:]):
        return " "
    return "\t" if best == "," and _regular_rows(rows) else ","
