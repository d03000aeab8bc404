"""A team: an Orchestrator, its agents, and the rules that they work by."""

import copy
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agentkernel.agents.base import Agent
from agentkernel.agents.tools import MCP, Tool, Tools
from agentkernel.core import starting
from agentkernel.core.checks import whole
from agentkernel.core.chunks import Chunks
from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.parts import Part
from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run, announce, journal_of
from agentkernel.memory import Memory
from agentkernel.models.base import Model, Reply, Request
from agentkernel.models.specs import resolve
from agentkernel.models.stored import model_settings
from agentkernel.safety.approval import Policy, checked_policy
from agentkernel.safety.budget import Budget
from agentkernel.safety.faults import Faults
from agentkernel.team import recall, roster
from agentkernel.team.briefing import Briefing
from agentkernel.team.context import MOST_NOTEBOOK
from agentkernel.team.loop import TeamLoop
from agentkernel.team.state import Limits
from agentkernel.world.kernel import LocalKernel, Share
from agentkernel.world.kernel.notebook import current_shell
from agentkernel.world.sandbox import Sandbox, SandboxWorlds
from agentkernel.world.worlds import KernelWorlds


class Team:
    """The Magentic-One driver. A team holds no state, so it can start any number of runs.

    docs/python.md describes the arguments.
    """

    in_trial = False
    """Whether a run's experience waits for its score."""

    def __init__(
        self,
        model: str | Model | None = None,
        agents: Sequence[str | Agent] | None = None,
        *,
        models: Mapping[str, str | Model] | None = None,
        fallback: str | Model | None = None,
        tools: Sequence[Callable[..., Any] | Tool | MCP] | None = None,
        max_rounds: int = 20,
        max_stalls: int = 3,
        max_replans: int = 3,
        max_retries: int = 2,
        ledgers: bool = True,
        heal: bool = True,
        faults: Faults | None = None,
        ask: Policy = "risky",
        review_plan: bool = False,
        snapshots: bool | Collection[str] = True,
        share: Share | bool | Collection[str] = True,
        sandbox: Sandbox | bool = False,
        memory: Memory | bool | None = None,
        budget: Budget | None = None,
        verify: Callable[[Run], bool | str] | None = None,
        before_call: Callable[[Request], Request | None] | None = None,
        after_call: Callable[[Request, Reply], Reply | None] | None = None,
        prompts: Mapping[str, str] | str | os.PathLike[str] | None = None,
    ) -> None:
        self.tools = Tools(tools) if tools else None
        self.agents = roster.agents_from(agents, self.tools)
        self.model = resolve(model)
        self.models = roster.roles_from(models, list(self.agents))
        self.fallback = None if fallback is None else resolve(fallback)
        self.limits = Limits(
            whole("max_rounds", max_rounds, 1),
            whole("max_stalls", max_stalls, 1),
            whole("max_replans", max_replans, 0),
            bool(ledgers),
        )
        self.max_retries = whole("max_retries", max_retries, 0)
        self.heal = bool(heal)
        self.faults = Faults.of(faults)
        self.ask = checked_policy(ask)
        self.review_plan = bool(review_plan)
        self.share = Share.of(share)
        self.budget = Budget.of(budget)
        if not isinstance(memory, Memory | bool | None):
            raise UsageError('memory takes True or an ak.Memory, such as ak.Memory("memory.db").')
        self.memory = Memory() if memory is True else memory or None
        self.verify = _function("verify", verify)
        self.before_call = _function("before_call", before_call)
        self.after_call = _function("after_call", after_call)
        self.prompts = Prompts(prompts)
        self.worlds = KernelWorlds(snapshots is not False, _names(snapshots), self._parts)
        self.sandbox = Sandbox.of(sandbox)
        if self.sandbox:
            self.worlds = SandboxWorlds.around(self.worlds, self.sandbox).checked()
        self.lacks: dict[str, str] = {}
        """For the team of a loaded run, what could not be stored, and the argument that it was."""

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
        """Make step 0 of a new run: the task and the world. No model is called.

        With `reuse`, the run takes the replies of an earlier one with the same task, team, seed and
        `name`, wherever the model would get the same request. Code always runs again.
        """
        if not isinstance(task, str) or not task.strip():
            raise UsageError("The task is empty. Say in plain words what the team should do.")
        journal = starting.start(
            self, task.strip(), namespace=namespace, workspace=workspace, seed=seed, name=name, reuse=reuse
        )
        return announce(Run(journal))

    def preview(self, task: str = "", namespace: dict[str, Any] | None = None) -> str:
        """What a model would be told about the notebook for this task. Nothing is sent."""
        notebook = shell.user_ns if (shell := current_shell()) else {}
        namespace = notebook if namespace is None else namespace
        briefing = Briefing(LocalKernel(namespace), self.share, task, namespace is notebook)
        return briefing.text(min(self.model.context // 5, MOST_NOTEBOOK))

    def loop(self, journal: Journal) -> TeamLoop:
        return TeamLoop(self, journal)

    def with_model(self, model: str | Model) -> "Team":
        """This team with `model` in every role."""
        team = copy.copy(self)
        team.model, team.models = resolve(model), {}
        team.lacks = {lack: argument for lack, argument in self.lacks.items() if argument != "model"}
        return team

    def for_trial(self) -> "Team":
        """This team for one trial of an evaluation: unless its memory is shared, it has a copy."""
        team = copy.copy(self)
        team.memory, team.in_trial = self.memory and self.memory.for_trial(), True
        return team

    def scored(self, run: Run, score: float | None) -> None:
        """Hear the score of a trial or a fork. At full marks, it goes into the memory that it ran with."""
        journal = journal_of(run)
        if (memory := getattr(journal.driver, "memory", None)) and score is not None and score >= 1:
            recall.keep(memory, journal)

    def settings(self) -> dict[str, Any]:
        functions = ("ask", "verify", "before_call", "after_call")
        return {
            "driver": "team",
            "model": model_settings(self.model),
            "models": {role: model_settings(model) for role, model in self.models.items()},
            "fallback": self.fallback and model_settings(self.fallback),
            "agents": {name: roster.agent_settings(agent) for name, agent in self.agents.items()},
            "functions": [name for name in functions if callable(getattr(self, name))],
            "share": asdict(self.share),
            "budget": asdict(self.budget),
            **({"sandbox": asdict(self.sandbox)} if self.sandbox else {}),
            **({"memory": self.memory.settings() | {"in_trial": self.in_trial}} if self.memory else {}),
            "tools": [source.name for source in self.tools.sources] if self.tools else [],
            "faults": self.faults and asdict(self.faults),
            "options": {
                **asdict(self.limits),
                **{name: getattr(self, name) for name in ("max_retries", "heal", "review_plan")},
                "ask": "always" if callable(self.ask) else self.ask,
                "snapshots": self.worlds.snapshots if self.worlds.only is None else list(self.worlds.only),
                "prompts": self.prompts.overrides,
            },
        }

    def __repr__(self) -> str:
        return f"<Team of {', '.join(self.agents)} on {self.model.name}>"

    def _parts(self, chunks: Chunks, workspace: Path) -> dict[str, Part]:
        makers = [agent.parts for agent in self.agents.values() if hasattr(agent, "parts")]
        return {name: part for make in makers for name, part in make(chunks, workspace).items()}


def _function(name: str, value: Any) -> Any:
    if value is not None and not callable(value):
        raise UsageError(f"{name} must be a function, not {value!r}.")
    return value


def _names(snapshots: Any) -> list[str] | None:
    if isinstance(snapshots, bool):
        return None
    names = [snapshots] if isinstance(snapshots, str) else snapshots
    if not isinstance(names, Collection) or not all(isinstance(name, str) for name in names):
        raise UsageError("snapshots takes True, False, or the names of the only variables to keep.")
    return sorted(names)
