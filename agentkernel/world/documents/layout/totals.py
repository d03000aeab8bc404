"""Separates a table's records from the rows that add them up.

A row named Total is left out only if it adds up, or if it is the last row, lacks a label that the records
have, and holds the largest figure or none.
"""

import re

from agentkernel.world.documents.layout.lines import Line
from agentkernel.world.documents.values import is_year, kind, number

TOTAL = re.compile(
    r"(grand |sub-?)?totals?( general)?:?|sum(me|ma)?:?|gesamt(summe)?:?|totaa?le?:?|итого:?|合計|合计|总计",
    re.IGNORECASE,
)
TOTAL_LABEL = re.compile(rf"{TOTAL.pattern}|.+ (sub-?)?total:?|(sub-?)?total,? .+", re.IGNORECASE)
"""Of the whole table, or of a group in it."""


def without_totals(body: list[Line], notes: list[str]) -> list[Line]:
    """Leave out the rows that add up others, so that a sum does not count those twice."""
    labelled = {line.number for line in body if _has_total_label(line)}
    if not labelled:
        return body
    records: list[Line] = []
    totals, doubtful, group = [], [], 0
    if len(body) > 3 and TOTAL.fullmatch(body[0].label) and all(_sums(body[0], body[1:], 1e-9) or [False]):
        totals, body = body[:1], body[1:]  # as statistical offices put it
    fewest = 1 if len(labelled) > 2 else 2  # a group may have one record
    for line in body:
        if line.number in labelled and len(records) >= fewest:
            is_last = line is body[-1]
            is_sparser = all(line.filled < record.filled for record in records[-20:])
            adds_up = _adds_up(line, records, group, is_last=is_last)
            # Colgate Total is a toothpaste, and Total Recall a film. A subtotal has blanks or others like it.
            is_alone = not (is_sparser or len(labelled) > 1 or TOTAL.fullmatch(line.label))
            is_record = is_alone and (not is_last or _has_a_year(line, records))
            if (adds_up and not is_record) or (is_last and is_sparser and _is_unlike_records(line, records)):
                totals.append(line)
                group = len(records)
                continue
            if adds_up or is_sparser:
                doubtful.append(line)
        records.append(line)
    if totals:
        more = f" So were {len(totals) - 1:,} more." * (len(totals) > 1)
        notes.append(f"Row {totals[0].number} ({totals[0]}) holds totals, and was left out.{more}")
    if doubtful:
        notes.append(f"Row {doubtful[0].number} ({doubtful[0]}) was kept, but may hold totals.")
    return records


def _has_total_label(line: Line) -> bool:
    return any(
        type(cell) is str and TOTAL_LABEL.fullmatch(cell) for cell in line.cells[min(line.filled) :][:3]
    )


def _has_a_year(line: Line, records: list[Line]) -> bool:
    """Whether the line has a year of its own after its label, as only a record does."""
    years = (at for at in line.filled - {min(line.filled)} if is_year(line.cells[at]))
    return any(all(is_year(record.cell(at)) for record in records[-20:]) for at in years)


def _adds_up(line: Line, records: list[Line], group: int, *, is_last: bool) -> bool:
    """Whether a row is the total of the records, or of those from `group` on."""
    if is_last and TOTAL.fullmatch(line.label):
        return any(_sums(line, records, 0.01)) or any(_sums(line, records[group:], 0.01))
    parts = [records[max(group, len(records) - 300) :], *[records] * is_last]
    checks = (_sums(line, part, 1e-9) for part in parts)
    return any(sums and 2 * sum(sums) >= len(sums) for sums in checks)


def _is_unlike_records(line: Line, records: list[Line]) -> bool:
    """Whether a row named Total, which is not the sum of the records, is still unlike one of them.

    It has no figure, or it lacks a label and has the largest figure, as the total of a longer list does.
    """
    if not TOTAL.fullmatch(line.label):
        return False
    figures = [at for at in line.filled if kind(line.cells[at]) == "number"]
    lacks_label = any(kind(records[-1].cells[at]) != "number" for at in records[-1].filled - line.filled)
    is_largest = any(all(_size(line, at) > _size(record, at) for record in records) for at in figures)
    return not figures or (lacks_label and is_largest)


def _size(line: Line, at: int) -> float:
    return abs(number(line.cell(at), ".") or number(line.cell(at), ",") or 0)


def _sums(line: Line, records: list[Line], tolerance: float) -> list[bool]:
    """For each figure in the line, whether it is the sum of those in the records."""

    def adds_up(at: int, decimal: str) -> bool:
        total = number(line.cells[at], decimal) or 0
        added = sum(number(record.cell(at), decimal) or 0 for record in records)
        return total != 0 and abs(added - total) <= abs(total) * tolerance

    figures = (at for at in line.filled if _size(line, at))
    return [adds_up(at, ".") or adds_up(at, ",") for at in figures]
