"""Real Office and PDF files for the drive. The same content always gives the same bytes."""

import io
import re
import textwrap
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

__all__ = ["docx", "pdf", "pptx", "xlsx"]

Rows = Iterable[Sequence[Any]]

_STAMP = re.compile(rb"(<dcterms:(?:created|modified)[^>]*>)[^<]*")
_LINES_A_PAGE = 46


def xlsx(sheets: Rows | Mapping[str, Rows]) -> bytes:
    """From rows, of which the first is the heading, or from rows by sheet. Text stays text, even "=1+1"."""
    from openpyxl import Workbook
    from openpyxl.styles import Font

    book = Workbook()
    book.remove(book.active)
    for name, rows in (sheets if isinstance(sheets, Mapping) else {"Sheet1": sheets}).items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
        for column in sheet.columns:
            column[0].font = Font(bold=True)
            width = max(len(str(cell.value or "")) for cell in column)
            sheet.column_dimensions[column[0].column_letter].width = min(width + 3, 60)
            for cell in column:
                if cell.data_type == "f":
                    cell.data_type = "s"
    return _saved(book)


def docx(title: str, blocks: Iterable[str | Rows] = ()) -> bytes:
    """A block is a paragraph, a "# Heading", a "- bullet", or the rows of a table."""
    from docx import Document

    document = Document()
    document.add_heading(title, 1)
    for block in blocks:
        if not isinstance(block, str):
            rows = list(block)
            table = document.add_table(0, max(map(len, rows)), "Table Grid")
            for row in rows:
                for cell, value in zip(table.add_row().cells, row, strict=False):
                    cell.text = str(value)
        elif block.startswith("# "):
            document.add_heading(block[2:], 2)
        else:
            document.add_paragraph(
                block.removeprefix("- "), "List Bullet" if block.startswith("- ") else None
            )
    return _saved(document)


def pptx(title: str, slides: Mapping[str, Iterable[str]]) -> bytes:
    """A title slide, then a slide of bullets for each heading."""
    from pptx import Presentation

    deck: Any = Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = title
    for heading, bullets in slides.items():
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = heading
        slide.placeholders[1].text = "\n".join(bullets)
    return _saved(deck)


def pdf(title: str, lines: Iterable[str] = ()) -> bytes:
    """Plain A4 pages of text in Helvetica, which has only Western European letters."""
    wrapped = [title, "", *(piece for line in lines for piece in textwrap.wrap(line, 85) or [""])]
    pages = [wrapped[start : start + _LINES_A_PAGE] for start in range(0, len(wrapped), _LINES_A_PAGE)]
    kids = b" ".join(b"%d 0 R" % (4 + 2 * page) for page in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [%b] /Count %d >>" % (kids, len(pages)),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for page in pages:
        shown = b"\n".join(b"<%b> '" % line.encode("cp1252", "replace").hex().encode() for line in page)
        stream = b"BT /F1 11 Tf 16 TL 60 796 Td\n%b\nET" % shown
        objects.append(
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents %d 0 R "
            b"/Resources << /Font << /F1 3 0 R >> >> >>" % (len(objects) + 2)
        )
        objects.append(b"<< /Length %d >>\nstream\n%b\nendstream" % (len(stream), stream))
    body, index = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, content in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(body))
    return body + index + trailer


def _saved(document: Any) -> bytes:
    """Return a document's bytes, without the timestamps in its archive and properties."""
    document.save(stamped := io.BytesIO())
    with zipfile.ZipFile(stamped) as source, zipfile.ZipFile(plain := io.BytesIO(), "w") as target:
        for name in source.namelist():
            data = source.read(name)
            if name == "docProps/core.xml":
                data = _STAMP.sub(rb"\g<1>2030-01-01T00:00:00Z", data)
            target.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return plain.getvalue()
