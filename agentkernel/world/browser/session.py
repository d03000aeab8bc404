"""A browser that starts when it is first needed, outlives a crash, and is driven from any thread."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote

from agentkernel.core.text import one_line
from agentkernel.world.browser import chromium
from agentkernel.world.browser.guard import ActionError, Endpoint, NetworkGuard
from agentkernel.world.browser.observation import VIEW_TOKENS, Observation
from agentkernel.world.browser.passwords import Passwords
from agentkernel.world.browser.settings import Settings

if TYPE_CHECKING:
    from agentkernel.world.browser.controller import Controller
    from agentkernel.world.browser.window import Window

T = TypeVar("T")

_LOCAL_NAME = re.compile(r"(localhost|[\d.]+|\[.*\]|[\w.-]+:\d+)(:\d+)?([/?#]|$)")
_HAS_SCHEME = re.compile(r"(?i)[a-z][a-z\d+.-]*:(?!\d+([/?#]|$))")
_TIMEOUTS_PER_ACTION = 3


def address(text: str) -> str:
    """The URL that `text` stands for."""
    url = text.strip()
    if not _HAS_SCHEME.match(url):
        url = f"http://{url}" if _LOCAL_NAME.match(url) else f"https://{url}"
    scheme, _, rest = url.partition(":")
    url = f"{scheme.lower()}:{rest}"
    if url.startswith("file:///") and "\0" not in unquote(url):
        return url
    if url.startswith(("http:", "https:")) and re.fullmatch(r"\S+", Endpoint.of(url).host):
        return url
    raise ActionError(f'"{one_line(text, 80)}" is not a web address. Give an http or https URL, or search.')


class Session:
    def __init__(self, settings: Settings, workspace: Path) -> None:
        self.settings = settings
        self.workspace = workspace.resolve()
        self.guard = NetworkGuard(settings, self.workspace)
        self.passwords = Passwords()
        self.saved: dict[str, Any] = {}
        """What the next window opens with."""
        self.owner = ""
        """Whose cookies it holds, where it is signed in on someone's behalf."""
        self.stale = False
        """Something has been done since `saved` was brought up to date."""
        self.limit = VIEW_TOKENS
        """The size of the part of a page that is in view."""
        self.held_for: object = None
        """The caller's own note of the action whose write was last held."""
        self.saved_meanwhile: Sequence[str] = ()
        """What that action downloaded, to be reported when it has gone on."""
        self._controller: Controller | None = None
        self._refs_used = 0
        self._one_at_a_time = asyncio.Lock()

    def do(
        self,
        name: str,
        arguments: Mapping[str, Any],
        *,
        may_write: bool = False,
        named: bool = False,
    ) -> Observation:
        """Take an action, or `observe`. `named` says that a person gave the URL of a visit."""
        if name == "visit":
            try:
                arguments = {"url": address(arguments["url"])}
            except ActionError as failure:
                return Observation(ok=False, notes=[str(failure)])
            if named:
                self.guard.grant(arguments["url"])
        elif name != "search" and not (self._controller or self.saved):
            return Observation(ok=name == "observe", notes=["No page is open."])
        return chromium.shared().run(self._do(name, arguments, may_write))

    @property
    def can_release(self) -> bool:
        """Whether a held write is still paused, so that the action `release` would let it go."""
        return bool(
            self._controller and self._controller.window.alive and self._controller.window.traffic.parked
        )

    def inspect(self, ref: str) -> dict[str, Any]:
        """An element's `type`, `name` and `link`, and the `method`, `action` and `values` of its `form`."""
        if self._controller is None:
            raise ActionError("No page is open.")
        return chromium.shared().run(self._controller.inspect(ref))

    def in_window(self, work: Callable[["Window"], Awaitable[T]]) -> T:
        """Do `work` in the window itself, which is opened again if it has closed."""
        if not (self._controller and self._controller.window.alive):
            self.do("observe", {})
        if (controller := self._controller) is None:
            raise ActionError("The browser crashed, and its page cannot be read.")

        async def alone() -> T:
            async with self._one_at_a_time:
                return await work(controller.window)

        return chromium.shared().run(alone())

    def start_afresh(self, owner: str, url: str, cookies: Sequence[Mapping[str, Any]]) -> None:
        """Forget all else, and open `url` with these cookies when a page is next needed."""
        self.close()
        self.owner, self.stale = owner, False
        self.saved = {"url": url, "storage": {"cookies": list(cookies), "origins": []}}

    def save(self) -> None:
        if self.stale:
            chromium.shared().run(self._save())

    def close(self) -> None:
        if self._controller:
            chromium.shared().run(self._close())

    def abandon(self) -> None:
        """Close without waiting, as a finaliser must: it may run on the browser's own thread."""
        if self._controller:
            chromium.shared().submit(self._close())

    async def _do(self, name: str, arguments: Mapping[str, Any], may_write: bool) -> Observation:
        from playwright.async_api import Error

        seconds = _TIMEOUTS_PER_ACTION * self.settings.timeout
        async with self._one_at_a_time:
            notes = []
            if self._controller and not self._controller.window.alive:
                notes.append("The browser had closed, and was opened again.")
                await self._close()
            was_stale, self.stale = self.stale, self.stale or name != "observe"
            try:
                fresh = self._controller is None
                controller = self._controller or await self._open()
                controller.reader.limit = self.limit
                if fresh and self.saved and name not in ("visit", "search"):
                    resumed = await controller.within(seconds, "resume", self.saved, may_write=False)
                    notes += [] if resumed.ok else resumed.notes
                    controller.reader.renumber(self.saved.get("numbering", {}), self._refs_used)
                    controller.reader.start = min(
                        self.saved.get("start", 0), max(len(controller.reader.lines) - 1, 0)
                    )
                observation = await controller.within(seconds, name, arguments, may_write)
            except (TimeoutError, Error, ActionError) as error:
                await self._close()
                cause = "The browser crashed or was closed"
                if isinstance(error, TimeoutError):
                    cause = "The page stopped responding, and was closed"
                    self.saved = {**self.saved, "url": ""}  # opening it again would hang again
                return Observation(ok=False, notes=[f"{cause}. The next action opens the browser again."])
            if observation.held:
                self.stale = was_stale  # if it is allowed in a later process, it starts from before
            if controller.reader.url != self.saved.get("url") and name != "observe" and not observation.held:
                self.saved = {"url": controller.reader.url, "storage": self.saved.get("storage")}
            observation = replace(observation, notes=[*notes, *observation.notes])
            return observation if name == "observe" else self._with_downloads(name, observation)

    def _with_downloads(self, name: str, observation: Observation) -> Observation:
        """A held action's files are reported with its release, or the rollback between would take them."""
        earlier = self.saved_meanwhile if name == "release" else ()
        self.saved_meanwhile = observation.downloads if observation.held else ()
        if observation.held:
            return replace(observation, downloads=())
        notes = [*observation.notes, *(f"Saved {path}." for path in earlier)]
        return replace(observation, notes=notes, downloads=[*earlier, *observation.downloads])

    async def _open(self) -> "Controller":
        from agentkernel.world.browser.controller import Controller

        controller = Controller(self.settings, self.guard, self.workspace, self.passwords, self._refs_used)
        try:
            await controller.window.open(self.saved.get("storage"))
        except BaseException:  # an interrupt too: half a window must not be left open
            await controller.window.close()
            raise
        self._controller = controller
        return controller

    async def _save(self) -> None:
        from playwright.async_api import Error

        from agentkernel.world.browser.saved_state import capture

        controller = self._controller
        if controller and controller.window.alive and not controller.window.dialog:
            with suppress(Error, ActionError, TimeoutError):  # the last saved state is then the best there is
                async with asyncio.timeout(self.settings.timeout), self._one_at_a_time:
                    state = await capture(controller.window, controller.reader.url, self.passwords)
                    self.saved = state | {
                        "start": controller.reader.start,
                        "numbering": controller.reader.numbering(),
                    }
        self.stale = False

    async def _close(self) -> None:
        controller, self._controller = self._controller, None
        if controller:
            self._refs_used = controller.reader.refs_used
            await controller.window.close()
