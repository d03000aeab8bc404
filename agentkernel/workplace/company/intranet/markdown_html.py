"""Markdown as HTML. HTML in the source stays text, no image is loaded, and [[Title]] links to the wiki."""

import re
from functools import cache
from typing import Any
from urllib.parse import quote

from markdown_it import MarkdownIt
from markupsafe import Markup

_WIKI_LINK = re.compile(r"\[\[([^\[\]\n]{1,200})\]\]")
_ADDRESS = re.compile(r"(?i)https?:|mailto:|/(?!/)")


def markdown(source: str) -> Markup:
    return Markup(_parser().render(source))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return _ADDRESS.match(url) is not None


def _wiki_link(state: Any, silent: bool) -> bool:
    if not (found := _WIKI_LINK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("link_open", "a", 1).attrSet("href", f"/wiki/page/{quote(found[1].strip())}")
        state.push("text", "", 0).content = found[1]
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("js-default", {"html": False, "breaks": True}).disable("image")
    parser.inline.ruler.before("link", "wiki_link", _wiki_link)
    return parser
