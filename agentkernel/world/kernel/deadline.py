"""A time limit on code that runs in this process."""

import ctypes
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class TimedOut(KeyboardInterrupt):
    """An interrupt, so that `except Exception` lets it by and libraries clean up after it."""


_AGAIN_SECONDS = 1.0  # some code swallows the first one


def raise_in(thread: threading.Thread, error: type[BaseException]) -> None:
    """Takes effect when the thread next runs Python code."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(error))


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raise `TimedOut` in the block after `seconds`. A long call into C has to return first."""
    has_alarm = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    with (_alarm if has_alarm else _timer)(min(seconds, 1e6)):
        yield


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    def ring(*_: object) -> None:
        raise TimedOut

    started = time.monotonic()
    handler = signal.signal(signal.SIGALRM, ring)
    remaining, interval = signal.setitimer(signal.ITIMER_REAL, seconds, _AGAIN_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL if handler is None else handler)
        if remaining:  # someone else's alarm
            signal.setitimer(
                signal.ITIMER_REAL, max(remaining - (time.monotonic() - started), 1e-3), interval
            )


@contextmanager
def _timer(seconds: float) -> Iterator[None]:
    thread, ended = threading.current_thread(), threading.Event()

    def watch() -> None:
        wait = seconds
        while not ended.wait(wait):
            raise_in(thread, TimedOut)
            wait = _AGAIN_SECONDS

    try:
        threading.Thread(target=watch, daemon=True).start()
        yield
    finally:
        ended.set()
