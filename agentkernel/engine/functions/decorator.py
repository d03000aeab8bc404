"""`@ak.driver`, the drivers that it makes, and finding their functions again for a stored run."""

import ast
import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial, wraps
from typing import Any, Self

from agentkernel.agents.base import Agent
from agentkernel.agents.terminal import ComputerTerminal
from agentkernel.agents.tools import Tools
from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.run import Run
from agentkernel.core.secrets import redact
from agentkernel.core.step import Step
from agentkernel.engine import roster
from agentkernel.engine.driver import Driver
from agentkernel.engine.engine import DriverError, Engine
from agentkernel.engine.functions.context import Answer, Context
from agentkernel.engine.functions.operation import Operation, as_program
from agentkernel.engine.functions.run import FunctionRun
from agentkernel.engine.options import AgentOptions
from agentkernel.engine.step_request import Program, StepRequest
from agentkernel.engine.stored import StoredSettings
from agentkernel.world.kernel.fingerprints import fingerprint

_RESERVED = ("model", "models", "budget", "ask", "snapshots", "sandbox", "share")
_SHARED = {*inspect.signature(AgentOptions).parameters, "tools"}

_FUNCTIONS: dict[str, Callable[..., Any]] = {}
"""Those that have been decorated in this process. A stored run never causes an import."""


def driver(function: Callable[..., Any]) -> Callable[..., "FunctionDriver"]:
    """Make a generator function into a driver, whose runs can be stepped, forked, resumed and evaluated.

    Calling the result gives the driver. It takes the function's parameters after `ctx`, and those that
    all drivers share, such as `model` and `budget`. docs/extending.md describes `ctx`.
    """
    is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    if not inspect.isfunction(function) or is_async or not inspect.signature(function).parameters:
        raise UsageError("@ak.driver goes on a plain function whose first parameter is ctx.")
    name, signature = function.__name__, inspect.signature(function)
    own = list(signature.parameters)[1:]
    if taken := [each for each in own if each in _RESERVED]:
        raise UsageError(
            f"Every driver already takes {taken[0]}. Give that parameter of {name} another name."
        )
    identity = _identity(function)
    _FUNCTIONS[identity] = function

    @wraps(function)
    def make(*args: Any, **keywords: Any) -> FunctionDriver:
        shared = {key: keywords.pop(key) for key in list(keywords) if key in _SHARED and key not in own}
        try:
            signature.bind(None, *args, **keywords)
        except TypeError as error:
            takes = ", ".join([*own, *_RESERVED])
            raise UsageError(f"{name}() cannot be called so: {error}. It takes {takes}.") from None
        inherited = _options_of_first_driver([*args, *keywords.values()])
        return FunctionDriver(function, name, identity, args, keywords, **inherited | shared)

    vars(make)["makes_driver"] = True
    return make


def as_driver(value: Any, model: Any = None) -> Any:
    """`value`, or its driver with the default arguments if it is an `@ak.driver` function."""
    return value(model=model) if inspect.isfunction(value) and hasattr(value, "makes_driver") else value


class FunctionDriver(AgentOptions, Driver):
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
            if mistake := _mistake_in(answer):
                raise DriverError(f"At step {run.next_index}, the driver {self.name} returned {mistake}.")
            make = partial(_answer_step, self.name, answer, run.has_unheard_message)
            yield StepRequest("answer", self.name, make, "answer", origin=f"the end of {self.name}")

        while True:
            task = run.state.current
            with closing(to_answer()) as program, suppress(StopIteration):
                step = yield next(program)
                while run.state.current == task:  # a run that gave up may get a follow-up too
                    step = yield program.send(step)


def driver_from(settings: Mapping[str, Any]) -> FunctionDriver:
    stored, name = StoredSettings(settings), settings["name"]
    function = _FUNCTIONS.get(settings["function"])
    if function is None:
        stored.lacks[f"the function {name}"] = "function"

    def argument(which: object, literal: Any) -> Any:
        if isinstance(literal, Mapping):
            return stored.inner_driver(literal, f"the argument {which} of {name}")
        if literal is None:
            stored.lacks[f"the argument {which} of {name}"] = "arguments"
        return literal and ast.literal_eval(literal)

    args = [argument(number, literal) for number, literal in enumerate(settings["args"], 1)]
    keywords = {key: argument(key, literal) for key, literal in settings["keywords"].items()}
    make = partial(FunctionDriver, function, name, settings["function"], args, keywords)
    return stored.driver(make, agents=stored.agents())


def reader(name: str, model: Any) -> FunctionDriver:
    """A driver that reads the steps of any function's run, and makes nothing that its settings name."""
    stand_in = FunctionDriver(None, name, "", (), {}, model=model)
    stand_in.lacks = {f"the function {name}": "function"}
    return stand_in


def _mistake_in(answer: Any) -> str | None:
    """What was returned, if its text would be no answer."""
    if isinstance(answer, Answer):
        return _mistake_in(answer.value)
    if isinstance(answer, list | tuple):
        return next(filter(None, map(_mistake_in, answer)), None)
    if isinstance(answer, Operation):
        return f"{answer!r}, which has no result until it is yielded: result = yield {answer!r}"
    if inspect.isgenerator(answer):
        return f"a generator that has not run: return (yield from {answer.__name__}(...))"
    return "a run. Return its answer" if isinstance(answer, Run) else None


def _answer_step(name: str, answer: Any, has_unheard_message: bool) -> Step:
    answer, reason = (answer.value, answer.reason) if isinstance(answer, Answer) else (answer, "")
    if has_unheard_message:
        reason = f"{reason} The driver {name} ended without reading your last message.".lstrip()
    if hasattr(answer, "model_dump_json"):
        answer = answer.model_dump_json()
    text = getattr(answer, "content", answer)  # a report stands for its text
    return Step("answer", name, "" if text is None else str(text), status="done", reason=reason)


def _identity(function: Callable[..., Any]) -> str:
    """In a notebook or a closure, many functions come to have one name."""
    name = f"{function.__module__}.{function.__qualname__}"
    is_unique = function.__module__ not in ("__main__", None) and "<locals>" not in name
    return name if is_unique else f"{name} {fingerprint(function)}"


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


def _options_of_first_driver(values: Sequence[Any]) -> dict[str, Any]:
    """A function that is given a driver to run has that driver's model and kind of world by default."""
    inner = next((each for each in values if isinstance(each, AgentOptions)), None)
    if inner is None:
        return {}
    snapshots = inner.worlds.snapshots if inner.worlds.only is None else inner.worlds.only
    return {
        "model": inner.model,
        "snapshots": snapshots,
        "share": inner.share,
        "sandbox": inner.sandbox or False,
    }


def _agents_among(values: Sequence[Any]) -> list[Agent]:
    flat = [each for value in values for each in (value if isinstance(value, list | tuple) else [value])]
    return [roster.agent_from(each) for each in flat if hasattr(type(each), "act") and hasattr(each, "name")]
