"""What the members of a team share during one run: its state, its models and its view of the notebook."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, cycle
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeVar, cast

from agentkernel.core.errors import Error
from agentkernel.core.journal import Activity, Journal
from agentkernel.core.step import Step
from agentkernel.models.base import Message, Model, Reply, Request, is_small, prompt_tokens
from agentkernel.models.caller import REQUEST_KEYS, Asker, Question
from agentkernel.replay.reuse import Reuse
from agentkernel.safety.faults import Injector
from agentkernel.team import context, injection, recall
from agentkernel.team.notebook_state import ItemizedBriefing, NotebookState
from agentkernel.team.ownership import Ownership
from agentkernel.team.rerun import NOTEBOOK, Rerun
from agentkernel.team.roster import PLANNER
from agentkernel.team.state import ORCHESTRATOR, State
from agentkernel.world.kernel import Kernel, Share
from agentkernel.world.kernel.fingerprints import fingerprint
from agentkernel.world.kernel.notebook import current_shell
from agentkernel.world.variables import Variables

if TYPE_CHECKING:
    from agentkernel.team.team import Team

T = TypeVar("T")


class Desk:
    def __init__(self, team: "Team", journal: Journal) -> None:
        self.team = team
        self.journal = journal
        self.state = State()
        self.ownership = Ownership(journal)
        self.started = time.time()
        """When work on the coming step began."""
        self._reuse = Reuse(
            journal,
            lambda name: self.briefing.fingerprint(name),
            lambda earlier, steps: self._view.rerun.matches(earlier, steps),
        )
        self.asker = Asker(
            self._reuse,
            lambda agent, purpose, text: journal.tell(Activity(agent, purpose, text)),
            self._before_call,
            self._after_call,
            lambda request: _hooked(team.before_call, "before_call", request),
            persist=team.heal,
        )
        self.injector = Injector(
            team.faults, journal.record.seed, lambda: (len(journal.steps), len(self.asker.calls))
        )
        self._briefing: tuple[object, ItemizedBriefing] | None = None
        self._latest_view: _View | None = None

    @property
    def kernel(self) -> Kernel:
        return cast(Kernel, self.journal.world.parts["kernel"])

    @property
    def variables(self) -> Variables | None:
        """The run's variables, if they are snapshotted and in this process."""
        part = self.journal.world.parts.get("variable")
        return part if isinstance(part, Variables) and self.team.worlds.snapshots else None

    @property
    def briefing(self) -> ItemizedBriefing:
        """Made again only when the user has had control or the team starts afresh, so that caches hit."""
        moment = (self.journal.visits, self.state.history)
        if self._briefing is None or self._briefing[0] != moment:
            self._briefing = moment, self.briefing_for(self.state.task)
        return self._briefing[1]

    def briefing_for(self, task: str, share: Share | None = None) -> ItemizedBriefing:
        shell = current_shell()
        in_notebook = shell is not None and self.journal.world.namespace is shell.user_ns
        return ItemizedBriefing(self.kernel, share or self.team.share, task, in_notebook)

    def with_calls(self, step: Step) -> Step:
        """`step` with the calls that were made for it, and what a later run needs to reuse their replies."""
        step = self.asker.with_keys(step)
        if REQUEST_KEYS in step.data and self._latest_view:
            seen = self._latest_view.state.to_data()
            noted = (s.data[NOTEBOOK] for s in reversed(self.journal.steps) if NOTEBOOK in s.data)
            step = step if seen == next(noted, None) else replace(step, data={**step.data, NOTEBOOK: seen})
        return replace(step, calls=self.asker.take_calls())

    @property
    def _view(self) -> "_View":
        briefing, share = self.briefing, self.team.share
        if self._latest_view is None or self._latest_view.briefing is not briefing:
            state = NotebookState.capture(self.journal, self.kernel, briefing)
            rest = self.briefing_for(self.state.task, replace(share, variables=[], cells=0))
            self._latest_view = _View(briefing, state, rest, Rerun(self.journal, state, self._reuse))
        return self._latest_view

    @cached_property
    def assignable(self) -> list[str]:
        agents = self.team.agents
        return [name for name in agents if getattr(agents[name], "follows", None) not in agents]

    def prompt(self, role: str, name: str, **values: Any) -> str:
        return self.team.prompts.render(name, **values, small=is_small(self.model(role)))

    def model(self, role: str) -> Model:
        return self._models(role)[0]

    def room(self, role: str) -> int:
        model = self.model(role)
        return context.prompt_room(self._opening(model), self.state, self.asker.room(model))

    def ask(
        self,
        role: str,
        purpose: str,
        prompt: str,
        parse: Callable[[str], T],
        *,
        images: Sequence[str] = (),
        history: bool = True,
        **options: Any,
    ) -> T:
        def messages(model: Model, room: int, for_key: bool = False) -> list[Message]:
            state, seen = self.state, images if getattr(model, "vision", False) else ()
            opening, steps, briefing, records = (
                self._opening(model),
                state.history,
                self.briefing,
                state.recalled,
            )
            if for_key:  # cells, variables and notes are compared by `Rerun`
                steps, briefing = steps.without_notes, self._view.rest
                # Each finished run adds an experience, which shows a way to work and states no fact.
                records = [record for record in records if record.kind != "experience" or not record.run]
            if not history:
                return context.messages(opening[:1], state, steps, None, "", prompt, seen, room)
            spare = context.memory_room(opening, state, room - context.IMAGE_TOKENS * len(seen))
            turns, recalled = recall.shown(records, self.team.prompts, spare, len(opening) > 1)
            return context.messages([*opening, *turns], state, steps, briefing, recalled, prompt, seen, room)

        def key_messages(model: Model, room: int) -> list[Message]:
            # A stored reply has been through the hook of its day.
            hook = self.team.after_call
            source = [{"after_call": fingerprint(hook)}] if isinstance(hook, FunctionType) else []
            return [*messages(model, room, for_key=True), *source]

        agent = ORCHESTRATOR if role == PLANNER else role
        models = [injection.faulty(self, model) for model in self._models(role)]
        if history:
            options["opening"] = lambda model: len(self._opening(model))
        question = Question(
            purpose, agent, messages, parse, seed=self._seed(role), key_messages=key_messages, **options
        )
        return self.asker.ask(models, question)

    def check_budget(self, next_tokens: int = 0) -> None:
        spent = self.state.spent.plus(self.asker.calls, time.time() - self.started)
        self.state.budget.check(spent, next_tokens)

    def _seed(self, role: str) -> int | None:
        """Without a new seed, a small model answers a failure with the very code that failed."""
        seed, state = self.journal.record.seed, self.state
        retrying = role in self.team.agents and (state.replans or not all(s.ok for s in state.round.replies))
        return (seed or 0) + len(self.journal.steps) if retrying and is_small(self.model(role)) else seed

    def _opening(self, model: Model) -> list[Message]:
        """The messages that every request starts with."""
        example = is_small(model) and self.asker.window(model) >= context.EXAMPLE_WINDOW
        return self._openings if example else self._openings[:1]

    @cached_property
    def _openings(self) -> list[Message]:
        prompts, agents = self.team.prompts, self.assignable
        system = prompts.render("system", agents=[self.team.agents[name] for name in agents])
        turns = filter(None, prompts.render("example", agents=agents).split("\n---\n"))
        roles = chain(["system"], cycle(["user", "assistant"]))
        return [{"role": role, "content": text} for role, text in zip(roles, [system, *turns], strict=False)]

    def _models(self, role: str) -> list[Model]:
        team = self.team
        model = team.models.get(role) or (role == PLANNER and team.models.get(ORCHESTRATOR)) or team.model
        if team.fallback is None:
            return [model]
        resting = model.name in self.state.models.open(len(self.journal.steps))
        return [team.fallback] if resting else [model, team.fallback]

    def _before_call(self, request: Request) -> None:
        budget = self.state.budget
        self.check_budget(1 if budget.tokens is None else prompt_tokens(request))

    def _after_call(self, request: Request, reply: Reply) -> Reply:
        return _hooked(self.team.after_call, "after_call", reply, request)


@dataclass(frozen=True)
class _View:
    """One briefing, taken apart for reuse."""

    briefing: ItemizedBriefing
    state: NotebookState
    """Its cells and variables."""
    rest: ItemizedBriefing
    """The same briefing without them."""
    rerun: Rerun


class Refused(Error):
    """A hook stopped a call. Unlike a `ModelError`, it is not got round by asking another model."""


def _hooked(hook: Callable[..., T | None] | None, name: str, value: T, *before: object) -> T:
    if hook is None:
        return value
    try:
        result = hook(*before, value)
    except Exception as error:
        raise Refused(f"{name} stopped the call: {error!r}") from error
    if not isinstance(result, type(value) | None):
        raise Refused(f"{name} must return a {type(value).__name__} or None, not {type(result).__name__}.")
    return value if result is None else result
