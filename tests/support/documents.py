"""Small documents in real formats."""

import io
import zipfile

import openpyxl
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure


def pdf(*pages):
    """A page is a text, or None for a scanned picture."""
    saved = io.BytesIO()
    with rc_context({"pdf.use14corefonts": True}), PdfPages(saved) as document:
        for text in pages:
            figure = Figure()
            if text:
                figure.text(0.1, 0.5, text)
            else:
                figure.figimage([[0, 1], [1, 0]])
            document.savefig(figure)
    return saved.getvalue()


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def zipped(members):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return saved.getvalue()


def docx(text):
    schema = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    body = f"<w:body><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:body>"
    return zipped({"word/document.xml": f'<w:document xmlns:w="{schema}">{body}</w:document>'})


def save(path, data):
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path
