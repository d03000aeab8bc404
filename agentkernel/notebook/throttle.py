"""Coalesces a burst of events into one call."""

import threading
from collections.abc import Callable


class Throttle:
    """Calls `action` with `lock` held: at most once in `seconds` through `soon`, or at once through `now`."""

    def __init__(self, action: Callable[[], None], seconds: float) -> None:
        self.lock = threading.RLock()
        self._seconds = seconds
        self._action = action
        self._timer: threading.Timer | None = None

    def soon(self) -> None:
        with self.lock:
            if self._timer is None:
                self._timer = threading.Timer(self._seconds, self.now)
                self._timer.daemon = True
                self._timer.start()

    def now(self) -> None:
        with self.lock:
            if self._timer:
                self._timer.cancel()
            self._timer = None
            self._action()
