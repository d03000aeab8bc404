"""Credentials that are written out in settings or in code, as in `password: ...` and `auth=("me", "...")`."""

import re
import sys
from collections.abc import Iterator

from agentkernel.core.credentials import shapes
from agentkernel.core.credentials.names import (
    COLLECTION_NAME,
    LOGIN_NAME,
    Confidence,
    Credential,
    is_hash,
    is_path,
    is_placeholder,
    is_plain,
    is_random,
    is_word,
    mentions_credentials,
    named,
)
from agentkernel.core.credentials.shapes import Span

Found = Iterator[tuple[Span, Credential]]

_CONTEXT = 200
_NAME_CONTEXT = 70
_MAX_READ_WHOLE = 4096
_QUOTED_ENTRY = re.compile(r"""(?<![\w-])([\w-]{2,60}+)["']?\]? ?[=:] ?(["'])([^"'\n]{1,400})\2""")
_ENTRY = re.compile(
    r"""^[ \t]*(?:- |export |[%!]\w+ )?(?:\S*:(?=_))?([\w.-]+)[ \t]*[=:][ \t]*"""
    r"""(?:(["'])(.+?)\2|([^\s"'].*?))(?:[ \t]{1,80}\#.*)?[ \t\r]?$""",
    re.MULTILINE,
)
_PARAMETER = re.compile(r"""(?<![\w-])([\w-]{2,40})=([^\s;&,)"'\\]+)|<([\w-]{2,40})>([^<\s]+)</""")
_IS_CODE = re.compile(r"^[ \t]*(?:def|class|import|from|return|function|const|let|var|func) ", re.MULTILINE)
_EXPRESSION = re.compile(r"[A-Za-z_][\w.]*[(\[].*|[a-z_]+(?:\.\w+)+\)*|[a-z]+(?:_[a-z]+)+\d?\)*|[!*&|>{]\S*")

_LITERAL = re.compile(r"""(?<!\w)[rbfuRBFU]{0,2}("|')((?:\\.|(?!\1)[^\\\n])*)(?:\1|$)""", re.MULTILINE)
_GIVEN_NAME = re.compile(
    r"""(?<![\w-])([\w-]+)(?:["']\]?|: ?[\w.\[\] |]+?)?\s*(?:[=!:]?=|:)\s*(?:\(\s*|\w*Secret\w*\()?$"""
    r"""|(?:env|get|set|setdefault|option|config|header)\(\s*"""
    r"""(?:["'][\w-]+["'],\s*)?["']([\w-]+)["'](?:,\s*(?:default=)?|\) or )$"""
)
_GIVEN_PAIR = re.compile(r"""(?<!\w)(\w+)["']?\]?\s*[=:]\s*[(\[][^(),]+,\s*$""")
_GIVEN_COLLECTION = re.compile(r"""(?<!\w)(\w+)["']?\]?\s*[=:]\s*[(\[{][^()\[\]{}]*$""")
_CALL = re.compile(r"(?<!\w)(\w+)\(((?:[^()]|\([^()]*\))*,)?\s*$")
_LOGIN_WORD = re.compile(r"auth(?!or)|login|cred|words|secrets|keys|tokens|cookies", re.IGNORECASE)
_EMAIL = re.compile(r"@[\w-]+\.[a-z]")
_SIGNS_IN = re.compile(r"(?i)(log_?in|sign_?in|auth|authenticate|credentials?|set_password|secretstr)$")
_CONNECTS = re.compile(r"(?i)connect|client|ftp|smtp|api")
_OPTION = re.compile(
    r"""(?:\s--([\w-]+)[ =]|%(?:set_)?env (\w+) |["'\s]([\w-]+): (?=(?:\w+ )?[^\s"']+["'])(?:\w+ )?)"""
    r"""([^\s"']+)"""
)
_COMMAND_PASSWORD = re.compile(
    r"""(?:\s(?:-u|--user) ["']?[^\s:]+:"""
    r"""|\b(?:(?:mysql\w*|login|sshpass) (?:.{0,80}? )?-p ?)["']?)([^\s"']+)"""
)
_LOGIN_AT_HOST = re.compile(r"(?!mailto:)\w+[:/]([^\s/@]+)@[a-zA-Z][\w.:/()-]*")  # as Oracle and Go write it
_WORD = re.compile(r"[\w+/.=-]{16,}")
_ASSIGNED_DATA = re.compile(
    r"""^[ \t]*\w[\w, ]*(?::[^=\n]+)?= *(?:[(\[{][^=]*?[)\]}][ \t]*$|[rb]?["'].*)""", re.MULTILINE
)


def entries(text: str) -> Iterator[tuple[str, str]]:
    """The names and values of the `name = value` and `name: value` lines of an INI or YAML file."""
    return ((match[1], match[3] or match[4]) for match in _ENTRY.finditer(text))


