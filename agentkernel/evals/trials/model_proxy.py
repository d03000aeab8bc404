"""Routes a trial's model access through its host, so that trials share rate limits and embedded models."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agentkernel.core.secrets import remember
from agentkernel.evals.trials.ipc import HostPipe
from agentkernel.models.local import model as local
from agentkernel.models.local.server import TIMEOUT
from agentkernel.models.openai import model as openai_model
from agentkernel.models.openai.endpoint import Endpoint

# A network asks on several threads. One that queued at the host would block the pipe for the one in front.
_one_turn = threading.Lock()


def install(pipe: HostPipe) -> None:
    openai_model.traffic = _SharedTraffic(pipe)
    local.borrow = lambda source: _SharedServer(pipe, source)


class _SharedTraffic(openai_model.Traffic):
    def __init__(self, pipe: HostPipe) -> None:
        self._pipe = pipe

    @contextmanager
    def turn(self, url: str) -> Iterator[None]:
        self._pipe.request("pace", url)
        yield

    def back_off(self, url: str, seconds: float) -> None:
        self._pipe.send("back_off", url, seconds)  # the next turn waits, as everyone else's does


class _SharedServer:
    """The embedded model's server on this machine."""

    is_shared = True

    def __init__(self, pipe: HostPipe, source: Path | str | None) -> None:
        self._pipe = pipe
        self._source = (source and str(source), isinstance(source, Path))
        address = pipe.request("server", *self._source)
        self.path, self._window = Path(address["path"]), int(address["window"])

    def endpoint(self) -> Endpoint:
        address = self._pipe.request("server", *self._source)  # it may have started again, elsewhere
        remember(address["key"])
        return Endpoint(address["url"], address["key"], TIMEOUT)

    def window(self) -> int:
        return self._window

    @contextmanager
    def turn(self) -> Iterator[None]:
        with _one_turn:
            self._pipe.request("take_turn", str(self.path))
            try:
                yield
            finally:
                self._pipe.send("end_turn")

    def last_error(self) -> str:
        return str(self._pipe.request("server", *self._source)["last_error"])
