"""Tracks a context's requests: those in flight, those answered locally, and those that await approval."""

import asyncio
import json
import mimetypes
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, unquote_plus, urlsplit

from playwright.async_api import BrowserContext, Error, Frame, Request, Response, Route

from agentkernel.world.browser import search
from agentkernel.world.browser.guard import ActionError, Endpoint, NetworkGuard
from agentkernel.world.browser.proxy import Proxy
from agentkernel.world.browser.settings import Settings
from agentkernel.world.documents.decoding import decodes_as
from agentkernel.world.files.handles import read_bytes

_READS = ("GET", "HEAD", "OPTIONS")
_AWAITED = ("document", "script", "stylesheet", "xhr", "fetch")
_REQUESTS_KEPT = 100

Write = tuple[str, str, bytes | None]


class RequestTracker:
    def __init__(self, settings: Settings, guard: NetworkGuard) -> None:
        self._settings = settings
        self._guard = guard
        self.proxy = Proxy(guard)
        self.writes: Literal["all", "scripts", "none"] = "scripts"
        """Which writes go out. What the scripts of an untouched page send is the page's doing, not ours."""
        self.written: dict[str, str] = {}
        """Pages that the browser wrote itself, by URL."""
        self.parked: list[Route] = []
        """Writes by scripts, paused. Letting them go on is more exact than repeating the action."""
        self.denied: set[Write] = set()
        """What this page was refused. It may try again, which a later approval must not cover."""
        self.under_way: set[Request] = set()
        self.events = 0
        self._changed = asyncio.Event()
        self.reset()

    def reset(self) -> None:
        """Forget the last action."""
        self.under_way.clear()
        self.proxy.blocked.clear()
        self.failure = ""
        self.held = ""
        self.requested = False
        self.response: Response | None = None
        self._recent: deque[Request] = deque(maxlen=_REQUESTS_KEPT)

    async def attach(self, context: BrowserContext) -> None:
        context.on("request", self._started)
        context.on("response", self._answered)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._failed)
        await context.route(lambda _: True, self._route)

    def signal(self) -> None:
        self.events += 1
        self._changed.set()

    async def until(self, condition: Callable[[], object], deadline: float) -> None:
        """Wait for `condition`, which is tested after each signal, or for the loop's clock."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                while not condition():
                    self._changed.clear()
                    await self._changed.wait()

    def loading(self) -> bool:
        return any(map(_fills_tab, self.under_way))

    def wrote(self) -> bool:
        """Whether the last action set off a POST or another write."""
        return any(request.method not in _READS for request in self._recent)

    def carried(self, text: str) -> bool:
        """Whether one of the last action's requests had `text` in its path, its query or its body."""
        spellings = "|".join(map(re.escape, (text, json.dumps(text, ensure_ascii=False)[1:-1])))
        for request in self._recent:
            url, body = urlsplit(request.url), (request.post_data_buffer or b"").decode(errors="replace")
            sent = f"{url.path} {url.query} {body}"
            if re.search(rf"(?<!\w)({spellings})(?!\w)", f"{sent} {unquote_plus(sent)}"):
                return True
        return False

    def problem(self) -> str:
        """Why the last action's requests did not bring a page, if they did not."""
        if self.held:
            return f"It would send data to {self.held}, so it was stopped."
        if not self.failure and self.response and self.response.status >= 400:
            return f"The site answered {self.response.status} {self.response.status_text}".strip() + "."
        return self.failure

    def deny_parked(self) -> None:
        self.denied.update(_write(route.request) for route in self.parked)

    async def resolve_parked(self, send: bool) -> None:
        parked, self.parked, self.held = self.parked, [], ""
        for route in parked:
            with suppress(Error):  # its page may have gone
                if send:
                    self.under_way.add(route.request)
                    self.requested = True
                await (route.continue_() if send else route.abort("aborted"))

    def _started(self, request: Request) -> None:
        if request.is_navigation_request() and request.url not in self.written:
            self._guard.opening(Endpoint.of(request.url).host, _fills_tab(request))
        if request.resource_type in _AWAITED:
            self.under_way.add(request)
            self._recent.append(request)
            self.requested = True
            self.signal()

    def _answered(self, response: Response) -> None:
        if _fills_tab(response.request):
            self.response = response

    def _ended(self, request: Request) -> None:
        if request in self.under_way:
            self.under_way.remove(request)
            self.signal()

    def _failed(self, request: Request) -> None:
        if _fills_tab(request) and request.failure != "net::ERR_ABORTED":
            endpoint = Endpoint.of(request.url)
            cause = self.proxy.failures.get(endpoint)
            self.failure = cause or f"{request.url} could not be opened: {request.failure}."
        self._ended(request)

    async def _route(self, route: Route) -> None:
        with suppress(Error):  # its page may have gone
            try:
                await self._decide(route, route.request)
            except ActionError as refusal:
                if _fills_tab(route.request):
                    self.failure = str(refusal)
                else:
                    self.proxy.blocked.append(str(refusal))
                await route.abort("aborted")  # any other code replaces the page with an error page

    async def _decide(self, route: Route, request: Request) -> None:
        url, endpoint = request.url, Endpoint.of(request.url)
        ours = url in self.written or url.startswith(search.FOLDER_SITE)
        private = ours or (endpoint in self._guard.granted and not self._guard.trusts(endpoint))
        if private and endpoint.host not in self._guard.public and self._made_by_internet(request):
            raise ActionError(
                f"{endpoint} is blocked: a page from the internet cannot lead to a private address."
            )
        if url in self.written and request.is_navigation_request():
            return await route.fulfill(body=self.written[url], content_type="text/html")
        if url.startswith(search.FOLDER_SITE):
            return await self._serve_folder(route)
        if url.startswith("file:"):
            self._guard.admit_file(url)
        elif request.is_navigation_request() or not self._guard.lists(endpoint):
            await self._guard.admit(endpoint)  # the proxy would refuse too, but the page would be lost

        is_form = request.is_navigation_request()
        if self.writes == "all" and not is_form and _write(request) in self.denied:
            raise ActionError(f"A request to {endpoint} that was denied before was dropped.")
        is_harmless = request.method in _READS or endpoint in self._guard.simulated
        approved = self._guard.approved
        is_approved = self.writes == "all" and (is_form or approved is None or str(endpoint) in approved)
        if is_approved and _fills_tab(request):
            self._guard.approved = None  # what the next page sends as it loads is its own doing
        if is_harmless or is_approved or (self.writes == "scripts" and not is_form):
            return await route.continue_()
        if request.resource_type == "ping":  # a beacon tracks the click, which is not worth a question
            return await route.abort("aborted")
        sites = [Endpoint.of(each.request.url) for each in self.parked]
        self.held = ", ".join(dict.fromkeys(map(str, [*sites, endpoint])))
        if is_form:  # a page cannot be read while it waits to navigate
            return await route.abort("aborted")
        self.parked.append(route)
        return self._ended(request)

    def _made_by_internet(self, request: Request) -> bool:
        frame = None if _fills_tab(request) else _frame(request)
        while frame and Endpoint.of(frame.url).host not in self._guard.public:
            frame = frame.parent_frame
        return frame is not None

    async def _serve_folder(self, route: Route) -> None:
        folder = self._settings.search
        name = unquote(urlsplit(route.request.url).path).replace("\0", "").lstrip("/")
        if isinstance(folder, Path):
            for path in (folder / name, folder / name / "index.html"):
                with suppress(OSError):
                    if search.is_page(folder, path):
                        body, kind = read_bytes(path), mimetypes.guess_type(path)[0] or "text/plain"
                        charset = "; charset=utf-8" if decodes_as(body, "utf-8") else ""
                        return await route.fulfill(body=body, content_type=kind + charset)
        return await route.fulfill(status=404, body="There is no such page.")


def _write(request: Request) -> Write:
    return request.method, request.url, request.post_data_buffer


def _frame(request: Request) -> Frame | None:
    try:
        return request.frame
    except Error:  # the first request of a new tab comes before its frame
        return None


def _fills_tab(request: Request) -> bool:
    return request.is_navigation_request() and not ((frame := _frame(request)) and frame.parent_frame)
