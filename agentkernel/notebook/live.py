"""Showing a run's steps in the cell as they happen."""

import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from html import escape
from typing import Any

from agentkernel.core.journal import Activity
from agentkernel.core.run import Run
from agentkernel.core.step import Step
from agentkernel.core.text import shorten
from agentkernel.notebook import wording
from agentkernel.world.kernel.notebook import current_shell

_MOST_CHARACTERS = 4000
_REFRESH_SECONDS = 0.15


class Interrupted(KeyboardInterrupt):
    """Still an interrupt, so that the cells queued after this one do not run."""

    def _render_traceback_(self) -> list[str]:
        return ["Interrupted. The run is whole: %agent finish goes on with it."]


@contextmanager
def showing(run: Run, first: int) -> Iterator[None]:
    """Show the steps from `first` on, and those that the block adds."""
    cell = _Cell(current_shell())
    for index in range(first, len(run)):
        cell.show(run[index])
    try:
        with run.watch(cell.show):
            yield
    except KeyboardInterrupt:
        raise Interrupted from None
    finally:
        cell.write("", "\n".join([*wording.notices(run), wording.totals(run)]))


class _Cell:
    """Work in progress has a display of its own, which then becomes the step's."""

    def __init__(self, shell: Any) -> None:
        self._publish = shell.display_pub.publish  # taken now: it is swapped out while the team's code runs
        self._is_rich = hasattr(shell, "kernel")
        self._open: str | None = None
        self._refreshed = 0.0

    def show(self, news: Step | Activity) -> None:
        if isinstance(news, Step):
            self.write(wording.title(news), news.content)
            for bundle in news.outputs if self._is_rich else ():
                self._publish(_safe(bundle))
        elif self._is_rich and (not self._open or time.monotonic() - self._refreshed > _REFRESH_SECONDS):
            self._open = self._put(f"{news.agent} · {news.purpose} …", news.text)
            self._refreshed = time.monotonic()

    def write(self, title: str, text: str) -> None:
        if self._is_rich:
            self._put(title, text)
            self._open = None
        else:
            print(f"{title}\n{shorten(text, _MOST_CHARACTERS)}\n".lstrip())

    def _put(self, title: str, text: str) -> str:
        text = shorten(text, _MOST_CHARACTERS)
        html = f'<div><b>{escape(title)}</b><pre style="white-space: pre-wrap">{escape(text)}</pre></div>'
        display_id = self._open or uuid.uuid4().hex
        bundle = {"text/html": html, "text/plain": f"{title}\n{text}".strip()}
        self._publish(bundle, transient={"display_id": display_id}, update=bool(self._open))
        return display_id


def _safe(bundle: Mapping[str, Any]) -> dict[str, Any]:
    import nh3

    safe = {mime: bundle[mime] for mime in ("image/png", "image/jpeg", "text/plain") if mime in bundle}
    if "text/html" in bundle:
        safe["text/html"] = nh3.clean(bundle["text/html"], tags=nh3.ALLOWED_TAGS - {"img"})
    return safe
