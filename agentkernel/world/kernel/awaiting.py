"""Running a block that has a top-level `await`."""

import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from agentkernel.core.processes import uninterrupted
from agentkernel.world.kernel.deadline import TimedOut, raise_in


def wait_for(coroutine: Coroutine[Any, Any, Any]) -> object:
    """The kernel's own loop is busy with the user's cell, so this gets another on a thread."""
    import asyncio
    from concurrent.futures import Future

    result: Future[object] = Future()
    loop = asyncio.new_event_loop()

    is_running = threading.Event()

    async def main() -> object:
        try:
            is_running.set()
            return await coroutine
        finally:
            is_running.clear()

    def work() -> None:
        with suppress(TimedOut):  # it came just as the code ended
            try:
                with asyncio.Runner(loop_factory=lambda: loop) as runner:
                    value = runner.run(main())
                result.set_result(value)
            except BaseException as error:  # noqa: BLE001 - raised again on the calling thread
                if not result.done():
                    result.set_exception(error)

    thread = threading.Thread(target=work, daemon=True)
    try:
        with uninterrupted():
            thread.start()
            while not (is_running.wait(0.001) or result.done()):
                pass
        while thread.is_alive():
            thread.join(0.05)
    except KeyboardInterrupt:
        if is_running.is_set():  # anywhere else in the thread, it would be printed as a crash
            raise_in(thread, TimedOut)
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(int)  # wakes the loop, so that the thread sees it
        thread.join(0.5)
        raise
    return result.result()
