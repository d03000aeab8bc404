"""The driver of a bridged agent, and making it again for a stored run."""

import inspect
import os
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict
from typing import Any

from agentkernel.core.checks import positive
from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run
from agentkernel.core.step import USER
from agentkernel.core.views.presentation import Presentation
from agentkernel.engine.driver import Driver
from agentkernel.engine.engine import Engine
from agentkernel.engine.functions import stored as functions
from agentkernel.engine.options import checked_function, snapshot_names
from agentkernel.engine.stored import StoredSettings
from agentkernel.interop.bridge.agent import AgentFunction
from agentkernel.interop.bridge.context import BridgeContext, BridgeOptions
from agentkernel.interop.bridge.worlds import BridgeWorlds
from agentkernel.models.base import Model, Reply, Request
from agentkernel.models.sampling import SamplingOption, checked_sampling, sampling_from, sampling_settings
from agentkernel.models.specs import resolve
from agentkernel.models.stored import model_settings
from agentkernel.safety.approval import Policy, checked_policy
from agentkernel.safety.budget import Budget
from agentkernel.world.kernel.notebook import current_shell

_FUNCTIONS = ("ask", "before_call", "after_call")


class Bridge(BridgeOptions, Driver):
    """Runs any agent that speaks OpenAI's chat API, so that it can be stepped, forked and evaluated.

    `function(task, endpoint)` runs the agent and returns its answer. It may be async. `endpoint` has
    `base_url`, `api_key` and `model` for the agent's client, and the run's `namespace` and `workspace`.
    The agent is stopped if it works for `timeout` seconds without a call. docs/bridge.md has the rest.

    Of a request's fields, only `messages`, `stream`, `tools`, `tool_choice`, `response_format`, `stop`,
    `seed` and the sampling settings are used. The prompt `bridge_format` describes tools to a model with no
    native ones.

    While the agent is held between steps, its other threads wait at their next use of a file, but can still
    change variables. A write to SQLite that waits for approval holds its connection's lock. A thread that
    waits on a bare lock or socket, or is in a long call into C, can be ended only when that returns.
    """

    noun = "bridge"
    presentation = Presentation(
        "agent", no_notebook="A bridged agent runs its own code, which no step holds."
    )
    worlds: BridgeWorlds

    def __init__(
        self,
        function: AgentFunction,
        model: str | Model | None = None,
        *,
        sampling: SamplingOption = None,
        fallback: str | Model | None = None,
        budget: Budget | None = None,
        timeout: float | None = 600,
        ask: Policy = "risky",
        snapshots: bool | Collection[str] = True,
        before_call: Callable[[Request], Request | None] | None = None,
        after_call: Callable[[Request, Reply], Reply | None] | None = None,
        prompts: Mapping[str, str] | str | os.PathLike[str] | None = None,
    ) -> None:
        self.function = _checked(function)
        self.name = _name_of(function)
        self._identity = functions.register(function) if inspect.isfunction(function) else None
        self.model, self.models = resolve(model), {}
        self.sampling = checked_sampling(sampling)
        self.fallback = None if fallback is None else resolve(fallback)
        self.budget = Budget.of(budget)
        self.timeout = positive("timeout", timeout)
        self.ask = checked_policy(ask)
        self.worlds = BridgeWorlds(snapshots is not False, snapshot_names(snapshots))
        self.before_call = checked_function("before_call", before_call)
        self.after_call = checked_function("after_call", after_call)
        self.prompts = Prompts(prompts)
        self.lacks = {}

    def start(
        self,
        task: str | None = None,
        *,
        namespace: dict[str, Any] | None = None,
        workspace: str | os.PathLike[str] | None = None,
        seed: int | None = None,
        name: str | None = None,
        reuse: bool = False,
    ) -> Run:
        """As `Team.start`. In a script, the run's variables are by default the globals that the agent has."""
        script = vars(sys.modules["__main__"])
        if (
            namespace is None
            and not current_shell()
            and getattr(self.function, "__globals__", None) is script
        ):
            namespace = script
        return super().start(
            task, namespace=namespace, workspace=workspace, seed=seed, name=name, reuse=reuse
        )

    def loop(self, journal: Journal) -> Engine:
        run = BridgeContext(self, journal)
        return Engine(run, run.program)

    def settings(self) -> dict[str, Any]:
        return {
            "driver": "bridge",
            "name": self.name,
            "function": self._identity,
            "model": model_settings(self.model),
            **sampling_settings(self.sampling),
            "fallback": self.fallback and model_settings(self.fallback),
            "functions": [name for name in _FUNCTIONS if callable(getattr(self, name))],
            "budget": asdict(self.budget),
            "options": {
                "timeout": self.timeout,
                "ask": "always" if callable(self.ask) else self.ask,
                "snapshots": self.worlds.snapshots if self.worlds.only is None else list(self.worlds.only),
                "prompts": self.prompts.overrides,
            },
        }

    def __repr__(self) -> str:
        return f"<Bridge {self.name} on {self.model.name}>"


def bridge_from(settings: Mapping[str, Any]) -> Bridge:
    stored, name = StoredSettings(settings), settings["name"]
    function = functions.find(settings["function"])
    if function is None:
        stored.lacks[f"the function {name}"] = "function"
    bridge = Bridge(
        function or _absent,
        stored.model(settings["model"]),
        sampling=sampling_from(settings),
        fallback=settings["fallback"] and stored.model(settings["fallback"], "fallback"),
        budget=Budget(**settings["budget"]),
        **settings["options"],
    )
    bridge.name, bridge._identity, bridge.lacks = name, settings["function"], stored.lacks
    return bridge


def _absent(task: str, endpoint: object) -> None:
    """Stands for the function of a run that can only be read."""


def _checked(function: Any) -> AgentFunction:
    try:
        inspect.signature(function).bind("task", "endpoint")
        is_fit = not (inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function))
    except (TypeError, ValueError):
        is_fit = False
    if not is_fit:
        raise UsageError(
            f"Bridge takes a function(task, endpoint) that runs your agent and returns its answer, "
            f"not {function!r}."
        )
    checked: AgentFunction = function
    return checked


def _name_of(function: Any) -> str:
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return name if name.isidentifier() and name != USER else "agent"
