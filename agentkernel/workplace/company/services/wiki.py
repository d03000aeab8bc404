"""Pages in Markdown. Whoever may read a page may edit it."""

import builtins
from collections.abc import Iterable

from agentkernel.workplace.company import checks
from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.records import Page
from agentkernel.workplace.company.services.base import Service, operation


def relevance(words: Iterable[str], title: str, text: str) -> int:
    """How well a page matches the words of a search, which are in lower case. Its title counts most."""
    return sum(3 * (word in title.casefold()) + (word in text.casefold()) for word in words)


class Wiki(Service):
    name = "wiki"

    @operation
    def list(self) -> list[Page]:
        return [page for page in self._state.all(Page) if self._me.is_among(page.readers)]

    @operation
    def search(self, query: str) -> builtins.list[Page]:
        """The pages with any of its words, best first."""
        words = checks.line(query, "Search", required=False).casefold().split()

        def score(page: Page) -> int:
            return relevance(words, page.title, page.text)

        return sorted((page for page in self.list() if score(page) or not words), key=score, reverse=True)

    @operation
    def exists(self, title: str) -> bool:
        page = self._state.get(Page, checks.line(title, "Title"))
        return page is not None and self._me.is_among(page.readers)

    @operation
    def read(self, title: str) -> Page:
        page = self._state.get(Page, checks.line(title, "Title"))
        if page is None or not self._me.is_among(page.readers):
            raise checks.missing("page", title, (page.title for page in self.list()))
        return page

    @operation
    def write(self, title: str, text: str, readers: Iterable[str] | None = None) -> Page:
        title, text = checks.line(title, "Title"), checks.text(text, "Text", required=True)
        if {"", ".", ".."} & set(title.split("/")):
            raise ServiceError("A title needs words on both sides of a slash, and more than dots.")
        page = Page(title=title, text=text, author=self._me.login, modified=self._now)
        kept = {}
        if old := self._state.get(Page, title):
            if not self._me.is_among(old.readers):
                raise ServiceError(f"The title {title} is taken by a page that you may not edit.", 403)
            kept = {"title": old.title, "version": old.version + 1, "readers": old.readers}
        if readers is not None:
            kept["readers"] = self._audience(readers)
        return self._state.put(page, **kept)
