"""Telling from the text of SQL, in any dialect, whether it writes and to which table."""

import re
from typing import NamedTuple

_LEXEME = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/)|(?P<text>'(?:[^']|'')*'|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$)"""
    r"""|"(?:[^"]|"")*"|`[^`]*`""",
    re.DOTALL,
)
_PART = r"""(?:"(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\]|[\w$#]+)"""
NAME = rf"{_PART}(?:\s*\.\s*{_PART})*"
# These can stand inside another statement: after WITH, EXPLAIN ANALYZE or PREPARE.
_CHANGES_ROWS = re.compile(
    rf"\b(?:(?:insert|replace|merge)\s+(?:(?:or\s+\w+|ignore)\s+)?into|delete\s+from(?:\s+only)?"
    rf"|update(?=\s+{NAME}(?:\s+(?:as\s+)?\w+)?\s+set\b))\s+({NAME})",
    re.IGNORECASE,
)
_DEFINES = re.compile(
    r"\s*(?:truncate(?:\s+table)?|(?:create|drop|alter|comment)\b[\w\s]*?\b"
    rf"(?:index\b.*?\bon|table|view|macro|function|sequence|type|schema|index))\s+"
    rf"(?:if\s+(?:not\s+)?exists\s+)?({NAME})",
    re.IGNORECASE | re.DOTALL,
)
_TEMPORARY = re.compile(r"\s*create\s+(?:or\s+replace\s+)?(?:local\s+)?temp(?:orary)?\b", re.IGNORECASE)
_READS = re.compile(
    r"[\s(]*(?:$|(?:select|with|from|values|table|show|desc|describe|explain|summarize|use|declare|fetch|close"
    r"|begin|start|commit|end|rollback|savepoint|release|set(?!\s+(?:global|persist|password))"
    r"|pragma(?!.*=)|alter\s+session)\b)"
    r"|\s*copy\b.*\bto\s+stdout\b",
    re.IGNORECASE | re.DOTALL,
)
_HIDDEN_WRITE = re.compile(
    r"\binto\b|\b(?:setval|nextval)\s*\(|^\s*explain\b.*\banaly[sz]e\b.*\bcreate\b", re.I | re.S
)


class Write(NamedTuple):
    verb: str
    table: str | None


def bare(sql: str, *, keep_text: bool = False) -> str:
    """`sql` without comments, and with its string literals emptied."""

    def replacement(found: re.Match[str]) -> str:
        return " " if found["comment"] else "''" if found["text"] and not keep_text else found[0]

    return _LEXEME.sub(replacement, sql)


def split(sql: str) -> list[str]:
    """The statements of a script, without comments."""
    return re.findall(r"""(?:'[^']*'|"[^"]*"|[^;])+""", bare(sql, keep_text=True))


def tables(statement: str) -> list[str]:
    """The names, as written, of what a bare statement defines or changes the rows of."""
    defined = _DEFINES.match(statement)
    return [defined[1]] if defined else _CHANGES_ROWS.findall(statement)


def parts(name: str) -> list[str]:
    """A qualified name's parts, unquoted and in lower case."""
    return [part.strip('"`[]').replace('""', '"').lower() for part in re.findall(_PART, name)]


def is_temporary(statement: str) -> bool:
    return _TEMPORARY.match(statement) is not None


def writes(sql: str) -> list[Write]:
    """A statement that is not known to be a read counts as a write."""
    found = []
    for statement in split(bare(sql)):
        names = tables(statement)
        is_read = _READS.match(statement) and not names and not _HIDDEN_WRITE.search(statement)
        if not is_read and not is_temporary(statement):
            verb = next(iter(re.findall(r"\w+", statement)), "SQL").upper()
            found += [Write(verb, name) for name in names] or [Write(verb, None)]
    return found
