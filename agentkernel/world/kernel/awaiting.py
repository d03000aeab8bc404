"""Running a block that has a top-level `await`."""

import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from agentkernel.world.kernel.deadline import TimedOut, raise_in


def wait_for(coroutine: Coroutine[Any, Any, Any]) -> object:
    """The kernel's own loop is busy with the user's cell, so this gets another on a thread."""
    import asyncio
    from concurrent.futures import Future

    result: Future[object] = Future()
    loop = asyncio.new_event_loop()

    def work() -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                value = runner.run(coroutine)
            result.set_result(value)
        except BaseException as error:  # noqa: BLE001 - raised again on the calling thread
            result.set_exception(error)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        while thread.is_alive():
            thread.join(0.05)
    except KeyboardInterrupt:
        raise_in(thread, TimedOut)
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(int)  # wakes the loop, so that the thread sees it
        thread.join(0.5)
        raise
    return result.result()
