"""Watching code as it runs, through an audit hook, and stopping it before it does what it may not."""

import mmap
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any, Self
from weakref import WeakKeyDictionary

from agentkernel.safety.code import announcing, databases, events, origins
from agentkernel.safety.code.effects import Effect, Touch

_SETTLE_SECONDS = 1.0
_REASON_BYTES = 2048
_OUR_THREADS = ("agentkernel.world.kernel.streams.", "agentkernel.world.kernel.deadline.")
_WAITING = ("threading.", "queue.", "selectors.", "concurrent.futures.thread._worker", "multiprocessing.")


class Stopped(KeyboardInterrupt):
    """An interrupt, so that `except Exception` and `ignore_errors` let it by."""


class Watch:
    """Stops this thread, and those that it starts, at an effect against which `objection` gives a reason.

    Once stopped, the code can have no further effect, even if it swallows the exception. The SQLite
    connections that `namespace` holds are watched along with new ones.
    """

    def __init__(
        self,
        objection: Callable[[Effect], str | None] | None = None,
        namespace: Mapping[str, Any] | None = None,
        is_held: Callable[[str], bool] = lambda name: False,
    ) -> None:
        self.reason: str | None = None
        """Why the code was stopped, if it was."""
        self.touches: dict[Touch, None] = {}
        """The changes to files that were let through, in order."""
        self._objection = objection
        self._databases = databases.DatabaseWatch(namespace or {}, _allowed_here, is_held)
        self._scratch: set[Path] = set()
        self._children: list[Any] = []
        self._threads: list[threading.Thread] = []
        self._process = os.getpid()
        self._from_forks: mmap.mmap | None = None
        """Shared memory, in which a child process leaves the reason why it was stopped."""

    def __enter__(self) -> Self:
        _install()
        for module in filter(sys.modules.__contains__, announcing.PARQUET_MODULES):
            announcing.parquet(module)
        self._databases.__enter__()
        self._outer = _watched.get(threading.current_thread())
        _watched.update(dict.fromkeys([threading.current_thread(), *_pooled], self))
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        try:
            self._settle()
        finally:
            del _watched[threading.current_thread()]
            if self._outer:
                _watched[threading.current_thread()] = self._outer
            if self._from_forks and not self.reason:
                self.reason = self._from_forks[:].rstrip(b"\0").decode(errors="replace") or None
            # A pool may go on to work for the user, unless its queue holds work that was stopped.
            for thread in [] if self.reason else list(_pooled):
                _watched.pop(thread, None)
            self._databases.__exit__()
        return kind is Stopped

    def wrote(self, folder: Path) -> list[str]:
        """What was changed under `folder`, as relative paths. A folder stands for what is in it."""
        paths = {touch.real for touch in self.touches if touch.real.is_relative_to(folder)}
        return sorted(path.relative_to(folder).as_posix() for path in paths if paths.isdisjoint(path.parents))

    def allows(self, effect: Effect) -> bool:
        if (
            isinstance(effect, Touch)
            and effect.path is not None
            and (effect.is_idle() or self._is_scratch(effect))
        ):
            return True
        if self.reason is None and self._objection:
            self.reason = self._objection(effect)
        if self.reason is None and isinstance(effect, Touch) and effect.path is not None:
            self.touches[effect] = None
        if self.reason and self._from_forks and os.getpid() != self._process:
            reason = self.reason.encode(errors="replace")[:_REASON_BYTES]
            self._from_forks[:] = reason.ljust(_REASON_BYTES, b"\0")
        return self.reason is None

    def _hear(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if event in ("os.kill", "os.killpg") and any(child.pid == arguments[0] for child in self._children):
            return
        for effect in events.EFFECTS[event](*arguments):
            if not origins.is_housekeeping(effect, frame) and not self.allows(effect):
                # A pool passes an ordinary error on, but waits for ever on a worker that an interrupt ended.
                is_worker = threading.current_thread() in _pooled or os.getpid() != self._process
                raise (PermissionError if is_worker else Stopped)(f"This was stopped: it {self.reason}.")
        if event == "subprocess.Popen" and frame and "self" in frame.f_locals:
            self._children.append(frame.f_locals["self"])

    def _is_scratch(self, touch: Touch) -> bool:
        return touch.real in self._scratch or not self._scratch.isdisjoint(touch.real.parents)

    def _note_scratch(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        path = Path(os.path.realpath(os.fsdecode(arguments[0])))
        if path.parent == Path(tempfile.gettempdir()).resolve() and not path.exists():
            self._scratch.add(path)

    def _note_thread(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        thread = arguments[0]
        if frame and not origins.name_of(frame).startswith(_OUR_THREADS):
            _watched[thread] = self
            self._threads.append(thread)
            if origins.is_library(frame):
                _pooled[thread] = None

    def _note_import(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if arguments[0] in announcing.PARQUET_MODULES:
            announcing.parquet(arguments[0])

    def _note_fork(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        self._from_forks = self._from_forks or mmap.mmap(-1, _REASON_BYTES)

    def _note_connection(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if not origins.is_housekeeping(Touch("creates", None), frame):
            self._databases.opened(arguments[0])

    def _settle(self) -> None:
        """Give threads a moment to finish, so that what they try is part of this outcome."""
        deadline = time.monotonic() + _SETTLE_SECONDS
        busy = self._threads or [thread for thread in list(_pooled) if thread.is_alive()]
        while busy and time.monotonic() < deadline:
            time.sleep(0.002)
            frames = sys._current_frames()
            busy = [
                thread
                for thread in busy
                if (frame := frames.get(thread.ident or 0))
                if thread not in _pooled or not origins.name_of(frame).startswith(_WAITING)
            ]


_watched: WeakKeyDictionary[threading.Thread, Watch] = WeakKeyDictionary()
_pooled: WeakKeyDictionary[threading.Thread, None] = WeakKeyDictionary()
"""Threads that a library started for watched code. They may be given work again by later code."""

_NOTES = {
    "tempfile.mkstemp": Watch._note_scratch,
    "tempfile.mkdtemp": Watch._note_scratch,
    announcing.THREAD: Watch._note_thread,
    "import": Watch._note_import,
    "os.fork": Watch._note_fork,
    "sqlite3.connect/handle": Watch._note_connection,
}
_HEARD = frozenset({*events.EFFECTS, *_NOTES})


def _allowed_here(effect: Effect) -> bool:
    watch = _watched.get(threading.current_thread())
    return watch is None or watch.allows(effect)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _HEARD or not _watched or not (watch := _watched.get(threading.current_thread())):
        return
    frame = sys._getframe().f_back
    if frame and event.startswith("agentkernel."):
        frame = frame.f_back  # past the wrapper
    if event in _NOTES:
        _NOTES[event](watch, arguments, frame)
    else:
        watch._hear(event, arguments, frame)


@cache
def _install() -> None:
    tempfile.gettempdir()  # the first call tries out folders by writing to them
    announcing.standard_library()
    sys.addaudithook(_hook)
