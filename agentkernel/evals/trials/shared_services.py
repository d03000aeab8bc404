"""What trials share: an embedded model on each machine, and a rate limit across all machines."""

import json
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from agentkernel.core.errors import SetupError
from agentkernel.core.processes import is_alive, this_process
from agentkernel.core.store.chunks import digest
from agentkernel.models.local.model import server_of
from agentkernel.models.local.server import TIMEOUT
from agentkernel.models.openai.endpoint import Endpoint

RateLimitState = Callable[[], AbstractContextManager[dict[str, float]]]
"""Gives, to one holder at a time, the time from which each server may get its next request."""


class RateLimiter:
    """Spaces out the requests of all trials to each server."""

    def __init__(self, state: RateLimitState, requests_per_minute: float | None) -> None:
        self._state = state
        self._gap = 60 / requests_per_minute if requests_per_minute else 0.0

    def claim(self, url: str) -> float:
        """Take the next request if it is due, and return 0. Otherwise return the seconds until it is."""
        with self._state() as due:
            wait = max(due.get(_name(url), 0.0) - time.time(), 0.0)
            if not wait:
                due[_name(url)] = time.time() + self._gap
        return wait

    def delay(self, url: str, seconds: float) -> None:
        with self._state() as due:
            due[_name(url)] = max(due.get(_name(url), 0.0), time.time() + seconds)


def local_rate_limit_state() -> RateLimitState:
    lock, due = threading.Lock(), dict[str, float]()

    @contextmanager
    def state() -> Iterator[dict[str, float]]:
        with lock:
            yield due

    return state


class EmbeddedServers:
    """The embedded models on this machine.

    The first host to need one starts it, and writes its address to a file.
    """

    def __init__(self, evaluation: str) -> None:
        self._folder = Path(tempfile.gettempdir()) / f"ak-models-{evaluation}"

    def address(self, source: Path | str | None) -> dict[str, Any]:
        note = self._file(f"{source!r}", ".json")
        with FileLock(note.with_suffix(".lock")):
            with suppress(FileNotFoundError, ValueError):
                address: dict[str, Any] = json.loads(note.read_bytes())
                if address["host"] != this_process() and _is_serving(address):
                    return address
            server = server_of(source)
            last_error, endpoint = server.last_error(), server.endpoint()  # starting again clears its log
            address = {"path": str(server.path), "window": server.window(), "host": this_process()}
            address |= {"url": endpoint.url, "key": endpoint.key, "last_error": last_error}
            note.write_text(json.dumps(address))
            return address

    def turn(self, path: str) -> BaseFileLock:
        """Return the lock on a model's server. The system releases it if its holder is killed."""
        return FileLock(self._file(path, ".turn"))

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self, about: str, suffix: str) -> Path:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        if hasattr(os, "getuid") and self._folder.lstat().st_uid != os.getuid():
            raise SetupError(f"{self._folder} belongs to another user. Set TMPDIR to a folder of your own.")
        return self._folder / f"{_name(about)}{suffix}"


def _is_serving(address: dict[str, Any]) -> bool:
    return is_alive(address["host"]) and bool(
        Endpoint(address["url"], address["key"], TIMEOUT).ask("/v1/models")
    )


def _name(text: str) -> str:
    """Hash an address for use as a key, since it may hold a password."""
    return digest(text.encode(errors="replace"))
