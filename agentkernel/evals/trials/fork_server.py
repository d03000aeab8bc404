"""A process that has done its imports, and forks for each trial. It runs none of the user's code.

It also clears up: whatever a trial leaves running is ended, even if the host has died meanwhile.
"""

import ctypes
import os
import shutil
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import psutil

from agentkernel.evals.trials import trial
from agentkernel.evals.trials.ipc import HostPipe
from agentkernel.evals.trials.processes import command, end_descendants, is_running

_TICK_SECONDS = 0.5
_PR_SET_CHILD_SUBREAPER = 36


def serve(host_id: int) -> None:
    pipe, host = HostPipe(), psutil.Process(host_id)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if sys.platform == "linux":  # what a trial orphans is then still among our descendants
        with suppress(OSError, AttributeError):
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with suppress(EOFError, BrokenPipeError):
        code: int | None = 0
        while code == 0:  # after any other end, the pipes may hold half a message
            folder, modules, forks = pipe.receive()
            if forks:
                _import(modules)
            code = _wait(_fork(pipe) if forks else _spawn(pipe), host)
            end_descendants(psutil.Process())
            _reap()
            if not is_running(host):
                shutil.rmtree(folder, ignore_errors=True)
                return
            pipe.send("exit", code)


def run_alone() -> NoReturn:
    trial.main(HostPipe())


def _import(modules: Iterable[str]) -> None:
    for module in modules:
        with suppress(Exception):  # a trial that needs it will say what is wrong
            import_module(module)


def _fork(pipe: HostPipe) -> psutil.Process:
    if not (child := os.fork()):
        trial.main(pipe)
    return psutil.Process(child)


def _spawn(pipe: HostPipe) -> psutil.Process:
    return psutil.Popen(command("run_alone()"), stdin=pipe.down, stdout=pipe.up)


def _wait(child: psutil.Process, host: psutil.Process) -> int | None:
    """Wait for the trial's process, and return its exit code, or `None` if the host has died."""
    while is_running(host):
        with suppress(psutil.TimeoutExpired):
            return child.wait(_TICK_SECONDS)
    return None


def _reap() -> None:
    with suppress(ChildProcessError):
        while sys.platform == "linux" and os.waitpid(-1, os.WNOHANG)[0]:
            pass
