"""The settings that drivers share, checked once."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agentkernel.agents.base import Agent
from agentkernel.agents.tools import Tools
from agentkernel.core.checks import whole
from agentkernel.core.errors import UsageError
from agentkernel.core.parts import Part
from agentkernel.core.prompts import Prompts
from agentkernel.core.store.chunks import Chunks
from agentkernel.core.world import Worlds
from agentkernel.engine import roster
from agentkernel.models.base import Model, Reply, Request
from agentkernel.models.sampling import SamplingOption, checked_sampling, sampling_settings
from agentkernel.models.specs import resolve
from agentkernel.models.stored import model_settings
from agentkernel.safety.approval import Policy, checked_policy
from agentkernel.safety.budget import Budget
from agentkernel.safety.faults import Faults
from agentkernel.world.kernel import Share
from agentkernel.world.sandbox import Sandbox, SandboxWorlds
from agentkernel.world.worlds import KernelWorlds


class Options:
    """What the engine reads of any driver."""

    noun = "driver"
    """What messages call it."""
    model: Model
    models: Mapping[str, Model]
    """By role."""
    budget: Budget
    worlds: Worlds
    lacks: dict[str, str]
    """For the driver of a loaded run, what could not be stored, and the argument that it was."""
    sampling: SamplingOption = None
    fallback: Model | None = None
    faults: Faults | None = None
    heal = True
    before_call: Callable[[Request], Request | None] | None = None
    after_call: Callable[[Request, Reply], Reply | None] | None = None


class AgentOptions(Options):
    """Those of a driver whose agents work in a kernel. docs/reference.md describes them."""

    worlds: KernelWorlds
    tools: Tools | None

    def __init__(
        self,
        model: str | Model | None,
        agents: Mapping[str, Agent],
        *,
        models: Mapping[str, str | Model] | None = None,
        sampling: SamplingOption = None,
        fallback: str | Model | None = None,
        heal: bool = True,
        faults: Faults | None = None,
        ask: Policy = "risky",
        snapshots: bool | Collection[str] = True,
        share: Share | bool | Collection[str] = True,
        sandbox: Sandbox | bool = False,
        budget: Budget | None = None,
        max_history: int | None = None,
        before_call: Callable[[Request], Request | None] | None = None,
        after_call: Callable[[Request, Reply], Reply | None] | None = None,
        prompts: Mapping[str, str] | str | os.PathLike[str] | None = None,
    ) -> None:
        models = roster.checked_roles(models or {})
        self.agents = dict(agents)
        self.model = resolve(model)
        self.models = {role: resolve(each) for role, each in models.items()}
        self.sampling = checked_sampling(sampling)
        self.fallback = None if fallback is None else resolve(fallback)
        self.heal = bool(heal)
        self.faults = Faults.of(faults)
        self.ask = checked_policy(ask)
        self.share = Share.of(share)
        self.budget = Budget.of(budget)
        self.max_history = None if max_history is None else whole("max_history", max_history, 500)
        self.before_call = checked_function("before_call", before_call)
        self.after_call = checked_function("after_call", after_call)
        self.prompts = Prompts(prompts)
        self.worlds = KernelWorlds(snapshots is not False, snapshot_names(snapshots), self._parts)
        self.sandbox = Sandbox.of(sandbox)
        if self.sandbox:
            self.worlds = SandboxWorlds.around(self.worlds, self.sandbox).checked()
        self.lacks = {}

    def settings(self) -> dict[str, Any]:
        """JSON data, free of keys, from which `ak.load` makes the driver again."""
        functions = ("ask", "verify", "before_call", "after_call")
        return {
            "model": model_settings(self.model),
            "models": {role: model_settings(model) for role, model in self.models.items()},
            **sampling_settings(self.sampling),
            "fallback": self.fallback and model_settings(self.fallback),
            "functions": [name for name in functions if callable(getattr(self, name, None))],
            "agents": {name: roster.agent_settings(agent) for name, agent in self.agents.items()},
            "tools": [source.name for source in self.tools.sources] if self.tools else [],
            "share": asdict(self.share),
            "budget": asdict(self.budget),
            **({"sandbox": asdict(self.sandbox)} if self.sandbox else {}),
            "faults": self.faults and asdict(self.faults),
            "options": {
                "heal": self.heal,
                "ask": "always" if callable(self.ask) else self.ask,
                "snapshots": snapshots_option(self.worlds),
                "prompts": self.prompts.overrides,
                **({"max_history": self.max_history} if self.max_history else {}),
            },
        }

    def _parts(self, chunks: Chunks, workspace: Path) -> dict[str, Part]:
        makers = [agent.parts for agent in self.agents.values() if hasattr(agent, "parts")]
        return {name: part for make in makers for name, part in make(chunks, workspace).items()}


def checked_function(name: str, value: Any) -> Any:
    if value is not None and not callable(value):
        raise UsageError(f"{name} must be a function, not {value!r}.")
    return value


def snapshots_option(worlds: KernelWorlds) -> bool | list[str]:
    """The `snapshots` argument that gives such worlds."""
    return worlds.snapshots if worlds.only is None else list(worlds.only)


def snapshot_names(snapshots: Any) -> list[str] | None:
    if isinstance(snapshots, bool):
        return None
    names = [snapshots] if isinstance(snapshots, str) else snapshots
    if not isinstance(names, Collection) or not all(isinstance(name, str) for name in names):
        raise UsageError("snapshots takes True, False, or the names of the only variables to keep.")
    return sorted(names)
