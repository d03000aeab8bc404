"""Audit events that Python lacks. While code is watched, a few functions are wrapped to raise them."""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from agentkernel.safety.code.watch.libraries import OPENERS, Opener
from agentkernel.safety.code.watch.patches import Patches

SEND = "agentkernel.send"
THREAD = "agentkernel.thread"
PROCESS = "agentkernel.process"
READ = "agentkernel.read"
WRITE = "agentkernel.write"
JOB = "agentkernel.job"
"""Its arguments are a pool, and a list that holds the function to run. The listener may replace that."""

_POOL_METHODS = ("apply_async", "_map_async", "imap", "imap_unordered")
_ANNOUNCED = {
    "socket": [(SEND, "socket", "send"), (SEND, "socket", "sendall")],
    "ssl": [(SEND, "SSLSocket", "send"), (SEND, "SSLSocket", "write"), (SEND, "SSLObject", "write")],
    "threading": [(THREAD, "Thread", "start")],
    "multiprocessing.process": [(PROCESS, "BaseProcess", "start")],
    "multiprocessing.pool": [(JOB, "Pool", name) for name in _POOL_METHODS],
    "concurrent.futures.thread": [(JOB, "ThreadPoolExecutor", "submit")],
    "concurrent.futures.process": [(JOB, "ProcessPoolExecutor", "submit")],
    "joblib.externals.loky.process_executor": [(JOB, "ProcessPoolExecutor", "submit")],
}
_MODULES = frozenset({*_ANNOUNCED, *OPENERS})

patches = Patches()


def start() -> None:
    for name in _MODULES:
        _wrap_module(name)
    sys.meta_path.insert(0, _finder)


def stop() -> None:
    with suppress(ValueError):
        sys.meta_path.remove(_finder)
    patches.remove()


def _wrap_module(name: str) -> None:
    if not isinstance(module := sys.modules.get(name), ModuleType):
        return
    for event, kind, method in _ANNOUNCED.get(name, ()):
        if hasattr(owner := vars(module).get(kind), method):
            patches.wrap(owner, method, _job if event == JOB else partial(_call, event))
    for opener in OPENERS.get(name, ()):
        for owner, function in opener.functions(module):
            patches.wrap(owner, function, partial(_open, opener))


def _call(event: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    sys.audit(event, *arguments, *keywords.values())


def _open(opener: Opener, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    target, mode = opener.target(arguments, keywords), opener.mode_of(arguments, keywords)
    sys.audit(READ if mode in ("r", "rb") else WRITE, target, mode, keywords)


def _job(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
    pool, *rest = arguments
    job = rest[:1] or [keywords.pop(name) for name in ("func", "fn") if name in keywords]
    if job:
        sys.audit(JOB, pool, job)
    return pool, *job, *rest[1:]


class _Finder(threading.local):
    """Wraps the functions of a module that the watched code imports, as soon as it has loaded."""

    is_searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name not in _MODULES or self.is_searching:
            return None
        self.is_searching = True
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self.is_searching = False
        if spec and getattr(spec.loader, "name", None) == name:  # the loader is this module's alone
            loader: Any = spec.loader
            loader.exec_module = partial(_load, loader, loader.exec_module)
        return spec


def _load(loader: Any, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
    del loader.exec_module
    execute(module)
    if _finder in sys.meta_path:
        _wrap_module(loader.name)


_finder = _Finder()
