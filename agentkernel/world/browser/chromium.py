"""The process's one Chromium, and the private thread from which it is driven.

Playwright's synchronous interface refuses to run inside a kernel's event loop, so its asynchronous one
gets a loop of its own.
"""

import asyncio
import atexit
import os
import shutil
import sys
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any, TypeVar

from agentkernel.core.errors import SetupError
from agentkernel.core.text import one_line

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

T = TypeVar("T")

SETTING = "AGENTKERNEL_CHROMIUM"
# The headless shell comes first, as it takes about half the time.
_PROGRAMS = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
)
_FLAGS = (
    "--disable-background-networking",
    # Or Chromium asks Google about every form. A --disable-features of ours would displace Playwright's.
    "--autofill-server-url=data:,",
    # These two close the ways round a context's proxy: Chromium's own look-ups, and WebRTC.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)


class Chromium:
    def __init__(self) -> None:
        if sys.platform == "win32":  # a kernel's own policy there makes loops that cannot start a process
            self._loop = asyncio.ProactorEventLoop()
        else:
            self._loop = asyncio.SelectorEventLoop()
        # By their names, snapshots tell our threads from the user's.
        self._loop.set_default_executor(ThreadPoolExecutor(thread_name_prefix="agentkernel-browser"))
        self._playwright: Playwright | None = None
        self._launching: asyncio.Task[Browser] | None = None
        threading.Thread(target=self._loop.run_forever, name="agentkernel-browser", daemon=True).start()
        atexit.register(self._at_exit, os.getpid())

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Wait for `work`. An interrupt cancels it and reaches the caller."""
        future = self.submit(work)
        try:
            while not future.done():
                wait([future], timeout=0.2)  # an endless wait cannot be interrupted on Windows
            return future.result()
        finally:
            future.cancel()

    async def browser(self) -> "Browser":
        task = self._launching
        if task is None or (task.done() and (task.exception() or not task.result().is_connected())):
            task = self._launching = asyncio.create_task(self._launch())
        return await asyncio.shield(task)  # a launch that is abandoned half way would leave a process behind

    async def _launch(self) -> "Browser":
        from playwright.async_api import Error, async_playwright

        program = find_program()
        await self._stop()
        self._playwright = await async_playwright().start()
        # Chromium's sandbox cannot start as root, nor in many containers.
        for sandbox in (False,) if sys.platform != "win32" and os.geteuid() == 0 else (True, False):
            try:
                return await self._playwright.chromium.launch(
                    executable_path=program, args=_FLAGS, chromium_sandbox=sandbox, handle_sigint=False
                )
            except Error as error:
                cause = one_line(error.message.splitlines()[0], 200)
        raise _missing(cause)

    async def _stop(self) -> None:
        playwright, self._playwright = self._playwright, None
        if playwright:
            await playwright.stop()  # this closes its Chromium too

    def _at_exit(self, owner: int) -> None:
        if os.getpid() == owner:
            wait([self.submit(self._stop())], timeout=10)


def find_program() -> str | None:
    """The setting, else a browser on PATH, else None for Playwright's own."""
    if chosen := os.environ.get(SETTING):
        if program := shutil.which(chosen):
            return program
        raise _missing(f"{SETTING} is {chosen}, which is not a program")
    return next(filter(None, map(shutil.which, _PROGRAMS)), None)


def _missing(cause: str) -> SetupError:
    return SetupError(
        f"Chromium could not be started ({cause}). Install it with "
        f"`{sys.executable} -m playwright install --with-deps chromium` or with your system's package "
        f"manager, or set {SETTING} to its path."
    )


_by_process: dict[int, Chromium] = {}
_lock = threading.Lock()


def shared() -> Chromium:
    with _lock:
        if os.getpid() not in _by_process:  # a forked child does not inherit the thread
            _by_process[os.getpid()] = Chromium()
        return _by_process[os.getpid()]
