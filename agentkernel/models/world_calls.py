"""Model calls that the world makes during a step, such as those that play a simulated person.

They are stored with the step, so they count in its cost and budget, and are reused and recorded with it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from agentkernel.core.errors import Error
from agentkernel.core.step import Call
from agentkernel.models.base import Model, Request
from agentkernel.models.caller import Caller
from agentkernel.models.query import Query

T = TypeVar("T")

# A list that is emptied after the step, since a task that an action starts keeps a copy of the context.
_current: ContextVar[list["WorldCalls"]] = ContextVar("world_calls")


class WorldCalls:
    """Those of one step, made through the `caller` of its run. Without one, they belong to no run."""

    def __init__(
        self, caller: Caller | None = None, recording_of: Callable[[str], Model | None] = lambda purpose: None
    ) -> None:
        self._runs_caller = caller or Caller()
        self._recording_of = recording_of
        self.limit: Error | None = None
        """The budget's error, if it has refused a call. The step must then end with it."""

    @staticmethod
    def current() -> "WorldCalls | None":
        """Those of the step that this thread is taking, if any."""
        return next(iter(_current.get([])), None)

    @contextmanager
    def during_step(self) -> Iterator[None]:
        token = _current.set(current := [self])
        try:
            yield
        except Error:
            if self.limit:  # the world may have reported it in words of its own
                raise self.limit from None
            raise
        finally:
            current.clear()
            _current.reset(token)

    @property
    def calls(self) -> list[Call]:
        """Those of the step so far, the agents' own included."""
        return self._runs_caller.calls

    def recording_of(self, purpose: str) -> Model | None:
        """The recording that the run is playing, if its next reply has this purpose."""
        return self._recording_of(purpose)

    def ask(self, model: Model, query: Query[T]) -> T:
        return self._runs_caller.for_world(self._check_budget).ask([model], query)

    def _check_budget(self, request: Request) -> None:
        try:
            self._runs_caller.before(request)
        except Error as limit:
            self.limit = limit
            raise
