import datetime
import gzip
import io
import json
import os
import random
import socket
import warnings
import zipfile
from email.message import EmailMessage
from pathlib import Path

import nbformat
import openpyxl
import pptx
import pypdf
import pytest
import xlwt
from PIL import Image

from agentkernel.core.errors import UsageError
from agentkernel.world.documents import DocumentError, ReadingWarning, formats, read
from tests.support.documents import docx, pdf, save, xlsx, zipped
from tests.support.tabled_documents import odf_file, odp, odt, outlook_file, rtf, word_file

pytestmark = pytest.mark.filterwarnings("error::agentkernel.world.documents.ReadingWarning")

REFERENCE = Path(__file__).parents[4] / "shared/data/documents"
FACT = "Yield rose to 42 tonnes"

LOCKED_PART = "<manifest:file-entry><manifest:encryption-data/></manifest:file-entry>"


def saved(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def slides():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = FACT
    return saved(deck)


def old_workbook():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Old")
    for column, value in enumerate([FACT, 3, True]):
        sheet.write(0, column, value)
    sheet.write(0, 3, datetime.date(2025, 4, 3), xlwt.easyxf(num_format_str="DD/MM/YYYY"))
    return saved(book)


def epub():
    package = '<package><item id="a" href="a.xhtml"/><itemref idref="a"/></package>'
    container = '<container><rootfile full-path="book.opf"/></container>'
    return zipped({"META-INF/container.xml": container, "book.opf": package, "a.xhtml": f"<p>{FACT}</p>"})


def notebook():
    output = nbformat.v4.new_output("stream", text=FACT)
    return nbformat.writes(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("f()", outputs=[output])])
    )


def mail():
    message = EmailMessage()
    message["Subject"] = "Harvest"
    message.set_content("See the attachment.")
    message.add_attachment(docx(FACT), maintype="application", subtype="octet-stream", filename="a.docx")
    return message.as_bytes()


