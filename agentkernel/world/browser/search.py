"""Web search through the configured provider, and the result and document pages that we generate."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode
from urllib.request import urlopen

from agentkernel.core.text import one_line
from agentkernel.world.browser.guard import ActionError, Endpoint
from agentkernel.world.browser.settings import Settings
from agentkernel.world.documents.decoding import encoding_of
from agentkernel.world.files.handles import read_bytes

# These names never resolve: the browser answers for them itself.
RESULTS_SITE = "http://search.invalid/"
FOLDER_SITE = "http://pages.invalid/"

MAX_RESULTS = 8
_MAX_BYTES = 5_000_000
_PAGE_SUFFIXES = (".html", ".htm", ".txt", ".md")


class Result(NamedTuple):
    title: str
    url: str
    snippet: str


def results(settings: Settings, query: str) -> list[Result]:
    source = settings.search
    try:
        if callable(source):
            found = source(query)
        elif isinstance(source, Path):
            found = _folder(source, query)
        elif source == "ddgs":
            found = _ddgs(query, settings.timeout)
        else:
            found = _searxng(source, query, settings.timeout)
        listed = [_result(item) for item in islice(found, 10 * MAX_RESULTS)]
    except Exception as error:  # a search service or a person's function can fail in any way
        raise ActionError(
            f"The search failed: {type(error).__name__}: {one_line(str(error), 200)}"
        ) from error
    return [result for result in listed if re.match("https?://", result.url) and Endpoint.of(result.url).host]


def results_page(query: str, found: list[Result]) -> str:
    items = "".join(
        f'<p><a href="{escape(url)}">{escape(title)}</a><p>{escape(url)} {escape(snippet)}'
        for title, url, snippet in found[:MAX_RESULTS]
    )
    return _page(f"Search: {query}", items or "<p>Nothing was found.")


def document_page(title: str, text: str) -> str:
    return _page(title, "".join(f"<p>{escape(line)}" for line in text.splitlines() if line.strip()))


def _page(title: str, body: str) -> str:
    return f"<!doctype html><meta charset=utf-8><title>{escape(title)}</title>{body}"


def _result(item: Mapping[str, Any]) -> Result:
    url = str(item.get("url") or item.get("href") or "")
    snippet = item.get("snippet") or item.get("content") or item.get("body") or ""
    return Result(one_line(str(item.get("title") or url), 120), url, one_line(str(snippet), 240))


def _ddgs(query: str, timeout: float) -> Iterable[Mapping[str, Any]]:
    from ddgs import DDGS

    return DDGS(timeout=math.ceil(timeout)).text(query, max_results=MAX_RESULTS)


def _searxng(server: str, query: str, timeout: float) -> Iterable[Mapping[str, Any]]:
    base = server.rstrip("/").removesuffix("/search")
    with urlopen(f"{base}/search?{urlencode({'q': query, 'format': 'json'})}", timeout=timeout) as response:
        return list(json.loads(response.read(_MAX_BYTES))["results"])


def _folder(folder: Path, query: str) -> Iterable[Mapping[str, Any]]:
    """Search a folder of pages. Rarer words count for more."""
    paths = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() in _PAGE_SUFFIXES]
    pages = {path: _title_and_text(path) for path in paths if path.is_file() and is_page(folder, path)}
    counts = {path: Counter(_words(" ".join(page))) for path, page in pages.items()}
    weights = {
        word: math.log(1 + len(pages) / holders)
        for word in _words(query)
        if (holders := sum(word in count for count in counts.values()))
    }
    scores = {
        path: sum(weight * count[word] / (count[word] + 1) for word, weight in weights.items())
        for path, count in counts.items()
    }
    for path in sorted(filter(scores.get, scores), key=lambda path: -scores[path]):
        title, text = pages[path]
        rarest = max(filter(counts[path].get, weights), key=weights.__getitem__)
        start = text.rfind(" ", 0, max(text.casefold().find(rarest) - 60, 0)) + 1
        url = FOLDER_SITE + quote(path.relative_to(folder).as_posix())
        yield {"title": title, "url": url, "snippet": text[start:]}


def is_page(folder: Path, path: Path) -> bool:
    """Whether `path` belongs to the folder: it is not hidden, and no link leads it outside."""
    path = path.resolve()
    return path.is_relative_to(folder) and not any(p.startswith(".") for p in path.relative_to(folder).parts)


def _title_and_text(path: Path) -> tuple[str, str]:
    data = read_bytes(path, _MAX_BYTES)
    text = data.decode(encoding_of(data) or "utf-8", errors="replace").lstrip("\ufeff")
    if path.suffix.lower() not in (".html", ".htm"):
        return path.name, " ".join(text.split())
    import turbohtml

    page = turbohtml.parse(text)
    title = found.text if (found := page.find("title")) else path.name
    return title, " ".join(" ".join(page.remove("script, style, title").strings).split())


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
