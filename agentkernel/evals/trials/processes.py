"""Starts and controls a fork server, and kills process trees."""

import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from agentkernel.core.text import one_line

FORKS = sys.platform == "linux"  # macOS has fork too, but its system libraries crash after one
_DYING_SECONDS = 10


class ForkServer:
    """The host's handle on one fork server process."""

    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the process
        self._process = subprocess.Popen(
            command(f"serve({os.getpid()})"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            # A notebook's own back end would draw to a kernel that is not there.
            env=os.environ | {"MPLBACKEND": "Agg"},
            # An interrupt goes to the kernel's whole process group.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._root = psutil.Process(self._process.pid)
        self._imported: set[str] = set()
        self._inbox: queue.SimpleQueue[list[Any]] = queue.SimpleQueue()
        threading.Thread(target=self._listen, name="agentkernel-trial", daemon=True).start()

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def start_trial(self, folder: Path, modules: Collection[str]) -> None:
        """Fork a trial.

        `modules` are imported first, so that this trial and all later ones find them loaded.
        """
        self._log.seek(0)
        self._log.truncate()
        self.send((str(folder), [name for name in modules if name not in self._imported], FORKS))
        self._imported.update(modules)

    def send(self, reply: Any) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # it has ended, as `receive` is about to say
            pickle.dump(reply, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()

    def receive(self, seconds: float) -> list[Any] | None:
        try:
            return self._inbox.get(timeout=seconds)
        except queue.Empty:
            return None

    def last_output(self) -> str:
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 4096, 0))
        return one_line(self._log.read().decode(errors="replace").strip().rpartition("\n")[2], 300)

    def kill(self) -> None:
        """Kill the server and its descendants. Safe to call from any thread."""
        end_descendants(self._root)
        if sys.platform != "win32" and self._process.returncode is None:
            with suppress(OSError):  # a trial that has outlived the fork server is still in its group
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        self._log.close()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                with suppress(ValueError, RecursionError):
                    if isinstance(message := json.loads(line), list) and message:
                        self._inbox.put(message)
        self._inbox.put(["exit", None])


def command(call: str) -> list[str]:
    """Runs a function of `fork_server` in a new Python, which finds the packages that this one does."""
    start = f"import sys; sys.path[:] = {search_path()!r}; from {__package__} import fork_server"
    return [sys.executable, "-P", "-c", f"{start}; fork_server.{call}"]


def search_path() -> list[str]:
    return [str(Path(entry).absolute()) for entry in sys.path]


def end_descendants(root: psutil.Process) -> None:
    """Kill every descendant of `root`.

    They are all suspended first, so that none starts another or drops out of the tree.
    """
    found: set[psutil.Process] = set()
    with suppress(psutil.Error):
        while new := set(root.children(recursive=True)) - found:
            found |= new
            for process in new:
                with suppress(psutil.Error):
                    process.suspend()
    for process in found:
        with suppress(psutil.Error):
            process.kill()
    deadline = time.monotonic() + _DYING_SECONDS
    while any(map(is_running, found)) and time.monotonic() < deadline:
        time.sleep(0.005)


def is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
