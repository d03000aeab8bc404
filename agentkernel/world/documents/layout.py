"""Finding the table on a sheet: its header, and the titles, totals and footnotes around it."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from agentkernel.core.errors import UsageError
from agentkernel.core.text import one_line
from agentkernel.world.documents.errors import DocumentError
from agentkernel.world.documents.sheets import Row, cell_text
from agentkernel.world.documents.values import clean, kind, number

_HEAD_ROWS = 100
_TOTAL = re.compile(
    r"(grand |sub)?totals?( general)?:?|sum(me|ma)?:?|gesamt(summe)?:?|totaa?le?:?|итого:?|合計|合计|总计",
    re.IGNORECASE,
)


class SheetRow(NamedTuple):
    number: int
    cells: Row

    @property
    def filled(self) -> set[int]:
        return {at for at, cell in enumerate(self.cells) if cell != ""}

    def cell(self, at: int) -> Any:
        return self.cells[at] if at < len(self.cells) else ""

    def __str__(self) -> str:
        return repr(one_line(", ".join(cell_text(cell) for cell in self.cells if cell != ""), 50))


@dataclass
class Table:
    columns: dict[str, list[Any]]
    row_numbers: list[int]


def find_table(rows: list[Row], header: int | bool | None, notes: list[str]) -> Table:
    cleaned = ([clean(cell) if type(cell) is str else cell for cell in row] for row in rows)
    lines = [SheetRow(n, row) for n, row in enumerate(cleaned, 1) if row.count("") < len(row)]
    if not lines:
        raise DocumentError("is empty: none of its cells has a value.")
    if header is None:
        names, body = _find_header(lines, notes)
    elif header is False:
        names, body = SheetRow(0, []), lines
    else:
        at = next((at for at, line in enumerate(lines) if line.number == header), None)
        if at is None:
            raise UsageError(f"Row {header!r} is empty or absent. header is a row's number from 1, or False.")
        names, body = lines[at], lines[at + 1 :]
    body = _without_footer(_without_repeats(names, body, notes), notes)
    _check_widths(names, body, notes)
    width = max(len(line.cells) for line in (names, *body))
    padded = [row if len(row) == width else [*row, *[""] * (width - len(row))] for _, row in body]
    columns: dict[str, list[Any]] = {}
    for at in range(width):
        name, cells = " ".join(cell_text(names.cell(at)).split()), [row[at] for row in padded]
        if name or cells.count("") < len(cells):
            columns[_unused(name or f"column_{at + 1}", columns)] = cells
    return Table(columns, [line.number for line in body])


def _find_header(lines: list[SheetRow], notes: list[str]) -> tuple[SheetRow, list[SheetRow]]:
    at = _first_of_table(lines[:_HEAD_ROWS])
    below = lines[at + 1 : at + _HEAD_ROWS]
    is_data = _is_data(lines[at], below)
    follows = at > 0 and lines[at - 1].number + 1 == lines[at].number
    may_be_data = is_data or (follows and set(_column_kinds(below).values()) == {"text"})
    # A header with a blank in it looks like a title.
    if at and may_be_data and 2 * len(lines[at - 1].filled) > len(lines[at].filled):
        at -= 1
    elif is_data:
        notes.append(
            f"Row {lines[at].number} looks like data, so the columns are numbered. "
            f"If it holds their names, pass header={lines[at].number}."
        )
        _note_skipped(lines[:at], notes)
        return SheetRow(0, []), lines[at:]
    above, names, body = lines[:at], lines[at], lines[at + 1 :]
    if len(body) > 1 and _is_second_header(names, body[0], _column_kinds(body[1:_HEAD_ROWS])):
        second, *body = body
        if _has_twins(names):
            names = _joined(names, second)
        else:
            notes.append(f"Row {second.number} ({second}) holds units or labels, and was left out.")
    elif above and _has_twins(names) and len(above[-1].filled) > 1:
        names = _joined(above.pop(), names)
    _note_skipped(above, notes)
    return names, body


def _first_of_table(lines: list[SheetRow]) -> int:
    """The first line that is as wide as the data. The cell over an index column may be blank."""
    lower = lines[len(lines) // 2 :]
    counts = Counter(at for line in lower for at in line.filled)
    used = sorted(at for at, count in counts.items() if count > len(lower) / 2)
    needed = set(used[1:] or used)
    wide = [at for at, line in enumerate(lines) if needed <= line.filled and not _is_comment(line)] or [0]
    # Pairs such as "Exported, 2025-01-31" above a narrow table end with an empty row.
    for at in (at for at in wide[1:12] if lines[at].number > lines[at - 1].number + 1):
        is_names = all(kind(cell) == "text" for cell in lines[at].cells if cell != "")
        is_narrow = all(len(line.filled) <= 2 for line in lines[:at])
        if is_narrow and is_names and set(_column_kinds(lines[at + 1 :]).values()) - {"text"}:
            return at
    return wide[0]


def _is_comment(line: SheetRow) -> bool:
    return re.match(r"# (?!of)\w", cell_text(line.cells[0])) is not None  # "# of items" names a column


def _column_kinds(lines: list[SheetRow]) -> dict[int, str | None]:
    found: dict[int, Counter[str | None]] = {}
    for line in lines[:20]:
        for at, cell in enumerate(line.cells):
            if cell_kind := kind(cell):
                found.setdefault(at, Counter())[cell_kind] += 1
    return {at: counts.most_common(1)[0][0] for at, counts in found.items()}


def _is_data(line: SheetRow, below: list[SheetRow]) -> bool:
    kinds = _column_kinds(below)
    own = {at: found for at, cell in enumerate(line.cells) if (found := kind(cell))}
    if set(own.values()) <= {"text"} or any(kinds.get(at, found) != found for at, found in own.items()):
        return False
    # Years, or 1, 2, 3, often name the columns of a wide table.
    numeric = [at for at, found in own.items() if found == "number"]
    numbers = [number(line.cells[at], ".") or 0 for at in numeric]
    years = _are_years(line, numeric) and not (below and _are_years(below[0], numeric))
    counting = len(numbers) > 2 and all(b - a == 1 for a, b in pairwise(numbers))
    return "date" in own.values() or not (years or (counting and (numeric[0] > 0 or numbers[0] == 0)))


def _are_years(line: SheetRow, positions: list[int]) -> bool:
    return all(re.fullmatch(r"(18|19|20|21)\d\d", cell_text(line.cell(at))) for at in positions)


def _is_second_header(names: SheetRow, line: SheetRow, kinds: dict[int, str | None]) -> bool:
    typed = {kind(line.cell(at)) for at, found in kinds.items() if found != "text"}
    labels = {kind(line.cell(at)) for at, found in kinds.items() if found == "text"}
    if typed and typed | labels == {None} and set(line.cells) <= {"", "-"}:
        return True  # the dashes of quantities that have no unit
    return typed - {None} == {"text"} and (labels <= {None} or _has_twins(names))


def _has_twins(names: SheetRow) -> bool:
    return len({names.cells[at] for at in names.filled}) < len(names.filled)


def _joined(groups: SheetRow, names: SheetRow) -> SheetRow:
    cells, group = [], ""
    for at, name in enumerate(names.cells):
        group = cell_text(groups.cell(at)) or group
        cells.append(f"{group} {cell_text(name)}" if name != "" else groups.cell(at))
    return SheetRow(names.number, cells)


def _note_skipped(lines: list[SheetRow], notes: list[str]) -> None:
    if wide := [line for line in lines if len(line.filled) > 1 and not _is_comment(line)]:
        notes.append(
            f"The rows above the table were left out, such as row {wide[0].number} ({wide[0]}). "
            "If the column names are among them, pass their row's number as header=."
        )


def _without_repeats(names: SheetRow, body: list[SheetRow], notes: list[str]) -> list[SheetRow]:
    if len(names.filled) > 1 and (repeats := [line for line in body if line.cells == names.cells]):
        notes.append(f"The header is repeated, first in row {repeats[0].number}. The repeats were left out.")
        return [line for line in body if line.cells != names.cells]
    return body


def _without_footer(body: list[SheetRow], notes: list[str]) -> list[SheetRow]:
    kinds = _column_kinds(body)
    end = len(body)
    while end > 1 and len(kinds) > 1 and _is_remark(body[end - 1], kinds):
        end -= 1
    if end < len(body) and body[end].number == body[end - 1].number + 1 and kinds[min(kinds)] == "text":
        end = len(body)  # these may be records with only a name
    if end < len(body):
        notes.append(f"The remarks below the table were left out, from row {body[end].number} ({body[end]}).")
    if end > 2 and _is_total(last := body[end - 1], body[: end - 1]):
        notes.append(f"Row {last.number} ({last}) holds totals, and was left out.")
        end -= 1
    return body[:end]


def _is_remark(line: SheetRow, kinds: dict[int, str | None]) -> bool:
    return line.filled == {min(kinds)} and kind(line.cells[min(kinds)]) == "text"


def _is_total(line: SheetRow, above: list[SheetRow]) -> bool:
    """Whether a row is a total.

    Total is also a company, so the row must add up, or be blank where the records are not.
    """
    if not _TOTAL.fullmatch(cell_text(line.cells[min(line.filled)])):
        return False
    for at in line.filled:
        for decimal in ".,":
            if total := number(line.cells[at], decimal):
                added = sum(number(record.cell(at), decimal) or 0 for record in above)
                if abs(added - total) <= abs(total) / 100:
                    return True
    return all(line.filled < record.filled for record in above[-20:])


def _check_widths(names: SheetRow, body: list[SheetRow], notes: list[str]) -> None:
    if not names.cells:
        return
    width, named = len(names.cells), max(names.filled) + 1
    uneven = (line for line in body if len(line.cells) != width)
    if odd := [line for line in uneven if len(line.cells) < named or max(line.filled) >= width]:
        notes.append(
            f"Row {odd[0].number} has {len(odd[0].cells)} cells where the header has {width} "
            f"({len(odd):,} such in all). A value may hold an unquoted separator, or the file be cut off."
        )


def _unused(name: str, taken: dict[str, Any]) -> str:
    unused, count = name, 0
    while unused in taken:
        count += 1
        unused = f"{name}.{count}"
    return unused
