"""One round under way: every waiting node is asked, many at once, within the budget."""

import threading
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from agentkernel.core.journal import Activity, Journal
from agentkernel.core.step import Call, Step
from agentkernel.models.base import Model, Reply, Request, prompt_tokens
from agentkernel.models.caller import Caller
from agentkernel.network import speaking
from agentkernel.network.baselines import Baseline
from agentkernel.network.crowd import Crowd
from agentkernel.network.speakers import takes_turns
from agentkernel.network.state import State
from agentkernel.replay.recording import Replay
from agentkernel.replay.reuse import Reuse
from agentkernel.safety.faults import FaultyModel, Injector

if TYPE_CHECKING:
    from agentkernel.network.network import Network


class Round:
    def __init__(
        self, network: "Network", journal: Journal, state: State, caller: Caller, reuse: Reuse
    ) -> None:
        self._reuse = reuse
        self._network, self._journal, self._state, self._caller = network, journal, state, caller
        self._number = state.round
        self._turns = {name: state.turn(name) for name in state.waiting}
        self._indexes = {name: index for index, name in enumerate(state.waiting, len(journal.steps))}
        self._crowd = Crowd[Step](network.concurrency, self._tell_waiting)
        self._askers: dict[str, Caller] = {}
        self._ready: dict[str, Step] = {}
        self._meter = _Meter(state)

    def reply(self, name: str) -> Step:
        """The step of the node that is next in order."""
        state, turn, speaker = self._state, self._turns[name], self._network.speaker(name)
        if held := state.held.get(name):
            return Step(turn.purpose, name, **held)
        if isinstance(speaker, Baseline):
            text = speaker.reply(state.task, state.nodes[name], turn, self._journal.record.seed)
            step = speaking.step_for(text, state.nodes[name], turn)
            return replace(step, data={**step.data, "baseline": speaker.name})
        if name not in self._crowd and (self._is_asked_here(name) or self._reuse.is_likely(speaker)):
            self._ready[name] = self._ask(name, self._caller)
            return self._ready[name]
        if name not in self._crowd:
            aside = replace(self._caller, reuse=None, on_text=lambda *_: self._crowd.check())
            others = (other for other in state.waiting if not self._is_asked_here(other))
            self._crowd.start({other: partial(self._ask, other, aside) for other in others})
        return self._crowd.result(name)

    def drain(self) -> None:
        """Let the calls that are under way end, since they will be paid for."""
        self._crowd.drain()

    def close(self) -> tuple[dict[str, Step], list[Call]]:
        """The replies that are not in the run yet, and every call that is not. They are given once."""
        ready = self._crowd.abandon() | self._ready
        left = list(self._state.waiting) if self._number == self._state.round else []
        askers = {name: self._askers.pop(name) for name in left if name in self._askers}
        calls = [call for caller in askers.values() for call in caller.calls]
        return {name: ready[name] for name in askers if name in ready}, calls

    def _is_asked_here(self, name: str) -> bool:
        """On the run's own thread, when its place comes."""
        alone = self._network.concurrency == 1 or takes_turns(self._network.speaker(name))
        return alone or name in self._state.held

    def _ask(self, name: str, template: Caller) -> Step:
        network, seed = self._network, self._journal.record.seed
        model = cast(Model, network.speaker(name))
        if not takes_turns(model) and (prepare := getattr(model, "prepare", None)):
            prepare()  # a server's window, on which the schema depends, is known only then
        count = partial(self._meter.count, model.name)
        caller = self._askers[name] = replace(template, calls=[], before=self._meter.admit, after=count)
        injector = Injector(network.faults, seed, lambda: (self._indexes[name], len(caller.calls)))
        if network.faults and not isinstance(model, Replay):  # its replies have met their faults already
            model = cast(Model, FaultyModel(model, injector))
        step = speaking.ask(caller, model, network.chat, self._state.nodes[name], self._turns[name], seed)
        return replace(step, data={**step.data, "faults": met}) if (met := injector.take()) else step

    def _tell_waiting(self) -> None:
        state, asked = self._state, len(self._askers)
        news = f"{asked:,} of {len(self._turns):,} nodes asked"
        self._journal.tell(
            Activity("Network", "answers" if state.is_deciding else f"round {state.round}", news)
        )


class _Meter:
    """What the run has spent, with the requests that are under way."""

    def __init__(self, state: State) -> None:
        self._budget, self._spent = state.budget, state.spent
        self._started = time.time() - state.spent.seconds
        self._under_way: dict[str, int] = {}
        self._lock = threading.Lock()

    def admit(self, request: Request) -> Request:
        size = 1 if self._budget.tokens is None else prompt_tokens(request)
        with self._lock:
            self._under_way.pop(request.agent, None)  # a try that failed
            spent = replace(self._spent, seconds=time.time() - self._started)
            self._budget.check(spent, size + sum(self._under_way.values()))
            self._under_way[request.agent] = size
        return request

    def count(self, model: str, request: Request, reply: Reply) -> Reply:
        call = Call(request.purpose, request.agent, model, 0, [])
        call = replace(call, tokens_in=reply.tokens_in, tokens_out=reply.tokens_out, cost=reply.cost)
        with self._lock:
            del self._under_way[request.agent]
            self._spent = self._spent.plus([call], 0.0)
        return reply
