"""What can be done to a page. Each action returns a note on what it did, or raises `ActionError`."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlencode

from playwright.async_api import Error, Locator
from playwright.async_api import TimeoutError as PlaywrightTimeout

from agentkernel.core.text import one_line
from agentkernel.world.browser import guard, scripts, search
from agentkernel.world.browser.guard import ActionError, Endpoint
from agentkernel.world.browser.observation import count_fitting
from agentkernel.world.browser.passwords import Passwords
from agentkernel.world.browser.reader import PageReader
from agentkernel.world.browser.window import PATIENCE, Window

_READY = PATIENCE * 1000
_NOT_READY = {
    "intercepts pointer events": "something covers it",
    "not enabled": "it is disabled",
    "not editable": "it is read-only",
    "not visible": "it is hidden",
}
_KEY_NAMES = {"ctrl": "Control", "cmd": "Meta", "esc": "Escape", "return": "Enter", "del": "Delete"}
_KEY_NAMES |= {
    f"{a}{way.lower()}": f"Arrow{way}" for way in ("Up", "Down", "Left", "Right") for a in ("", "arrow")
}
_KEY_NAMES |= {"pageup": "PageUp", "pagedown": "PageDown"}


class Actions:
    def __init__(self, window: Window, reader: PageReader, passwords: Passwords) -> None:
        self._window = window
        self._reader = reader
        self._passwords = passwords

    async def visit(self, url: str) -> None:
        if url.startswith("file:"):
            self._window.guard.admit_file(url)
        await self._window.go(url)

    async def search(self, query: str) -> None:
        window = self._window
        found = await asyncio.to_thread(search.results, window.settings, query)
        local = [result for result in found if result.url.startswith(search.FOLDER_SITE)]
        found = local or [result for result in found if window.guard.lists(Endpoint.of(result.url))]
        for result in () if local else found:
            if not (await guard.locate(Endpoint.of(result.url).host)).private:
                window.guard.expose(whole_tab=True)
                break
        url = f"{search.RESULTS_SITE}?{urlencode({'q': query})}"
        window.traffic.written[url] = search.results_page(query, found)
        await window.go(url)

    async def back(self) -> str | None:
        window = self._window
        history = await (await window.devtools()).send("Page.getNavigationHistory")
        if any(entry["url"] != "about:blank" for entry in history["entries"][: history["currentIndex"]]):
            try:
                await window.page.go_back(wait_until="commit")
            except Error as error:
                if "net::" not in error.message:  # the traffic has the cause of those
                    raise
            return None
        if len(window.tabs) == 1:
            raise ActionError("There is no earlier page.")
        return await self.close_tab()

    async def click(self, ref: str) -> None:
        async with self._element(ref) as element:
            await element.click(timeout=_READY)

    async def type(self, ref: str, text: str, enter: bool = False) -> None:
        async with self._element(ref) as element:
            if (await element.evaluate(scripts.INSPECT, timeout=_READY))["type"] == "password":
                self._passwords.add(text)
            await element.fill(text, timeout=_READY)
            # Suggestions often wait for a key, which filling does not press.
            await self._window.page.keyboard.press("Enter" if enter else "Shift")

    async def select(self, ref: str, option: str) -> None:
        async with self._element(ref) as element:
            options = await element.evaluate(scripts.OPTIONS, timeout=_READY)
            if options is None:
                await element.get_by_role("option", name=option, exact=True).first.click(timeout=_READY)
                return
            for spelling in (str, lambda text: text.strip().casefold()):
                for index, entry in enumerate(options):
                    if spelling(option) in (spelling(entry["label"]), spelling(entry["value"])):
                        # Where several may be chosen, this one is switched on or off.
                        chosen = {i for i, other in enumerate(options) if other["kept"]} ^ {index}
                        await element.select_option(index=sorted(chosen), timeout=_READY)
                        return
            labels = one_line(" | ".join(entry["label"] for entry in options), 400)
            raise ActionError(f'There is no option "{one_line(option, 60)}". The options are: {labels}')

    async def hover(self, ref: str) -> None:
        async with self._element(ref) as element:
            await element.hover(timeout=_READY)

    async def drag(self, ref: str, to: str) -> None:
        async with self._element(to) as target, self._element(ref) as element:
            await element.drag_to(target, steps=5, timeout=_READY)

    async def press(self, key: str, ref: str = "") -> None:
        names = (name if len(name) < 2 else _KEY_NAMES.get(name.lower(), name) for name in key.split("+"))
        key = "+".join(name[0].upper() + name[1:] if len(name) > 1 else name for name in names)
        if not ref:
            return await self._window.page.keyboard.press(key)
        async with self._element(ref) as element:
            return await element.press(key, timeout=_READY)

    async def upload(self, ref: str, path: str) -> None:
        workspace = self._window.workspace
        try:
            file = (workspace / path).resolve()
            found = file.is_relative_to(workspace) and file.is_file()
        except (OSError, ValueError):
            found = False
        if not found:
            raise ActionError(
                f"{one_line(path, 100)} is not a file in the workspace, so it cannot be uploaded."
            )
        self._window.guard.refuse_private_file(file)
        try:
            async with self._window.page.expect_file_chooser(timeout=_READY) as chooser:
                await self.click(ref)
        except PlaywrightTimeout:
            raise ActionError(f"{self._reader.line(ref).label} does not ask for a file.") from None
        await (await chooser.value).set_files(file)
        self._window.notes.append(f"{file.name} is attached.")

    async def scroll(self, direction: str = "down") -> str | None:
        reader = self._reader
        if direction not in ("up", "down"):
            raise ActionError('The direction must be "up" or "down".')
        if direction == "up":
            if not reader.start:
                return "This is the top of the page."
            reader.start -= count_fitting(reader.lines[reader.start - 1 :: -1], reader.limit)
        else:
            end = reader.end
            if end == len(reader.lines):  # some pages load more on reaching the bottom
                await self._show(end - 1)
                await self._window.page.evaluate("scrollTo({top: 1e9, behavior: 'instant'})")
                await self._window.settle()
                await reader.read()
                if len(reader.lines) <= end:
                    return "This is the end of the page."
            reader.start = end
        await self._show(reader.start)
        return f"Now at line {reader.start + 1} of {len(reader.lines)}."

    async def find(self, text: str) -> str:
        reader, wanted = self._reader, " ".join(text.casefold().split())
        contents = [line.content.casefold() for line in reader.lines]
        matches = [
            index
            for index, content in enumerate(contents)
            if 0 <= " ".join(contents[index : index + 2]).find(wanted) < len(content)
        ]
        if not (wanted and matches):
            return f'"{one_line(text, 60)}" is not on this page.'
        reader.match = next((index for index in matches if index > reader.match), matches[0])
        reader.start = max(reader.match - 2, 0)
        if reader.end <= reader.match:
            reader.start = reader.match
        await self._show(reader.start)
        place = f"Match {matches.index(reader.match) + 1} of {len(matches)}"
        return f"{place}: {reader.lines[reader.match].label}"

    async def wait(self, seconds: float = 5) -> None:
        before = self._reader.lines
        await self._reader.read()
        if list(map(str, before)) == list(map(str, self._reader.lines)):
            with suppress(Error):  # navigating is a change too
                seconds = min(seconds, self._window.settings.timeout)
                await self._window.page.evaluate(scripts.CHANGE, seconds * 1000)

    async def tab(self, number: int) -> None:
        pages = self._window.context.pages
        if not 1 <= number <= len(pages):
            raise ActionError(f"There is no tab {number}. The tabs are numbered from 1 to {len(pages)}.")
        self._window.tabs.sort(key=lambda page: page is pages[number - 1])
        await self._window.page.bring_to_front()

    async def close_tab(self) -> str:
        if len(self._window.tabs) == 1:
            raise ActionError("This is the only tab.")
        await self._window.page.close()
        return "The tab was closed."

    async def dialog(self, accept: bool, text: str = "") -> str:
        await self._window.answer_dialog(accept, text)
        return f"The dialog was {'accepted' if accept else 'dismissed'}."

    async def _show(self, index: int) -> None:
        if self._reader.lines and (line := self._reader.lines[index]).handle:
            await self._reader.evaluate(line, "e => e.scrollIntoView({behavior: 'instant'})")

    @asynccontextmanager
    async def _element(self, ref: str) -> AsyncIterator[Locator]:
        line = self._reader.line(ref)
        element = self._reader.locator(line)
        try:
            yield element
        except PlaywrightTimeout as error:
            if "waiting for scheduled navigations" in error.message:
                return  # it was done, and the next page is slow
            causes = (cause for sign, cause in _NOT_READY.items() if sign in error.message)
            cause = next(causes, f"the reference {ref} is stale, or the element is not ready")
            raise ActionError(f"{line.label} cannot be used: {cause}.") from error
        except Error as error:
            if re.search(r"not an <input>|cannot be filled|Malformed value|Cannot type text", error.message):
                raise ActionError(
                    f"{line.label} does not take that text. A date is typed as 2025-03-31."
                ) from error
            if self._window.alive and not self._window.page.is_closed() and "closed" not in error.message:
                raise
