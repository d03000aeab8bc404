"""One action from start to finish: do it, wait for the page, and say what came of it."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from playwright.async_api import Error

from agentkernel.core import errors
from agentkernel.core.text import one_line
from agentkernel.world.browser import saved, scripts, search
from agentkernel.world.browser.actions import Actions
from agentkernel.world.browser.guard import Endpoint, Failure, Guard
from agentkernel.world.browser.observation import Observation
from agentkernel.world.browser.passwords import Passwords
from agentkernel.world.browser.reader import MAX_CHARACTERS, Reader
from agentkernel.world.browser.session import TOUCHES
from agentkernel.world.browser.settings import Settings
from agentkernel.world.browser.window import DOWNLOAD_SECONDS, MAX_TABS, Window

_REFUSED_LOGIN = re.compile(r"(?i)\b(incorrect|invalid|wrong|denied|login failed)\b")
_NOTES_KEPT = 8


class Pilot:
    _deadline: asyncio.Timeout

    def __init__(
        self, settings: Settings, guard: Guard, workspace: Path, passwords: Passwords, refs: int
    ) -> None:
        self.window = Window(settings, guard, workspace)
        self.reader = Reader(self.window, passwords, refs)
        self._actions = Actions(self.window, self.reader, passwords)
        self._passwords = passwords
        self._held_reported = False
        self._downloads: list[str] = []

    async def within(
        self, seconds: float, name: str, arguments: Mapping[str, Any], may_write: bool
    ) -> Observation:
        """`name` is a method of `Actions`, `observe`, `release`, or `resume` with a saved state.

        Raises `TimeoutError` if the page hangs, and Playwright's `Error` if the browser has gone.
        """
        window = self.window
        if window.dialog and name == "observe":
            return self._observation()
        if window.dialog and name != "dialog":
            window.notes.append(await self._actions.dialog(accept=False))
        if name == "dialog" and window.dialog:
            window.dialog_opened.clear()
        # A page is frozen while its dialog is open, so whatever waits on it must be abandoned.
        work = asyncio.create_task(self._do(name, arguments, may_write))
        dialog = asyncio.create_task(window.dialog_opened.wait())
        try:
            async with asyncio.timeout(seconds) as self._deadline:
                await asyncio.wait([work, dialog], return_when=asyncio.FIRST_COMPLETED)
            return work.result() if work.done() else self._observation()
        except asyncio.CancelledError:
            work.cancel()
            await window.stop_loading()  # a page that is waiting to navigate cannot be read
            raise
        finally:
            work.cancel()
            dialog.cancel()

    async def inspect(self, ref: str) -> dict[str, Any]:
        if facts := await self.reader.evaluate(self.reader.line(ref), scripts.INSPECT):
            return dict(facts)
        raise Failure(f"The reference {ref} is stale: its element has left the page.")

    async def _do(self, name: str, arguments: Mapping[str, Any], may_write: bool) -> Observation:
        window, reader, traffic = self.window, self.reader, self.window.traffic
        if name == "observe":
            if traffic.loading():
                await window.settle()
            if traffic.parked and not self._held_reported:
                window.notes.append(f"The page wants to send data to {traffic.held}. To allow that, wait.")
            screenshot = await self._look()
            return replace(self._observation(), screenshot=screenshot)
        lines, document, url, start = reader.lines, reader.document, reader.url, reader.start
        logging_in = any(reader.password_fields) or (name == "type" and bool(reader.password_fields))
        follows_link = name == "click" and any(x.ref == arguments["ref"] and x.role == "link" for x in lines)
        ok, note = True, None
        try:
            note = await self._act(name, arguments, may_write)
            await window.settle()
            await self._collect_downloads()
        except Failure as failure:
            ok, note = False, str(failure)
        except Error as error:
            if not window.alive:
                raise
            ok, note = (
                False,
                "That failed: " + one_line(error.message.splitlines()[0].partition(": ")[2], 200),
            )
        if traffic.failure:
            ok, note = False, traffic.failure
        for page in window.tabs[:-MAX_TABS]:
            await page.close()

        screenshot = await self._look()
        moved = (reader.document, reader.url) != (document, url)
        if traffic.held and follows_link and moved and traffic.parked:
            traffic.held = ""  # the link was followed, and only its tracking was stopped
            await traffic.resolve_parked(send=False)
        if traffic.held:
            self._held_reported = True
            ok, note = False, f"It would send data to {traffic.held}, so it was stopped."
        if ok and not note:
            if reader.document != document:
                note = "Another page is open." if reader.url != url else "The page was loaded again."
            else:
                note = reader.changes_since(lines) or ("The address changed." if moved else "")
                if not (note or window.notes or reader.start != start):
                    note = "Nothing changed on the page."
        if (response := traffic.response) and response.status >= 400:
            ok, note = False, f"The site answered {response.status} {response.status_text}".strip() + "."
        if note:
            window.notes.insert(0, note)
        if (
            logging_in
            and traffic.requested
            and not (traffic.held or follows_link)
            and _submits(name, arguments)
        ):
            self._judge_login(url)
        return replace(self._observation(), ok=ok, screenshot=screenshot, held=traffic.held)

    async def _act(self, name: str, arguments: Mapping[str, Any], may_write: bool) -> str | None:
        window, traffic = self.window, self.window.traffic
        late = traffic.held if traffic.parked and not self._held_reported else ""
        self._held_reported = False
        traffic.reset()
        if may_write:
            traffic.writes = "all"
        elif name in TOUCHES or traffic.writes == "all":
            traffic.writes = "none" if name in TOUCHES else "scripts"
        if name == "release":
            await traffic.resolve_parked(send=True)
            return None
        if late and name == "wait":  # the last action's write came after its observation
            traffic.held = late
            return None
        await traffic.resolve_parked(send=False)
        if late:
            window.notes.append(f"An earlier request that would send data to {late} was stopped.")
        if name == "resume":
            await saved.resume(window, dict(arguments))
            return None
        if not window.dialog:
            await window.devtools()
        note: str | None = await getattr(self._actions, name)(**arguments)
        return note

    async def _collect_downloads(self) -> None:
        window, traffic = self.window, self.window.traffic
        response = traffic.response
        pdf = (
            response.url if response and "application/pdf" in response.headers.get("content-type", "") else ""
        )
        if pdf and not window.downloads and window.page.url.partition("#")[0] == pdf:
            window.expect()  # Chromium's viewer shows no text to read
            await window.page.evaluate(scripts.DOWNLOAD_SELF)
            await window.settle()
        while window.downloads:
            download = window.downloads.pop(0)
            self._deadline.reschedule(asyncio.get_running_loop().time() + 2 * DOWNLOAD_SECONDS)
            path = await window.save(download)
            self._downloads.append(path.relative_to(window.workspace).as_posix())
            window.notes.append(f"Saved {self._downloads[-1]}.")
            sent_form = response and response.request.method != "GET"
            if (pdf or path.suffix.lower() == ".pdf") and download.url.startswith("http") and not sent_form:
                await self._show_document(path, download.url)

    async def _show_document(self, path: Path, url: str) -> None:
        from agentkernel.world.documents import read

        try:
            text = (await asyncio.to_thread(read, path)).text
        except errors.Error as error:
            raise Failure(str(error)) from error
        url = url.partition("#")[0]
        self.window.traffic.written[url] = search.document_page(path.name, text[:MAX_CHARACTERS])
        page = self.window.page
        await (page.reload() if page.url.partition("#")[0] == url else page.goto(url))

    def _judge_login(self, url: str) -> None:
        reader, response = self.reader, self.window.traffic.response
        refused = len(reader.lines) < 15 and any(_REFUSED_LOGIN.search(line.label) for line in reader.lines)
        if reader.password_fields or refused or (response and response.status in (401, 403, 429)):
            self._passwords.failed_logins[str(Endpoint.of(url))] += 1
            self.window.notes.append("The login seems to have failed.")

    async def _look(self) -> bytes | None:
        _, screenshot = await asyncio.gather(self.reader.read(), self.reader.screenshot())
        return screenshot

    def _observation(self) -> Observation:
        window, reader, hide = self.window, self.reader, self._passwords.hide
        notes = list(dict.fromkeys([*window.notes, *window.traffic.proxy.blocked]))[:_NOTES_KEPT]
        downloads, self._downloads = self._downloads, []
        window.notes.clear()
        window.traffic.proxy.blocked.clear()
        observation = Observation(
            url=one_line(hide(reader.url), 2000),
            title=one_line(hide(reader.title), 150),
            notes=[hide(note) for note in notes],
            downloads=downloads,
            tabs=[
                one_line(hide(p.url), 80) + (" (this one)" if p is window.page else "")
                for p in window.context.pages
            ],
        )
        if window.dialog:
            return replace(observation, dialog=one_line(hide(window.dialog.message), 300) or "?")
        return replace(observation, lines=reader.lines, start=reader.start, end=reader.end)


def _submits(name: str, arguments: Mapping[str, Any]) -> bool:
    return (
        name in ("click", "release")
        or bool(arguments.get("enter"))
        or arguments.get("key", "").lower() in ("enter", "return")
    )
