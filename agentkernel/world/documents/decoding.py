"""Decodes bytes to text, detecting the encoding."""

import codecs
import re
from itertools import islice

from agentkernel.core.errors import UsageError
from agentkernel.world.documents.errors import DocumentError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROLS = bytes([*range(1, 8), *range(14, 26), *range(28, 32)])
_FOREIGN_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][\x40-\x7e\x80-\xff]*")
_ENOUGH_FOR_STATISTICS = 200

# Statistical detectors go wrong on a table with a few foreign names in it. So each encoding comes with the
# letters that its users write, likeliest first, and is a candidate only if it yields words made of them.
_WESTERN = ("àáâãäçèéêëìíîïñòóôõöùúûüÿßœšž", "äåæéöøü", "áæðéíóöúýþ")
_LATIN = {
    "cp1252": _WESTERN,
    "cp1250": ("áäčďéěíĺľňóôŕřšťúůýž", "ąćęłńóśźż", "áéíóöőúüű", "âăîşţ", "čćđšž", "äöüß"),
    "mac_roman": _WESTERN,
    "cp1254": ("âçğ\u0131îöşûü\u0307",),
}
_SCRIPTS = {
    "cp1251": "\u0430-\u045f\u0491",
    "euc_kr": "\uac00-\ud7a3a-z",
    "cp932": "\u3000-\u30ff\u4e00-\u9fff\uf900-\ufaff\uff01-\uff5ea-z",
    "gb2312": "\u3000-\u303f\u4e00-\u9fff\uff01-\uff5ea-z",
    "euc_jp": "\u3000-\u30ff\u4e00-\u9fff\uff01-\uff5ea-z",
    "big5": "\u3000-\u303f\u4e00-\u9fff\uff01-\uff5ea-z",
    "cp1253": "\u0390-\u03ce",
    "cp1255": "\u05b0-\u05ea",
    "cp1256": "\u060c-\u06d2",
}
_SUPERSETS = {"euc_kr": "cp949", "gb2312": "gb18030", "big5": "cp950", "iso8859-1": "cp1252"}
_AROUND_WORDS = "£€¥¢°±µ²³½¼¾§©®™«»¿¡ªº·•…—“”„№‰\xd7\u2013\u2018\u2019"
_BETWEEN_WORDS = re.compile("[\\s@[-`{-~\u2013\u2014\u2019\u2026]+")


def decode(data: bytes, notes: list[str], encoding: str | None = None) -> str:
    """The text, with plain line ends. A guess at its encoding is added to `notes`."""
    text = _as_told(data, encoding) if encoding else _as_found(data, notes)
    text = text.lstrip("\ufeff").rstrip("\0\x1a")
    if not text or text.isspace():
        raise DocumentError("is empty: it holds only blank space.")
    return re.sub(r"\r\r?\n?" if "\r\r\n" in text else r"\r\n?", "\n", text)


def declared_in_html(data: bytes) -> str | None:
    """Return the encoding that a page declares, unless its bytes show that it was saved in another."""
    found = re.search(rb"""(?i)<(?:meta|\?xml)[^>]+(?:charset|encoding)=["']?([\w-]+)""", data[:4096])
    if not found or data.startswith(tuple(_MARKS)) or _fits(data, "utf-8"):
        return None
    try:
        name = codecs.lookup(found[1].decode()).name
        name = _SUPERSETS.get(name, name)
        return name if _fits(data, name) and not name.startswith("utf") else None
    except LookupError:
        return None


def _as_told(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except (LookupError, TypeError):
        raise UsageError(f"{encoding!r} is not an encoding. Try one such as 'cp1252' or 'utf-8'.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DocumentError(f"is not in {encoding}: line {line} has other bytes. Try another.") from None


def _as_found(data: bytes, notes: list[str]) -> str:
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None) or _unmarked(data)
    if _fits(data, encoding):
        return data.decode(encoding)
    text = data.decode(encoding, errors="replace")
    damaged = text.count("\ufffd")
    sound = len(text) - len(text.encode("ascii", errors="ignore")) - damaged
    if encoding != "utf-8" or sound > 2 * damaged:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        notes.append(f"Some bytes are not {encoding}, first on line {line}. They are shown as \ufffd.")
        return text
    encoding = _guess(data)
    notes.append(f"The text is not UTF-8, and was read as {encoding}. If letters look wrong, pass encoding=.")
    return data.decode(encoding, errors="replace")


def _unmarked(data: bytes) -> str:
    start = data[:8192]
    even, odd = start[::2].count(0), start[1::2].count(0)
    is_wide = max(even, odd) > len(start) / 8 and min(even, odd) <= max(even, odd) / 10
    encoding = ("utf-16-be" if even > odd else "utf-16-le") if is_wide else "utf-8"
    narrow = start.decode(encoding, errors="replace").encode() if is_wide else start
    if len(narrow) - len(narrow.translate(None, _CONTROLS)) > len(narrow) / 50 or b"\0" * 256 in narrow[:256]:
        raise DocumentError("holds binary data in no format known here. Read it with code.")
    return encoding


def _guess(data: bytes) -> str:
    words = list(dict.fromkeys(found[0] for found in islice(_FOREIGN_WORD.finditer(data), 2000)))
    scores = {name: sum(_is_written(word, name) for word in words) for name in (*_LATIN, *_SCRIPTS)}
    candidates = [name for name, score in scores.items() if score >= 0.95 * max(scores.values())]
    best, sample = candidates[0], b" ".join(words)
    if best not in _LATIN and len(sample) >= _ENOUGH_FOR_STATISTICS:
        from charset_normalizer import from_bytes

        match = from_bytes(sample, cp_isolation=candidates).best()
        best = match.encoding if match else best
    return _SUPERSETS.get(best, best)


def _is_written(data: bytes, encoding: str) -> bool:
    """Whether `data`, read in `encoding`, looks like something that a person wrote."""
    for piece in _BETWEEN_WORDS.split(data.decode(encoding, errors="replace")):
        word = piece.strip(_AROUND_WORDS)
        if len(piece) - len(word) > 2:
            return False
        if word.isascii():
            continue
        if encoding in _LATIN:
            pattern = "|".join(f"[a-z{letters}]+" for letters in _LATIN[encoding])
            if len(word) > 1 and not re.search("[A-Za-z]", word):
                return False
        else:
            pattern = f"[{_SCRIPTS[encoding]}]+"
        # "McIntyre" has a capital inside, but a wrong reading has an accented one there.
        odd_case = not word.isupper() and any(c.isupper() and not c.isascii() for c in word[1:])
        if odd_case or not re.fullmatch(pattern, word.lower()):
            return False
    return True


def _fits(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True
