"""A team: an Orchestrator, its agents, and the rules that they work by."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from agentkernel.agents.base import Agent
from agentkernel.agents.tools import MCP, Tool, Tools
from agentkernel.core.checks import whole
from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.run import Run, journal_of
from agentkernel.core.step import Step
from agentkernel.engine import roster
from agentkernel.engine.driver import Driver
from agentkernel.engine.engine import Engine
from agentkernel.engine.notebook_context import NotebookContext
from agentkernel.engine.options import checked_function
from agentkernel.engine.request_layout import notebook_room
from agentkernel.memory import Memory
from agentkernel.models.base import Model, Reply, Request
from agentkernel.models.sampling import SamplingOption
from agentkernel.safety.approval import Policy
from agentkernel.safety.budget import Budget, OverBudget
from agentkernel.safety.faults import Faults
from agentkernel.team import recall, steps
from agentkernel.team.context import TeamContext, TeamOptions
from agentkernel.team.ledgers import ProgressLedger, TaskLedger, checked_class
from agentkernel.team.orchestrator import orchestrate
from agentkernel.team.state import ORCHESTRATOR, PLANNER, Limits
from agentkernel.world.kernel import Share
from agentkernel.world.sandbox import Sandbox


class _Default(int):
    """Tells the default from the same number given by a user. A long task raises only the default."""


_DEFAULT_ROUNDS = _Default(Limits.max_rounds)


class _LimitedContext(TeamContext):
    def limit_step(self) -> Step | None:
        return steps.give_up(self, limit) if (limit := steps.limit_hit(self)) else None

    def over_budget(self, limit: OverBudget) -> Step:
        return steps.give_up(self, str(limit), ask=False)


class Team(TeamOptions, Driver):
    """The Magentic-One driver. A team holds no state, so it can start any number of runs.

    docs/reference.md describes the arguments.
    """

    noun = "team"

    def __init__(
        self,
        model: str | Model | None = None,
        agents: Sequence[str | Agent] | None = None,
        *,
        models: Mapping[str, str | Model] | None = None,
        sampling: SamplingOption = None,
        fallback: str | Model | None = None,
        tools: Sequence[Callable[..., Any] | Tool | MCP] | None = None,
        max_rounds: int = _DEFAULT_ROUNDS,
        max_stalls: int = 3,
        max_replans: int = 3,
        max_retries: int = 2,
        max_history: int | None = None,
        ledgers: bool = True,
        task_ledger: type[TaskLedger] | None = None,
        progress_ledger: type[ProgressLedger] | None = None,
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
        super().__init__(
            model,
            roster.agents_from(agents, self.tools, reserved=[ORCHESTRATOR, PLANNER]),
            models=models,
            fallback=fallback,
            heal=heal,
            faults=faults,
            ask=ask,
            snapshots=snapshots,
            share=share,
            sandbox=sandbox,
            budget=budget,
            max_history=max_history,
            before_call=before_call,
            after_call=after_call,
            prompts=prompts,
        )
        self.models = roster.by_role(self.models, [PLANNER, ORCHESTRATOR, *self.agents])
        self.sampling = self._checked_sampling(sampling)
        self.limits = Limits(
            whole("max_rounds", max_rounds, 1),
            whole("max_stalls", max_stalls, 1),
            whole("max_replans", max_replans, 0),
            bool(ledgers),
        )
        self._has_default_rounds = max_rounds is _DEFAULT_ROUNDS
        self.task_ledger = checked_class("task_ledger", task_ledger, TaskLedger)
        self.progress_ledger = checked_class("progress_ledger", progress_ledger, ProgressLedger)
        self.max_retries = whole("max_retries", max_retries, 0)
        self.review_plan = bool(review_plan)
        if not isinstance(memory, Memory | bool | None):
            raise UsageError('memory takes True or an ak.Memory, such as ak.Memory("memory.db").')
        self.memory = Memory() if memory is True else memory or None
        self.verify = checked_function("verify", verify)

    def preview(self, task: str = "", namespace: dict[str, Any] | None = None) -> str:
        """What a model would be told about the notebook for this task. Nothing is sent."""
        return NotebookContext.of_namespace(namespace, self, task).text(notebook_room(self.model))

    def loop(self, journal: Journal) -> Engine:
        run = _LimitedContext(self, journal)
        return Engine(run, lambda: orchestrate(run))

    def for_trial(self) -> "Team":
        """This team for one trial of an evaluation: unless its memory is shared, it has a copy."""
        return self._with(memory=self.memory and self.memory.for_trial(), in_trial=True)

    def scored(self, run: Run, score: float | None) -> None:
        """Take a trial's or a fork's score. At full marks, the run goes into the memory that it ran with."""
        journal = journal_of(run)
        if (memory := getattr(journal.driver, "memory", None)) and score is not None and score >= 1:
            recall.keep(memory, journal)

    def settings(self) -> dict[str, Any]:
        shared = super().settings()
        own = {**asdict(self.limits), "max_retries": self.max_retries, "review_plan": self.review_plan}
        classes = [name for name in ("task_ledger", "progress_ledger") if getattr(self, name)]
        return shared | {
            "driver": "team",
            **({"memory": self.memory.settings() | {"in_trial": self.in_trial}} if self.memory else {}),
            **({"classes": classes} if classes and self.limits.ledgers else {}),
            "options": own | shared["options"],
        }

    def __repr__(self) -> str:
        return f"<Team of {', '.join(self.agents)} on {self.model.name}>"

    def _checked_sampling(self, sampling: SamplingOption) -> SamplingOption:
        return roster.sampling_by_role(sampling, [PLANNER, ORCHESTRATOR, *self.agents])
