"""The manual's pages, as their blocks, inline code, links and anchors."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_parse = cache(MarkdownIt().enable("table").parse)
_MARK = re.compile(r"<!--\s*(?:not run:\s*(?P<excuse>\S.*?)|saved as\s+(?P<file>\S+))\s*-->\s*", re.DOTALL)
_LANGUAGES = {"py": "python", "ipython": "python", "bash": "sh", "shell": "sh"}


@dataclass
class Block:
    line: int
    language: str
    text: str
    excuse: str | None = None
    """Why it is not run."""
    file: str | None = None
    """Where it is saved, instead of being run."""

    @property
    def commands(self):
        """The words of each `agentkernel` command, up to any pipe."""
        lines = self.text.replace("\\\n", " ").splitlines() if self.language == "sh" else []
        commands = [shlex.split(line, comments=True) for line in lines if line.startswith("agentkernel ")]
        return [words[1 : words.index("|") if "|" in words else None] for words in commands]


class Page:
    def __init__(self, path):
        self.path = path
        self._tokens = _parse(path.read_text("utf-8"))

    @property
    def blocks(self):
        blocks = []
        for before, token in zip([None, *self._tokens], self._tokens, strict=False):
            if token.type == "fence":
                mark = before and before.type == "html_block" and _MARK.fullmatch(before.content)
                language = token.info.strip() or ("python" if token.content.startswith("%") else "")
                marks = mark.groupdict() if mark else {}
                blocks.append(
                    Block(token.map[0] + 1, _LANGUAGES.get(language, language), token.content, **marks)
                )
        return blocks

    @property
    def examples(self):
        """The blocks that there is something to do with."""
        return [
            block
            for block in self.blocks
            if not block.excuse and (block.file or block.commands or block.language in ("python", "output"))
        ]

    @property
    def inline_code(self):
        return [(line, token.content) for line, token in self._inline("code_inline")]

    @property
    def links(self):
        tokens = self._inline("link_open", "image")
        return [(line, token.attrs.get("href") or token.attrs.get("src", "")) for line, token in tokens]

    @property
    def anchors(self):
        """As GitHub makes them."""
        seen, anchors = Counter(), set()
        for opening, heading in zip(self._tokens, self._tokens[1:], strict=False):
            if opening.type == "heading_open":
                words = "".join(token.content for token in heading.children)
                anchor = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
                anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
                seen[anchor] += 1
        return anchors

    def _inline(self, *types):
        line = 0
        for token in self._tokens:
            line = token.map[0] + 1 if token.map else line
            yield from ((line, child) for child in token.children or () if child.type in types)


def name_of(path):
    return path.relative_to(ROOT).as_posix()
