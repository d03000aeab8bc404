"""Markdown cells, as two parsers that allow HTML would render them."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from nbconvert.filters.markdown import markdown2html

from agentkernel.notebook.export.markdown import escaped, safe_markdown

PIECES = [
    *("<img src=x>", "<script>", "![a](http://x.invalid/a)", "![a]", "[a]: http://x.invalid", "!", "[a]"),
    *("(javascript:x)", "`", "```", "~~~", "$", "$$", "\\", "\\[", "\\begin{a}", "\\end{a}"),
    *("\n", "\n\n", "\r", "    ", "> ", "- ", "|", " "),
]
RENDERERS = [MarkdownIt("commonmark").enable("table").render, markdown2html]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_text_becomes_html_an_image_or_a_script_link(text):
    for render in RENDERERS:
        for source in (safe_markdown(text), escaped(text)):
            assert not re.search('<img|<script|href="javascript', render(source))


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**a** and `b_c`", "<strong>a</strong> and <code>b_c</code>"),
        ("`a<b` costs $5", "a&lt;b costs <code>$5</code>"),
        ("[docs](https://x.invalid)", '<a href="https://x.invalid">docs</a>'),
        ("1. Run\n   ```python\n   a < b\n   ```", '<code class="language-python">a &lt; b'),
        ("| a |\n|---|\n| 1 |", "<td>1</td>"),
    ],
)
def test_ordinary_markdown_keeps_its_meaning(text, html):
    assert html in RENDERERS[0](safe_markdown(text))


def test_a_long_line_of_backslashes_is_read_in_one_pass():
    line = "\\" * 200_000
    assert safe_markdown(line) == line
    assert safe_markdown("\\\\[ \\\\$5") == "&#92;&#92;[ `$5`"
