"""Decodes bytes to text. chardet names the encoding of any that are not UTF-8."""

import codecs
import io
import re
from itertools import islice

from agentkernel.core.errors import UsageError
from agentkernel.core.text import one_line
from agentkernel.world.documents.errors import DocumentError

_SAMPLE_LINES = 1000
_WESTERN = "cp1252"
_WESTERN_PRIOR = 0.025
"""Added to chardet's confidence in the commonest encoding. It counts for less the more letters there are."""
_WORD = re.compile(
    rb"[\x80-\xff]([@-~]?[\x80-\xff]|[A-Za-z]{2})|[A-Za-z]([A-Za-z][\x80-\xff]|[\x80-\xff][A-Za-z])"
)
"""Part of a word that is not ASCII. A sign such as £ would mislead, as it is a letter in many encodings."""
_CONTROL = re.compile(rb"[\0-\x07\x0e-\x19\x1c-\x1f]|\x1b\$")
# Hardly any files are in these, and a few accents often look as if they were.
_RARE = (
    "cp720 cp737 cp775 cp855 cp856 cp857 cp858 cp860 cp861 cp862 cp863 cp864 cp865 cp869 cp1006 "
    "cp1125 hp-roman8 hz iso8859-3 iso8859-4 iso8859-10 iso8859-14 iso8859-16 johab koi8-t kz1048 "
    "mac-greek mac-iceland mac-latin2 mac-turkish ptcp154 utf-7 cp273 cp424 cp500 cp875 cp1026 cp1140"
)


def decode(data: bytes, notes: list[str], encoding: str | None = None) -> str:
    """The text, with plain line ends. A guess at its encoding is added to `notes`."""
    text = _decode_given(data, encoding) if encoding else _decode_detected(data, notes)
    text = text.lstrip("\ufeff").rstrip("\0\x1a")
    if not text or text.isspace():
        raise DocumentError("is empty: it holds only blank space.")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def encoding_of(data: bytes) -> str | None:
    """The name of the codec that reads `data`, or None if it is not text."""
    start = data[:8192].rstrip(b"\0") or data[:8192]
    has_controls = len(_CONTROL.findall(start)) > 1 + len(start) / 50 or b"\x1b$" in start
    if has_controls or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _detected(data)
    return "utf-8" if _is_utf8(data) else _detected(_foreign_cells(data))


def _is_utf8(data: bytes) -> bool:
    """Whether the data is UTF-8, but for fewer stray bytes than it has sound letters beyond ASCII."""
    if data.isascii() or decodes_as(data, "utf-8"):
        return True
    text = data.decode(errors="replace")
    return len(text) - len(text.encode("ascii", errors="ignore")) > 2 * text.count("\ufffd")


def _foreign_cells(data: bytes) -> bytes:
    """The distinct cells or clauses with a word that is not ASCII. The rest of a table would drown them."""
    lines = islice((line for line in io.BytesIO(data) if not line.isascii()), _SAMPLE_LINES)
    cells = dict.fromkeys(re.split(rb"[\r\n,;\t]", b"".join(lines)))
    return b" ".join(cell for cell in cells if not cell.isascii() and _WORD.search(cell))


def _detected(sample: bytes) -> str | None:
    import chardet

    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        prefer_superset=True,
        compat_names=False,
        exclude_encodings=_RARE.split(),
        empty_input_encoding=_WESTERN,
    )
    prior = _WESTERN_PRIOR / max(sum(byte > 0x7F for byte in set(sample)), 1)
    best = max(guesses, key=lambda guess: guess["confidence"] + prior * (guess["encoding"] == _WESTERN))
    if not (found := best["encoding"]):
        return None
    # Central European pages share many accents with the Western one, and have Ł in place of its £.
    is_western = sample.decode(found, errors="replace") == sample.decode(_WESTERN, errors="replace")
    return _WESTERN if is_western else codecs.lookup(found).name


def declared_in_html(data: bytes) -> str | None:
    """Return the encoding that a page declares, unless its bytes show that it was saved in another."""
    from bs4.dammit import EncodingDetector

    declared = EncodingDetector.find_declared_encoding(data, is_html=True)
    if not declared or declared.startswith("utf") or decodes_as(data, "utf-8"):
        return None
    name = "cp1252" if declared in ("iso-8859-1", "latin1") else declared  # as browsers read it
    return name if decodes_as(data, name) else None


def _decode_given(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except (LookupError, TypeError):
        raise UsageError(f"{encoding!r} is not an encoding. Try one such as 'cp1252' or 'utf-8'.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DocumentError(f"is not in {encoding}: line {line} has other bytes. Try another.") from None


def _decode_detected(data: bytes, notes: list[str]) -> str:
    if not (encoding := encoding_of(data)):
        raise DocumentError("holds binary data in no format known here. Read it with code.")
    text = data.decode(encoding, errors="replace")
    if not encoding.startswith("utf"):
        word = re.search(r"\w{0,20}[^\0-\x7f]\w*", text[:1_000_000])
        example = f", which gives {one_line(word[0], 30)!r}" if word else ""
        notes.append(
            f"The text is not UTF-8, and was read as {encoding}{example}. "
            "If letters look wrong, pass encoding=."
        )
    if "\ufffd" in text and not decodes_as(data, encoding):
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        notes.append(f"Some bytes are not {encoding}, first on line {line}. They are shown as \ufffd.")
    return text


def decodes_as(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except (UnicodeDecodeError, LookupError):
        return False
    return True
