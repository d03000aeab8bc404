"""Where trials run: on threads of this process, or on the workers of a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, Protocol

from agentkernel.core.errors import UsageError
from agentkernel.core.processes import uninterrupted
from agentkernel.evals.trials.host import Host
from agentkernel.evals.trials.job import Job, TrialResult, TrialSettings
from agentkernel.evals.trials.shared_services import RateLimitState, local_rate_limit_state


class Pool(Protocol):
    def capacity(self) -> int:
        """How many trials may run at once."""

    def submit(self, job: Job) -> Future[TrialResult]: ...

    def close(self) -> None:
        """Stop the running trials, and every process that was started for them."""


class ThreadPool:
    """Runs trials on this machine. Each thread only supervises its trial's process."""

    def __init__(self, settings: TrialSettings, workers: int) -> None:
        self._workers = workers
        self._host = Host(settings, local_rate_limit_state())
        self._executor = ThreadPoolExecutor(workers, "agentkernel-host")

    def capacity(self) -> int:
        return self._workers

    def submit(self, job: Job) -> Future[TrialResult]:
        return self._executor.submit(self._host.run_trial, job)

    def close(self) -> None:
        with uninterrupted():
            self._host.close()
        self._executor.shutdown(wait=False)  # one may be downloading a model


class DaskPool:
    """Runs trials on a Dask cluster. Dask runs a trial again if its worker dies."""

    def __init__(self, settings: TrialSettings, workers: int, client: Any) -> None:
        self._settings = settings
        self._workers = workers
        self._client = client
        self._executor = client.get_executor(pure=False)

    def capacity(self) -> int:
        # A cluster that scales on demand has no threads until there is work waiting.
        return max(sum(self._client.nthreads().values()), self._workers)

    def submit(self, job: Job) -> Future[TrialResult]:
        future: Future[TrialResult] = self._executor.submit(_run_on_worker, job)
        return future

    def close(self) -> None:
        with suppress(Exception):  # the cluster may be gone, and its processes with it
            self._executor.shutdown(wait=False)
            self._client.run(_close_on_worker, self._settings, on_error="ignore")


def checked_client(client: Any) -> Any:
    if client is None:
        return None
    if not hasattr(client, "get_executor") or client.asynchronous:
        raise UsageError(
            "client takes a distributed.Client that is not asynchronous, such as Client(cluster), "
            f"not this {type(client).__name__}. For this machine alone, workers=4 is enough."
        )
    if client.status != "running":
        raise UsageError(f"The Dask client is {client.status}. Make a new one.")
    return client


# On a worker

_hosts: dict[str, Host] = {}


def _run_on_worker(job: Job) -> TrialResult:
    return _host(job.settings).run_trial(job)


def _close_on_worker(settings: TrialSettings) -> None:
    """Close this worker's host. It stays registered, so that a trial which arrives late ends at once."""
    _host(settings).close()


def _host(settings: TrialSettings) -> Host:
    return _hosts.setdefault(
        settings.id, Host(settings, _cluster_rate_limit_state(f"agentkernel-{settings.id}"))
    )


def _cluster_rate_limit_state(name: str) -> RateLimitState:
    @contextmanager
    def state() -> Iterator[dict[str, float]]:
        distributed = import_module("distributed")
        client = distributed.get_client()
        with distributed.Lock(name):
            due = client.get_metadata([name], {})
            yield due
            client.set_metadata([name], due)

    return state
