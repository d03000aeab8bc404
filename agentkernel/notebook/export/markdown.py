"""Turns untrusted text into the source of a Markdown cell, with no HTML and no image in it.

Viewers disagree on where code begins and ends, so nothing here is safe only for being inside backticks,
except a fenced block that is written afresh, alone at the top level.
"""

import re

from markdown_it import MarkdownIt

from agentkernel.core.text import well_formed
from agentkernel.models.parsing import Block

_ACTIVE = re.compile(
    r"<|(?<=!)\[|(?<=\])(?:\((?!https?://)|:)"  # a tag, an image, a link that is not to the web
    r"|`(?=``)|~(?=~~)|(?<!\\)\\+(?=[\[(]|begin)"  # what opens a fence or a formula
)
_DOLLARS = re.compile(r"(?:(?<!\\)\\+)?(\$+(?:[\d.,]*\d)?)")
_CODE_SPAN = re.compile(r"(?<!`)(`+)([^`\n]+)\1(?!`)")
_SIGNS = re.compile(r"[&*\[\]\\`|#~]|(?<![^\W_])_|_(?![^\W_])")


def safe_markdown(text: str) -> str:
    """Sanitise Markdown. Emphasis, lists, tables, code and web links keep their meaning."""
    text = re.sub(r"\r\n?", "\n", well_formed(text))
    lines, parts, done = text.split("\n"), [], 0
    for token in MarkdownIt("js-default").parse(text):
        if token.type in ("fence", "code_block") and token.map:
            language = token.info.strip().partition(" ")[0]
            parts.append(_sanitized("\n".join(lines[done : token.map[0]])))
            parts.append(
                fenced(token.content, language if language in ("python", "sh", "json", "sql") else "")
            )
            done = token.map[1]
    parts.append(_sanitized("\n".join(lines[done:])))
    return "\n\n".join(part.strip("\n") for part in parts if part.strip())


def escaped(text: str) -> str:
    """Return the text on one line, with all Markdown escaped."""
    return _without_markup(_SIGNS.sub(_entity, " ".join(well_formed(text).split())))


def fenced(text: str, language: str = "") -> str:
    return str(Block(language or "text", well_formed(text).strip("\n")))


def _sanitized(text: str) -> str:
    def span(match: re.Match[str]) -> str:  # inside backticks, an escape would be shown as it is written
        return _SIGNS.sub(_entity, match[2]) if _without_markup(match[2]) != match[2] else match[0]

    return _without_markup(_CODE_SPAN.sub(span, text))


def _without_markup(text: str) -> str:
    # As code, a price is no formula. Viewers share no other way to say so.
    return _ACTIVE.sub(_entity, _DOLLARS.sub(r"`\1`", text))


def _entity(match: re.Match[str]) -> str:
    return "".join("&lt;" if sign == "<" else f"&#{ord(sign)};" for sign in match[0])
