"""Acts on the element behind a reference, and says in plain words why it cannot be used."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from playwright.async_api import ElementHandle, Error
from playwright.async_api import TimeoutError as PlaywrightTimeout

from agentkernel.core.secrets import redact
from agentkernel.core.text import one_line
from agentkernel.world.browser import scripts
from agentkernel.world.browser.guard import ActionError
from agentkernel.world.browser.reader import PageReader
from agentkernel.world.browser.tree import PageLine
from agentkernel.world.browser.window import Window

_NOT_READY = {
    "not enabled": "it is disabled",
    "intercepts pointer events": "something covers it",
    "not editable": "it is read-only",
    "not visible": "it is hidden",
    "outside of the viewport": "it is off the screen",
}
_UNDER_WAY = re.compile(r"waiting for scheduled navigations|(performing click action|click action done)\s*$")
"""In Playwright's log of a timeout: the click was made, and the page is slow to answer it."""


class Element:
    """The element of a line. `timeout` is the milliseconds that it may take to become ready."""

    def __init__(self, line: PageLine, handle: ElementHandle, timeout: float) -> None:
        self.line = line
        self.handle = handle
        self.timeout = timeout
        self._cover = ""

    async def call(self, function: str, *arguments: Any) -> Any:
        """Call a function of the scripts in js/ on this element."""
        return json.loads(await self.handle.evaluate(scripts.CALL, [function, *arguments]))

    async def read(self, function: str) -> Any:
        """Like `call`, but None if the element's page has gone."""
        try:
            return await self.call(function)
        except Error:
            return None

    async def read_anew(self, function: str) -> Any:
        """Like `read`, but goes on with the field that the page has drawn in this one's place, if any."""
        if (facts := await self.read(function)) is None:
            with suppress(Error):
                if found := (await self.handle.evaluate_handle(scripts.REPLACEMENT)).as_element():
                    self.handle = found
                    return await self.read(function)
        return facts

    async def form_refusal(self) -> str:
        """Why the browser would not send the form after the last click or Enter, if it would not."""
        return await self.read("watchedRefusal") or ""

    async def form_was_submitted(self) -> bool:
        return bool(await self.read("wasSubmitted"))

    async def click(self) -> None:
        surface, position = await self._aim()
        await surface.click(position=position, timeout=self.timeout)

    async def hover(self) -> None:
        surface, position = await self._aim()
        await surface.hover(position=position, timeout=self.timeout)

    def unusable(self, cause: str) -> ActionError:
        return ActionError(f"{self.line.label} cannot be used: {cause}.")

    def not_ready(self, log: str) -> ActionError:
        """The failure that Playwright's log of a timeout stands for."""
        if self._cover and "not enabled" not in log:
            return self.unusable(f'something covers it ("{one_line(self._cover, 80)}")')
        causes = (cause for sign, cause in _NOT_READY.items() if sign in log)
        return self.unusable(next(causes, f"the reference {self.line.ref} is stale, or it is not ready"))

    async def _aim(self) -> tuple[ElementHandle, Any]:
        """What to point at, and where. With no clear point, Playwright waits for the centre to clear."""
        aim = redact(await self.call("aim"))  # before a quotation is cut, which could leave part of a key
        if aim.get("stale"):
            raise _stale(self.line)
        if aim.get("reads"):
            raise self.unusable(f'the page has changed, and it now reads "{one_line(aim["reads"], 80)}"')
        if aim.get("inner", 0) > 1:
            raise self.unusable("a click would land on one of the controls in it. Use that one's reference")
        self._cover = aim.get("cover", "")
        surface = None
        if aim.get("elsewhere"):
            surface = (await self.handle.evaluate_handle(scripts.AIMED_SURFACE)).as_element()
        return surface or self.handle, aim.get("position")


class Elements:
    def __init__(self, window: Window, reader: PageReader, timeout: float) -> None:
        self._window = window
        self._reader = reader
        self._timeout = timeout

    @asynccontextmanager
    async def use(self, target: str | PageLine) -> AsyncIterator[Element]:
        """The element of a reference or a line. Playwright's errors inside become `ActionError`s."""
        window, line = self._window, self._reader.line(target) if isinstance(target, str) else target
        handle = await window.page.query_selector(f"aria-ref={line.handle}")
        if handle is None:
            raise _stale(line)
        element = Element(line, handle, self._timeout)
        try:
            yield element
        except PlaywrightTimeout as error:
            if not _UNDER_WAY.search(error.message):
                raise element.not_ready(error.message) from error
        except Error as error:
            if "not attached" in error.message:
                raise _stale(line) from error
            if window.alive and not window.page.is_closed() and "closed" not in error.message:
                raise


def _stale(line: PageLine) -> ActionError:
    return ActionError(f"The reference {line.ref} is stale: its element has left the page.")
