"""Reads a table, however untidy its file, as a DataFrame."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from agentkernel.core.errors import UsageError
from agentkernel.world.documents import delimited, sheets
from agentkernel.world.documents.decoding import declared_in_html, decode
from agentkernel.world.documents.errors import DocumentError, named, warn
from agentkernel.world.documents.formats import JSON, Allowance, Source, as_path, identify, load
from agentkernel.world.documents.layout import find_table
from agentkernel.world.documents.sheets import Sheet

if TYPE_CHECKING:
    import pandas as pd


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    header: int | bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
) -> "pd.DataFrame":
    """Read the table in a CSV or other text file, a workbook, a web page or a JSON list of records.

    Each option is worked out from the file unless it is given. `sheet` is a name, or a position from 0.
    `header` is the number of the row with the column names, from 1, or False if there is none.
    A column that can be read in two ways stays text, with a `ReadingWarning` that names the cause.
    """
    if decimal not in (None, ".", ","):
        raise UsageError(f"decimal is '.' or ',', not {decimal!r}.")
    if dayfirst not in (None, True, False):
        raise UsageError(f"dayfirst is True or False, not {dayfirst!r}.")
    file = as_path(path)
    frame, notes = load_table(file, sheet, header, separator, decimal, dayfirst, encoding)
    warn(file.name, notes)
    return frame


def load_table(
    path: Path,
    sheet: str | int | None = None,
    header: int | bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
) -> tuple["pd.DataFrame", list[str]]:
    """Like `read_table`, but returns its warnings instead of issuing them."""
    from agentkernel.world.documents.columns import to_frame

    notes: list[str] = []
    with named(str(path)):
        source = identify(load(path), path.name, Allowance())
        if source.kind == "text" and source.suffix not in JSON:
            chosen, separator = delimited.split(decode(source.data, notes, encoding), separator)
        else:
            chosen = _choose(_sheets(source, encoding, notes), sheet, notes)
        notes += chosen.notes
        table = find_table(chosen.rows, 1 if source.suffix in JSON else header, notes)
    # Semicolons go with decimal commas, and in a workbook a number is text because it did not fit the locale.
    usual_decimal = None if separator == ";" or source.kind.startswith("Excel") else "."
    return to_frame(table, notes, decimal=decimal, dayfirst=dayfirst, usual_decimal=usual_decimal), notes


def _sheets(source: Source, encoding: str | None, notes: list[str]) -> list[Sheet]:
    if source.kind.startswith("Excel"):
        return sheets.workbook(source)
    if source.kind == "HTML":
        return sheets.html_tables(decode(source.data, notes, encoding or declared_in_html(source.data)))
    if source.kind == "text":
        return sheets.json_records(decode(source.data, notes, encoding), lines=source.suffix != ".json")
    advice = "Unpack it first." if source.kind == "zip" else "Read it as a document."
    raise DocumentError(f"is not a table: its format is {source.kind}. {advice}")


def _choose(found: list[Sheet], wanted: str | int | None, notes: list[str]) -> Sheet:
    if wanted is not None:
        for position, sheet in enumerate(found):
            if wanted == position or str(wanted).strip().casefold() == sheet.name.strip().casefold():
                return sheet
        raise DocumentError(f"has no sheet {wanted!r}. It has: {_names(found)}.")
    filled = [sheet for sheet in found if sheet.rows]
    if not filled:
        raise DocumentError("has no table in it.")
    visible = [sheet for sheet in filled if not sheet.hidden] or filled
    # A cover or a page of notes has one column.
    first, *others = [sheet for sheet in visible if len(sheet.rows) > 1 and len(sheet.rows[0]) > 1] or visible
    if others:
        notes.append(f"Only {first.name!r} was read. To read another, pass sheet= one of: {_names(others)}.")
    return first


def _names(found: list[Sheet]) -> str:
    return ", ".join(repr(sheet.name) for sheet in found[:30]) + ", ..." * (len(found) > 30)
