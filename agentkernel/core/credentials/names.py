"""Judging whether a text is a credential from its name and its look."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

_MAX_POSSIBLE = 2
_START = r"(?:^|(?<=[\W_])|(?<=[a-z\d])(?=[A-Z]))"
_END = r"(?i:[_-]?(?:\d+|v\d|prod|dev|test|staging|live|old|new|base|str|value))?['\"\]]*$"


def _name_ending(words: str) -> re.Pattern[str]:
    """Matches the last words of a name in any style: `db_pass`, `dbPass`, `cfg['DB-PASS']`."""
    return re.compile(rf"{_START}(?i:{words.replace('_', '[_ .-]?')}){_END}")


_SECRET = (
    "[a-z]*pass(?:word|wd|phrase|code)|secret(?:_id)?|credentials?|authorization"
    "|(?:api|secret|access|private|auth|account|signing|encryption|license|subscription)_key"
    "|(?:api|access|auth|oauth|bearer|refresh|secret|security|private|bot)_token"
    "|(?:db|database|pg|sql|mysql|postgres|mongo|redis|smtp|mail|email|ftp|ssh|proxy|admin|root|user)_pass"
)
SECRET_NAME = _name_ending(f"{_SECRET}|token")
_PASSWORD = _name_ending(f"{_SECRET}|pwd?|pswd|passw")
_PASS = _name_ending("pass")
_KEY = _name_ending("key|token|pat|auth|bearer|jwt|cookie|sig|appid")
_DATA_NAME = _name_ending(
    "(?:sort|primary|foreign|partition|cache|hash|row|group|join|merge|lookup|index|dict|object|s3|file|blob"
    "|idempotency|public|pub|unique)_key|(?:page|next|prev|continuation|sync)_token"
    "|(?:first|second|last|single|forward|backward|render)_pass|(?:is|has|needs|requires)_[a-z]+"
)
_STEMS = (
    "pass",
    "pw",
    "secret",
    "cred",
    "auth",
    "key",
    "token",
    "login",
    "bearer",
    "cookie",
    "appid",
    "sig=",
    "_pat",
)
_BARE_NAME = re.compile(r"(?:^|\W)(key|token)\W*$")
_ALSO_A_WORD = _name_ending("credentials?")  # as in "MD, PhD"
LOGIN_NAME = _name_ending("auth|login|creds?|credentials?")
COLLECTION_NAME = _name_ending(
    "passwords|secrets|cookies|creds|credentials|(?:api|access|auth)_(?:keys|tokens)"
)

_PLACEHOLDER = re.compile(
    r"\$[{(].*|\$[A-Z_]+|\$[a-z_]+|\$\d|\{.*\}|<.*>|\[.*\]|%s|%\(\w+\)s|%\w+%|[\W_]*|x+|.*\.\.\."
    r"|(?i:your[ _-].*|.*[ _-]here|(?:enter|confirm|the) .*|password(?:[ _][a-z _]+|:)?|secret|token|api_?key"
    r"|none|null|nan|true|false|yes|no|on|off|empty|required|optional|redacted|hidden|include|omit|same-origin"
    r"|str|string|text|object|category|int|bool|varchar.*)|\d{4}-\d\d-\d\d",
    re.DOTALL,
)
_PATH = re.compile(
    r"(?:~|\.{1,2})?/[\w .@-]*(?:/[\w .@-]*)*|[A-Za-z]:[\\/].*|\w+://.*"
    r"|[\w .=-]*[/\\][\w ./\\=-]*\.\w{1,8}"
    r"|[\w .=-]+\.(?:[ct]sv|txt|jsonl?|ya?ml|toml|ini|cfg|env|pem|key|p12|py|ipynb|xlsx?|parquet|feather|pkl"
    r"|db|duckdb|sqlite3?|h5|np[yz]|pt|bin|zip|gz|pdf|png|jpe?g|html?|xml|md|log|com|org|net|io)"
)
_WORDS = re.compile(r"[^\W\d_]+(?:[ _'-][^\W\d_]+)*")
_HASH = re.compile(r"(?:0x)?[\da-f-]{16,}|[\dA-F-]{16,}")
_CHANGE_OF_KIND = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z])|[A-Z](?=[A-Z][a-z])")
_SCHEME = re.compile(r"(?i)^(?:bearer|basic|token|api-?key) +")
_MIXED = re.compile(r"(?<![^\W_])(?=[^\W_]{6})[^\W_]*?(?:[^\W\d_]\d|\d[^\W\d_])|\w[!@#$^*]|[!@#$^*][^\W\d]")
_TIME_OR_COLOR = re.compile(r"^#[\da-fA-F]{6}$|\d{4}-\d\d-\d\d[T ][\d:.+Z-]+|\d{8}T\d{4,6}Z?")


class Confidence(IntEnum):
    POSSIBLE = 1
    """The name is also one for data, such as `token`."""
    LIKELY = 2
    """The name is a credential's, but the text might also occur in data."""
    CERTAIN = 3


