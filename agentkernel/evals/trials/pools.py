"""Where trials run: on threads of this process, or on the workers of a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, Protocol

from agentkernel.core.errors import UsageError
from agentkernel.core.processes import uninterrupted
from agentkernel.evals.trials.host import Host
from agentkernel.evals.trials.job import Order, Outcome, Rules
from agentkernel.evals.trials.shared_services import Board, local_board


class Pool(Protocol):
    def room(self) -> int:
        """How many trials to have under way."""

    def submit(self, order: Order) -> Future[Outcome]: ...

    def close(self) -> None:
        """End the trials under way, and every process that was started for them."""


class Threads:
    """A thread only watches its trial's process."""

    def __init__(self, rules: Rules, workers: int) -> None:
        self._workers = workers
        self._host = Host(rules, local_board())
        self._executor = ThreadPoolExecutor(workers, "agentkernel-host")

    def room(self) -> int:
        return self._workers

    def submit(self, order: Order) -> Future[Outcome]:
        return self._executor.submit(self._host.run_trial, order)

    def close(self) -> None:
        with uninterrupted():
            self._host.close()
        self._executor.shutdown(wait=False)  # one may be downloading a model


class Cluster:
    """Dask runs a trial again if its worker dies."""

    def __init__(self, rules: Rules, workers: int, client: Any) -> None:
        self._rules = rules
        self._workers = workers
        self._client = client
        self._executor = client.get_executor(pure=False)

    def room(self) -> int:
        # A cluster that scales on demand has no threads until there is work waiting.
        return max(sum(self._client.nthreads().values()), self._workers)

    def submit(self, order: Order) -> Future[Outcome]:
        future: Future[Outcome] = self._executor.submit(_run_on_worker, order)
        return future

    def close(self) -> None:
        with suppress(Exception):  # the cluster may be gone, and its processes with it
            self._executor.shutdown(wait=False)
            self._client.run(_close_on_worker, self._rules, on_error="ignore")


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


def _run_on_worker(order: Order) -> Outcome:
    return _host(order.rules).run_trial(order)


def _close_on_worker(rules: Rules) -> None:
    """The host stays listed, so that a trial which arrives late ends at once."""
    _host(rules).close()


def _host(rules: Rules) -> Host:
    return _hosts.setdefault(rules.id, Host(rules, _scheduler_board(f"agentkernel-{rules.id}")))


def _scheduler_board(name: str) -> Board:
    @contextmanager
    def board() -> Iterator[dict[str, float]]:
        distributed = import_module("distributed")
        client = distributed.get_client()
        with distributed.Lock(name):
            due = client.get_metadata([name], {})
            yield due
            client.set_metadata([name], due)

    return board
