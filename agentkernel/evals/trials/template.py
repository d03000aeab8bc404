"""A process that has done its imports, and forks for each trial. It runs none of the user's code.

It also clears up: whatever a trial leaves running is ended, even if the host has died meanwhile.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import psutil

from agentkernel.evals.trials import trial
from agentkernel.evals.trials.line import Line
from agentkernel.evals.trials.processes import command, end_descendants, is_running

_TICK_SECONDS = 0.005
_TICKS_A_CHECK = 40
_PR_SET_CHILD_SUBREAPER = 36


def serve(host_id: int) -> None:
    line, host = Line(), psutil.Process(host_id)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if sys.platform == "linux":  # what a trial orphans is then still among our descendants
        with suppress(OSError, AttributeError):
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with suppress(EOFError, BrokenPipeError):
        code: int | None = 0
        while code == 0:  # after any other end, the pipes may hold half a message
            folder, modules, forks = line.hear()
            if forks:
                _import(modules)
            code = _wait(_fork(line) if forks else _spawn(line), host)
            end_descendants(psutil.Process())
            _reap()
            if not is_running(host):
                shutil.rmtree(folder, ignore_errors=True)
                return
            line.tell("exit", code)


def run_alone() -> NoReturn:
    trial.main(Line())


def _import(modules: Iterable[str]) -> None:
    for module in modules:
        with suppress(Exception):  # a trial that needs it will say what is wrong
            import_module(module)


def _fork(line: Line) -> Callable[[], int | None]:
    if not (child := os.fork()):
        trial.main(line)

    def poll() -> int | None:
        ended, status = os.waitpid(child, os.WNOHANG)
        return os.waitstatus_to_exitcode(status) if ended else None

    return poll


def _spawn(line: Line) -> Callable[[], int | None]:
    return subprocess.Popen(command("run_alone()"), stdin=line.down, stdout=line.up).poll


def _wait(poll: Callable[[], int | None], host: psutil.Process) -> int | None:
    while is_running(host):
        for _ in range(_TICKS_A_CHECK):
            if (code := poll()) is not None:
                return code
            time.sleep(_TICK_SECONDS)
    return None


def _reap() -> None:
    with suppress(ChildProcessError):
        while sys.platform == "linux" and os.waitpid(-1, os.WNOHANG)[0]:
            pass