def locked_pdf(password):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(FACT)))
    writer.encrypt(password, "owner")
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def locked_zip():
    data = bytearray(zipped({"a.txt": FACT}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


def locked_workbook():
    """Office wraps an encrypted document in the container of its old formats."""
    data = bytearray(old_workbook())
    at, name = data.index("Workbook".encode("utf-16-le")), "EncryptedPackage\0".encode("utf-16-le")
    data[at : at + 65] = name.ljust(64, b"\0") + bytes([len(name)])
    return bytes(data)


def picture(kind):
    Image.new("RGB", (50, 50), "grey").save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


READABLE = {
    "a.pdf": lambda: pdf(FACT),
    "printing-forbidden.pdf": lambda: locked_pdf(""),
    "a.docx": lambda: docx(FACT),
    "A.XLSX": lambda: xlsx(One=[["note"], [FACT]]),
    "a.xls": old_workbook,
    "a.pptx": slides,
    "a.epub": epub,
    "a.odt": lambda: odt([[FACT]]),
    "a.odp": lambda: odp([[FACT]]),
    "a.rtf": lambda: rtf([[FACT]]),
    "rtf.doc": lambda: rtf([[FACT]]),
    "rtf.docx": lambda: f"\ufeff\r\n{rtf([[FACT]])}\0",
    "two-in-one.rtf": lambda: rtf([["a"]]) + rtf([[FACT]]),
    "plain.rtf": lambda: FACT,
    "page.rtf": lambda: f"<!-- saved --><html><p>{FACT.replace(' ', '&#32;')}",
    "odt.docx": lambda: odt([[FACT]]),
    "docx.odt": lambda: docx(FACT),
    "a.ipynb": notebook,
    "a.eml": mail,
    "a.html": lambda: f'<script>x()</script><img src="http://127.0.0.1:9/a.png"><p>{FACT}</p>',
    "a.json": lambda: json.dumps({"note": FACT}),
    "a.csv.gz": lambda: gzip.compress(FACT.encode()),
    "a.zip": lambda: zipped({"inner.zip": zipped({"a.docx": docx(FACT)}), "talk.mp3": b"ID3"}),
    "misnamed.txt": lambda: docx(FACT),
    "download": lambda: pdf(FACT),
    "export.xls": lambda: f"<table><tr><td>{FACT}</td></tr></table>",
}


@pytest.mark.parametrize("name", READABLE)
def test_each_format_is_read_without_the_network(tmp_path, monkeypatch, name):
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: attempts.append(address))
    assert FACT in read(save(tmp_path / name, READABLE[name]())).text
    assert attempts == []


@pytest.mark.skipif(not REFERENCE.exists(), reason="the reference documents are absent")
def test_the_reference_documents_yield_their_facts():
    for name, facts in json.loads((REFERENCE / "facts.json").read_bytes()).items():
        with warnings.catch_warnings(action="ignore"):
            text = read(REFERENCE / name).text
        assert [fact for fact in facts if fact not in text] == [], name


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.pdf", lambda: b"", "is empty"),
        ("a.txt", lambda: b"\xef\xbb\xbf \r\n", "is empty"),
        ("a.pdf", lambda: picture("PDF"), "scanned"),
        ("a.pdf", lambda: locked_pdf("secret"), "is encrypted"),
        ("a.zip", locked_zip, "is encrypted"),
        ("a.xlsx", locked_workbook, "is encrypted"),
        ("a.pdf", lambda: pdf(FACT)[:200], "corrupt or incomplete PDF"),
        ("a.docx", lambda: docx(FACT)[:-30], "corrupt or incomplete Word"),
        ("a.xlsx", lambda: zipped({"xl/workbook.xml": "<"}), "corrupt or incomplete Excel"),
        ("a.odt", lambda: odt([[FACT]])[:-30], "corrupt or incomplete OpenDocument text"),
        (
            "a.odp",
            lambda: odf_file("<unclosed>", "presentation"),
            "corrupt or incomplete OpenDocument slides",
        ),
        ("a.odt", lambda: odf_file("", members={"META-INF/manifest.xml": LOCKED_PART}), "is encrypted"),
        ("a.odt", lambda: FACT, "not a real OpenDocument text file"),
        ("a.odp", lambda: "<html>Sign in", "a web page"),
        ("a.odt", lambda: odf_file(""), "no text"),
        ("a.odg", lambda: odf_file("", "graphics"), "OpenDocument graphics"),
        ("a.rtf", lambda: rtf([[FACT]])[:-20], "corrupt or incomplete RTF"),
        ("a.rtf", lambda: r"{\rtf1{\b a}b", "corrupt or incomplete RTF"),
        ("a.rtf", lambda: r"{\rtf1{\pict\bin3 }}}}}", "no text"),
        ("a.ipynb", lambda: "<<<<<<< HEAD", "corrupt or incomplete notebook"),
        ("a.pdf", lambda: "<!DOCTYPE html><p>Sign in</p>", "a web page"),
        ("a.docx", lambda: docx(""), "no text"),
        ("~$a.docx", lambda: b"\x05owner", "lock file"),
        ("a.png", lambda: picture("PNG"), "vision model"),
        ("a.wav", lambda: b"RIFF", "transcription model"),
        ("a.parquet", lambda: b"PAR1\0\0", "read_parquet"),
        ("a.bin", lambda: random.Random(0).randbytes(5000), "binary data"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name, make, cause):
    with pytest.raises(DocumentError) as caught:
        read(save(tmp_path / name, make()))
    assert cause in caught.value.cause
    assert name in str(caught.value)


def test_what_is_not_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in {
        "absent": "does not exist",
        "a\0": "does not exist",
        "": "folder",
        "pipe": "a pipe",
    }.items():
        with pytest.raises(DocumentError, match=cause):
            read(tmp_path / name)
    for wrong in (None, "http://127.0.0.1:9/a.pdf"):
        with pytest.raises(UsageError, match="path of a file"):
            read(wrong)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.zip", zipped({"a.txt": "x" * 20_000})),
        ("a.docx", docx("x" * 20_000)),
        ("a.txt.gz", gzip.compress(b"x" * 20_000)),
        ("nested.zip", zipped({f"{n}.zip": zipped({"a.txt": "x" * 4_000}) for n in range(4)})),
    ],
    ids=["zip", "office", "gzip", "nested"],
)
def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, name, data):
    monkeypatch.setattr(formats, "MAX_BYTES", 10_000)
    with pytest.raises(DocumentError, match="unpacks to more than the limit"):
        read(save(tmp_path / name, data))


def test_an_archive_names_what_it_leaves_out(tmp_path):
    deep = zipped({"a.txt": FACT})
    for _ in range(3):
        deep = zipped({"inner.zip": deep})
    text = read(save(tmp_path / "a.zip", zipped({"d.zip": deep, "x/.env": "A=hunter2", "e.pdf": ""}))).text
    assert all(cause in text for cause in ("archives deep", "holds keys", "is empty"))
    assert "hunter2" not in text


def test_scanned_pages_among_others_are_named(tmp_path):
    writer = pypdf.PdfWriter()
    for part in (pdf(FACT), picture("PDF")):
        writer.append(io.BytesIO(part))
    writer.write(tmp_path / "a.pdf")
    with pytest.warns(ReadingWarning, match="scanned pictures.*: 2"):
        assert FACT in read(tmp_path / "a.pdf").text


