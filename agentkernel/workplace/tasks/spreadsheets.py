"""The columns of a table that an agent made, wherever and however it laid them out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from agentkernel.workplace.tasks.matching import plain
from agentkernel.world.documents import DocumentError, delimited, sheets
from agentkernel.world.documents.decoding import decode
from agentkernel.world.documents.errors import parsing
from agentkernel.world.documents.formats import Allowance, identify

MOST_FORMULAS = 5_000
_FORMULA_MILLISECONDS = 10_000
_TOTAL = re.compile(r"(grand )?(totals?|sum)\b")


def columns_of(data: bytes, name: str, columns: Sequence[str]) -> list[tuple[Any, ...]]:
    """The rows under the first heading that has all of `columns`, without blank rows and totals."""
    wanted = list(map(_heading, columns))
    with suppress(DocumentError):
        for sheet in _sheets(data, name):
            for at, row in enumerate(sheet):
                if set(wanted) <= set(headings := list(map(_heading, row))):
                    places = list(map(headings.index, wanted))
                    return list(filter(_is_record, (_cells(each, places) for each in sheet[at + 1 :])))
    return []


def _sheets(data: bytes, name: str) -> Iterator[list[sheets.Row]]:
    source = identify(data, name, Allowance())
    if source.kind == "text":
        yield delimited.split(decode(source.data, []))[0].rows
    elif source.kind.startswith("Excel"):
        for sheet in sheets.workbook(source):
            yield _calculated(source.data, sheet)


def _calculated(data: bytes, sheet: sheets.Sheet) -> list[sheets.Row]:
    """A workbook that a program wrote has its formulas, but none of their results."""
    cells = ((down, across, cell) for down, row in enumerate(sheet.rows) for across, cell in enumerate(row))
    formulas = [(down, across) for down, across, cell in cells if str(cell).startswith("=")]
    if not formulas:
        return sheet.rows
    rows = [list(row) for row in sheet.rows]
    with parsing("Excel"):
        import formualizer

        limits = formualizer.EvaluationConfig()
        limits.enable_parallel, limits.max_eval_time_ms = False, _FORMULA_MILLISECONDS
        book = formualizer.Workbook.from_bytes(data, config=formualizer.WorkbookConfig(eval_config=limits))
        for down, across in formulas[:MOST_FORMULAS]:
            result = book.evaluate_cell(sheet.name, down + 1, across + 1)
            rows[down][across] = "#ERROR" if isinstance(result, dict | list) else result
    return list(rows)


def _heading(cell: Any) -> str:
    """Without a unit in brackets."""
    return re.sub(r"\(.*\)|[\W_]", "", plain(cell))


def _cells(row: sheets.Row, places: Sequence[int]) -> tuple[Any, ...]:
    return tuple(row[place] if place < len(row) and row[place] is not None else "" for place in places)


def _is_record(cells: tuple[Any, ...]) -> bool:
    return bool(plain(cells[0])) and not _TOTAL.match(plain(cells[0]))
