"""Measuring and shortening text that is bound for a model."""

import string
from functools import lru_cache

_LETTERS = string.ascii_letters.encode()
_LOWER = string.ascii_lowercase.encode()


@lru_cache(256)  # the same paragraphs are measured for every request
def tokens(text: str) -> int:
    """An estimate that errs high for any tokenizer, since most are not at hand.

    Small models spend a token on every digit and sign, and nearly one on each byte of a rare script.
    """
    data = text.encode(errors="replace")
    not_lower = data.translate(None, _LOWER)
    signs = not_lower.translate(None, _LETTERS + b" ")
    capitals = len(not_lower) - len(signs) - data.count(b" ")
    return len(signs) + capitals * 2 // 3 + (len(data) - len(signs) - capitals) // 4 + 1


def shorten(text: str, characters: int) -> str:
    """The head and tail of `text`, with a count of what lies between."""
    if len(text) <= characters:
        return text
    head = characters * 2 // 3
    tail = characters - head
    return (
        f"{text[:head]}\n[... {len(text) - characters:,} characters left out ...]\n{text[len(text) - tail :]}"
    )


def fit(text: str, limit: int) -> str:
    """`text`, shortened if need be to about `limit` tokens."""
    characters = min(len(text), max(limit, 0) * 4)
    while (size := tokens(short := shorten(text, characters))) > limit and characters:
        characters = min(characters - 1, max(characters * limit // size, 0))
    return short


def one_line(text: str, characters: int) -> str:
    line = " ".join(text[: characters * 4].split())
    return line if len(line) <= characters else line[: characters - 1] + "…"


def well_formed(text: str) -> str:
    """`text` without lone surrogates, which file names can hold and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
