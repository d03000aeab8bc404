"""The context of a team's run: its requests' openings, its memory, its ledgers' tables and plan review."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import cached_property
from itertools import chain, cycle
from typing import TYPE_CHECKING, Any, cast

from agentkernel.agents.coder import Coder
from agentkernel.agents.tools import Tools
from agentkernel.core.run import Run
from agentkernel.core.step import Step, with_details
from agentkernel.core.text import fit
from agentkernel.core.views.tables import LEDGERS, Columns, frame
from agentkernel.engine import request_layout
from agentkernel.engine.actions.turn import AgentTurn
from agentkernel.engine.agent_context import AgentContext
from agentkernel.engine.options import AgentOptions
from agentkernel.engine.request_layout import Preamble
from agentkernel.engine.run_context import as_usage_error, user_step
from agentkernel.engine.step_request import StepRequest
from agentkernel.memory import Memory
from agentkernel.models.base import Message, Model
from agentkernel.models.profile import profile_of
from agentkernel.models.sampling import Sampling, sampling_for
from agentkernel.replay.recording import Replay
from agentkernel.team import named_files, recall
from agentkernel.team.details import TeamDetails
from agentkernel.team.ledger_text import edit_plan, plan_text
from agentkernel.team.ledgers import ProgressLedger, TaskLedger, added_hints
from agentkernel.team.state import ORCHESTRATOR, PLANNER, Limits, TeamState, plan_data
from agentkernel.world.files import Files

if TYPE_CHECKING:
    import pandas as pd

FUNCTIONS_HEADING = "Functions in the notebook"
"""It comes before the tools that code may call. An example in guided/examples.toml looks for it."""


class TeamOptions(AgentOptions):
    """What a team's run reads of its `Team`."""

    limits: Limits
    task_ledger: type[TaskLedger] | None
    progress_ledger: type[ProgressLedger] | None
    """The user's subclasses, if any."""
    max_retries: int
    review_plan: bool
    verify: Callable[[Run], bool | str] | None
    memory: Memory | None
    in_trial = False
    """Whether a run's experience waits for its score."""


