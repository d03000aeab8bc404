"""The audit hook, which passes each thread's events to whoever watches that thread."""

import gc
import operator
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from types import FrameType
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from agentkernel.safety.code.effects import Effect
from agentkernel.safety.code.watch import audit_patches, origins


class Listener(Protocol):
    def on_event(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None: ...

    def allows(self, *effects: Effect) -> bool: ...


EVENTS: set[str] = set()
"""The events that listeners are given."""
listeners: WeakKeyDictionary[threading.Thread, Listener | None] = WeakKeyDictionary()

_lock = threading.RLock()
_users = 0
_collecting: int | None = None
"""The thread on which the garbage collector is at work."""
# Python cannot remove an audit hook. While idle, this one is a C function, which is cheaper to call.
_hook: Any = partial(operator.is_)


def acquire() -> None:
    """Turn the hook and the wrappers on, until `release` has been called as often as this."""
    global _users
    with _lock:
        _users += 1
        if _users == 1:
            _install()
            audit_patches.start()
            gc.callbacks.append(_note_collection)
            _point_hook_at(_dispatch)


def release() -> None:
    global _users
    with _lock:
        _users -= 1
        if _users == 0:
            _point_hook_at(operator.is_)
            gc.callbacks.remove(_note_collection)
            _note_collection("stop", None)
            audit_patches.stop()


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Give this thread's events to `listener`, or to nobody."""
    thread = threading.current_thread()
    outer = listeners.get(thread)
    try:
        acquire()
        listeners[thread] = listener
        yield
    finally:
        listeners[thread] = outer
        release()


def listener() -> Listener | None:
    """The finalizers that a collection runs belong to anyone's garbage, so they are not the code's doing."""
    return None if _collecting == threading.get_ident() else listeners.get(threading.current_thread())


def allowed_here(*effects: Effect) -> bool:
    return (found := listener()) is None or found.allows(*effects)


def _dispatch(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in EVENTS or not (found := listener()):
        return
    frame = sys._getframe().f_back
    found.on_event(event, arguments, origins.past_wrappers(frame))


def _note_collection(phase: str, _: object) -> None:
    global _collecting
    _collecting = threading.get_ident() if phase == "start" else None


def _point_hook_at(function: Callable[..., object]) -> None:
    _hook.__setstate__((function, (), None, None))


@cache
def _install() -> None:
    tempfile.gettempdir()  # the first call tries out folders by writing to them
    sys.addaudithook(_hook)
