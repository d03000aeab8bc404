"""GAIA's quasi exact match (arXiv 2311.12983), quirks included."""

import re
import string
from typing import Any

NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def gaia(answer: Any, expected: Any) -> bool:
    """The expected answer alone decides whether the two are compared as numbers, lists or texts."""
    said, truth = str(answer), str(expected)
    if as_float(truth) is not None:
        return _same_item(said, truth)
    if re.search("[,;]", truth):
        items, true_items = re.split("[,;]", said), re.split("[,;]", truth)
        return len(items) == len(true_items) and all(map(_same_item, items, true_items))
    return _squeezed(said).translate(NO_PUNCTUATION) == _squeezed(truth).translate(NO_PUNCTUATION)


def as_float(text: Any) -> float | None:
    """Parse a number as the published scorers do, with Python's `float`."""
    try:
        return float(text)
    except (TypeError, ValueError, OverflowError):
        return None


def _same_item(said: str, truth: str) -> bool:
    if (number := as_float(truth)) is not None:
        return as_float(re.sub("[$%,]", "", said)) == number
    return _squeezed(said) == _squeezed(truth)


def _squeezed(text: str) -> str:
    return re.sub(r"\s", "", text).lower()
