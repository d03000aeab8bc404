"""Keys, and text that looks like one. They stay out of prompts, the store and exports."""

import os
import re
from collections.abc import Mapping
from typing import Any, TypeVar, cast

T = TypeVar("T")

HIDDEN = "[secret]"
MIN_KEY_LENGTH = 12  # shorter values ("EMPTY", "ollama") are placeholders, and also ordinary words
_LONGEST_KEY = 4096
_MOST_SETTINGS = 50

SECRET_NAME = re.compile(
    r"(^|_)(api_?key|secret(_key)?|access_key|private_key|token|passw(or)?d|passphrase|credentials?)$",
    re.IGNORECASE,
)
_KEY_SHAPES = re.compile(
    r"sk-(?<![\w-]sk-)(?=[\w-]*\d)(?=[\w-]*[A-Za-z0-9]{12})[\w-]{20,}"
    r"|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|hf_[A-Za-z0-9]{30,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|xox[abprs]-[\w-]{10,}"
    r"|eyJ(?<![\w-]eyJ)[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
)
_SHAPE_STARTS = (
    *("sk-", "github_pat_", "glpat-", "hf_", "AKIA", "AIza", "xox", "eyJ", "PRIVATE KEY"),
    *(f"gh{kind}_" for kind in "pousr"),
)
# Not a placeholder such as {password}, $PASSWORD or %s, nor the end of a string in code.
_URL_PASSWORD = re.compile(r"""(://[^\s/:@]{0,100}:)(?![${%<\[])[^\s/@"']{1,200}(?=@)""")
_ASSIGNED_TEXT = re.compile(r"""(?<!\w)(\w+)["']?\]?\s*[=:]\s*(["'])([^"'\n]+)\2""")

_keys: set[str] = set()


def remember(key: str | None) -> None:
    """Treat `key` as a secret for the rest of this process."""
    if key and len(key) >= MIN_KEY_LENGTH:
        _keys.add(key)


def remember_environment(workspace: str | os.PathLike[str] = ".") -> None:
    """Remember the value of every environment variable whose name says that it is a secret."""
    for name in os.environ:
        if SECRET_NAME.search(name) and not os.path.isabs(os.environ[name]):  # noqa: PTH117
            remember(os.environ[name])


def is_secret(name: object, value: object, depth: int = 2) -> bool:
    """Whether a variable looks like a secret, or is a small dict of settings with one in it.

    A secret that looks random is remembered, so that its copies are hidden too.
    """
    if type(value) is dict and depth and len(value) <= _MOST_SETTINGS:
        return sum(is_secret(key, item, depth - 1) for key, item in list(value.items())) > 0
    if type(value) is not str or not 0 < len(value) < _LONGEST_KEY:
        return False
    named = type(name) is str and SECRET_NAME.search(name) is not None
    for key in [*shaped_keys(value), *([value] if named and _is_random(value) else [])]:
        remember(key)
    # A `token` of letters alone is a word in a text.
    return redact(value) != value or (named and not str(name).lower().endswith("token"))


def remember_variables(namespace: Mapping[str, object]) -> list[str]:
    """Returns the names of the variables that look like secrets."""
    return [name for name, value in list(namespace.items()) if is_secret(name, value)]


def shaped_keys(text: str) -> list[str]:
    for start in _SHAPE_STARTS:  # far faster than the pattern, which seldom matches
        if start in text:
            return _KEY_SHAPES.findall(text)
    return []


def _is_random(text: str) -> bool:
    return len(text) >= MIN_KEY_LENGTH and " " not in text and any(map(str.isdigit, text))


def known_keys() -> frozenset[str]:
    return frozenset(_keys)


def redact(value: T) -> T:
    """Hide known keys and key-shaped text in a string, or anywhere in JSON-like data."""
    return cast(T, _redact(value))


def redact_source(code: str) -> str:
    """As `redact`, and also hide text that the code gives a secret's name to: `password = "..."`."""

    def hide(found: re.Match[str]) -> str:
        return found[0].replace(found[3], HIDDEN) if SECRET_NAME.search(found[1]) else found[0]

    return _ASSIGNED_TEXT.sub(hide, redact(code))


def _redact(value: Any) -> Any:
    if isinstance(value, str) and (len(value) >= MIN_KEY_LENGTH or "://" in value):
        for key in known_keys():
            value = value.replace(key, HIDDEN)
        if "://" in value:
            value = _URL_PASSWORD.sub(rf"\1{HIDDEN}", value)
        return _KEY_SHAPES.sub(HIDDEN, value) if shaped_keys(value) else value
    if isinstance(value, dict):
        return {name: _redact(item) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_redact(item) for item in value]
    return value
