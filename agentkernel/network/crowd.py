"""Many calls at once, whose results are collected in a fixed order."""

import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

T = TypeVar("T")

_POLL_SECONDS = 0.1


class Abandoned(BaseException):
    """Ends work that nobody waits for. Like an interrupt, it passes the handlers of ordinary errors."""


class Crowd(Generic[T]):
    """`waiting` is called while the caller waits, and may raise. After one job fails, no other begins."""

    def __init__(self, limit: int, waiting: Callable[[], None]) -> None:
        self._pool = ThreadPoolExecutor(limit, "agentkernel-node")
        self._waiting = waiting
        self._futures: dict[str, Future[T]] = {}
        self._closed = threading.Event()
        self._abandoned = threading.Event()

    def __contains__(self, name: str) -> bool:
        return name in self._futures

    def start(self, jobs: Mapping[str, Callable[[], T]]) -> None:
        for name, job in jobs.items():
            self._futures[name] = self._pool.submit(self._do, job)

    def result(self, name: str) -> T:
        """If the job failed, those under way end first, and the earliest failure is raised."""
        future = self._futures[name]
        self._wait([future])
        if future.exception() is None:
            return future.result()
        self.drain()
        failures = (each.exception() for each in self._futures.values())
        raise next(failure for failure in failures if failure and not isinstance(failure, Abandoned))

    def drain(self) -> None:
        self._closed.set()
        self._wait(self._futures.values())

    def abandon(self) -> dict[str, T]:
        """Stop waiting, and give the results that there are."""
        self._closed.set()
        self._abandoned.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        return {
            name: future.result()
            for name, future in self._futures.items()
            if future.done() and not future.cancelled() and future.exception() is None
        }

    def check(self) -> None:
        """For a job to call as it goes."""
        if self._abandoned.is_set():
            raise Abandoned

    def _do(self, job: Callable[[], T]) -> T:
        if self._closed.is_set():
            raise Abandoned
        try:
            return job()
        except BaseException:
            self._closed.set()
            raise

    def _wait(self, futures: Iterable[Future[T]]) -> None:
        while futures := wait(futures, _POLL_SECONDS).not_done:
            self._waiting()