@dataclass(frozen=True)
class Credential:
    text: str
    confidence: Confidence


def named(name: str, text: str) -> Credential | None:
    """The credential that `text` is, if it is one under this name."""
    if (kind := _kind(name)) is None:
        return None
    text = _SCHEME.sub("", text.strip())
    if is_placeholder(text) or is_path(text) or (_ALSO_A_WORD.search(name) and is_plain(text)):
        return None
    if kind is _PASSWORD:
        return Credential(text, Confidence.CERTAIN if is_random(text) else Confidence.LIKELY)
    if kind is _PASS:
        is_possible = not is_plain(text) and " " not in text
    elif bare := _BARE_NAME.search(name):
        is_possible = is_random(text) and not (bare[1] == "key" and is_hash(text))
    elif name.isupper() or name.lower().endswith("token"):
        is_possible = len(text) >= 12 and " " not in text and not is_plain(text)
    else:
        is_possible = is_random(text) or not all(map(is_plain, re.findall(r"[^\W_]{12,}", text)))
    return Credential(text, Confidence.POSSIBLE) if is_possible else None


def without_columns(found: Collection[Credential]) -> list[Credential]:
    """Drop the possible credentials if there are many, as in records that each have a `token`."""
    possible = {credential for credential in found if credential.confidence is Confidence.POSSIBLE}
    return [c for c in found if c not in possible or len(possible) <= _MAX_POSSIBLE]


def mentions_credentials(text: str) -> bool:
    """A fast test that a text passes if any name in it could be a credential's."""
    lower = text.lower()
    return any(map(lower.__contains__, _STEMS))


def suggests_credential(name: str) -> bool:
    return _kind(name) is not None


@lru_cache(4096)
def _kind(name: str) -> re.Pattern[str] | None:
    name = name[-60:]
    if _DATA_NAME.search(name):
        return None
    return next((kind for kind in (_PASSWORD, _PASS, _KEY) if kind.search(name)), None)


def is_placeholder(text: str) -> bool:
    """Whether it stands in for a credential or describes one: `${PW}`, `your-key-here`, `required`."""
    return _PLACEHOLDER.fullmatch(text) is not None


def is_path(text: str) -> bool:
    # Base64 can start with a slash too.
    is_base64 = "." not in text and len(text) >= 16 and _changes(text) >= len(text) / 2.5
    return not is_base64 and _PATH.fullmatch(text) is not None


def is_word(text: str) -> bool:
    """Whether it is a number, or words in ordinary case, and so could be anywhere in any data."""
    is_cased_as_words = text.islower() or text.isupper() or text[1:].islower() or text.istitle()
    return text.isdigit() or (is_cased_as_words and _WORDS.fullmatch(text) is not None)


def is_hash(text: str) -> bool:
    """Whether it is a hexadecimal digest or a UUID."""
    return _HASH.fullmatch(text) is not None and any(map(str.isalpha, text))


def is_random(text: str) -> bool:
    """Whether it looks generated: it keeps changing between digits, capitals and small letters."""
    if len(text) < 12 or " " in text:
        return False
    needed = len(text) / (5 if any(map(str.isdigit, text)) else 3)
    return is_hash(text) or _changes(text) >= max(needed, 6)


def is_plain(text: str) -> bool:
    """Whether it is nothing like a password: words, numbers, dates, short codes and file names are plain."""
    if is_path(text) and "://" not in text:
        return True
    return not _MIXED.search(_TIME_OR_COLOR.sub("", text)) and not any(map(is_random, text.split()))


def _changes(text: str) -> int:
    return len(_CHANGE_OF_KIND.findall(text))
