"""Converts HTML to Markdown and collects its tables. Every format that has tables passes through here.

A small nested table is written inside its cell, and a larger or deeper one after the outer table. A table
that only lays out a page becomes paragraphs. A raised digit is written `10^2`, so that it does not join the
number before it.
"""

import re
import secrets
from collections.abc import Iterator

from turbohtml import Axis, Element, Text

from agentkernel.world.documents import markdown
from agentkernel.world.documents.markup import html_tables
from agentkernel.world.documents.markup.grid import Cell, Grid, check_size
from agentkernel.world.documents.markup.html_text import CELL, PROSE, VALUE, parse
from agentkernel.world.documents.sheets import Sheet

MAX_INLINE_CELLS = 24
"""A nested table of this size stays in its cell. A larger one follows the outer table."""


class HtmlReader:
    """Reads the HTML of one document, which may come in several pieces."""

    def __init__(self) -> None:
        self._grids: list[Grid] = []
        self._cells = self._characters = self._moved = 0

    @property
    def sheets(self) -> list[Sheet]:
        """The tables so far, each before those nested in it."""
        return [grid.sheet(f"Table {number}") for number, grid in enumerate(self._grids, 1)]

    def markdown(self, html: str) -> str:
        page = parse(html)
        for table in page.select("table"):
            if html_tables.is_layout(table):
                html_tables.dissolve(table)
        mark, tables = secrets.token_hex(16), []
        for table in list(html_tables.outermost(page)):
            tables.append("\n\n".join(filter(None, self._blocks(table))))
            table.replace_with(Element("p", children=[Text(mark)]))
        # A table stands alone on its lines, even if it was in a list or a quotation.
        first, *rest = re.split(rf"(?m)(?:^[-*>\d. ]*)?{mark}", page.to_markdown(PROSE))
        pieces = [first, *(piece for pair in zip(tables, rest, strict=True) for piece in pair)]
        return "\n\n".join(piece.strip("\n") for piece in pieces if piece.strip())

    def _blocks(self, table: Element) -> Iterator[str]:
        """A table's caption, the table, and the nested tables that are too large for their cells."""
        below: list[str] = []
        yield _caption(table)
        yield markdown.table(self._filled(self._grid(table, below)))
        yield from below

    def _grid(self, table: Element, below: list[str]) -> Grid:
        position = len(self._grids)
        rows = [
            [Cell(*self._content(cell.element, below), cell.rowspan, cell.colspan) for cell in row]
            for row in html_tables.rows_of(table)
        ]
        self._grids.insert(position, grid := Grid(rows))
        self._cells += grid.height * grid.width
        check_size(self._cells)
        return grid

    def _filled(self, grid: Grid) -> list[list[str]]:
        rows = grid.filled()
        self._characters += sum(len(cell) for row in rows for cell in row)
        markdown.check_length(self._characters)
        return rows

    def _content(self, cell: Element, below: list[str]) -> tuple[str, str]:
        """A cell as plain text and as Markdown."""
        if next(cell.iter_elements(), None) is None:
            text = " ".join(cell.text.split())
            return text, text
        for table in list(html_tables.outermost(cell)):
            table.replace_with(_block_of(self._nested(table, below)))
        for block in cell.select("pre"):
            block.replace_with(_block_of(block.text.split("\n")))
        shown = _lines(cell.to_markdown(CELL))
        for element in cell.select("span[style], span[hidden]"):
            if html_tables.is_hidden(element):  # such as a key to sort by
                element.extract()
        pictures = " ".join(picture.attr("alt") or "" for picture in cell.select("img"))
        return _lines(cell.to_markdown(VALUE)) or pictures.strip(), shown

    def _nested(self, table: Element, below: list[str]) -> list[str]:
        """The lines that stand for a table in another's cell."""
        if table.find("table") or len(table.select("td, th")) > MAX_INLINE_CELLS:
            self._moved += 1
            number = self._moved
            below += [f"Nested table {number}:", *self._blocks(table)]
            return [f"[nested table {number}, below]"]
        rows = self._filled(self._grid(table, below))
        return [_caption(table), *("; ".join(row) for row in rows if any(row))]


def _caption(table: Element) -> str:
    captions = table.find_all("caption", axis=Axis.CHILDREN)
    return "\n\n".join(caption.to_markdown(PROSE) for caption in captions)


def _block_of(lines: list[str]) -> Element:
    return Element("div", children=[Element("div", children=[Text(line)]) for line in lines])


def _lines(text: str) -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
