"""Splits text into words, for the search index and for queries."""

import re

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese: each character counts as a word
WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_MAX_TERMS = 64

_COMMON = """a about all also am an and any are as at be been but by can could did do does for from give
    had has have he her his how i if in into is it its me my of on or our please s she should show so tell
    than that the their them then there these they this those to us was we were what when where which who
    whose why will with would you your"""
COMMON = frozenset(_COMMON.split())


def indexed(text: str) -> str:
    return " ".join(WORD.findall(text))


def any_of(text: str) -> str:
    """Build an FTS5 query for any uncommon word of `text`. Each is quoted, so none can act as an operator."""
    terms = dict.fromkeys(word for word in WORD.findall(text.lower()) if word not in COMMON)
    return " OR ".join(f'"{term}"' for term in list(terms)[:_MAX_TERMS])
