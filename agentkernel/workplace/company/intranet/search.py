"""Searches the intranet. It replaces web search in a team's browser."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

from agentkernel.core.text import one_line
from agentkernel.workplace.company.errors import Unavailable
from agentkernel.workplace.company.records import HOST
from agentkernel.workplace.company.services.wiki import relevance
from agentkernel.workplace.company.session import CompanyLike, Session

MAX_HITS = 10


def hits(company: CompanyLike, login: str, query: str) -> list[dict[str, str]]:
    words = query.casefold().split()
    scored = [
        (relevance(words, title, text), title, path, text)
        for title, path, text in _pages(company.login(login))
    ]
    return [
        {"title": title, "url": f"http://{HOST}/{quote(path)}", "snippet": one_line(text, 150)}
        for score, title, path, text in sorted(scored, key=lambda hit: -hit[0])[:MAX_HITS]
        if score
    ]


def _pages(me: Session) -> Iterator[tuple[str, str, str]]:
    with suppress(Unavailable):
        yield from ((page.title, f"wiki/page/{page.title}", page.text) for page in me.wiki.list())
    with suppress(Unavailable):
        yield from ((item.name, f"drive/{item.path}", item.path) for item in me.drive.walk())
    with suppress(Unavailable):
        yield from (
            (f"{t.key} {t.title}", f"tracker/ticket/{t.key}", t.description) for t in me.tracker.list()
        )
    with suppress(Unavailable):
        yield from ((repo.name, f"code/{repo.name}", repo.description) for repo in me.code.repos())
    with suppress(Unavailable):
        yield from ((p.name, f"people/{p.login}", ", ".join([p.role, *p.duties])) for p in me.people.list())
