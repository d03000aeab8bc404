"""The keys that this process knows of, and hiding them. They stay out of prompts, the store and exports."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import quote, unquote

from agentkernel.core.credentials import files, names, shapes, text, values
from agentkernel.core.credentials.names import SECRET_NAME as SECRET_NAME
from agentkernel.core.credentials.names import Confidence, Credential
from agentkernel.core.credentials.occurrences import occurs_as_data

T = TypeVar("T")
_Mark = tuple[int, int]
"""The identity and length of a value."""

HIDDEN = "[secret]"
MIN_KEY_LENGTH = 12  # shorter values ("EMPTY", "ollama") are placeholders, and also ordinary words
_MIN_PASSWORD_LENGTH = 6
# Settings whose values look random, and may well be in the data.
_IDENTIFIER = re.compile(
    r"(?i)(id|uuid|commit|sha\d*|hash|revision|version|model|name|bucket|dir|path|file)$"
)

_keys: set[str] = set()
"""Hidden wherever they occur. A value or file that holds one stays out of snapshots."""
_short_keys: set[str] = set()
"""Hidden where they are a whole word."""
_weak_passwords: set[tuple[str, str]] = set()
"""Names and values such as `DB_PASS=postgres`. The value is hidden only after its name."""
_guesses: dict[str, set[_Mark]] = {}
"""What variables hold now under a credential's name, each with the values that were searched for it."""


def remember(key: str | None) -> None:
    """Treat `key` as a secret for the rest of this process."""
    if key and len(key) >= MIN_KEY_LENGTH:
        _keys.add(key)


def known_keys() -> frozenset[str]:
    return frozenset(_keys)


def remember_environment(workspace: str | os.PathLike[str] = ".") -> None:
    """Remember the credentials in environment variables, and in key files such as the workspace's `.env`."""
    _remember_settings(os.environ.items(), in_key_file=False)
    for settings in files.settings_near(Path(os.path.abspath(workspace))):  # noqa: PTH100
        _remember_settings(settings, in_key_file=True)


def _remember_settings(settings: Iterable[tuple[str, str]], *, in_key_file: bool) -> None:
    for name, value in settings:
        for key in _setting_keys(name, value, in_key_file):
            if len(key) >= MIN_KEY_LENGTH:
                _keys.add(key)
            elif len(key) >= _MIN_PASSWORD_LENGTH and not names.is_word(key):
                _short_keys.add(key)
            elif key == value:
                _weak_passwords.add((name.removesuffix(":password"), key))


@lru_cache(1024)
def _setting_keys(name: str, value: str, in_key_file: bool) -> set[str]:
    """The credentials in a setting, in each spelling that they may be printed in."""
    keys = {credential.text for credential in values.credentials(name, value)}
    if "://" in value:
        parts = re.split(r"[/:@?&=.]", value) if in_key_file and not _IDENTIFIER.search(name) else []
        keys.update(filter(names.is_random, parts))
    elif _is_key_setting(name, value, in_key_file):
        keys.add(value)
    return {spelled for key in keys for spelled in (key, unquote(key), quote(key, safe=""), repr(key)[1:-1])}


def _is_key_setting(name: str, value: str, in_key_file: bool) -> bool:
    """A setting needs less evidence than a variable, as it is seldom a piece of data."""
    if names.is_placeholder(value) or names.is_path(value):
        return False
    is_long = len(value) >= MIN_KEY_LENGTH
    if names.suggests_credential(name):
        is_token = is_long and name.lower().endswith("token")
        return is_token or not names.is_plain(value) or (len(value) >= 20 and not names.is_word(value))
    is_code = is_long and value.isalnum() and not names.is_plain(value)
    return in_key_file and not _IDENTIFIER.search(name) and (is_code or names.is_random(value))


def is_secret(name: object, value: object) -> bool:
    """Whether a variable is a credential, or small settings with one in them."""
    found = _texts(name, value)
    return bool(_credentials(found)) or any(_holds_key(item) for _, item in found)


def remember_variables(namespace: Mapping[str, object]) -> list[str]:
    """Returns the names of the variables that hold credentials, which are hidden in text from now on.

    What is only guessed from a name is not hidden if it is also in the data, and is forgotten when the next
    call does not find it. So pass all the variables at once. A call with only members, such as
    `settings.DB_PASS`, adds to the one before it.
    """
    global _guesses
    _remember_settings(os.environ.items(), in_key_file=False)  # code may have loaded more
    variables = dict(namespace)
    texts = {name: _texts(name, value) for name, value in variables.items()}
    found = {name: _credentials(texts[name]) for name in variables}
    data = [value for name, value in variables.items() if not found[name]]
    # Under a name like `password`, a small value that holds the same text is a copy.
    large_data = [value for name, value in variables.items() if not texts[name]]
    has_variables = not all(re.search(r"[.\[]", str(name)) for name in variables)
    guesses = {} if has_variables else dict(_guesses)
    for word, is_likely in {(c.text, c.confidence is Confidence.LIKELY) for c in _guessed(found.values())}:
        searched = _guesses.get(word, set())
        if not _is_data(word, large_data if is_likely else data, searched):
            guesses[word] = searched
    _guesses = guesses
    return [
        name
        for name in variables
        if any(credential.confidence is not Confidence.POSSIBLE for credential in found[name])
        or any(_holds_key(item) or any(word in item for word in guesses) for _, item in texts[name])
    ]


