"""In a trial's process: reaching models by way of the host, so that all trials share them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agentkernel.core.secrets import remember
from agentkernel.evals.trials.ipc import Line
from agentkernel.models.local import model as local
from agentkernel.models.local.server import TIMEOUT
from agentkernel.models.openai import model as openai_model
from agentkernel.models.openai.endpoint import Endpoint

# A network asks on several threads. One that queued at the host would block the line for the one in front.
_one_turn = threading.Lock()


def join(line: Line) -> None:
    openai_model.traffic = _SharedTraffic(line)
    local.borrow = lambda source: _Borrowed(line, source)


class _SharedTraffic(openai_model.Traffic):
    def __init__(self, line: Line) -> None:
        self._line = line

    @contextmanager
    def turn(self, url: str) -> Iterator[None]:
        self._line.ask("pace", url)
        yield

    def back_off(self, url: str, seconds: float) -> None:
        self._line.tell("back_off", url, seconds)  # the next turn waits, as everyone else's does


class _Borrowed:
    """The embedded model's server on this machine."""

    is_shared = True

    def __init__(self, line: Line, source: Path | str | None) -> None:
        self._line = line
        self._source = (source and str(source), isinstance(source, Path))
        address = line.ask("server", *self._source)
        self.path, self._window = Path(address["path"]), int(address["window"])

    def endpoint(self) -> Endpoint:
        address = self._line.ask("server", *self._source)  # it may have started again, elsewhere
        remember(address["key"])
        return Endpoint(address["url"], address["key"], TIMEOUT)

    def window(self) -> int:
        return self._window

    @contextmanager
    def turn(self) -> Iterator[None]:
        with _one_turn:
            self._line.ask("take_turn", str(self.path))
            try:
                yield
            finally:
                self._line.tell("end_turn")

    def last_words(self) -> str:
        return str(self._line.ask("server", *self._source)["last_words"])