class TeamContext(AgentContext):
    state_type = TeamState
    state: TeamState
    driver: TeamOptions
    speaker = ORCHESTRATOR
    _guided_step: int | None = None
    _named_files: tuple[object, str] | None = None

    @cached_property
    def assignable(self) -> list[str]:
        return [
            name for name, agent in self.agents.items() if getattr(agent, "follows", None) not in self.agents
        ]

    @property
    def task_ledger_class(self) -> type[TaskLedger]:
        return (self.driver.limits.ledgers and self.driver.task_ledger) or TaskLedger

    @property
    def progress_ledger_class(self) -> type[ProgressLedger]:
        return (self.driver.limits.ledgers and self.driver.progress_ledger) or ProgressLedger

    @property
    def files(self) -> Files:
        return cast(Files, self.journal.world.parts["file"])

    def mark_if_guided(self, role: str, prompt: str) -> bool:
        """Whether the coming step is made as `team.guided` says. If so, it is marked for recordings.

        It never is if the user has their own version of `prompt`.
        """
        model = self.model(role)
        wants = self.reuse.is_guided(model) if isinstance(model, Replay) else getattr(model, "guided", False)
        if is_guided := bool(wants) and prompt not in self.driver.prompts.overrides:
            self._guided_step = len(self.journal.steps)
        return is_guided

    def tripped_tools(self) -> list[str]:
        return self.state.tools.open(self.state.rounds) if self.driver.heal else []

    def table(self, name: str) -> "pd.DataFrame | None":
        if name == "task_ledger":
            return _ledger_table(LEDGERS[name], self.task_ledger_class, self.state.task_rows)
        if name == "progress_ledger":
            return _ledger_table(LEDGERS[name], self.progress_ledger_class, self.state.progress_rows)
        return super().table(name)

    # Requests

    def _model_for(self, role: str) -> Model:
        return super()._model_for(
            ORCHESTRATOR if role == PLANNER and role not in self.driver.models else role
        )

    def sampling(self, role: str) -> Sampling:
        return sampling_for(self.driver.sampling, ORCHESTRATOR if role == PLANNER else role, role)

    def seed(self, role: str) -> int | None:
        seed, state = self.journal.record.seed, self.state
        retrying = role in self.agents and (state.replans or not all(step.ok for step in state.round.replies))
        if retrying and profile_of(self.model(role)).reseed_retries:
            return (seed or 0) + len(self.journal.steps)
        return seed

    def _opening(self, model: Model) -> list[Message]:
        has_room = self.caller.window(model) >= request_layout.EXAMPLE_WINDOW
        return (profile_of(model).worked_example and has_room and self._with_example) or self._system

    @cached_property
    def _system(self) -> list[Message]:
        agents = [self.agents[name] for name in self.assignable]
        return [{"role": "system", "content": self.driver.prompts.render("system", agents=agents)}]

    @cached_property
    def _with_example(self) -> list[Message]:
        """The tools are listed after it, so that it is the same for any tools, and is read only once."""
        prompts, agents = self.driver.prompts, [name for name in self.assignable if name != Tools.name]
        system = prompts.render("system", agents=[self.agents[name] for name in agents])
        turns = [*filter(None, prompts.render("example", agents=self.assignable).split("\n---\n"))]
        roles = chain(["system"], cycle(["user", "assistant"]))
        texts = [system, *turns] if turns else []
        return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]

    def _preamble(self, model: Model, room: int, for_key: bool) -> Preamble:
        state, opening, records = self.state, self._opening(model), self.state.recalled
        if for_key:  # each finished run adds an experience, which shows a way to work and states no fact
            records = [record for record in records if record.kind != "experience" or not record.run]
        spare = request_layout.memory_room(opening, state, room)
        turns, recalled = recall.shown(records, self.driver.prompts, spare, len(opening) > 1)
        # What comes of the notebook and the folder is left out of a key: `Rerun` compares those.
        files = "" if for_key else self.described_files(model, spare)
        tools = self._described_tools(model, spare) if len(opening) > 1 else ""
        has_plan = state.ledger and not state.is_plan_by_rule  # which only repeats the task
        return Preamble(
            [*opening, *turns],
            "\n\n".join(filter(None, [files, tools, recalled])),
            f"Facts and plan:\n{plan_text(state.ledger or {})}" if has_plan else "",
        )

    def _described_tools(self, model: Model, room: int) -> str:
        tools, state = self.agents.get(Tools.name), self.state
        if tools is None:
            return ""
        if isinstance(tools, Tools) and state.round.agent == Coder.name and getattr(model, "guided", False):
            signatures = fit("\n".join(tools.signatures(AgentTurn(self, Coder.name, state.task))), room)
            return f"{FUNCTIONS_HEADING}:\n{signatures}"
        return f"The team also has:\n- {tools.name}: {tools.description}"

    def described_files(self, model: Model, room: int) -> str:
        """Described once for each view of the notebook, so that caches hit."""
        share, notebook = self.driver.share, self.notebook
        if share.variables is not None:
            return ""
        if self._named_files is None or self._named_files[0] is not notebook:
            seen = notebook.text(request_layout.notebook_room(model))
            limit = min(room, request_layout.MIN_NOTEBOOK)
            self._named_files = (
                notebook,
                named_files.describe(self.state.task, self.files, share.values, seen, limit),
            )
        return self._named_files[1]

    # Memory

    def completed(self, step: Step) -> Step:
        if self._guided_step == len(self.journal.steps):
            step = with_details(step, TeamDetails(guided=True))
        return super().completed(recall.with_memory(self.driver.memory, self.journal, step))

    def on_user_input(self, verb: str, text: str, details: Mapping[str, Any]) -> Step:
        return recall.with_memory(
            self.driver.memory, self.journal, super().on_user_input(verb, text, details)
        )

    def revise(self, step: Step, content: Any, request: StepRequest | None) -> Step:
        revised = super().revise(step, content, request)
        return recall.with_memory(self.driver.memory, self.journal, revised, replaces=step)

    def after(self, step: Step) -> None:
        super().after(step)
        # A fork is an experiment, and a trial has yet to be scored.
        is_final = step.status == "done" and not self.journal.record.in_copy and not self.driver.in_trial
        if is_final and self.driver.memory:
            recall.keep(self.driver.memory, self.journal)

    # The user's input

    def start(self, task: str) -> Step:
        step = super().start(task)
        return with_details(step, TeamDetails(limits=asdict(self.driver.limits)))

    def approve(self, text: str, edit: Any) -> Step:
        if self._pending_decision().kind != "plan":
            return super().approve(text, edit)
        if edit is None or self.state.ledger is None:
            return user_step("approve", "Approved the plan.")
        with as_usage_error():
            ledger = edit_plan(self.state.ledger, edit, self.task_ledger_class, list(self.agents))
        return user_step("approve", f"Approved this plan instead:\n{plan_text(ledger)}", **plan_data(ledger))


def _ledger_table(
    columns: Columns, cls: type[TaskLedger | ProgressLedger], rows: list[dict[str, Any]]
) -> "pd.DataFrame":
    """`columns`, and then one for each field that a user added. The rows name them even without `cls`."""
    table = frame(columns, rows)
    for name in dict.fromkeys(chain(added_hints(cls), *rows)):
        if name not in columns:
            table[name] = [row.get(name) for row in rows]
    return table
