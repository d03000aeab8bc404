import json

import pytest

from agentkernel.world.browser import Browser
from tests.support.site import ref


def test_a_folder_of_pages_is_searched_and_browsed(tmp_path):
    (folder := tmp_path / "pages").mkdir()
    (folder / "a b.html").write_text(
        "<title>Otters</title>The otter eats crème. <a href=seal.html>Seals</a>", "utf-8"
    )
    (folder / "seal.html").write_text("<title>Seals</title><script>otter</script>The seal eats fish.")
    (folder / "old.txt").write_bytes("Le café".encode("cp1252"))
    (folder / ".hidden.txt").write_text("otter")
    (tmp_path / "outside.txt").write_text("otter")
    (folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    with Browser(tmp_path, search=folder, allow=[]) as browser:
        page = browser.search("what the otter eats")
        assert [line.label for line in page.lines if line.ref] == ['link "Otters"', 'link "Seals"']
        page = browser.click(ref(page, "Otters"))
        assert "crème" in page.text
        assert "fish" in browser.click(ref(page, "Seals")).text
        assert "old.txt" in browser.search("CAFÉ").text
        assert "Nothing was found" in browser.search("zebra").text
        for name in ("link.txt", "..%2Foutside.txt", ".hidden.txt"):
            assert "404" in browser.visit(f"http://pages.invalid/{name}").text


def test_searxng(site, tmp_path):
    found = [{"title": "<b>Tides</b>", "url": site.page("High at noon", "/tides"), "content": "A table"}]
    site.page(json.dumps({"results": [*found, {"title": "Script", "url": "javascript:alert(1)"}]}), "/search")
    with Browser(tmp_path, search=site.url) as browser:
        page = browser.search("tides & times")
        assert site.requests[0].query == {"q": "tides & times", "format": "json"}
        assert "Script" not in page.text
        assert "High at noon" in browser.click(ref(page, "<b>Tides</b>")).text
        assert "A table" in browser.back().text


def test_ddgs_is_the_default_and_results_keep_to_the_allow_list(internet, tmp_path, monkeypatch):
    found = [
        {"title": "News", "href": internet.url, "body": "Today"},
        {"title": "Other", "href": "http://a.test"},
    ]
    monkeypatch.setattr("ddgs.ddgs.DDGS._search_sync", lambda *_, **__: found)
    with Browser(tmp_path, allow=["news.test"]) as browser:
        text = browser.search("news").text
    assert "Today" in text
    assert "Other" not in text


@pytest.mark.parametrize("search", [lambda query: 1 / 0, lambda query: None, lambda query: ["text"]])
def test_a_search_that_fails_is_an_observation(tmp_path, search):
    with Browser(tmp_path, search=search) as browser:
        page = browser.search("anything")
    assert not page.ok
    assert page.notes[0].startswith("The search failed")
