"""What the engine does for a run of any driver: model calls, budgets, failures and the user's input."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, TypeVar, cast

from agentkernel.core.errors import Error, UsageError
from agentkernel.core.journal import Activity, Journal
from agentkernel.core.step import USER, Call, Step, with_details
from agentkernel.core.text import counted
from agentkernel.engine.children.journal import ChildJournal, ChildReuse
from agentkernel.engine.details import EngineDetails, details_of
from agentkernel.engine.options import Options
from agentkernel.engine.parallel import ParallelCalls
from agentkernel.engine.state import RunState, is_halt
from agentkernel.engine.step_request import StepRequest
from agentkernel.models.base import MalformedReply, Model, Request, prompt_tokens
from agentkernel.models.caller import Caller
from agentkernel.models.sampling import Sampling, sampling_for
from agentkernel.replay.recording import Replay
from agentkernel.replay.reuse import Reuse
from agentkernel.safety.budget import OverBudget, checked_extension
from agentkernel.safety.faults import FaultyModel, Injector

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


class Refused(Error):
    """A hook stopped a call. Unlike a `ModelError`, it is not got round by asking another model."""


class RunContext:
    """One run of one driver. A driver extends it with its own state and the steps that a person may add."""

    state_type: Callable[[], RunState] = RunState
    speaker = "Driver"
    """The agent of the steps that are the driver's own, such as giving up."""
    round_noun = "round"
    """What `extend(rounds=...)` adds."""
    replays_program = True
    """False if the program keeps nothing between steps. It is then not run over the stored ones."""

    def __init__(self, driver: Options, journal: Journal) -> None:
        self.driver = driver
        self.journal = journal
        self.state = self.state_type()
        self.started = time.time()
        """When work on the coming step began."""
        self._parent = journal.parent if isinstance(journal, ChildJournal) else None
        self._childs_overrun: OverBudget | None = None
        self.reuse = ChildReuse(journal, self._parent) if self._parent else self._new_reuse()
        self.caller = Caller(
            self.reuse,
            lambda agent, purpose, text: journal.emit(Activity(agent, purpose, text)),
            self._before_call,
            lambda request, reply: self._filtered("after_call", reply, request),
            lambda request: self._filtered("before_call", request),
            persist=driver.heal,
            sampling=self.sampling,
        )
        self.injector = Injector(
            driver.faults, journal.record.seed, lambda: (len(journal.steps), len(self.caller.calls))
        )
        self.parallel = ParallelCalls(self)

    def add(self, step: Step) -> None:
        self.state.add(step)

    def reset(self) -> None:
        """Forget the steps, which are about to be added again."""
        self.state = self.state_type()

    def table(self, name: str) -> "pd.DataFrame | None":
        import pandas as pd

        rows = self.state.tables.get(name)
        return None if rows is None else pd.DataFrame(rows)

    def figures(self) -> dict[str, object]:
        """The driver's own rows for `ak.compare`, such as a score."""
        return {}

    @property
    def is_child(self) -> bool:
        return self._parent is not None

    @property
    def lacks(self) -> list[str]:
        """What the run needs in order to go on, and its driver does not have."""
        return list(self.driver.lacks)

    def require_whole(self) -> None:
        if lacks := self.lacks:
            noun = self.driver.noun
            raise UsageError(
                f"This run cannot go on without {' and '.join(lacks)}. "
                f"Supply its {noun}: ak.load({self.journal.record.id!r}, driver={noun})."
            )

    def require_program(self) -> None:
        """Raise if the driver's program was not stored with the run."""

    # Models

    def model(self, role: str) -> Model:
        return self._candidates(role)[0]

    def models(self, role: str, injector: Injector | None = None) -> list[Model]:
        """The models to ask in turn, with any faults that are to be injected."""
        is_faulty = self.driver.faults is not None
        return [
            cast(Model, FaultyModel(model, injector or self.injector))
            if is_faulty and not isinstance(model, Replay)
            else model
            for model in self._candidates(role)
        ]

    def recording_of(self, purpose: str) -> Model | None:
        """The recording that the run is playing, if its next reply has this purpose."""
        number = sum(call.reply is not None for call in self.caller.calls)
        for model in (self.driver.model, *self.driver.models.values()):
            if isinstance(model, Replay) and self.reuse.has_reply(model, purpose, number):
                return model
        return None

    def sampling(self, role: str) -> Sampling:
        return sampling_for(self.driver.sampling, role)

    def position(self) -> str:
        """Where the coming model call is, for its seed. A failure or a pause does not move it."""
        replies = sum(call.reply is not None for call in self.caller.calls)
        return f"{self._parent.position() if self._parent else ''}/{self.state.results}.{replies}"

    def check_budget(self, next_tokens: int = 0, childs_calls: Sequence[Call] = ()) -> None:
        calls = [*self.caller.calls, *self.parallel.calls, *childs_calls]
        if self._parent:
            self._parent.check_childs_budget(next_tokens, calls)
        self.state.budget.check(self.state.spent.plus(calls, time.time() - self.started), next_tokens)

    def check_childs_budget(self, next_tokens: int, calls: list[Call]) -> None:
        """The limit is this run's, so the child must not give up: its step fails, and can be taken later."""
        try:
            self.check_budget(next_tokens, calls)
        except OverBudget as limit:
            self._childs_overrun = limit
            raise Refused(str(limit)) from None

    def take_childs_overrun(self) -> OverBudget | None:
        """The limit of this run's that has just stopped a child, if any."""
        limit, self._childs_overrun = self._childs_overrun, None
        return limit

    @property
    def counts_tokens(self) -> bool:
        return self.state.budget.tokens is not None or bool(self._parent and self._parent.counts_tokens)

    def _candidates(self, role: str) -> list[Model]:
        model, fallback = self._model_for(role), self.driver.fallback
        if fallback is None:
            return [model]
        is_tripped = model.name in self.state.models.open(len(self.journal.steps))
        return [fallback] if is_tripped else [model, fallback]

    def _model_for(self, role: str) -> Model:
        return self.driver.models.get(role) or self.driver.model

    def _new_reuse(self) -> Reuse:
        return Reuse(self.journal)

    def _before_call(self, request: Request) -> None:
        self.check_budget(prompt_tokens(request) if self.counts_tokens else 1)

    def hooks(self, name: str) -> list[Callable[..., Any]]:
        """This driver's `before_call` or `after_call`, then those of the runs that it is a child of."""
        own, outer = getattr(self.driver, name), self._parent.hooks(name) if self._parent else []
        return outer if own is None or own in outer else [own, *outer]

    def _filtered(self, name: str, value: T, *before: object) -> T:
        for hook in self.hooks(name):
            value = _hooked(hook, name, value, *before)
        return value

    # Around each step

    def before_request(self, stored: Step | None) -> None:
        """Called before the program is resumed. `stored` is the step that its request will get, if any."""

    def limit_step(self) -> Step | None:
        """The step with which the run gives up, if it has hit a limit of the driver's."""
        return None

    def with_request(self, step: Step, request: StepRequest) -> Step:
        """`step` with what a replay needs."""
        return with_details(step, EngineDetails(asked=request.key)) if request.key else step

    def completed(self, step: Step) -> Step:
        """`step` with its calls, its injected faults and its time."""
        if kinds := self.injector.take():
            step = with_details(step, EngineDetails(faults=kinds))
        step = self.caller.with_keys(step)
        calls = (*step.calls, *self.caller.take_calls())
        return replace(step, calls=calls, started=self.started, seconds=time.time() - self.started)

    def after(self, step: Step) -> None:
        """Called once a new step is stored."""
        if details_of(step).get("interrupted"):
            raise KeyboardInterrupt

    def halt(self) -> Step | None:
        """End the parallel calls. Gives a step for the replies that are not stored, if there are any."""
        step, last = self.parallel.close(self.speaker), self.journal.steps[-1]
        # After an action that was cut off, the next step must be the one that says so.
        if step is None or self.journal.store.get(self.journal.record.id, "acting"):
            return None
        started = max(self.started, last.started + last.seconds)
        step = replace(step, started=started, seconds=time.time() - started)
        return replace(step, status=last.status, reason=last.reason) if last.started >= self.started else step

    def failure(self, error: Error, request: StepRequest | None) -> Step:
        """A step of the kind that was being tried. It changes nothing, so the run can try again."""
        kind, agent = (request.kind, request.agent) if request else ("failure", self.speaker)
        return Step(kind, agent, str(error), ok=False, status="failed", reason=str(error))

    def over_budget(self, limit: OverBudget) -> Step:
        return self.gave_up(str(limit))

    def gave_up(self, limit: str, found: str = "") -> Step:
        """The closing words are ours, so that no model can turn a limit into a success."""
        text = f"The work is unfinished: {limit}." + (f" Found so far:\n\n{found}" if found else "")
        return Step("answer", self.speaker, text, False, "gave_up", f"Stopped because {limit}.")

    # The user's input

    def on_user_input(self, verb: str, text: str, details: Mapping[str, Any]) -> Step:
        """The step for a call of `start`, `say`, `approve`, `deny`, `extend`, or a verb of the driver's."""
        step: Step = getattr(self, verb)(text, **details)
        return step

    def start(self, task: str) -> Step:
        return Step(
            "task", USER, task, details=EngineDetails(verb="start", budget=asdict(self.driver.budget))
        )

    def say(self, text: str) -> Step:
        return user_step("say", text)

    def approve(self, text: str, edit: Any) -> Step:
        raise UsageError("Nothing is waiting for a decision.")

    def deny(self, reason: str) -> Step:
        raise UsageError("Nothing is waiting for a decision.")

    def extend(self, text: str, rounds: Any, budget: Any) -> Step:
        rounds, budget = checked_extension(rounds, budget, example=10)
        state, last = self.state, self.journal.steps[-1]
        if last.status == "done":
            raise UsageError("This run is done, and hit no limit. say(text) gives it a follow-up.")
        added = [*([self.rounds_in_words(rounds)] if rounds else []), *budget.amounts()]
        total = asdict(state.budget.extended(budget, state.spent))
        step = user_step("extend", f"Added {' and '.join(added) or 'nothing'}.", rounds=rounds, budget=total)
        return replace(step, status="waiting", reason=last.reason) if last.status == "waiting" else step

    def rounds_in_words(self, rounds: int) -> str:
        return counted(rounds, self.round_noun)

    def revise(self, step: Step, content: Any, request: StepRequest | None) -> Step:
        """The step keeps its place and its effect on the world. Its model calls were the parent's."""
        is_decision = "waiting" in step.details or details_of(step).get("verb") not in (None, "start", "say")
        if step.status == "failed" or is_decision or is_halt(step):
            raise UsageError(
                f"Step {step.index} holds a decision or a failure, not content. Replace an earlier one."
            )
        if request and request.revise:
            with as_usage_error():
                return request.revise(step, content)
        text = checked_text(step, content)
        return (
            self.start(text)
            if step.kind == "task"
            else replace(step, content=text, calls=(), outputs=(), seconds=0.0)
        )


def user_step(verb: str, content: str, **data: Any) -> Step:
    return Step("human", USER, content, details={"verb": verb, **data})


def checked_text(step: Step, content: Any) -> str:
    if not isinstance(content, str) or not content.strip():
        raise UsageError(f"A step of kind {step.kind} is replaced with some text, not {content!r}.")
    return content


@contextmanager
def as_usage_error() -> Iterator[None]:
    try:
        yield
    except MalformedReply as error:
        raise UsageError(f"That edit cannot be used. {error}") from None


def _hooked(hook: Callable[..., T | None], name: str, value: T, *before: object) -> T:
    try:
        result = hook(*before, value)
    except Exception as error:
        raise Refused(f"{name} stopped the call: {error!r}") from error
    if not isinstance(result, type(value) | None):
        raise Refused(f"{name} must return a {type(value).__name__} or None, not {type(result).__name__}.")
    return value if result is None else result
