"""Audit events that Python lacks. While code is watched, a few functions are wrapped to raise them."""

import sys
from functools import partial
from types import ModuleType
from typing import Any

from agentkernel.safety.code.watch.imports import ImportWatch
from agentkernel.safety.code.watch.libraries import OPENERS, Opener
from agentkernel.safety.code.watch.patches import Before, Patches

SEND = "agentkernel.send"
THREAD = "agentkernel.thread"
PROCESS = "agentkernel.process"
READ = "agentkernel.read"
WRITE = "agentkernel.write"
JOB = "agentkernel.job"
"""Its arguments are a pool, and a list that holds the function to run. The listener may replace that."""

_POOL_METHODS = ("apply_async", "_map_async", "imap", "imap_unordered")
_AUDITED = {
    "socket": [(SEND, "socket", "send"), (SEND, "socket", "sendall")],
    "ssl": [(SEND, "SSLSocket", "send"), (SEND, "SSLSocket", "write"), (SEND, "SSLObject", "write")],
    "threading": [(THREAD, "Thread", "start")],
    "multiprocessing.process": [(PROCESS, "BaseProcess", "start")],
    "multiprocessing.pool": [(JOB, "Pool", name) for name in _POOL_METHODS],
    "concurrent.futures.thread": [(JOB, "ThreadPoolExecutor", "submit")],
    "concurrent.futures.process": [(JOB, "ProcessPoolExecutor", "submit")],
    "joblib.externals.loky.process_executor": [(JOB, "ProcessPoolExecutor", "submit")],
}

patches = Patches()
_wrappers: dict[tuple[int, str], Any] = {}
"""By owner and name. Making them anew for each block would take longer than most blocks do."""


def start() -> None:
    _imports.__enter__()


def stop() -> None:
    _imports.__exit__()
    patches.remove()


def _wrap_module(name: str, module: ModuleType) -> None:
    for event, kind, method in _AUDITED.get(name, ()):
        if hasattr(owner := vars(module).get(kind), method):
            _wrap(owner, method, _job if event == JOB else partial(_call, event))
    for opener in OPENERS.get(name, ()):
        for owner, function in opener.functions(module):
            _wrap(owner, function, partial(_open, opener))


def _wrap(owner: Any, name: str, before: Before) -> None:
    original, key = getattr(owner, name), (id(owner), name)
    if key not in _wrappers or _wrappers[key].__wrapped__ is not original:
        _wrappers[key] = patches.wrapper(owner, name, original, before)
    patches.replace(owner, name, _wrappers[key])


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


_imports = ImportWatch({name: partial(_wrap_module, name) for name in (*_AUDITED, *OPENERS)})
