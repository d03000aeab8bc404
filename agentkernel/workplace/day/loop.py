"""The workday's loop: whose turn it is, and what they do next."""

import time
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import Error, StoreError, UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.processes import uninterrupted
from agentkernel.core.step import Step
from agentkernel.memory import Record, experience
from agentkernel.safety.budget import OverBudget
from agentkernel.workplace.day import delegation, endings, person, planning, post, relay, routine
from agentkernel.workplace.day.premises import Premises
from agentkernel.workplace.day.shift import Shift
from agentkernel.workplace.day.state import State

if TYPE_CHECKING:
    from agentkernel.workplace.day.workday import Workday


class DayLoop:
    def __init__(self, workday: "Workday", journal: Journal) -> None:
        self.premises = Premises(workday, journal)

    def add(self, step: Step) -> None:
        if step.index == 0:
            self.premises.state = State(step)
        else:
            self.premises.state.add(step)

    def advance(self) -> Iterator[Step]:
        premises = self.premises
        self._require_whole()
        premises.started, premises.overrun = time.time(), None
        premises.clear_desks()
        try:
            for step in self._next_steps():
                yield self._completed(step)
                self._keep(premises.journal.steps[-1])
        except OverBudget as limit:
            yield self._completed(endings.closing(premises.state, str(limit)))
        except StoreError:
            raise
        except Error as error:
            failure = Step("failure", endings.WORKDAY, str(error), False, "failed", str(error))
            yield self._completed(failure)

    def _next_steps(self) -> Iterator[Step]:
        premises, state = self.premises, self.premises.state
        is_post_down = bool(state.undelivered or {"mail", "chat"} <= {*premises.company.down})
        if stuck := endings.deadlock(state, is_post_down):
            yield stuck
        elif turn := state.turn():
            premises.check_budget()
            if premises.company.now != (now := state.time(turn[1])):
                premises.company.now = now
            yield from self._shift(Shift(premises, *turn))
        else:
            yield endings.closing(state)

    def _shift(self, shift: Shift) -> Iterator[Step]:
        employee, job = shift.person, shift.person.current
        if not employee.at_work:
            yield routine.morning(shift)
        elif shift.minute >= employee.closing:
            yield routine.evening(shift)
        elif job is None:
            yield from self._between_tasks(shift)
        elif self.premises.state.desks[str(job.desk)].steps[-1].status in relay.ENDED:
            yield delegation.result(shift, job)
        elif employee.unsaid:
            yield delegation.forward(shift, job)
        else:
            yield from delegation.work(shift, job)

    def _between_tasks(self, shift: Shift) -> Iterator[Step]:
        employee, rules = shift.person, shift.rules
        if employee.untracked:
            yield routine.track(shift)
            return
        with uninterrupted():  # or a message could be sent twice, or marked as read and never filed
            send_or_read = post.send_next if employee.outbox else post.read
            if not employee.chosen and (step := send_or_read(self.premises, employee)):
                yield replace(step, data={**step.data, **shift.stamp(None)})
                return
        if rules.summaries and employee.note_tokens > shift.notes_room:
            yield routine.summary(shift)
        elif employee.questions and not employee.chosen:
            yield routine.reply(shift)
        elif isinstance(job := planning.next_task(shift), Step):
            yield job
        elif routine.wants_outline(shift, job):
            yield routine.outline(shift, job)
        else:
            yield delegation.assign(shift, job)

    def _completed(self, step: Step) -> Step:
        premises = self.premises
        step = premises.caller.with_keys(step)
        calls = (*step.calls, *premises.caller.take_calls())
        if step.status == "failed" and premises.overrun:  # a worker knows only that its call was stopped
            step = endings.closing(premises.state, str(premises.overrun))
        started, premises.started = premises.started, time.time()
        return replace(step, calls=calls, started=started, seconds=premises.started - started)

    def _keep(self, step: Step) -> None:
        """Write to the user's memory. A fork is an experiment, and does not."""
        journal, memory = self.premises.journal, self.premises.workday.memory
        if memory is None or journal.record.in_copy:
            return
        try:
            for data in step.data.get("remember", ()):
                record = replace(Record(**data), run=journal.record.id)
                if record.kind == "experience":
                    experience.learn(memory, record)
                else:
                    memory.add(record)
        except Error as error:
            warnings.warn(f"Step {step.index} was not remembered. {error}", stacklevel=2)

    def _require_whole(self) -> None:
        workday, state = self.premises.workday, self.premises.state
        lacks = [
            *workday.lacks,
            *(f"the employee {name}" for name in state.people if name not in workday.workers),
            *[f"the check of {name}" for name in state.checked if name not in workday.checks][:3],
        ]
        if lacks:
            raise UsageError(
                f"This run cannot go on without {' and '.join(lacks)}. "
                f"Supply its workday: ak.load({self.premises.journal.record.id!r}, driver=workday)."
            )

    def hear(self, verb: str, text: str, details: Mapping[str, Any]) -> Step:
        step: Step = getattr(person, verb)(self.premises, text, **details)
        self._keep(step)
        return step

    def revise(self, step: Step, content: Any) -> Step:
        if step.index == 0:
            raise UsageError("Step 0 holds the tasks. For others, start another workday.")
        return person.revise(self.premises, step, content)

    @property
    def answer(self) -> str | None:
        return self.premises.state.answer

    @property
    def pending(self) -> Any:
        employee = self.premises.state.waiting
        if employee is None or employee.current is None:
            return None
        return self.premises.sitting(employee, str(employee.current.desk)).loop.pending

    def table(self, name: str) -> None:
        """The board and the messages are on `DayRun`. The ledgers are the workers' own."""