def _guessed(found: Iterable[list[Credential]]) -> list[Credential]:
    """The uncertain credentials that are unusual enough to be hidden wherever they are printed."""
    return [
        credential
        for credential in chain.from_iterable(found)
        if credential.confidence is not Confidence.CERTAIN
        if len(credential.text) >= _MIN_PASSWORD_LENGTH and not names.is_word(credential.text)
    ]


def _texts(name: object, value: object) -> list[tuple[str, str]]:
    try:
        return list(values.texts(name if type(name) is str else "", value))
    except RuntimeError:  # another thread is changing it, so it is no settings
        return []


def _credentials(texts: list[tuple[str, str]]) -> list[Credential]:
    found: list[Credential] = []
    for name, item in texts:
        found += (credentials := values.credentials(name, item))
        if credentials and names.is_word(item) and "pass" in name.lower():
            _weak_passwords.add((name, item))
    remember_certain(found)
    return names.without_columns(found)


def remember_certain(credentials: Iterable[Credential]) -> None:
    """Remember those that cannot be anything else, so that their copies are hidden too."""
    for credential in credentials:
        if credential.confidence is Confidence.CERTAIN:
            remember(credential.text)


def _holds_key(item: str) -> bool:
    return item in _short_keys or (len(item) >= MIN_KEY_LENGTH and any(key in item for key in tuple(_keys)))


def _is_data(word: str, candidates: list[Any], searched: set[_Mark]) -> bool:
    """Whether `word` is data in one of the candidates. `searched` is kept up to date, and saves searching."""
    marks = {
        (id(value), len(value) if type(value) in (list, dict, set) else 0): value for value in candidates
    }
    if any(occurs_as_data(word, value) for mark, value in marks.items() if mark not in searched):
        return True
    searched.clear()
    searched.update(marks)
    return False


def redact(value: T) -> T:
    """Hide known keys and key-shaped text in a string, or anywhere in JSON-like data."""
    return cast(T, _redact(value))


def redact_source(code: str) -> str:
    """As `redact`, and also hide what the code uses as a credential: `password = "..."`."""
    return redact(hide(code, [span for span, _ in text.in_code(code)]))


def hide(content: str, spans: Iterable[shapes.Span]) -> str:
    """`content` with these parts of it hidden. They may overlap."""
    pieces, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += [content[position:start], HIDDEN]
        position = max(position, end)
    return "".join([*pieces, content[position:]])


def hide_words(content: str, words: Iterable[str]) -> str:
    """`content` with these hidden, except inside a longer word."""
    for word in sorted((word for word in words if word in content), key=lambda word: (-len(word), word)):
        content = re.sub(rf"(?:(?<![^\W_])|(?<=\\[nt])){re.escape(word)}(?![^\W_])", HIDDEN, content)
    return content


def _redact(value: Any) -> Any:
    if isinstance(value, str):
        return _redact_text(value) if len(value) >= _MIN_PASSWORD_LENGTH else value
    if isinstance(value, dict):
        # A short name is left, or a weak password that is also a word could rename a step's details.
        return {
            (name if len(str(name)) < MIN_KEY_LENGTH else _redact(name)): _redact(item)
            for name, item in value.items()
        }
    if isinstance(value, (list, tuple)):
        return [_redact(item) for item in value]
    return value


def _redact_text(content: str) -> str:
    if len(content) >= MIN_KEY_LENGTH:
        # The longest first, as one key may be part of another.
        for key in sorted((key for key in tuple(_keys) if key in content), key=len, reverse=True):
            content = content.replace(key, HIDDEN)
        if spans := shapes.spans(content):
            content = hide(content, spans)
    if _short_keys or _guesses:
        content = hide_words(content, [*_short_keys, *_guesses])
    for name, password in tuple(_weak_passwords):
        if password in content and name in content:
            label = rf"""{re.escape(name)}(?:["']?\s*[=:]\s*|["'], | )["']?"""
            content = re.sub(rf"({label}){re.escape(password)}(?!\w)", rf"\1{HIDDEN}", content)
    return content