def in_settings(text: str) -> Found:
    """Credentials in a small file or a string, which may be settings, code or prose."""
    yield from _shaped(text)
    if (login := _LOGIN_AT_HOST.fullmatch(text)) and not is_plain(login[1]):
        yield from _if_named("password", login, 1)
    if " -" in text:
        yield from _commands(text)
    if not any(sign in text for sign in ("=", ":", "(", "</")) or not mentions_credentials(text):
        return
    is_code = _IS_CODE.search(text) is not None
    for span, credential in _literals(text) if len(text) <= _MAX_READ_WHOLE else _quoted_entries(text):
        if not (is_code and is_word(credential.text)):
            yield span, credential
    if not is_code:
        yield from _unquoted_entries(text)
        yield from _parameters(text)


def in_code(code: str) -> Found:
    """Credentials in Python, magics and shell commands, even if the code does not parse."""
    yield from _shaped(code)
    yield from _literals(code)
    for literal in _LITERAL.finditer(code):
        yield from _parameters(code, *literal.span(2))
    if code.startswith("%%") or '"""' in code or "'''" in code:
        yield from (found for found in _unquoted_entries(code) if not is_word(found[1].text))
    for line in re.finditer(r"(?m)^[ \t]*(?:[!%]|export ).*|#.*", code):
        yield from _parameters(code, *line.span())
    yield from _commands(code)


def generated_words(text: str) -> list[Span]:
    """Words that look like a key whatever they are called. Digests and UUIDs are taken for data."""
    return [
        word.span()
        for word in _WORD.finditer(text)
        if is_random(word[0]) and not is_hash(word[0]) and not is_path(word[0]) and "//" not in word[0]
    ]


def assigned_oddities(code: str) -> list[Span]:
    """Strings that could be passwords, among those that `code` puts straight into variables."""
    return [
        literal.span(2)
        for assignment in _ASSIGNED_DATA.finditer(code)
        for literal in _LITERAL.finditer(code, *assignment.span())
        if not is_plain(literal[2]) and not re.search(r"\s|://", literal[2])
    ]


def _shaped(text: str) -> Found:
    for start, end in shapes.spans(text):
        secret = text[start:end].strip("'")
        is_certain = is_random(secret) or len(secret) >= 20
        if not is_placeholder(secret):
            yield (start, end), Credential(secret, Confidence.CERTAIN if is_certain else Confidence.LIKELY)


def _commands(text: str) -> Found:
    """Passwords on command lines. A plain word there is as likely to be from a manual."""
    for match in _OPTION.finditer(text):
        if not is_plain(match[4]):
            yield from _if_named(match[1] or match[2] or match[3], match, 4)
    for match in _COMMAND_PASSWORD.finditer(text):
        if not is_plain(match[1]):
            yield from _if_named("password", match, 1)


def _unquoted_entries(text: str) -> Found:
    for match in _ENTRY.finditer(text):
        # "Secret: the butler did it" is prose.
        if match[4] and len(match[4].split()) <= 1 + (match[1].lower() == "authorization"):
            yield from _if_named(match[1], match, 4)


def _parameters(text: str, start: int = 0, end: int = sys.maxsize) -> Found:
    for match in _PARAMETER.finditer(text, start, end):
        yield from _if_named(match[1] or match[3], match, 2 if match[1] else 4)


def _if_named(name: str, match: re.Match[str], group: int) -> Found:
    if (credential := named(name, match[group])) and not _EXPRESSION.fullmatch(match[group]):
        yield match.span(group), credential


def _quoted_entries(text: str) -> Found:
    """Much faster than `_literals`, for a long text, which is probably data."""
    for match in _QUOTED_ENTRY.finditer(text):
        if credential := named(match[1], match[3]):
            yield match.span(3), credential


def _literals(code: str) -> Found:
    for literal in _LITERAL.finditer(code):
        text, before = literal[2], code[max(literal.start() - _CONTEXT, 0) : literal.start()]
        is_dict_key = code.startswith(":", literal.end()) and not before.rstrip().endswith("=")
        is_computed = literal[0][0] in "fF" and "{" in text
        if is_dict_key or is_computed or is_placeholder(text):
            continue
        name = "password" if _is_used_as_password(text, before) else _given_name(before[-_NAME_CONTEXT:])
        if name and (credential := named(name, text)):
            yield literal.span(2), credential


def _is_used_as_password(literal: str, before: str) -> bool:
    """Whether the code before a string makes it part of a login, as `ftp.login("me", ` does."""
    if _LOGIN_WORD.search(before):
        if (pair := _GIVEN_PAIR.search(before)) and LOGIN_NAME.search(pair[1]):
            return True
        if (items := _GIVEN_COLLECTION.search(before)) and COLLECTION_NAME.search(items[1]):
            return not is_plain(literal) and not _EMAIL.search(literal)
    if "(" not in before or " " in literal or _EMAIL.search(literal) or not (call := _CALL.search(before)):
        return False
    is_first = call[2] is None
    if _SIGNS_IN.search(call[1]):
        return not (is_first and is_plain(literal))
    return bool(_CONNECTS.search(call[1])) and (is_random(literal) if is_first else not is_plain(literal))


def _given_name(before: str) -> str | None:
    given = _GIVEN_NAME.search(before) if mentions_credentials(before) else None
    return given[1] or given[2] if given else None
