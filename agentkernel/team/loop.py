"""The team's loop: from where the run stands to its next step."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import Error, StoreError, UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.step import Step
from agentkernel.core.tables import Columns, frame
from agentkernel.core.text import counted
from agentkernel.safety.budget import OverBudget
from agentkernel.safety.risk import Action
from agentkernel.team import injection, orchestrator, person, recall, recovery, work
from agentkernel.team.desk import Desk
from agentkernel.team.state import ORCHESTRATOR, Answer, Check, Plan, Work

if TYPE_CHECKING:
    import pandas as pd

    from agentkernel.team.team import Team

_TASK_LEDGER: Columns = {"version": int, "step": int, "kind": str, "agent": object, "text": str}
_PROGRESS_LEDGER: Columns = {
    "round": int,
    "step": int,
    "done": bool,
    "looping": bool,
    "progressing": bool,
    "stalls": int,
    "next_agent": object,
    "instruction": str,
    "reason": str,
}


class TeamLoop:
    def __init__(self, team: "Team", journal: Journal) -> None:
        self._desk = Desk(team, journal)
        self._state = self._desk.state

    def add(self, step: Step) -> None:
        self._state.add(step)
        self._desk.ownership.add(step)

    def advance(self) -> Iterator[Step]:
        desk = self._desk
        if desk.team.lacks:
            raise UsageError(
                f"This run cannot go on without {' and '.join(desk.team.lacks)}. "
                f"Supply its team: ak.load({desk.journal.record.id!r}, driver=team)."
            )
        desk.started = time.time()
        try:
            step = self._next_step()
        except OverBudget as limit:
            step = orchestrator.give_up(desk, str(limit), ask=False)
        except StoreError:
            raise
        except Error as error:
            step = self._failure(str(error))
        step = recall.with_memory(desk, injection.marked(desk, step))
        yield replace(desk.with_calls(step), started=desk.started, seconds=time.time() - desk.started)
        if step.data.get("interrupted"):
            raise KeyboardInterrupt
        # A fork is an experiment, and a trial has yet to be scored.
        is_final = step.status == "done" and not desk.journal.record.in_copy and not desk.team.in_trial
        if is_final and desk.team.memory:
            recall.keep(desk.team.memory, desk.journal)

    def _next_step(self) -> Step:
        desk, state = self._desk, self._state
        if limit := self._limit_hit():
            return orchestrator.give_up(desk, limit)
        match state.next:
            case Plan() if state.must_roll_back and state.unverified:
                return recovery.roll_back_to_verified(desk)
            case Plan(why):
                return orchestrator.plan(desk, why)
            case Work():
                return work.take_turn(desk, state.next)
            case Check():
                return orchestrator.check(desk)
            case Answer(reason):
                return orchestrator.answer(desk, reason)

    def _limit_hit(self) -> str | None:
        state = self._state
        if state.rounds >= state.last_round and not isinstance(state.next, Answer):
            return f"the limit of {counted(state.last_round - state.first_round, 'round')} was hit"
        if state.next == Plan("stalled") and state.replans >= state.limits.max_replans:
            return f"the team stalled, and the limit of {counted(state.limits.max_replans, 'replan')} was hit"
        return None

    def _failure(self, reason: str) -> Step:
        """A step of the kind that was being tried. It changes nothing, so the run can try again."""
        upcoming = self._state.next
        if isinstance(upcoming, Work):
            asked = self._desk.asker.purpose or (upcoming.approved.kind if upcoming.approved else "tool")
            kind, agent = asked if asked in ("code", "execute", "browse", "read") else "tool", upcoming.agent
        else:
            kind, agent = {Plan: "plan", Check: "progress", Answer: "answer"}[type(upcoming)], ORCHESTRATOR
        return Step(kind, agent, reason, ok=False, status="failed", reason=reason)

    def hear(self, verb: str, text: str, details: Mapping[str, Any]) -> Step:
        return recall.with_memory(self._desk, getattr(person, verb)(self._desk, text, **details))

    def revise(self, step: Step, content: Any) -> Step:
        return recall.with_memory(self._desk, person.revise(self._desk, step, content), replaces=step)

    @property
    def answer(self) -> str | None:
        return self._state.answer

    @property
    def pending(self) -> Action | None:
        return self._state.pending

    def table(self, name: str) -> "pd.DataFrame | None":
        if name == "task_ledger":
            return frame(_TASK_LEDGER, self._state.task_rows)
        return frame(_PROGRESS_LEDGER, self._state.progress_rows) if name == "progress_ledger" else None
