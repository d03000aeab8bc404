"""What a browser shows after an action."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from agentkernel.core.text import one_line, tokens
from agentkernel.world.browser.tree import PageLine
from agentkernel.world.screenshots import as_urls, with_marks

VIEW_TOKENS = 2500


def count_fitting(lines: Sequence[PageLine], limit: int) -> int:
    """Count the first lines that fit in `limit` tokens. It is at least one, so that scrolling moves."""
    for count, line in enumerate(lines):
        limit -= tokens(f"{line}\n")
        if limit < 0:
            return max(count, 1)
    return len(lines)


@dataclass(frozen=True, repr=False)
class Observation:
    url: str = ""
    title: str = ""
    ok: bool = True
    notes: Sequence[str] = ()
    """What the action changed, or why it failed."""
    screenshot: bytes | None = None
    """A JPEG, unless the page could not be drawn."""
    downloads: Sequence[str] = ()
    """The files that the action saved, relative to the workspace."""
    lines: Sequence[PageLine] = ()
    """The whole page. Those from `start` to `end` are in view."""
    start: int = 0
    end: int = 0
    tabs: Sequence[str] = ()
    dialog: str = ""
    """The question of a dialog that awaits an answer."""
    held: str = ""
    """The site to which the action tried to send data without approval."""

    @property
    def shown(self) -> Sequence[PageLine]:
        return self.lines[self.start : self.end]

    @property
    def text(self) -> str:
        """The notes, the title, the URL and the part of the page that is in view."""
        parts = [*self.notes]
        if url := one_line(self.url, 300):
            parts.append(f"Page: {self.title} ({url})" if self.title else f"Page: {url}")
        if len(self.tabs) > 1:
            parts.append("Tabs: " + "; ".join(f"{n}. {tab}" for n, tab in enumerate(self.tabs, 1)))
        if self.dialog:
            parts.append(f'A dialog asks: "{self.dialog}"')
        if self.start:
            parts.append(f"[{self.start} more lines above]")
        parts.extend(map(str, self.shown))
        if below := len(self.lines) - self.end:
            parts.append(f"[{below} more lines below]")
        return "\n".join(parts)

    @property
    def whole_text(self) -> str:
        """All of the page, without references."""
        return "\n".join(line.content for line in self.lines)

    def marked(self) -> bytes | None:
        """The screenshot, with a labelled box round each element that has a reference in `text`."""
        marks = [(line.ref, line.box) for line in self.shown if line.ref]
        return self.screenshot and with_marks(self.screenshot, marks)

    def __repr__(self) -> str:
        return self.text

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        image = "".join(f'<img alt="Screenshot" width="640" src="{url}">' for url in as_urls(self.screenshot))
        return {"text/plain": self.text, "text/html": f"<pre>{escape(self.text)}</pre>{image}"}
