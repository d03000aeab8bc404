"""Reads typed text as dates, times and numbers, to convert it for a field and to see whether it was kept."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from itertools import product

_DATES = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_TIMES = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p", "%I %p")
_PATTERNS = {
    "date": _DATES,
    "time": _TIMES,
    "datetime-local": tuple(map(" ".join, product(_DATES, _TIMES))),
    "month": ("%Y %m", "%m %Y", "%B %Y", "%b %Y"),
}
_ISO = {"date": "%Y-%m-%d", "time": "%H:%M:%S", "datetime-local": "%Y-%m-%dT%H:%M:%S", "month": "%Y-%m"}
_AMOUNT = re.compile(r"[^\w.,-]*(-?)[^\w.,-]*([.,]?\d[\d.,' \u00a0\u202f]*?)\s*(?:[^\w\s.,-]|[A-Za-z]{1,3})?")


def moments(text: str, kind: str) -> set[str]:
    """The values that `text` may stand for in an input of this type, such as "date". "03/04/2026" has two."""
    words = re.sub(
        r"(?i)(?<=\d)(st|nd|rd|th)\b|\bat\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", " ", text.strip()
    )
    words = re.sub(r"(?i)\s*([ap])\.?m\.?$", r" \1m", words)
    words = " ".join(re.sub(r"[-/.,]|(?<=\d)T(?=\d)", " ", words).split())
    found = set()
    for pattern in _PATTERNS.get(kind, ()) if len(words) < 50 else ():
        with suppress(ValueError):
            value = datetime.strptime(words, pattern).strftime(_ISO[kind])
            found.add(value.removesuffix(":00"))
    return found


def is_moment(text: str) -> bool:
    """Whether `text` is a date, a time or both."""
    return any(moments(text, kind) for kind in ("date", "time", "datetime-local"))


def amounts(text: str) -> set[Decimal]:
    """The numbers that `text` may stand for, with a point or a comma for decimals. "1,234" has two."""
    if not (match := _AMOUNT.fullmatch(text.strip())):
        return set()
    found = set()
    for point, comma in (".,", ",."):
        digits = re.sub(r"[' \u00a0\u202f]", comma, match[2])
        if re.fullmatch(rf"(\d*|\d{{1,3}}(\{comma}\d{{2,3}})*\{comma}\d{{3}})(\{point}\d+)?", digits):
            found.add(Decimal(match[1] + digits.replace(comma, "").replace(point, ".")))
    return found


def is_kept(typed: str, held: str) -> bool:
    """Whether a field holds what was typed, although perhaps in its own format."""
    if typed.split() == held.split() or (typed and re.fullmatch(rf"https?://{re.escape(typed)}/?", held)):
        return True
    if moments(_with_century(typed), "date") & moments(_with_century(held), "date"):
        return True
    for kind in ("date", "time", "datetime-local"):
        if meant := moments(typed, kind):
            return bool(meant & moments(held, kind))
    # Digits alone may be a code, which a mask breaks up. A sign or a decimal point must keep its meaning.
    if meant_amounts := amounts(typed):
        if meant_amounts & amounts(held):
            return not (
                typed.strip().isdecimal() and typed.strip()[0] == "0" and _bare(typed) not in _bare(held)
            )
        gained = amounts(held) and re.search(r"^\D*-|[.,]\d\d?\D*$", held)
        if gained or re.fullmatch(r"\D*\d*[.,]\d+\D*|\s*-.*", typed):
            return False
    # A mask adds punctuation, and perhaps a country's code. It may drop only what breaks up a code.
    bare = _bare(typed)
    fits = bare == _bare(held) or (held.startswith("+") and _bare(held).endswith(bare))
    is_unfinished = "_" in held and "_" not in typed
    marks = re.findall(r"[^\w\s()./-]" if re.search(r"\d", typed) else r"\W", typed.strip().lstrip("+"))
    return bool(bare) and fits and not is_unfinished and set(marks) <= set(held)


def _with_century(text: str) -> str:
    return re.sub(r"^(\d\d?[./-]\d\d?[./-])(\d\d)$", r"\g<1>20\2", text.strip())


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()