def test_opendocument_text_keeps_its_structure_and_its_shapes(tmp_path):
    body = """<draw:frame><draw:text-box><text:p>On the page</text:p></draw:text-box></draw:frame>
    <text:h text:outline-level="2">Harvest</text:h>
    <text:tracked-changes><text:changed-region><text:p>Deleted</text:p></text:changed-region></text:tracked-changes>
    <text:p>It rose<text:note><text:note-body><text:p>By 5</text:p></text:note-body></text:note>.<draw:rect>
    <text:p>In a shape</text:p></draw:rect></text:p>
    <text:list><text:list-item><text:p>&lt;b&gt;Wheat</text:p></text:list-item></text:list>
    <text:numbered-paragraph><text:p>Last</text:p></text:numbered-paragraph>"""
    assert read(save(tmp_path / "a.odt", odf_file(body))).text.split("\n\n") == [
        *("On the page", "## Harvest", "It rose[1].", "In a shape", "- <b>Wheat", "Last", "1. By 5")
    ]


def test_opendocument_slides_have_numbers_notes_and_the_data_of_charts(tmp_path):
    box = "<draw:frame><draw:text-box><text:p>{}</text:p></draw:text-box></draw:frame>".format
    link = 'xmlns:xlink="http://www.w3.org/1999/xlink" xlink:href="./Chart"'
    body = (
        f"<draw:page>{box('One')}<presentation:notes>{box('Speak up')}</presentation:notes></draw:page>"
        f"<draw:page><draw:frame><draw:object {link}/></draw:frame></draw:page>"
    )
    chart = zipfile.ZipFile(io.BytesIO(odt([["Year", "Yield"]]))).read("content.xml")
    deck = odf_file(body, "presentation", members={"Chart/content.xml": chart})
    assert read(save(tmp_path / "a.odp", deck)).text.split("\n\n") == [
        *("## Slide 1", "One", "> Notes:\n>\n> Speak up", "## Slide 2", "| Year | Yield |\n| --- | --- |")
    ]


def test_emphasis_neither_splits_nor_joins_words(tmp_path):
    page = "<b>To</b><b>tal:</b>5<i> </i>kg <i>a_b </i>c<a href='javascript:x()'>d</a>"
    assert read(save(tmp_path / "a.html", page)).text == "**Total:**5 kg *a_b* cd"


def test_rtf_is_read_in_its_code_page(tmp_path):
    source = r"{\rtf1\ansi\ansicpg1251 \'cc\'e8\'f0 {\b \u8364?5}{\deleted \u8364?9}\par \{a\}}"
    assert read(save(tmp_path / "a.rtf", source)).text == "Мир **€5**\n\n{a}"


@pytest.mark.parametrize(("encoding", "words"), [("cp1252", "Zürich"), ("utf-8", "Zürich 東京 🙂")])
def test_rtf_with_letters_that_are_not_escaped(tmp_path, encoding, words):
    assert read(save(tmp_path / "a.rtf", rf"{{\rtf1\ansi {words}}}".encode(encoding))).text == words


def test_an_rtf_table_that_skips_a_depth_is_not_lost(tmp_path):
    end = r"\nestcell{\*\nesttableprops\trowd\cellx900\nestrow}"
    source = rf"{{\rtf1\trowd\cellx2000\pard\intbl\itap4 inner{end}\pard\intbl\itap1 outer\cell\row}}"
    assert sorted(read(save(tmp_path / "a.rtf", source)).text.split()) == ["inner", "outer"]


def test_slides_without_a_layout_are_read(tmp_path):
    slides = pptx.Presentation()
    slide = slides.slides.add_slide(slides.slide_layouts[0])
    slide.shapes.title.text = FACT
    slide.shapes.add_textbox(0, 0, 9, 9).text = "Small print"
    slide.part.rels.pop(next(iter(slide.part.rels)))
    with pytest.warns(ReadingWarning, match="not numbered"):
        assert FACT in read(save(tmp_path / "a.pptx", saved(slides))).text


def test_content_that_word_has_not_yet_merged_is_said_to_be_missing(tmp_path):
    with pytest.warns(ReadingWarning, match="inserted from another file"):
        read(save(tmp_path / "a.docx", word_file("<w:p><w:r><w:t>a</w:t></w:r></w:p><w:altChunk/>")))


def test_a_mail_with_a_corrupt_formatted_body_gives_its_plain_one(tmp_path):
    message = outlook_file(x1000001F=FACT.encode("utf-16-le"), x10090102=b"rubbish")
    with pytest.warns(ReadingWarning, match="formatted body is corrupt"):
        assert FACT in read(save(tmp_path / "a.msg", message)).text


