"""One employee's turn at one moment: what they know, and their requests to their own model."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, Unpack

from agentkernel.core.secrets import redact
from agentkernel.core.step import Step
from agentkernel.core.text import fit, tokens, well_formed
from agentkernel.engine.children.child_run import ChildRun
from agentkernel.memory import Record
from agentkernel.memory.summaries import THRESHOLD
from agentkernel.models.base import Message, Model
from agentkernel.models.caller import UnusableReply
from agentkernel.models.fields import Structured
from agentkernel.models.query import Query
from agentkernel.models.structured import Context, parse_reply, schema_of
from agentkernel.workplace.day import clock
from agentkernel.workplace.day.context import DayContext
from agentkernel.workplace.day.details import DayDetails
from agentkernel.workplace.day.employee_state import RECENT, EmployeeState, Job, text_of
from agentkernel.workplace.day.profile import DayProfile, day_profile_of
from agentkernel.workplace.day.rules import Rules

T = TypeVar("T")
S = TypeVar("S", bound=Structured)

_MAX_LIST_TOKENS = 12_000
_FACT_TOKENS = 200


@dataclass(frozen=True)
class EmployeeTurn:
    run: DayContext
    person: EmployeeState
    minute: int

    @property
    def rules(self) -> Rules:
        return self.run.state.rules

    @property
    def profile(self) -> DayProfile:
        return day_profile_of(self.run.model(self.person.name))

    @property
    def room(self) -> int:
        return self.run.caller.room(self.run.model(self.person.name), self.person.name)

    @property
    def notes_room(self) -> int:
        return min(self.room // 3, self.profile.notes_tokens or THRESHOLD)

    def worker(self, job: Job) -> ChildRun:
        return self.run.worker(self.person, str(job.worker))

    def step(
        self, kind: str, content: str, ok: bool = True, job: Job | None = None, **data: Unpack[DayDetails]
    ) -> Step:
        return Step(kind, self.person.name, content, ok, details={**data, **self.stamp(job)})

    def stamp(self, job: Job | None) -> DayDetails:
        return {"at": {"employee": self.person.name, "task": job and job.task.id, "minute": self.minute}}

    def record(self, text: str, kind: str, **details: Any) -> dict[str, Any]:
        """A memory record, as a step's `remember` holds it."""
        return vars(Record(self.masked(text), kind, self.person.name, self.person.day, **details))

    def masked(self, text: str) -> str:
        return self.run.state.board.masked(text)

    def notes(self) -> list[str]:
        """The latest of the employee's notes that fit in their room."""
        newest_first = (text_of(note) for note in reversed(self.person.notes))
        return fitting(newest_first, self.notes_room)[::-1]

    def known_facts(self, about: str) -> list[str]:
        """What the user has said today, then relevant facts from a tiered memory or else recent messages."""
        person, run = self.person, self.run
        found = run.recall.facts(person.name, about) if self.rules.tiered_memory else person.recent_messages
        announced = run.state.announcements[-RECENT:]
        said = [f"The user said: {text}" for day, text in announced if day == person.day]
        room = self.room // 8
        return fitting(dict.fromkeys(fit(t, min(_FACT_TOKENS, room - 2)) for t in [*said, *found]), room)

    def listing(self, jobs: Sequence[Job]) -> dict[str, str]:
        """A line for each task, by id, for as many tasks as fit in a request."""
        room = min(self.room // 2, _MAX_LIST_TOKENS) - 150
        lines = fitting(map(self._line, jobs), room) or [self._line(jobs[0])]
        return {job.task.id: line for job, line in zip(jobs, lines, strict=False)}

    def ask(
        self, purpose: str, output: type[S], context: Context, omit: Collection[str] = (), **values: Any
    ) -> S | None:
        """Ask for an `output`, with the prompt's `values`. `None` if the model replies, but never usably."""
        context = {"length": self.profile.note_length, **context}
        prompt, schema = self.render(f"employee_{purpose}", **values), schema_of(output, context, omit)
        try:
            return self.ask_model(purpose, prompt, lambda text: parse_reply(text, output, context), schema)
        except UnusableReply:
            return None

    def ask_model(self, purpose: str, prompt: str, parse: Callable[[str], T], schema: Any = None) -> T:
        system = self.render("employee_system")

        def messages(model: Model, room: int) -> list[Message]:
            text = well_formed(fit(redact(prompt), room - tokens(system) - 24))
            return [{"role": "system", "content": system}, {"role": "user", "content": text}]

        run = self.run
        question = Query(
            purpose,
            self.person.name,
            messages,
            parse,
            schema,
            seed=run.journal.record.seed,
            position=run.position(),
        )
        return run.caller.ask(run.models(self.person.name), question)

    def render(self, name: str, **values: Any) -> str:
        person = self.person
        shared = {
            "employee": person.employee,
            "now": clock.in_words(self.minute),
            **self.profile.prompt_values,
        }
        shared |= {"objectives": person.objectives if self.rules.planning else [], "lessons": person.lessons}
        shared |= {"expiring": self.run.state.board.has_expiries}
        return self.run.driver.prompts.render(name, **shared, **values)

    def _line(self, job: Job) -> str:
        unmet = [name for name in job.task.needs if name not in self.person.known_done]
        is_raised = self.rules.planning and job.urgency[0] < job.task.priority
        details = [
            f"priority {job.urgency[0]}, as others need it" if is_raised else f"priority {job.task.priority}",
            "" if job.due is None else f"due {clock.in_words(job.due)}",
            f"takes about {job.task.actions} minutes" * bool(job.task.actions),
            "" if job.expires is None else f"expires {clock.in_words(job.expires)}",
            f"waits for {', '.join(unmet[:8])}" * bool(unmet),
            "its answer has come" if job.reply else f"{job.attempts} failed" * bool(job.attempts),
        ]
        return f"{job.task.id}: {job.title} ({'; '.join(filter(None, details))})"


def fitting(texts: Iterable[str], room: int) -> list[str]:
    """The first of `texts` that fit in `room` tokens together."""
    kept: list[str] = []
    for text in texts:
        if (room := room - tokens(text) - 2) < 0:
            break
        kept.append(text)
    return kept
