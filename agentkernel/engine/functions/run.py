"""The engine's side of a function's run: what it read and recorded between steps, kept with the next one."""

import random
import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from agentkernel.core.chunks import digest
from agentkernel.core.errors import Error
from agentkernel.core.journal import Journal
from agentkernel.core.step import USER, Step
from agentkernel.engine.agent_context import AgentContext
from agentkernel.engine.options import AgentOptions
from agentkernel.engine.step_request import StepRequest
from agentkernel.safety.budget import OverBudget

T = TypeVar("T")


class FunctionRun(AgentContext):
    def __init__(self, driver: AgentOptions, journal: Journal, name: str) -> None:
        super().__init__(driver, journal)
        self.speaker = name
        self.reset()

    def reset(self) -> None:
        super().reset()
        self.rng = random.Random()
        self.rows: list[tuple[str, dict[str, Any]]] = []
        self.next_index = 0
        """Of the step that the program is about to ask for."""
        self.extensions: list[int] = []
        """The rounds of each `extend` of the current task that `give_up` has yet to hand out."""
        self._requests = 0
        self._seeded_with: tuple[int | None] | None = None
        self._observed: dict[str, Any] = {}
        self._stored: Step | None = None

    def add(self, step: Step) -> None:
        task = self.state.current
        super().add(step)
        if self.state.current != task:
            self.extensions.clear()
        elif step.agent == USER and step.data.get("rounds"):
            self.extensions.append(step.data["rounds"])

    def require_program(self) -> None:
        self.require_whole()

    def observe(self, name: str, read: Callable[[], T]) -> T:
        """Read something from outside the steps. A replay gets what was read the first time."""
        if name not in self._observed:
            stored = self._stored.data.get("observed", {}) if self._stored else {}
            self._observed[name] = stored[name] if name in stored else read()
        value: T = self._observed[name]
        return value

    def before_request(self, stored: Step | None) -> None:
        self._stored, self._observed, self.rows = stored, {}, []
        self.next_index = stored.index if stored else len(self.journal.steps)
        self._requests += 1
        seed = self.journal.record.seed
        # A fork with a seed of its own draws as its parent did, up to the fork.
        if "seed" in stored.data.get("observed", {}) if stored else self._seeded_with != (seed,):
            given, drawn = self.observe(
                "seed", lambda: [seed, secrets.randbits(32) if seed is None else seed]
            )
            self._seeded_with = (given,)
            self.rng.seed(f"{drawn} {self._requests}")

    def with_request(self, step: Step, request: StepRequest) -> Step:
        return self._with_notes(super().with_request(step, request))

    def failure(self, error: Error, request: StepRequest | None) -> Step:
        return self._with_notes(super().failure(error, request))

    def over_budget(self, limit: OverBudget) -> Step:
        return self._with_notes(super().over_budget(limit))

    def _with_notes(self, step: Step) -> Step:
        notes = {"observed": self._observed, "rows": self.rows}
        return replace(step, data={**step.data, **{key: value for key, value in notes.items() if value}})

    def seed(self, role: str) -> int | None:
        """One for each request, or agents that are asked the same would all reply the same."""
        seed = self.journal.record.seed
        return None if seed is None else int(digest(f"{seed} {self._requests}".encode())[:7], 16)
