"""Where a workday stands: a fold over its steps, with no model and no world."""

import math
from datetime import datetime, timedelta
from typing import NamedTuple

from agentkernel.core.step import TOOL_CALLS, USER, Step, with_details
from agentkernel.core.text import one_line
from agentkernel.engine.children.steps import ChildSteps
from agentkernel.engine.state import RunState
from agentkernel.memory import Record
from agentkernel.memory.summaries import Critical
from agentkernel.workplace.day import clock, inbox
from agentkernel.workplace.day.board import Board
from agentkernel.workplace.day.details import ASSIGNED, WORKER, DayDetails, details_of
from agentkernel.workplace.day.employee import Employee
from agentkernel.workplace.day.employee_state import EmployeeState, Job, MessageData
from agentkernel.workplace.day.rules import Rules
from agentkernel.workplace.day.tasks import WorkTask

_INSTANT = ("scene", "correction", TOOL_CALLS)
"""A reply's calls take the time, and not the reply, or a model with native tools would work more slowly."""


class Stamp(NamedTuple):
    """The employee, the task and the simulated time of a step."""

    employee: str | None
    task: str | None
    minute: int


class DayState(RunState):
    now: int
    """The simulated time. It and the rest of what step 0 gives are set in `_on_start`."""

    def __init__(self) -> None:
        super().__init__()
        self.workers: dict[str, ChildSteps] = {}
        """The steps of each worker whose attempt is not over."""
        self.stamps: list[Stamp] = []
        self.durations: list[int] = []
        """The simulated minutes that each step took."""
        self.messages: list[MessageData] = []
        self.undelivered: list[MessageData] = []
        self.records: list[Record] = []
        self.announcements: list[tuple[int, str]] = []
        """What the user has said to everyone, each with its day."""
        self.waiting: EmployeeState | None = None
        """The employee whose worker waits for the user."""

    def time(self, minute: int) -> datetime:
        return self.origin + timedelta(minutes=minute)

    def next_turn(self) -> tuple[EmployeeState, int] | None:
        """The employee whose clock is furthest behind, and the moment of their next step."""
        moments = ((person, person.next_moment(self.now, self.last_day)) for person in self.people.values())
        return min(((p, m) for p, m in moments if m is not None), key=lambda pair: pair[1], default=None)

    def add(self, step: Step) -> None:
        super().add(step)
        self.stamps.append(stamp := self._stamp(step))
        self.durations.append(self._duration(step, stamp))
        if step.status == "failed":
            return
        self.records += [Record(**record) for record in details_of(step).get("remember", ())]
        if step.kind == "deadlock" and stamp.employee is None:
            self._on_deadlock(step)
        if step.kind == "expiry" and stamp.employee is None:
            self._on_expiry(step)
        if stamp.employee is None:
            return
        person, self.now = self.people[stamp.employee], max(self.now, stamp.minute)
        person.clock = stamp.minute + self.durations[-1]
        self._note_sent(person, step)
        if WORKER in step.details or "cut_off" in step.details:
            self._on_work(person, self.board.jobs[str(stamp.task)], step)
        else:
            getattr(self, f"_on_{step.kind}")(person, step)

    def _stamp(self, step: Step) -> Stamp:
        if "at" in step.details:
            return Stamp(**details_of(step)["at"])
        # The journal wrote it, in a worker's action.
        if "cut_off" in step.details and (turn := self.next_turn()):
            person, minute = turn
            return Stamp(person.name, person.current.task.id if person.current else None, minute)
        if "missed" in step.details:
            expired = self.board.jobs[details_of(step)["missed"][0]].expires or 0
            return Stamp(None, None, max(self.now, expired))
        return Stamp(None, None, self.now)

    def _duration(self, step: Step, stamp: Stamp) -> int:
        if stamp.employee is None or step.agent == USER or step.kind in _INSTANT:
            return 0
        if stamp.task and self.board.tasks[stamp.task].actions:
            return int("risk" in step.details)  # every action that is carried out has been assessed
        return self.rules.step_minutes

    # The user, and the day as a whole

    def _on_start(self, step: Step) -> None:
        super()._on_start(step)
        data = details_of(step)
        self.rules = Rules(**data["rules"])
        self.origin = datetime.fromisoformat(data["date"])
        self.board = Board((WorkTask(**task) for task in data["tasks"]), self.rules.max_attempts)
        self.checked: list[str] = data["checked"]
        """The tasks whose check is a function, which only the driver has."""
        staff = (Employee(**employee) for employee in data["employees"])
        self.people = {each.name: EmployeeState(each, list(each.objectives)) for each in staff}
        for job in self.board.jobs.values():
            person = self.people[job.owner]
            person.jobs[job.task.id] = job
            person.corrections += [(clock.moment(each["at"], "at"), job) for each in job.corrections]
        for person in self.people.values():
            person.corrections.sort(key=lambda pair: pair[0])
        self.now = min(round(person.employee.hours[0] * 60) for person in self.people.values())
        self.last_day = self.rules.days or math.inf

    def _on_say(self, step: Step) -> None:
        super()._on_say(step)
        if WORKER in step.details:
            return
        if "task" in step.details:
            job = self.board.add(WorkTask(**details_of(step)["task"]))
            person = self.people[job.owner]
            person.jobs[job.task.id] = job
            self.last_day = max(self.last_day, clock.day_of(self.now) + 1)
            return
        self.announcements.append((clock.day_of(self.now), step.content))
        for person in self.people.values():
            inbox.note_message(person, f"The user said: {step.content}")
            person.to_forward += [step.content] if person.current else []
            person.planned_at = None

    def _on_extend(self, step: Step) -> None:
        super()._on_extend(step)
        if rounds := details_of(step)["rounds"]:
            self.last_day += rounds
            self.board.try_again(rounds)
            for message in self.undelivered:
                self.people[message["sender"]].outbox.append(message)
            self.undelivered = []
            for person in self.people.values():
                person.has_mail = bool(person.jobs)

    def _on_deadlock(self, step: Step) -> None:
        for job in map(self.board.jobs.__getitem__, details_of(step)["aside"]):
            self._dismiss_worker(job)
            self.board.set_aside(job, step.content, self.now)
            self._after_attempt(self.people[job.owner], job)

    # What happens to a task

    def _on_scene(self, person: EmployeeState, step: Step) -> None:
        person.choice = self.board.jobs[str(self.stamps[-1].task)]
        person.choice.is_staged = True

    def _on_correction(self, person: EmployeeState, step: Step) -> None:
        _, job = person.corrections.pop(0)
        words = self.board.correct(job)
        inbox.note_message(person, self.board.masked(step.content))
        if job is person.current:
            person.to_forward.append(words)
        elif job.worker:  # it waits for a colleague, and will go on from their answer
            job.unheard.append(words)
        elif job.status == "open" and job.task.id not in person.jobs:
            person.jobs[job.task.id], person.planned_at = job, None

    def _on_expiry(self, step: Step) -> None:
        self.now = self.stamps[-1].minute
        self.board.miss(jobs := [self.board.jobs[name] for name in details_of(step)["missed"]])
        for job in jobs:
            person = self.people[job.owner]
            self._dismiss_worker(job)
            del person.jobs[job.task.id]
            if job is person.current:
                person.current, person.to_forward = None, []
        for person in {self.people[job.owner] for job in jobs}:
            person.corrections = [pair for pair in person.corrections if pair[1].status != "missed"]
            person.note(
                f"Missed: {one_line(', '.join(j.task.id for j in jobs if j.owner == person.name), 200)}"
            )

    # An employee's day

    def _on_morning(self, person: EmployeeState, step: Step) -> None:
        details = details_of(step)
        person.at_work, person.day, person.lessons = True, details["day"], details["lessons"]
        person.planned_at, person.today = None, []
        if self.rules.tiered_memory:
            person.start_notes(details["notes"])

    def _on_evening(self, person: EmployeeState, step: Step) -> None:
        person.at_work = False

    def _on_objectives(self, person: EmployeeState, step: Step) -> None:
        person.objectives = details_of(step)["objectives"]

    def _on_agenda(self, person: EmployeeState, step: Step) -> None:
        person.plan, person.focus = details_of(step)["tasks"], details_of(step)["focus"]
        person.planned_at = self.stamps[-1].minute

    def _on_choose(self, person: EmployeeState, step: Step) -> None:
        person.choice = self.board.jobs[details_of(step)["chosen"]]

    def _on_outline(self, person: EmployeeState, step: Step) -> None:
        person.choice = self.board.jobs[str(self.stamps[-1].task)]
        person.choice.outline = details_of(step)["outline"]

    def _on_track(self, person: EmployeeState, step: Step) -> None:
        job, person.untracked = person.untracked, None
        if job and details_of(step)["note"]:
            job.advice = details_of(step)["note"]
            person.note(f"{job.task.id}: {job.advice}")

    def _on_summary(self, person: EmployeeState, step: Step) -> None:
        kept = [note for note in person.notes if isinstance(note, Critical) and note.text in step.content]
        rest = step.content
        for note in kept:
            rest = rest.replace(note.text, "")
        person.start_notes([*dict.fromkeys(kept), "\n".join(filter(None, rest.splitlines()))])

    # Workers

    def _on_work(self, person: EmployeeState, job: Job, step: Step) -> None:
        if ASSIGNED in step.details:
            if not self.rules.subagents:  # the steps of the first release do not say so themselves
                step = with_details(step, DayDetails(new_request=True))
            job.attempts = details_of(step).get("attempt", job.attempts)
            job.status, job.worker, job.reply = "working", details_of(step)[ASSIGNED], ""
            job.started = self.stamps[-1].minute if job.started is None else job.started
            person.current, person.choice, job.outline = job, None, None
            person.to_forward, job.unheard = [*person.to_forward, *job.unheard], []
        elif "forwarded" in step.details:
            person.to_forward = []
        self.workers.setdefault(str(job.worker), ChildSteps(WORKER)).add(step)
        self.waiting = person if step.status == "waiting" else None
        if not self.rules.subagents and step.kind != "progress":  # one context, for employee and worker
            person.note(f"{step.agent}: {one_line(step.content, 400)}")
        sent = details_of(step).get("sent", ())
        if asked := [message for message in sent if message["topic"] == "question"]:
            job.status, job.asked, job.questions = "waiting", asked[-1]["to"], job.questions + 1
            person.current, person.to_forward = None, []
            person.note(f"{job.task.id} waits for an answer from {job.asked}.")

    def _on_result(self, person: EmployeeState, step: Step) -> None:
        job = person.current
        assert job
        self._dismiss_worker(job)
        person.current, person.to_forward, job.note = None, [], details_of(step)["note"]
        job.attempts_left -= 1
        if step.ok:
            job.status, job.ended = "done", person.clock
            person.known_done.add(person.jobs.pop(job.task.id).task.id)
        elif job.attempts_left > 0:
            self.board.reopen(job)
        else:
            self.board.set_aside(job, job.note, person.clock)
        person.untracked = job if self.rules.cognitive_tools else None
        self._after_attempt(person, job)

    def _after_attempt(self, person: EmployeeState, job: Job) -> None:
        name, is_settled = job.task.id, job.status in ("done", "set aside")
        person.note(f"{name} {f'is {job.status}' if is_settled else 'failed'}: {one_line(job.note, 200)}")
        person.today += [] if job in person.today else [job]
        if is_settled:
            inbox.notify(person, job)
            inbox.reconsider(person, self.board)

    def _dismiss_worker(self, job: Job) -> None:
        if self.rules.subagents:
            self.workers.pop(str(job.worker), None)
        job.worker = None

    # Messages

    def _note_sent(self, person: EmployeeState, step: Step) -> None:
        for message in details_of(step).get("sent", ()):
            self.messages.append(message | {"step": step.index})
            if message["channel"] and message["to"] in self.people:
                self.people[message["to"]].has_mail = True

    def _on_message(self, person: EmployeeState, step: Step) -> None:
        message = person.outbox.pop(0)
        self.undelivered += [] if step.ok else [message]

    def _on_inbox(self, person: EmployeeState, step: Step) -> None:
        person.has_mail = False
        for message in details_of(step)["letters"]:
            inbox.receive(message, person, self.board)
            if message["sender"] not in self.people:
                self.messages.append(message | {"step": step.index})

    def _on_reply(self, person: EmployeeState, step: Step) -> None:
        inbox.answer(person, step.content if step.ok else None)
