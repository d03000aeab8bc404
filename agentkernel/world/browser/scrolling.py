"""Moves the view through the page's text, and scrolls the page and its panels to bring more.

The text that is left is shown first. Then a dialog is scrolled, then the panel last used, then wide panels;
a narrow one waits until the page's text has been read. Scrolling stops as soon as new lines come, so that
no row of a virtual list is passed over.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from playwright.async_api import Error

from agentkernel.core.text import one_line
from agentkernel.world.browser import scripts
from agentkernel.world.browser.guard import ActionError
from agentkernel.world.browser.observation import count_fitting
from agentkernel.world.browser.reader import PageReader
from agentkernel.world.browser.tree import PageLine, Panel
from agentkernel.world.browser.window import Window

_ENDS = {"down": "end", "up": "top", "left": "left edge", "right": "right edge"}
_MAX_PANELS_TRIED = 6
_CONTEXT = 2
"""Lines that are shown before a match, or before a panel's new lines."""


class Scroller:
    def __init__(self, window: Window, reader: PageReader) -> None:
        self._window = window
        self._reader = reader
        self._current = ""
        """The handle of the panel that was last used. It is scrolled before others."""

    def note_use(self, line: PageLine) -> None:
        self._current = line.panel.handle if line.panel else ""

    async def scroll(self, direction: str, ref: str) -> str:
        if direction not in _ENDS:
            raise ActionError('The direction must be "up", "down", "left" or "right".')
        reader = self._reader
        if ref and (panel := reader.line(ref).panel) and panel.rank >= 0:
            return await self._scroll_chosen(panel, direction)
        before, has_text = reader.lines, self._has_text(direction)
        # A side panel waits until the text has been read, or an endless one would stand in its way.
        panels = self._panels(direction, reader.shown if has_text else reader.lines)
        moved = False
        for panel in [p for p in panels if not has_text or p.rank > 0 or p.handle == self._current]:
            if has_text and self._has_text(direction, panel):
                continue
            has_moved, note = await self._advance(panel, direction)
            moved |= has_moved
            if note:
                return note
            if has_moved and (change := reader.changes_since(before)):
                return f"The panel is at its {_ENDS[direction]}. {change}"
        if has_text:
            return await self._turn(direction)
        _, note = await self._advance(None, direction)
        place = "The panel is at its {}." if moved else "This is the {} of the page."
        return note or f"{place.format(_ENDS[direction])} {reader.changes_since(before)}".strip()

    async def find(self, text: str) -> str:
        reader, wanted = self._reader, " ".join(text.casefold().split())
        matches, unfinished = _matches(reader.lines, wanted), False
        if wanted and not matches:
            unfinished = await self._seek(" ".join(text.lower().split()))
            matches, reader.match = _matches(reader.lines, wanted), -1
        if not matches and unfinished:
            return f'"{one_line(text, 60)}" was not found so far. Find again to search further.'
        if not matches:
            return f'"{one_line(text, 60)}" is not on this page.'
        reader.match = next((index for index in matches if index > reader.match), matches[0])
        reader.start = max(reader.match - _CONTEXT, 0)
        if reader.end <= reader.match:
            reader.start = reader.match
        line = reader.lines[reader.match]
        self.note_use(line)
        await self._show(reader.start if reader.lines[reader.start].panel == line.panel else reader.match)
        return f"Match {matches.index(reader.match) + 1} of {len(matches)}: {line.label}"

    async def _scroll_chosen(self, panel: Panel, direction: str) -> str:
        before, self._current = self._reader.lines, panel.handle
        if self._has_text(direction, panel) and any(line.panel == panel for line in self._reader.shown):
            return await self._turn(direction)
        _, note = await self._advance(panel, direction)
        return note or f"The panel is at its {_ENDS[direction]}. {self._reader.changes_since(before)}".strip()

    def _panels(self, direction: str, lines: Sequence[PageLine]) -> list[Panel]:
        """The inner panels among these lines that can scroll this way, the likeliest first."""
        panels = dict.fromkeys(line.panel for line in lines if line.panel)
        able = [panel for panel in panels if direction in panel.more and panel.rank >= 0]
        able.sort(
            key=lambda panel: (panel.rank == 2, panel.handle == self._current, panel.rank), reverse=True
        )
        return able[:_MAX_PANELS_TRIED]

    def _has_text(self, direction: str, panel: Panel | None = None) -> bool:
        """Whether the page, or one panel, has lines that way which are out of view."""
        reader = self._reader
        beyond = {"down": reader.lines[reader.end :], "up": reader.lines[: reader.start]}.get(direction, ())
        return any(line.role != "panel" and panel in (None, line.panel) for line in beyond)

    async def _turn(self, direction: str) -> str:
        """Show the next or the previous lines."""
        reader = self._reader
        if direction == "up":
            reader.start -= count_fitting(reader.lines[reader.start - 1 :: -1], reader.limit)
        else:
            reader.start = reader.end
        await self._show(reader.start)
        return self._place()

    async def _advance(self, panel: Panel | None, direction: str) -> tuple[bool, str]:
        """Scroll a panel or the page. Returns whether it moved, and a note if that brought new lines."""
        reader = self._reader
        before = reader.lines
        result = await self._call(panel, "scrollOn", direction)
        await self._window.settle()
        await reader.read()
        handle = panel.handle if panel else None
        new = [
            index
            for index in _new_indexes(before, reader.lines)
            if handle is None or ((around := reader.lines[index].panel) and around.handle == handle)
        ]
        # What the end of a panel enables is a change, and not more of its text.
        if not (result and new and (result["changed"] or len(reader.lines) > len(before))):
            return bool(result and result["moved"]), ""
        self._current = handle or ""
        if direction == "up":
            reader.start = new[-1] + 1 - count_fitting(reader.lines[new[-1] :: -1], reader.limit)
        elif panel is None:
            reader.start = new[0]
        elif not reader.start <= new[0] <= new[-1] < reader.end:
            reader.start = max(new[0] - _CONTEXT, 0)
        reader.pin()
        if panel is None:
            return True, self._place()
        return (
            True,
            f"The panel shows {len(new)} new lines, from: {one_line(reader.lines[new[0]].content, 100)}",
        )

    async def _seek(self, wanted: str) -> bool:
        """Scroll through the parts that may hold more, until one shows the text. True if time ran out."""
        clock = asyncio.get_running_loop().time
        deadline, outcomes = clock() + self._window.settings.timeout, []
        panels = dict.fromkeys(
            line.panel for line in self._reader.lines if line.panel and line.panel.is_scripted
        )
        for panel in sorted(
            panels, key=lambda panel: (panel.handle == self._current, panel.rank), reverse=True
        ):
            outcomes.append(await self._call(panel, "seek", wanted, (deadline - clock()) * 1000))
            if outcomes[-1] == "found":
                break
        if outcomes:
            await self._window.settle()
            await self._reader.read()
        return "unfinished" in outcomes

    async def _call(self, panel: Panel | None, function: str, *arguments: Any) -> Any:
        page = self._window.page
        with suppress(Error, TimeoutError):  # it may have gone, and no timer runs in a frame without scripts
            async with asyncio.timeout(self._window.settings.timeout * 1.5):
                if element := await page.query_selector(f"aria-ref={panel.handle}" if panel else ":root"):
                    return json.loads(await element.evaluate(scripts.CALL, [function, *arguments]))
        return None

    async def _show(self, index: int) -> None:
        reader = self._reader
        reader.pin()
        if reader.lines and (line := reader.lines[index]).handle and line.role != "panel":
            await reader.evaluate(line, "e => e.scrollIntoView({behavior: 'instant'})")

    def _place(self) -> str:
        return f"Now at line {self._reader.start + 1} of {len(self._reader.lines)}."


def _matches(lines: Sequence[PageLine], wanted: str) -> list[int]:
    contents = ["" if line.role == "panel" else line.content.casefold() for line in lines]
    return [
        index
        for index, content in enumerate(contents)
        if wanted and 0 <= " ".join(contents[index : index + 2]).find(wanted) < len(content)
    ]


def _new_indexes(before: Sequence[PageLine], after: Sequence[PageLine]) -> list[int]:
    unmatched = Counter(line.content for line in before)
    new = []
    for index, line in enumerate(after):
        unmatched[line.content] -= 1
        if unmatched[line.content] < 0 and line.role != "panel":
            new.append(index)
    return new