def test_cells_stay_distinct_and_aligned(tmp_path):
    rows = [["a", "b", "c", "d"], ["NA", None, "x|y", "two\nlines"], [1, 0.1 + 0.2, "007", None]]
    assert read(save(tmp_path / "a.xlsx", xlsx(One=rows))).text.splitlines()[3:] == [
        r"| NA |  | x\|y | two<br>lines |",
        "| 1 | 0.3 | 007 |  |",
    ]
    assert "| 3 | True | 2025-04-03 |" in read(save(tmp_path / "a.xls", old_workbook())).text


def test_rows_of_a_workbook_keep_their_merged_label(tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(xlsx(One=[["Region", "Sales"], ["North", 10], [None, 30]])))
    book.active.merge_cells("A2:A3")
    assert read(save(tmp_path / "a.xlsx", saved(book))).text.endswith("| North | 10 |\n| North | 30 |")


def test_formulas_that_were_never_calculated_do_not_look_blank(tmp_path):
    with pytest.warns(ReadingWarning, match="never calculated"):
        assert "| 2 | =A1*2 |" in read(save(tmp_path / "a.xlsx", xlsx(One=[[2, "=A1*2"]]))).text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_is_decoded_however_late_it_shows(tmp_path, encoding):
    text = "plain\n" * 20_000 + "café"
    assert read(save(tmp_path / "a.txt", text.replace("\n", "\r\n").encode(encoding))).text == text


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Müller Straße, £5, 25 °C, “São Paulo”, Ødegård"),
        ("cp1250", "Dvořák, Łódź"),
        ("cp1251", "Москва, Київ"),
        ("cp1253", "Αθήνα, Γιώργος"),
        ("cp1254", "İstanbul, Uğur Şahin, Çağla"),
        ("mac_roman", "José Müller"),
        ("cp932", "佐藤太郎, すずき"),
        ("gbk", "北京, 张伟"),
        ("cp949", "서울, 김민수"),
        ("big5", "台北市, 陳小明"),
    ],
)
def test_an_older_encoding_is_guessed_from_a_few_words_and_said(tmp_path, encoding, words):
    text = "id,name\n" * 500 + words
    path = save(tmp_path / "a.csv", text.encode(encoding))
    with pytest.warns(ReadingWarning, match="not UTF-8"):
        assert read(path).text == text
    assert read(path, encoding=encoding).text == text


@pytest.mark.parametrize(
    "cells",
    [
        "£5",
        "Peña",
        "€12 €7",
        "25 °C",
        "5 µg",
        "m²",
        "½ cup",
        "naïve",
        "Genève",
        "Zoë",
        "José Müller £5",
        "N°5",
    ],
)
@pytest.mark.parametrize("rows", [1, 50])
def test_a_western_sign_or_accent_is_read_as_excel_saved_it(tmp_path, cells, rows):
    text = "id,item,value\n" + "".join(f"{n},Desk lamp,{cells.replace(' ', ',')}\n" for n in range(rows))
    with pytest.warns(ReadingWarning, match="read as cp1252"):
        assert read(save(tmp_path / "a.csv", text.encode("cp1252"))).text == text


def test_a_line_in_another_encoding_does_not_spoil_the_rest(tmp_path):
    path = save(tmp_path / "a.txt", "Zürich\n".encode() + b"caf\xe9\n" + "Köln\n".encode())
    with pytest.warns(ReadingWarning, match="not utf-8, first on line 2"):
        assert read(path).text == "Zürich\ncaf\ufffd\nKöln\n"


def test_a_few_bad_bytes_do_not_change_the_encoding(tmp_path):
    with pytest.warns(ReadingWarning, match="line 2"):
        assert read(save(tmp_path / "a.txt", "été à Zürich\né".encode()[:-1])).text == "été à Zürich\n\ufffd"


def test_a_page_is_read_in_the_encoding_that_it_declares(tmp_path):
    assert read(save(tmp_path / "a.html", '<meta charset="koi8-r"><p>Мир</p>'.encode("koi8-r"))).text == "Мир"


def test_json_shows_its_letters_and_keeps_its_meaning(tmp_path):
    data = ["Zürich 🙂", "\\u00fc", "\ud800", '\0"']
    text = read(save(tmp_path / "a.json", json.dumps(data))).text
    assert "Zürich 🙂" in text
    assert json.loads(text) == data


def test_a_conversion_is_cached_until_the_content_changes(tmp_path):
    path = save(tmp_path / "a.docx", docx("one"))
    assert read(path) is read(path)
    assert read(save(path, docx("two"))).text == "two"
