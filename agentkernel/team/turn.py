"""An agent's view of the run, for one turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkernel.core.journal import Activity
from agentkernel.core.parts import Part
from agentkernel.core.step import Step
from agentkernel.team.desk import Desk


@dataclass(frozen=True)
class TeamTurn:
    """See `agents.base.Turn`."""

    _desk: Desk
    _agent: str

    @property
    def task(self) -> str:
        return self._desk.state.task

    @property
    def instruction(self) -> str:
        return self._desk.state.round.instruction

    @property
    def steps(self) -> Sequence[Step]:
        return self._desk.state.steps

    @property
    def namespace(self) -> dict[str, Any]:
        return self._desk.journal.world.namespace

    @property
    def workspace(self) -> Path:
        return self._desk.journal.world.workspace

    @property
    def vision(self) -> bool:
        return bool(getattr(self._desk.model(self._agent), "vision", False))

    @property
    def room(self) -> int:
        return self._desk.room(self._agent)

    @property
    def resting_tools(self) -> list[str]:
        """Their breakers outlast a fresh start, which `steps` does not."""
        state = self._desk.state
        return state.tools.open(state.rounds) if self._desk.team.heal else []

    def part(self, name: str) -> Part:
        return self._desk.journal.world.parts[name]

    def is_users(self, variable: str) -> bool:
        desk = self._desk
        if not desk.kernel.holds(variable) or variable in desk.briefing.to_be_fixed:
            return False
        return not desk.ownership.is_teams(variable, variable in desk.briefing.named)

    def is_leftover(self, variable: str) -> bool:
        ownership = self._desk.ownership
        return variable not in ownership.made and ownership.is_result(variable)

    def show(self, text: str) -> None:
        self._desk.journal.tell(Activity(self._agent, "act", text))

    def prompt(self, name: str, **values: Any) -> str:
        return self._desk.prompt(self._agent, name, **values)

    def ask(
        self, prompt: str, *, purpose: str = "tool", parse: Callable[[str], Any] | None = None, **options: Any
    ) -> Any:
        return self._desk.ask(self._agent, purpose, prompt, parse or str, **options)
