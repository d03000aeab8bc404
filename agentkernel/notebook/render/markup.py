"""Renders untrusted text as safe HTML, with no script, style or remote image."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from html import escape
from typing import Any

import nh3
from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from agentkernel.core.text import well_formed
from agentkernel.core.views.presentation import Content, Named, Picture, Table, Tag

MAX_TAGS = 20_000  # the time to parse HTML grows with the square of its depth

_OPENING_TAG = re.compile("<[A-Za-z]")
_LANGUAGES = {"python": "python", "py": "python", "sh": "bash", "bash": "bash", "json": "json", "sql": "sql"}
_FENCE = re.compile(r"`{3,}[\w+-]*$", re.MULTILINE)
_FENCED = re.compile(r"^(`{3,})(\w*)\n(.*?)\n\1$", re.MULTILINE | re.DOTALL)
_SCHEMES = ("http", "https", "mailto")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]+")
# These reorder what the eye sees, so that code can seem to say what it does not.
_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img", "map", "area", "details", "summary"},
    attributes={"a": {"href"}, "td": {"colspan", "rowspan"}, "th": {"colspan", "rowspan"}},
    url_schemes=set(_SCHEMES),
    url_relative="deny",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def text(value: object) -> str:
    return escape(well_formed(str(value)))


def preformatted(value: str) -> str:
    return f"<pre>{text(in_order(value))}</pre>" if value.strip() else ""


def code(source: str, language: str) -> str:
    name = _LANGUAGES.get(language.lower())
    if name is None:
        return preformatted(source)
    lexer = get_lexer_by_name(name, ensurenl=False)
    spans = highlight(in_order(well_formed(source)), lexer, HtmlFormatter(nowrap=True))
    return f'<pre class="highlight">{spans.rstrip()}</pre>'


def with_code(source: str) -> str:
    """Render plain text, with each fenced block in it as code."""
    parts, position = [], 0
    for block in _FENCED.finditer(source):
        parts += [preformatted(source[position : block.start()].strip("\n")), code(block[3], block[2])]
        position = block.end()
    return "".join([*parts, preformatted(source[position:].strip("\n"))])


def without_fences(source: str) -> str:
    return _FENCE.sub("", source)


def markdown(source: str) -> str:
    """Render Markdown. HTML in the source is shown as it was written, and an image becomes a link."""
    return f'<div class="ak-prose">{_parser().render(well_formed(source))}</div>'


def sanitised(html: str) -> str:
    if len(_OPENING_TAG.findall(html)) > MAX_TAGS:
        return note(f"An output with more than {MAX_TAGS:,} HTML tags is not shown.")
    return f'<div class="ak-prose ak-output">{_CLEANER.clean(well_formed(html))}</div>'


def picture(
    bundle: Mapping[str, Any], mimes: Sequence[str] = ("image/png", "image/jpeg")
) -> tuple[str, str] | None:
    """The type and base64 data of a MIME bundle's picture."""
    for mime in mimes:
        if isinstance(data := bundle.get(mime), str) and _BASE64.fullmatch(data):
            return mime, data
    return None


def image(mime: str, data: str, description: object) -> str:
    return f'<img class="ak-picture" src="data:{mime};base64,{data}" alt="{text(description)}">'


def drawing(svg: str) -> str:
    """Render an SVG as an image, in which it runs no script and loads nothing."""
    return image("image/svg+xml", b64encode(svg.encode(errors="replace")).decode(), "Drawing")


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Render a table whose cells are HTML already."""
    head = "".join(f"<th>{text(heading)}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def cards(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Render a table with many columns. Where it is narrow, each row becomes a card of labelled values."""
    labelled = (
        [
            cell and f'<div data-label="{text(name)}">{cell}</div>'
            for name, cell in zip(headings, row, strict=True)
        ]
        for row in rows
    )
    return f'<div class="ak-cards">{table(headings, labelled)}</div>'


def tag(label: object, tone: str = "") -> str:
    """Render a badge. `tone` is `good`, `warn` or `bad`."""
    return f'<span class="ak-tag{f" ak-{tone}" if tone else ""}">{text(label)}</span>'


def note(words: str) -> str:
    return f'<p class="ak-note">{text(words)}</p>'


def content(parts: Content) -> str:
    """Render what a driver shows in a tab of its own."""
    return "".join(note(part) if isinstance(part, str) else _rendered(part) for part in parts)


def _rendered(part: str | Tag | Named | Table | Picture) -> str:
    match part:
        case Table(headings, rows):
            return table(headings, ([_rendered(cell) for cell in row] for row in rows))
        case Picture(png, description):
            return image("image/png", b64encode(png).decode(), description)
        case Tag(label, tone):
            return tag(label, tone)
        case Named(name, words):
            return f"<b>{text(name)}</b> {text(words)}"
    return text(part)


def in_order(source: str) -> str:
    """`source` with the characters that reorder text spelled out."""
    return _REORDERING.sub(lambda match: f"\\u{ord(match[0]):04x}", source)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(tuple(f"{scheme}:" for scheme in _SCHEMES))


@cache
def _parser() -> MarkdownIt:
    def fence(renderer: Any, tokens: Any, position: int, *_: object) -> str:
        token = tokens[position]
        return code(token.content.rstrip("\n"), token.info.strip().partition(" ")[0])

    def link(renderer: Any, tokens: Any, position: int, *_: object) -> str:
        return f'<a href="{text(tokens[position].attrs["href"])}" target="_blank" rel="noopener noreferrer">'

    parser = _Parser("js-default", {"html": False, "breaks": True}).disable("image")
    parser.add_render_rule("fence", fence)
    parser.add_render_rule("link_open", link)
    return parser
