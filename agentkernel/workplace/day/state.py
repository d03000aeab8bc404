"""Where a workday stands: a fold over its steps, with no model and no world."""

import math
from datetime import datetime, timedelta
from typing import NamedTuple

from agentkernel.core.step import USER, Step
from agentkernel.core.text import one_line
from agentkernel.memory import Record
from agentkernel.memory.summaries import Critical
from agentkernel.safety.budget import Budget, Spent
from agentkernel.workplace.day import clock, filing
from agentkernel.workplace.day.board import Board
from agentkernel.workplace.day.employee import Employee
from agentkernel.workplace.day.relay import Desk
from agentkernel.workplace.day.rules import Rules
from agentkernel.workplace.day.staff import Job, Letter, Person
from agentkernel.workplace.day.tasks import WorkTask


class Stamp(NamedTuple):
    """Whose step it is, for which task, and when."""

    employee: str | None
    task: str | None
    minute: int


class State:
    def __init__(self, first: Step) -> None:
        data = first.data
        self.rules = Rules(**data["rules"])
        self.origin = datetime.fromisoformat(data["date"])
        self.board = Board((WorkTask(**task) for task in data["tasks"]), self.rules.max_attempts)
        self.checked: list[str] = data["checked"]
        """The tasks whose check is a function, which only the driver has."""
        staff = (Employee(**employee) for employee in data["employees"])
        self.people = {each.name: Person(each, list(each.objectives)) for each in staff}
        for job in self.board.jobs.values():
            self.people[job.owner].jobs[job.task.id] = job
        self.now = min(round(person.employee.hours[0] * 60) for person in self.people.values())
        self.last_day = self.rules.days or math.inf
        self.budget, self.spent = Budget(**data["budget"]), Spent()
        self.desks: dict[str, Desk] = {}
        self.stamps = [Stamp(None, None, self.now)]
        self.letters: list[Letter] = []
        self.undelivered: list[Letter] = []
        self.records: list[Record] = []
        self.told: list[tuple[int, str]] = []
        """What the user has said to everyone, each with its day."""
        self.waiting: Person | None = None
        """Whose worker waits for the user."""
        self.answer: str | None = None

    def time(self, minute: int) -> datetime:
        return self.origin + timedelta(minutes=minute)

    def turn(self) -> tuple[Person, int] | None:
        """Whoever's clock is furthest behind goes next."""
        moments = ((person, person.next_moment(self.now, self.last_day)) for person in self.people.values())
        return min(((p, m) for p, m in moments if m is not None), key=lambda pair: pair[1], default=None)

    def add(self, step: Step) -> None:
        self.spent = self.spent.plus(step.calls, step.seconds)
        self.stamps.append(stamp := self._stamp(step))
        if step.status == "failed":
            return
        self.records += [Record(**record) for record in step.data.get("remember", ())]
        if stamp.employee is None:
            getattr(self, f"_on_{step.data.get('verb', step.kind)}")(step)
            return
        person, self.now = self.people[stamp.employee], max(self.now, stamp.minute)
        person.clock = stamp.minute + (0 if step.agent == USER else self.rules.step_minutes)
        self._post(person, step)
        if "worker" in step.data or "cut_off" in step.data:
            self._on_work(person, self.board.jobs[str(stamp.task)], step)
        else:
            getattr(self, f"_on_{step.kind}")(person, step)

    def _stamp(self, step: Step) -> Stamp:
        if "at" in step.data:
            return Stamp(**step.data["at"])
        if "cut_off" in step.data and (turn := self.turn()):  # the journal wrote it, in a worker's action
            person, minute = turn
            return Stamp(person.name, person.current.task.id if person.current else None, minute)
        return Stamp(None, None, self.now)

    # The user, and the day as a whole

    def _on_say(self, step: Step) -> None:
        if "task" in step.data:
            job = self.board.add(WorkTask(**step.data["task"]))
            person = self.people[job.owner]
            person.jobs[job.task.id], self.answer = job, None
            self.last_day = max(self.last_day, clock.day_of(self.now) + 1)
            return
        self.told.append((clock.day_of(self.now), step.content))
        for person in self.people.values():
            filing.tell(person, f"The user said: {step.content}")
            person.unsaid += [step.content] if person.current else []
            person.planned_at = None

    def _on_extend(self, step: Step) -> None:
        self.answer, self.budget = None, Budget(**step.data["budget"])
        if rounds := step.data["rounds"]:
            self.last_day += rounds
            self.board.try_again(rounds)
            for letter in self.undelivered:
                self.people[letter["sender"]].outbox.append(letter)
            self.undelivered = []
            for person in self.people.values():
                person.has_post = bool(person.jobs)

    def _on_deadlock(self, step: Step) -> None:
        for job in map(self.board.jobs.__getitem__, step.data["aside"]):
            self._leave_desk(job)
            self.board.set_aside(job, step.content, self.now)
            self._after_attempt(self.people[job.owner], job)

    def _on_answer(self, step: Step) -> None:
        self.answer = step.content

    # An employee's day

    def _on_morning(self, person: Person, step: Step) -> None:
        person.at_work, person.day, person.lessons = True, step.data["day"], step.data["lessons"]
        person.planned_at, person.today = None, []
        if self.rules.tiered_memory:
            person.start_notes(step.data["notes"])

    def _on_evening(self, person: Person, step: Step) -> None:
        person.at_work = False

    def _on_objectives(self, person: Person, step: Step) -> None:
        person.objectives = step.data["objectives"]

    def _on_agenda(self, person: Person, step: Step) -> None:
        person.plan, person.focus = step.data["tasks"], step.data["focus"]
        person.planned_at = self.stamps[-1].minute

    def _on_choose(self, person: Person, step: Step) -> None:
        person.choice = self.board.jobs[step.data["chosen"]]

    def _on_outline(self, person: Person, step: Step) -> None:
        person.choice = self.board.jobs[str(self.stamps[-1].task)]
        person.choice.outline = step.data["outline"]

    def _on_track(self, person: Person, step: Step) -> None:
        job, person.untracked = person.untracked, None
        if job and step.data["note"]:
            job.advice = step.data["note"]
            person.note(f"{job.task.id}: {job.advice}")

    def _on_summary(self, person: Person, step: Step) -> None:
        kept = [note for note in person.notes if isinstance(note, Critical) and note.text in step.content]
        rest = step.content
        for note in kept:
            rest = rest.replace(note.text, "")
        person.start_notes([*dict.fromkeys(kept), "\n".join(filter(None, rest.splitlines()))])

    # Workers

    def _on_work(self, person: Person, job: Job, step: Step) -> None:
        if "desk" in step.data:
            job.attempts = step.data.get("attempt", job.attempts)
            job.status, job.desk, job.reply = "working", step.data["desk"], ""
            job.started = self.stamps[-1].minute if job.started is None else job.started
            person.current, person.choice, job.outline = job, None, None
        elif "forwarded" in step.data:
            person.unsaid = []
        self.desks.setdefault(str(job.desk), Desk()).add(step, step.index)
        self.waiting = person if step.status == "waiting" else None
        if not self.rules.subagents and step.kind != "progress":  # one context, for employee and worker
            person.note(f"{step.agent}: {one_line(step.content, 400)}")
        if asked := [letter for letter in step.data.get("sent", ()) if letter["topic"] == "question"]:
            job.status, job.asked, job.questions = "waiting", asked[-1]["to"], job.questions + 1
            person.current, person.unsaid = None, []
            person.note(f"{job.task.id} waits for an answer from {job.asked}.")
            if not self.rules.subagents:
                self.desks[str(job.desk)].close_request()

    def _on_result(self, person: Person, step: Step) -> None:
        job = person.current
        assert job
        self._leave_desk(job)
        person.current, person.unsaid, job.note = None, [], step.data["note"]
        job.attempts_left -= 1
        if step.ok:
            job.status, job.ended = "done", person.clock
            person.heard.add(person.jobs.pop(job.task.id).task.id)
        elif job.attempts_left > 0:
            self.board.reopen(job)
        else:
            self.board.set_aside(job, job.note, person.clock)
        person.untracked = job if self.rules.cognitive_tools else None
        self._after_attempt(person, job)

    def _after_attempt(self, person: Person, job: Job) -> None:
        name, is_settled = job.task.id, job.status in ("done", "set aside")
        person.note(f"{name} {f'is {job.status}' if is_settled else 'failed'}: {one_line(job.note, 200)}")
        person.today += [] if job in person.today else [job]
        if is_settled:
            filing.notify(person, job)
            filing.reconsider(person, self.board)

    def _leave_desk(self, job: Job) -> None:
        if self.rules.subagents:
            self.desks.pop(str(job.desk), None)
        elif job.status == "working":
            self.desks[str(job.desk)].close_request()
        job.desk = None

    # Messages

    def _post(self, person: Person, step: Step) -> None:
        for letter in step.data.get("sent", ()):
            self.letters.append(letter | {"step": step.index})
            if letter["channel"] and letter["to"] in self.people:
                self.people[letter["to"]].has_post = True

    def _on_message(self, person: Person, step: Step) -> None:
        letter = person.outbox.pop(0)
        self.undelivered += [] if step.ok else [letter]

    def _on_inbox(self, person: Person, step: Step) -> None:
        person.has_post = False
        for letter in step.data["letters"]:
            filing.file(letter, person, self.board)
            if letter["sender"] not in self.people:
                self.letters.append(letter | {"step": step.index})

    def _on_reply(self, person: Person, step: Step) -> None:
        filing.answer(person, step.content if step.ok else None)
