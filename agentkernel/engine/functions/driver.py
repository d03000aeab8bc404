"""The driver that `@ak.driver` makes of a function and its arguments."""

import ast
import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self

from agentkernel.agents.base import Agent
from agentkernel.agents.terminal import ComputerTerminal
from agentkernel.agents.tools import Tools
from agentkernel.core.journal import Journal
from agentkernel.core.secrets import redact
from agentkernel.core.views.presentation import Presentation
from agentkernel.engine import roster
from agentkernel.engine.driver import Driver
from agentkernel.engine.engine import DriverError, Engine
from agentkernel.engine.functions.answers import answer_step, mistake_in
from agentkernel.engine.functions.context import Context
from agentkernel.engine.functions.operation import as_program
from agentkernel.engine.functions.run import FunctionRun
from agentkernel.engine.options import AgentOptions
from agentkernel.engine.step_request import Program, StepRequest
from agentkernel.models.sampling import SamplingOption


class FunctionDriver(AgentOptions, Driver):
    presentation = Presentation("agents")

    def __init__(
        self,
        function: Callable[..., Any] | None,
        name: str,
        identity: str,
        args: Sequence[Any],
        keywords: Mapping[str, Any],
        *,
        model: Any = None,
        agents: Sequence[str | Agent] | None = None,
        tools: Sequence[Any] | None = None,
        **shared: Any,
    ) -> None:
        self.function, self.name, self._identity = function, name, identity
        self._args, self._keywords = list(args), dict(keywords)
        self.tools = Tools(tools) if tools else None
        members = roster.agents_from(agents, self.tools)
        members.setdefault(ComputerTerminal.name, ComputerTerminal())
        # The world is made before the function runs, so it must know now of agents that bring a part of it.
        members |= {agent.name: agent for agent in _agents_among([*args, *keywords.values()])}
        for name in _built_in_names([*args, *keywords.values()]):
            members.setdefault(name, roster.agent_from(name))
        super().__init__(model, members, **shared)

    def with_model(self, model: Any) -> Self:
        """Drivers among its arguments get the model too."""
        driver = super().with_model(model)
        return driver._with_drivers(lambda each: each.with_model(driver.model))

    def with_sampling(self, sampling: SamplingOption) -> Self:
        """Drivers among its arguments get the settings too."""
        return super().with_sampling(sampling)._with_drivers(lambda each: each.with_sampling(sampling))

    def with_agents(self, agents: Sequence[Agent], tools: Sequence[Any] | None) -> Self:
        """A copy with these agents and tools in place of its own."""
        driver = self._with(tools=Tools(tools) if tools else None)
        driver.agents = roster.agents_from([each for each in agents if each is not self.tools], driver.tools)
        driver.worlds = replace(self.worlds, more_parts=driver._parts)
        return driver

    @property
    def has_inner_drivers(self) -> bool:
        return any(isinstance(each, Driver) for each in (*self._args, *self._keywords.values()))

    def for_trial(self) -> Self:
        return self._with_drivers(lambda each: each.for_trial() if hasattr(each, "for_trial") else each)

    def _with_drivers(self, change: Callable[[Driver], Driver]) -> Self:
        def changed(value: Any) -> Any:
            return change(value) if isinstance(value, Driver) else value

        keywords = {key: changed(value) for key, value in self._keywords.items()}
        return self._with(_args=list(map(changed, self._args)), _keywords=keywords)

    def loop(self, journal: Journal) -> Engine:
        run = FunctionRun(self, journal, self.name)
        return Engine(run, None if self.lacks else lambda: self._program(run))

    def settings(self) -> dict[str, Any]:
        return super().settings() | {
            "driver": "function",
            "name": self.name,
            "function": self._identity,
            "args": [_literal(value) for value in self._args],
            "keywords": {key: _literal(value) for key, value in self._keywords.items()},
        }

    def __repr__(self) -> str:
        return f"<Driver {self.name} on {self.model.name}>"

    def _program(self, run: FunctionRun) -> Program[None]:
        """It never returns: a follow-up runs the function again."""

        def call() -> Any:
            assert self.function
            keywords = {key: _fresh(value) for key, value in self._keywords.items()}
            return self.function(Context(run), *map(_fresh, self._args), **keywords)

        def to_answer() -> Program[None]:
            answer = yield from as_program(self.name, call, lambda: run.next_index)
            if mistake := mistake_in(answer):
                raise DriverError(f"At step {run.next_index}, the driver {self.name} returned {mistake}.")
            make = partial(answer_step, self.name, answer, run.has_unread_message)
            yield StepRequest("answer", self.name, make, "answer", origin=f"the end of {self.name}")

        while True:
            task = run.state.current
            with closing(to_answer()) as program, suppress(StopIteration):
                step = yield next(program)
                while run.state.current == task:  # a run that gave up may get a follow-up too
                    step = yield program.send(step)


def _literal(value: Any) -> str | Mapping[str, Any] | None:
    """Python's notation for a value, if that gives it back and holds no key. A driver gives its settings."""
    if isinstance(value, Driver):
        return value.settings()
    if isinstance(value, str | int | float | list | tuple | dict | set | None):
        text = repr(value)
        with suppress(ValueError, SyntaxError):
            if ast.literal_eval(text) == value and redact(text) == text:
                return text
    return None


def _fresh(value: Any) -> Any:
    """A function that changes its argument must find it unchanged when it is run again."""
    if type(value) in (list, tuple):
        return type(value)(map(_fresh, value))
    if type(value) is dict:
        return {key: _fresh(each) for key, each in value.items()}
    return copy.copy(value) if type(value) is set else value


def _built_in_names(values: Sequence[Any]) -> list[str]:
    """The built-in agents that lists among `values` name."""
    named = [each for value in values if isinstance(value, list | tuple) for each in value]
    return [each for each in named if isinstance(each, str) and each in roster.BUILT_IN]


def _agents_among(values: Sequence[Any]) -> list[Agent]:
    flat = [each for value in values for each in (value if isinstance(value, list | tuple) else [value])]
    return [roster.agent_from(each) for each in flat if hasattr(type(each), "act") and hasattr(each, "name")]
