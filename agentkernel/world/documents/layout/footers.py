"""Separates a table's records from the footnotes below it.

A row is a footnote if it starts like one, is a sentence below short labels, or has one value and is set
apart by an empty row or merged across the table. A row with figures in the right columns is a record, and
so is a sentence in a column with a name such as `comment`.
"""

import re

from agentkernel.world.documents.layout.details import MAX_DETAILS, is_labelled, names_a_detail
from agentkernel.world.documents.layout.lines import (
    Kinds,
    Line,
    column_kinds,
    has_gaps,
    misfits,
    spacing,
    typed,
)
from agentkernel.world.documents.layout.names import sentence_columns
from agentkernel.world.documents.layout.totals import TOTAL
from agentkernel.world.documents.sheets import cell_text
from agentkernel.world.documents.values import kind

_CODE = re.compile(r"(?i)[a-z]{1,3}-?\d+|\d+[a-z*]")
"""A key such as 4a or 2024p, in a column of numbers."""
_NOTE_WORD = (
    r"(foot)?notes?|n\.?b\.?|(data )?sources?|remarks?|legend|disclaimer|quellen?|anmerkung(en)?|hinweis"
    r"|fuentes?|fonte|notas?|bron|källa|источник|примечание|注|出典|資料|(资料|数据)?来源"
)
_NOTE_LABEL = re.compile(rf"(?i)({_NOTE_WORD})( ?\d+)?\.?")
_MARK = re.compile(
    rf"(?i)({_NOTE_WORD})( ?\d+|\(s\))? ?([:\uff1a]|[-\u2013] )|[*†‡§©※¹²³⁴]|# |\(c\) |copyright\b"
    r"|[(\[]\w\w?[)\]] \w|\w\) \w|end of (report|file|data)|\(?\d+ (rows?|records?)\b"
    r"|[-=_]{3,}|page \d|\S{1,4} = \w|(?-i:[a-z\d] [A-Z][a-z]+ [a-z])"
    r"|(report |data )?(last updated|(generat|export|print|download|extract|retriev)ed) (on|at|by|from|\d)"
)


def is_marked(line: Line) -> bool:
    """Whether the line starts as a footnote does."""
    return _MARK.match(line.label) is not None


def without_footer(names: Line, body: list[Line], notes: list[str]) -> list[Line]:
    """Leave out the remarks below the records. A line that may be a record is kept."""
    kinds = column_kinds([line for line in body[:50] if len(line.filled) > 1] or body)
    start = len(body)
    while start > 1 and _may_be_remark(body, start - 1, kinds):
        start -= 1
    records = body[max(start - 200, 0) : start]
    remarks = (at for at in range(start, len(body)) if _is_remark(body, at, names, records, kinds))
    end = next(remarks, len(body))
    if end < len(body):
        notes.append(f"The remarks below the table were left out, from row {body[end].number} ({body[end]}).")
    if start < end and len((last := body[end - 1]).filled) == 1:
        others = min(len(line.filled) for line in body[:start])
        follows_gap = last.place > body[end - 2].place + spacing(body)
        if others > 2 or (len(kinds) > 1 and (follows_gap or len(last.label.split()) > 2)):
            notes.append(f"Row {last.number} ({last}) has one value. It was kept, but may be a remark.")
    return body[:end]


def _may_be_remark(body: list[Line], at: int, kinds: Kinds) -> bool:
    line = body[at]
    if len(kinds) == 1 and not typed(kinds):
        return (is_marked(line) and any(map(str.isalnum, line.label))) or len(line.label.split()) > 3
    if min(line.filled) in typed(kinds) and _CODE.fullmatch(line.label):
        return False
    if len(line.filled) == 1:
        return kind(line.label) == "text" and (len(kinds) > 1 or len(body) - at < 10)
    is_short = len(line.filled) < len(kinds)
    follows_gap = line.place > body[at - 1].place + spacing(body)
    has_figures = any(kind(line.cell(at)) == kinds[at] for at in typed(kinds) - {min(line.filled)})
    if has_figures and not misfits(line, kinds):
        # "Printed, 4" and "Page 3, 4" are records, unless something else sets them apart.
        if is_short:
            return (follows_gap or ":" in line.label) and (is_marked(line) or is_labelled([line]))
        return len(kinds) == 2 and ":" in line.label and (is_marked(line) or names_a_detail(line))
    if is_marked(line):
        return is_short or bool(misfits(line, kinds)) or ":" in line.label
    if TOTAL.fullmatch(line.label):
        return False
    if len(body) - at <= MAX_DETAILS and is_labelled([line]):
        return is_short or follows_gap or bool(typed(kinds)) or not line.label.isalpha()
    if min(line.filled) in misfits(line, kinds) and follows_gap:
        return True  # a summary, such as a closing balance
    # A sentence that its own commas have split, or a footnote beside its number.
    return not has_figures and (is_short or bool(misfits(line, kinds)))


def _is_remark(body: list[Line], at: int, names: Line, records: list[Line], kinds: Kinds) -> bool:
    line, column = body[at], min(body[at].filled)
    heads_notes = _NOTE_LABEL.fullmatch(line.label) and (len(line.filled) > 1 or line is not body[-1])
    if is_marked(line) or heads_notes or is_labelled([line]):
        return not any(is_marked(record) or is_labelled([record]) for record in records)
    if len(kinds) < 2:
        return False
    is_apart = line.place > body[at - 1].place + spacing(records)
    # An empty row sets nothing apart where it also parts groups of records.
    if is_apart and has_gaps(records):
        longest = max(len(cell_text(record.cell(column))) for record in records)
        is_apart = column in misfits(line, kinds) or len(line.label) > 2 * longest + 5
    if len(line.filled) == 1 and (is_apart or line.merged or misfits(line, kinds)):
        return True
    if is_apart and misfits(line, kinds):
        return True
    if len(line.filled) == 1 or (misfits(line, kinds) and kind(line.label) == "text"):
        return column not in sentence_columns(names) and _is_sentence(line, column, records)
    is_numbered = len(line.filled) == 2 and re.fullmatch(r"[\da-z]\.?", line.label) is not None
    is_next = line.label.isdecimal() and body[at - 1].label == str(int(line.label) - 1)
    column = max(line.filled)
    return (
        is_numbered
        and not is_next
        and column not in sentence_columns(names)
        and _is_sentence(line, column, records, 4)
    )


def _is_sentence(line: Line, column: int, records: list[Line], min_words: int = 3) -> bool:
    """Whether the cell is a sentence, in a column whose values are much shorter."""
    text = cell_text(line.cells[column])
    words = text.split()
    longest = max(len(cell_text(record.cell(column)).split()) for record in records)
    if len(words) < min_words:
        return False
    lower = sum(word.islower() for word in words)
    if text.endswith("."):
        return 3 * lower >= len(words) > longest
    return 2 * lower > len(words) >= 3 * longest  # a long name has capitals
