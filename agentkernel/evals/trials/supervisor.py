"""Supervises one trial's process: answers its requests, enforces its timeout, and reports how it ended."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import Timeout

from agentkernel.core.errors import Error
from agentkernel.core.secrets import redact
from agentkernel.evals.trials.job import BUDGET_SPENT, Job, Row
from agentkernel.evals.trials.processes import ForkServer, search_path
from agentkernel.evals.trials.shared_services import EmbeddedServers, RateLimiter

GRACE_SECONDS = 300.0
"""The least time allowed for each of starting, scoring and closing, where there is a timeout."""
_TICK_SECONDS = 1.0


class _Stopped(Exception):
    """The evaluation is over."""


class Supervisor:
    """Each `_on_VERB` method handles one kind of message from the trial."""

    def __init__(
        self,
        fork_server: ForkServer,
        job: Job,
        folder: Path,
        rate_limiter: RateLimiter,
        servers: EmbeddedServers,
        closed: threading.Event,
    ) -> None:
        self.imported: list[str] = []
        self._fork_server = fork_server
        self._job = job
        self._folder = folder
        self._rate_limiter = rate_limiter
        self._servers = servers
        self._closed = closed
        self._turn = ExitStack()
        self._row: Row = {}
        self._raised: str | None = None
        self._total_deadline = time.monotonic() + (math.inf if job.left.seconds is None else job.left.seconds)
        self._stage, self._since = "starting", time.monotonic()

    def watch(self) -> Row:
        is_reusable = False
        try:
            with self._turn:
                is_reusable = self._serve()
        except _Stopped:
            if self._stage != "closing":
                self._enter("closing")
                self._row |= {"status": "skipped", "error": BUDGET_SPENT}
        finally:
            if not is_reusable:  # its pipes may hold half a message
                self._fork_server.kill()
        return self._row

    def _serve(self) -> bool:
        while True:
            self._check()
            if (left := self._limit() - self._seconds()) <= 0:
                self._record_end("timeout", f"It was stopped at its time limit of {self._limit():g} s.")
                return False
            wait = min(left, self._total_seconds_left(), _TICK_SECONDS)
            verb, *arguments = self._fork_server.receive(wait) or [None]
            if verb == "exit":
                self._check()
                self._record_end(
                    "crashed", self._raised or _describe_exit(arguments[0], self._fork_server.last_output())
                )
                return bool(arguments[0] == 0 and self._row["status"] != "crashed")
            if verb:
                try:
                    getattr(self, f"_on_{verb}")(*arguments)
                except Error as error:
                    self._fork_server.send(error)

    def _record_end(self, status: str, why: str) -> None:
        """Record how the process ended, unless the trial already has its score."""
        if self._stage == "scoring" and self._row["status"] != "skipped":
            self._row["error"] = f"The scorer did not finish. {why}"
        elif self._stage in ("starting", "working"):
            status = status if self._stage == "working" else "crashed"
            self._enter("closing")
            self._row |= {"status": status, "error": why}
            if status == "timeout":
                self._row["seconds"] = self._job.settings.timeout

    # The clock

    def _enter(self, stage: str) -> None:
        if self._stage == "working":
            self._row["seconds"] = self._seconds()
        self._stage, self._since = stage, time.monotonic()

    def _seconds(self) -> float:
        return time.monotonic() - self._since

    def _limit(self) -> float:
        timeout = self._job.settings.timeout or math.inf
        return timeout if self._stage == "working" else max(timeout, GRACE_SECONDS)

    @contextmanager
    def _clock_paused(self) -> Iterator[None]:
        """Leave time spent waiting for shared services out of the trial's time."""
        started = time.monotonic()
        try:
            yield
        finally:
            self._since += time.monotonic() - started

    def _total_seconds_left(self) -> float:
        """The seconds left in the total budget. A trial that is being scored is not cut short."""
        is_cut = self._stage in ("starting", "working")
        return max(self._total_deadline - time.monotonic(), 0.0) if is_cut else math.inf

    def _check(self) -> None:
        if self._closed.is_set() or not self._total_seconds_left():
            raise _Stopped

    # What a trial says

    def _on_job(self) -> None:
        self._fork_server.send((self._job, self._folder, search_path()))

    def _on_begin(self) -> None:
        self._enter("working")

    def _on_note(self, fields: Row) -> None:
        self._row |= fields

    def _on_ended(self, fields: Row) -> None:
        self._enter("scoring")
        self._row |= fields

    def _on_scored(self, fields: Row) -> None:
        self._enter("closing")
        self._row |= fields

    def _on_raised(self, error: str) -> None:
        self._raised = error

    def _on_imported(self, modules: list[str]) -> None:
        self.imported = modules

    def _on_pace(self, url: str) -> None:
        with self._clock_paused():
            while wait := self._rate_limiter.claim(url):
                self._closed.wait(min(wait, 1.0))
                self._check()
        self._fork_server.send(None)

    def _on_back_off(self, url: str, seconds: float) -> None:
        self._rate_limiter.delay(url, seconds)

    def _on_server(self, source: str | None, is_path: bool) -> None:
        with self._clock_paused():
            self._fork_server.send(self._servers.address(Path(str(source)) if is_path else source))

    def _on_take_turn(self, path: str) -> None:
        lock = self._servers.turn(path)
        with self._clock_paused():
            while not lock.is_locked:
                self._check()
                with suppress(Timeout):
                    self._turn.enter_context(lock.acquire(timeout=1.0, poll_interval=0.1))
        self._fork_server.send(None)

    def _on_end_turn(self) -> None:
        self._turn.close()


def _describe_exit(code: Any, last_output: str) -> str:
    how = "was killed" if code is None else f"ended with exit code {code}"
    if code is not None and code < 0:
        how = f"was ended by a signal ({signal.strsignal(-code)})"
    return redact(f"Its process {how}." + (f" Its last output: {last_output}" if last_output else ""))
