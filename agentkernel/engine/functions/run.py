"""The engine's side of a function's run: what it read and recorded between steps, kept with the next one."""

import copy
import random
import secrets
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from agentkernel.core.errors import Error, UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.step import USER, Step, with_details
from agentkernel.engine.agent_context import AgentContext
from agentkernel.engine.children.child_run import ChildRun
from agentkernel.engine.children.steps import CHILD, ChildSteps
from agentkernel.engine.conversation import Conversation
from agentkernel.engine.details import EngineDetails, details_of
from agentkernel.engine.options import AgentOptions
from agentkernel.engine.state import RunState, is_halt
from agentkernel.engine.step_request import StepRequest
from agentkernel.models.base import Model
from agentkernel.models.seeds import derived_seed
from agentkernel.safety.budget import OverBudget

T = TypeVar("T")


class FunctionState(Conversation):
    def __init__(self) -> None:
        super().__init__()
        self.children: dict[str, ChildSteps] = {}
        self.child_at_work: str | None = None

    def _take_request(self, step: Step) -> None:
        super()._take_request(step)
        self.child_at_work = None

    def _on_step(self, step: Step) -> None:
        if self.child_at_work:  # what a child does is not shown to this run's own agents
            RunState._on_step(self, step)
        else:
            super()._on_step(step)

    def add(self, step: Step) -> None:
        is_childs = CHILD in step.details or (self.child_at_work and "cut_off" in step.details)
        if CHILD in step.details:
            self.child_at_work = step.details[CHILD]["name"]
        super().add(step)
        if is_childs and self.child_at_work:
            child = self.children.setdefault(self.child_at_work, ChildSteps())
            child.add(step)
            self.child_at_work = None if child.has_ended else self.child_at_work


class FunctionRun(AgentContext):
    state_type = FunctionState
    state: FunctionState

    def __init__(self, driver: AgentOptions, journal: Journal, name: str) -> None:
        super().__init__(driver, journal)
        self.speaker = name
        self.children: dict[str, ChildRun] = {}
        """They outlast a replay, and so do their worlds."""
        self.reset()

    def reset(self) -> None:
        super().reset()
        self.rng = random.Random()
        self.rows: list[tuple[str, dict[str, Any]]] = []
        self.next_index = 0
        """Of the step that the program is about to ask for."""
        self.extensions: list[int] = []
        """The rounds of each `extend` of the current task that `give_up` has yet to hand out."""
        self.request_number = 0
        """Of the request that the program is making. A replay counts the same."""
        self._computed = self._messages_read = 0
        self._seeded_with: tuple[int | None] | None = None
        self._observed: dict[str, Any] = {}
        self._stored: Mapping[str, Any] = {}
        """What was observed the first time that the program made its current request."""
        self._before_giving_up: Mapping[str, Any] = {}
        """The same for a request at which the run gave up, which is made again after `extend`."""

    def add(self, step: Step) -> None:
        task = self.state.current
        super().add(step)
        if self.state.current != task:
            self.extensions.clear()
        elif step.agent == USER and (rounds := details_of(step).get("rounds")):
            self.extensions.append(rounds)
        if step.status != "failed" and details_of(step).get("verb") != "extend" and not is_halt(step):
            self._before_giving_up = details_of(step).get("observed", {}) if step.status == "gave_up" else {}

    def mark_messages_read(self) -> None:
        """All that the user has said so far has now reached the function, an agent or a child."""
        self._messages_read = len(self.state.requests)

    @property
    def has_unread_message(self) -> bool:
        return len(self.state.requests) > max(self._messages_read, self.state.current + 1)

    def require_program(self) -> None:
        self.require_whole()

    def observe(self, name: str, read: Callable[[], T]) -> T:
        """Read something from outside the steps. A replay gets what was read the first time."""
        if name not in self._observed:
            self._observed[name] = self._stored[name] if name in self._stored else read()
        value: T = copy.deepcopy(self._observed[name])  # the function may change it
        return value

    def once(self, compute: Callable[[], T]) -> T:
        self._computed += 1
        return self.observe(f"once {self._computed}", compute)

    def child(self, name: str) -> ChildRun:
        return self.children[name].catch_up(self.state.children.get(name) or ChildSteps())

    def on_user_input(self, verb: str, text: str, details: Mapping[str, Any]) -> Step:
        """A child that is at work gets the user's decisions and messages. The limits are this run's."""
        name = self.state.child_at_work
        if name is None or verb == "extend" or self.state.has_ended:
            return super().on_user_input(verb, text, details)
        self.require_whole()
        if name not in self.children:
            raise UsageError("The driver no longer starts the child that is at work. finish() says where.")
        return self.child(name).pass_on(verb, text, details)

    def completed(self, step: Step) -> Step:
        if CHILD in step.details and "inputs" in step.details:
            touched = self.ownership.touched  # what this run made is no input to a recording
            inputs = {name: mark for name, mark in details_of(step)["inputs"].items() if name not in touched}
            step = with_details(step, EngineDetails(inputs=inputs))
        return super().completed(step)

    def after(self, step: Step) -> None:
        if CHILD in step.details:
            child = self.child(step.details[CHILD]["name"])
            child.after()
            if self.state.child_at_work is None:
                child.journal.release()
        super().after(step)

    def before_request(self, stored: Step | None) -> None:
        self._stored = details_of(stored).get("observed", {}) if stored else self._before_giving_up
        self._observed, self.rows = {}, []
        self.next_index = stored.index if stored else len(self.journal.steps)
        self.request_number, self._computed = self.request_number + 1, 0
        seed = self.journal.record.seed
        # A fork with a seed of its own draws as its parent did, up to the fork.
        if "seed" in self._stored if stored else self._seeded_with != (seed,):
            given, drawn = self.observe(
                "seed", lambda: [seed, secrets.randbits(32) if seed is None else seed]
            )
            self._seeded_with = (given,)
            self.rng.seed(f"{drawn} {self.request_number}")

    def with_request(self, step: Step, request: StepRequest) -> Step:
        return self._with_notes(super().with_request(step, request))

    def failure(self, error: Error, request: StepRequest | None) -> Step:
        return self._with_notes(super().failure(error, request))

    def over_budget(self, limit: OverBudget) -> Step:
        return self._with_notes(super().over_budget(limit))

    def _with_notes(self, step: Step) -> Step:
        notes = {"observed": self._observed, "rows": self.rows}
        return with_details(step, {key: value for key, value in notes.items() if value})

    def _model_for(self, role: str) -> Model:
        """As in a team, the case of a name in `models` does not matter."""
        models = self.driver.models
        alike = (model for name, model in models.items() if str(name).casefold() == role.casefold())
        return models.get(role) or next(alike, self.driver.model)

    def seed(self, role: str) -> int | None:
        return self.seed_for(self.request_number)

    def seed_for(self, request_number: int) -> int | None:
        """One for each request, or agents that are asked the same would all reply the same."""
        seed = self.journal.record.seed
        return None if seed is None else derived_seed(seed, request_number)
