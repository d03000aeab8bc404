"""Finding a value in what an agent wrote, however it is spelt."""

import re
from collections.abc import Hashable, Iterable, Mapping
from datetime import date, datetime, time
from typing import Any, TypeVar

from agentkernel.world.documents import values
from agentkernel.world.documents.sheets import cell_text

T = TypeVar("T")

_CENT = 0.0101  # either way of rounding a half is right
_MARKUP = re.compile(r"[*`\\]|(?<!\w)_+|(?<=[^\W_])_+(?!\w)")
_NUMBER = re.compile(r"(?<![\w.,])(-?)[$€£]?(\d{1,3}(?:[, ]\d{3})+(?!\d)|\d+)(\.\d+|,\d\d?(?!\d))?")
_TIMES = re.compile(r"(?<=\d) ?\* ?(?=[$€£]?\d)")
_WORKING = re.compile(r"(?:(?=[^=]*?\d[ %)]*[-+x\u00d7/][ ($€£]*\d)[\d .,+x\u00d7/()$€£%-]+=)+")
_RATIO = re.compile(r"^[\d,]+ ?(/|of|out of) ?[\d,]+")
_RATE = re.compile(r"\D*\d+([.,]\d| ?%)")
_NEXT_LABEL = re.compile(r"(?:^|[,;] ?)[a-z][a-z ]*:")
_QUALIFIER = re.compile(r"\w $")
_CORRECTION = re.compile(r"\b(sorry|correct|meant|make that|should|updat|revis|actual|final|new\b)")
_REACH = 200  # characters on each side of a label
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d? [a-z]{3,9}\.?,? \d{4}|[a-z]{3,9}\.? \d\d?,? \d{4}")
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)( of)?\b")
_TIME = re.compile(r"(?<![\d:])([01]?\d|2[0-3]):([0-5]\d)(?::\d\d)? ?([ap](?=\.?m\b))?")


class Percent(float):
    """An expected percentage, right to one decimal. 12.5 is also met by a cell that holds 0.125."""


def plain(value: Any) -> str:
    """In lower case, with single spaces and no Markdown emphasis."""
    text = _MARKUP.sub("", _TIMES.sub(" x ", values.clean(cell_text(value))))
    return re.sub(r"[^\S\n]+", " ", re.sub("[\u2010-\u2013\u2212]", "-", text)).casefold().strip()


def mentions(text: str, value: Any) -> bool:
    """Whether `text` has these words, or this number, date or time, anywhere."""
    if isinstance(value, str):
        words = r"\s+".join(map(re.escape, plain(value).split()))
        edge = r"(?<!\w)" if value[:1].isalnum() else ""
        return re.search(rf"{edge}{words}(?!\w|\.\d)", plain(text)) is not None
    return any(_equal(found, value) for found in _found(plain(text), value))


def named(text: str, options: Iterable[T]) -> set[T]:
    """Those of `options` that `text` mentions."""
    return {option for option in options if mentions(text, option)}


def states(text: str, label: str, expected: Any) -> bool:
    """Whether the last "label: value" in `text` gives `expected`. A correction counts; a list does not.

    Details may follow the answer, so "Not done: 2" or a table's row does not displace "Done: 4".
    """
    text, answer, best = plain(text), None, (False, False, False)
    pattern = rf"(?<!\w){re.escape(plain(label))}\"? ?(?:\([^)\n]{{0,{_REACH}}}\) ?)?([:=|])[\s|]*"
    for found in re.finditer(pattern, text):
        before = text[max(found.start() - _REACH, 0) : found.start()].rpartition("\n")[2]
        after = text[found.end() : found.end() + _REACH].partition("\n")[0]
        value = _result(_NEXT_LABEL.split(after)[0], expected)
        rank = (
            isinstance(expected, Percent) and bool(_RATE.match(value)),
            not _QUALIFIER.search(before) or bool(_CORRECTION.search(before)),
            found[1] != "|",
        )
        if rank >= best and (value if isinstance(expected, str) else _found(value, expected)):
            answer, best = value, rank
    return same(answer, expected)


def same(found: Any, expected: Any) -> bool:
    """Whether a cell or a text begins with `expected`. A float may be a cent out."""
    if found is None or isinstance(found, bool):
        return False
    text = plain(found)
    if isinstance(expected, str):
        return re.match(rf"\W*(the )?{re.escape(plain(expected))}(?!\w)", text) is not None
    if isinstance(expected, Percent) and isinstance(found, float) and _equal(found * 100, expected):
        return True
    return any(_equal(first, expected) for first in _found(_result(text, expected), expected)[:1])


def overlap(found: Iterable[Hashable], expected: Iterable[Hashable]) -> float:
    """The share of the two sets that is in both, so that an extra item costs as a missing one does."""
    found, expected = set(found), set(expected)
    return len(found & expected) / len(found | expected) if found or expected else 1.0


def agreement(found: Mapping[str, Any], expected: Mapping[str, Any]) -> float:
    """The share of the keys in either that have the `same` value in both."""
    found, expected = ({plain(key): value for key, value in each.items()} for each in (found, expected))
    right = sum(same(found.get(key), value) for key, value in expected.items())
    return right / len(found.keys() | expected.keys()) if found or expected else 1.0


def _result(text: str, expected: Any) -> str:
    """Strip the working that leads to a number: "3 x 4 = 12", or the counts before a percentage."""
    if isinstance(expected, str | date | time):
        return text
    if working := _WORKING.match(text[:_REACH]):
        return text[working.end() :]
    return _RATIO.sub("", text) if isinstance(expected, Percent) else text


def _found(text: str, like: Any) -> list[Any]:
    """The values in a plain text that are of the same kind as `like`."""
    if isinstance(like, date):
        moments = (values.date(each, dayfirst=True) for each in _DATE.findall(_ORDINAL.sub("", text)))
        return [moment.date() for moment in moments if moment]
    if isinstance(like, time):
        return [
            time(int(hour) % 12 + 12 * (half == "p") if half else int(hour), int(minute))
            for hour, minute, half in _TIME.findall(text)
        ]
    return [
        float(sign + re.sub("[, ]", "", whole) + fraction.replace(",", "."))
        for sign, whole, fraction in _NUMBER.findall(text)
    ]


def _equal(found: Any, expected: Any) -> bool:
    if isinstance(expected, float):
        return bool(abs(found - expected) <= (0.0501 if isinstance(expected, Percent) else _CENT))
    return bool(found == (expected.date() if isinstance(expected, datetime) else expected))
