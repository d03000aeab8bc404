"""Every relative link and every mention of a page leads somewhere, and every page can be found."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, ROOT, Page, name_of

MENTIONING = (
    "CHANGELOG.md",
    "agentkernel/**/*.py",
    "benchmarks/**/*.py",
    "extensions/server/**/*.py",
    "notebooks/course/**/*.py",
    "scripts/*",
)


def broken_links(page):
    for line, link in page.links:
        address = urlsplit(link)
        if address.scheme:
            continue
        target = page.path.parent / unquote(address.path) if address.path else page.path
        anchor = unquote(address.fragment) if target.suffix == ".md" else ""
        if not target.exists() or (anchor and anchor not in Page(target).anchors):
            yield f"line {line}: {link}"


@pytest.mark.parametrize("path", PAGES, ids=name_of)
def test_a_pages_links_resolve(path):
    assert list(broken_links(Page(path))) == []


def broken_mentions(text):
    for page, anchor in re.findall(r"\b(docs/[\w-]+\.md)(?:#([\w-]+))?", text):
        if not (ROOT / page).exists() or (anchor and anchor not in Page(ROOT / page).anchors):
            yield f"{page}#{anchor}" if anchor else page


@pytest.mark.parametrize("pattern", MENTIONING)
def test_the_pages_that_other_files_mention_exist(pattern):
    paths = [path for path in ROOT.glob(pattern) if path.is_file()]
    assert paths
    broken = [(name_of(path), page) for path in paths for page in broken_mentions(path.read_text("utf-8"))]
    assert broken == []


def test_a_broken_mention_is_found():
    text = "See docs/absent.md, docs/README.md, docs/README.md#the-manual and ../docs/README.md#absent."
    assert list(broken_mentions(text)) == ["docs/absent.md", "docs/README.md#absent"]


def test_the_index_lists_every_page_and_lesson():
    index = ROOT / "docs" / "README.md"
    listed = {(index.parent / link.partition("#")[0]).resolve() for _, link in Page(index).links}
    due = {*index.parent.glob("*.md"), *(ROOT / "notebooks").glob("[0-9][0-9]-*.ipynb")} - {index}
    assert {path.resolve() for path in due} - listed == set()


def test_a_broken_link_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# `fork` and C++\n\n# Limits\n\n# Limits\n\n```\n# Code\n```\n")
    (tmp_path / "page.md").write_text(
        "[a](other.md#fork-and-c) [b](other.md#limits-1) [c](https://example.org/absent)\n\n"
        "[d](absent.md) [e](other.md#code)\n\n| f |\n|---|\n| [g](#absent) ![h](absent.png) |\n"
    )
    assert list(broken_links(Page(tmp_path / "page.md"))) == [
        "line 3: absent.md",
        "line 3: other.md#code",
        "line 7: #absent",
        "line 7: absent.png",
    ]
