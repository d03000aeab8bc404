"""The user's agent at work on a thread of its own, and what it waits for."""

import asyncio
import inspect
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentkernel.core.errors import Error
from agentkernel.core.text import one_line
from agentkernel.core.world import World
from agentkernel.interop.bridge import stopping
from agentkernel.interop.bridge.guard import Guard, HeldEffect
from agentkernel.interop.bridge.server import ChatServer, HeldCall

STOP_SECONDS = 2.0
"""How long an agent that is stopped may take to clean up."""
_POLL_SECONDS = 0.1  # an interrupt that is raised in a thread does not end its wait


@dataclass(frozen=True)
class Endpoint:
    """The settings for a bridged agent's OpenAI client, with the run's variables and folder."""

    base_url: str
    api_key: str = field(repr=False)
    model: str
    namespace: dict[str, Any] = field(repr=False)
    workspace: Path


AgentFunction = Callable[[str, Endpoint], Any]


@dataclass(frozen=True)
class Ending:
    """The agent returned `answer`, or failed. `error` is worded to follow its name."""

    answer: Any = None
    error: str | None = None
    trace: str = ""


class RunningAgent:
    """One call of the agent's function. It touches files only within `turn`."""

    def __init__(
        self, function: AgentFunction, task: str, model: str, world: World, users_folder: Path | None
    ) -> None:
        self.calls: list[HeldCall] = []
        self.effects: list[HeldEffect] = []
        self.ending: Ending | None = None
        self._changed = threading.Condition()
        self._has_turn = self._is_in_function = self._is_stopping = self._may_clean_up = False
        self.is_stopped = False
        self.guard = Guard(world, users_folder, self._hold_effect, self._wait_for_turn)
        self.server = ChatServer(model, self._add_call)
        endpoint = Endpoint(self.server.url, self.server.key, model, world.namespace, world.workspace)
        self._thread = threading.Thread(
            target=self._work,
            args=(lambda: function(task, endpoint),),
            name="agentkernel-bridge-agent",
            daemon=True,
        )

    @contextmanager
    def turn(self, world: World, *, start: bool = True) -> Iterator[None]:
        with world.active(), self.guard.turn(), stopping.interruptible_sleep(world.namespace):
            self._set_turn(True)
            try:
                if start and self._thread.ident is None:
                    self._thread.start()
                yield
            finally:
                self._set_turn(False)

    def wait(self, is_ready: Callable[[list[HeldCall]], bool], seconds: float) -> None:
        """Wait until the agent ends or reaches an effect, its calls are ready, or the time is up."""
        deadline = time.monotonic() + seconds
        with self._changed:
            while True:
                self.calls = [call for call in self.calls if not call.is_abandoned]
                left = deadline - time.monotonic()
                if self.ending or self.effects or is_ready(self.calls) or left <= 0:
                    return
                self._changed.wait(min(left, _POLL_SECONDS))

    def take(self, call: HeldCall) -> None:
        with self._changed:
            self.calls = [each for each in self.calls if each is not call]

    @property
    def position(self) -> str:
        return stopping.position_of(self._thread)

    def stop(self, may_clean_up: bool) -> None:
        """End the agent, with its threads, programs and port. `may_clean_up` lets it do so irreversibly."""
        if self._is_stopping:
            return
        self._is_stopping, self._may_clean_up = True, may_clean_up
        try:
            self._interrupt()
            with self._changed:
                while self.effects:
                    self.effects.pop().decide(False)
            self.server.close()
            stopping.kill(self.guard.processes)
            deadline = time.monotonic() + STOP_SECONDS
            while (threads := self._live_threads()) and (left := deadline - time.monotonic()) > 0:
                threads[0].join(min(left, STOP_SECONDS / 2))
                if threads[0].is_alive() and left > STOP_SECONDS / 2:  # some code swallows the first
                    self._interrupt()
            stopping.kill(self.guard.processes)
        finally:
            with self._changed:
                self.is_stopped = True
                self._changed.notify_all()

    def _live_threads(self) -> list[threading.Thread]:
        return [thread for thread in (self._thread, *self.guard.threads.started()) if thread.is_alive()]

    def _interrupt(self) -> None:
        with self._changed:  # so that it cannot land in the guard's own cleaning up
            if self._is_in_function:
                stopping.interrupt(self._thread)
        for thread in self.guard.threads.at_work():
            stopping.interrupt(thread)

    def _set_turn(self, has_turn: bool) -> None:
        with self._changed:
            self._has_turn = has_turn
            self._changed.notify_all()

    # On the agent's threads, and the server's

    def _work(self, call: Callable[[], Any]) -> None:
        ending = Ending(error="was stopped.")
        try:
            with suppress(SystemExit), self.guard:
                try:
                    self._is_in_function = True
                    ending = _outcome(call)
                finally:
                    with self._changed:
                        self._is_in_function = False
        finally:
            with self._changed:
                self.ending = Ending(error=f"was stopped. {self.guard.error}") if self.guard.error else ending
                self._changed.notify_all()

    def _add_call(self, call: HeldCall) -> None:
        with self._changed:
            self.calls.append(call)
            self._changed.notify_all()

    def _hold_effect(self, effect: HeldEffect) -> None:
        with self._changed:
            if self._is_stopping:
                effect.decide(self._may_clean_up and not self.is_stopped)
            else:
                self.effects.append(effect)
                self._changed.notify_all()
        effect.decided.wait()

    def _wait_for_turn(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._has_turn or self.is_stopped)
        if self.is_stopped:  # it was in a call that nothing could end
            raise SystemExit


def _outcome(call: Callable[[], Any]) -> Ending:
    try:
        answer = call()
        return Ending(asyncio.run(_awaited(answer)) if inspect.isawaitable(answer) else answer)
    except BaseException as error:  # noqa: BLE001 - whatever the agent raises is its outcome
        cause = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        where = stopping.users_line(reversed(list(traceback.walk_tb(error.__traceback__))))
        trace = "".join(traceback.format_exception(error, limit=-8, chain=False))
        return Ending(error=f"failed{where}. {one_line(cause, 1000)}", trace=trace)
    finally:
        with suppress(RuntimeError):  # a framework may have given the thread a loop, which has a thread pool
            asyncio.get_event_loop().close()


async def _awaited(answer: Awaitable[Any]) -> Any:
    return await answer
