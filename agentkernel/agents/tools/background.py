"""An event loop on a private thread, since the kernel's own is busy with the user's cell."""

import threading
import time
from collections.abc import Callable, Coroutine
from concurrent import futures
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_STOP_SECONDS = 10
_POLL_SECONDS = 0.1  # on Windows, an interrupt does not end a longer wait


class Background:
    """The loop lasts as long as `main` does."""

    def __init__(self, main: Callable[[], Coroutine[Any, Any, None]]) -> None:
        import asyncio

        self._loop = asyncio.new_event_loop()
        self._main = self._loop.create_task(main())
        self._ended: futures.Future[BaseException | None] = futures.Future()
        self._thread = threading.Thread(target=self._work, name="agentkernel-tools", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return not self._ended.done()

    def run(self, work: Callable[[], Coroutine[Any, Any, T]], seconds: float) -> T:
        """Raises what `work` does, `TimeoutError`, or whatever ended the loop. An interrupt cancels it."""
        import asyncio

        future: futures.Future[Any] = futures.Future()
        if self.alive:
            future = asyncio.run_coroutine_threadsafe(work(), self._loop)
        end = time.monotonic() + seconds
        try:
            while not future.done() or future.cancelled():
                if not self.alive:
                    raise self._ended.result() or ConnectionError("the connection was closed")
                if time.monotonic() > end:
                    raise TimeoutError
                futures.wait([future, self._ended], _POLL_SECONDS, futures.FIRST_COMPLETED)
            result: T = future.result()
            return result
        finally:
            future.cancel()

    def stop(self) -> None:
        with suppress(RuntimeError):  # it has stopped already
            self._loop.call_soon_threadsafe(self._main.cancel)
        if threading.current_thread() is not self._thread:  # the collector can call this anywhere
            self._thread.join(_STOP_SECONDS)

    def _work(self) -> None:
        import asyncio

        ending = None
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop):
                self._loop.run_until_complete(self._main)
        except asyncio.CancelledError:
            pass
        except BaseException as error:  # noqa: BLE001 - raised again by `run`
            ending = error
        self._ended.set_result(ending)
