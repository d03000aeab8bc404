"""The context of a run whose agents work in a kernel: their view of the notebook, and their requests."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from types import FunctionType
from typing import Any, Generic, TypeVar, cast

from agentkernel.agents.base import Agent
from agentkernel.core.errors import Error, UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.step import NAVIGATION_KINDS, Step, with_details
from agentkernel.core.text import tokens
from agentkernel.engine import request_layout
from agentkernel.engine.cells.details import failed_cell_details, with_proposed_cells
from agentkernel.engine.conversation import Conversation
from agentkernel.engine.details import EngineDetails, details_of
from agentkernel.engine.history import IMAGE_TOKENS, History
from agentkernel.engine.notebook_context import Viewpoint
from agentkernel.engine.notebook_state import ItemizedNotebookContext, NotebookState
from agentkernel.engine.options import AgentOptions
from agentkernel.engine.ownership import Ownership
from agentkernel.engine.place import Place, is_following
from agentkernel.engine.request_layout import Preamble, Reader
from agentkernel.engine.rerun import Rerun
from agentkernel.engine.run_context import RunContext, as_usage_error, user_step
from agentkernel.engine.step_request import StepRequest
from agentkernel.models.base import Message, Model, Reply, ToolSpec
from agentkernel.models.profile import profile_of
from agentkernel.models.query import NativeTools, Query
from agentkernel.replay.reuse import Reuse
from agentkernel.safety.risk import Action
from agentkernel.world.kernel import Kernel, Share
from agentkernel.world.kernel.fingerprints import fingerprint
from agentkernel.world.kernel.notebook import current_shell
from agentkernel.world.variables import Variables

T = TypeVar("T")

_AGENT_KINDS = ("code", "execute", *NAVIGATION_KINDS)


@dataclass(frozen=True)
class ToolPrompt(Generic[T]):
    """The prompt for a model that calls tools natively, with the rest of its `NativeTools`."""

    prompt: str
    specs: Callable[[int], Sequence[ToolSpec]]
    choice: str
    parse: Callable[[Reply], T]


@dataclass(frozen=True)
class _View:
    """What the models are told of the notebook, taken apart for reuse."""

    notebook: ItemizedNotebookContext
    state: NotebookState
    """Its cells and variables."""
    rest: ItemizedNotebookContext
    """The same without them."""
    rerun: Rerun


class AgentContext(RunContext):
    state_type: Callable[[], Conversation] = Conversation
    state: Conversation
    driver: AgentOptions

    def __init__(self, driver: AgentOptions, journal: Journal) -> None:
        super().__init__(driver, journal)
        self.agents = dict(driver.agents)
        self.ownership = Ownership(journal)
        self.fingerprints: dict[str, str | None] = {}
        """Of variables that code has read, by their snapshot's digest."""
        self._notebook: tuple[object, ItemizedNotebookContext] | None = None
        self._latest_view: _View | None = None
        self._noted_notebook: object = None

    def add(self, step: Step) -> None:
        super().add(step)
        self.ownership.add(step)
        self._noted_notebook = details_of(step).get("notebook_state", self._noted_notebook)

    def agent(self, name: str) -> Agent:
        if name not in self.agents:
            raise UsageError(f"This run needs the agent {name}, which its {self.driver.noun} does not have.")
        return self.agents[name]

    def tripped_tools(self) -> list[str]:
        """The tools that are not to be offered, because they keep failing."""
        return []

    # The notebook

    @property
    def kernel(self) -> Kernel:
        return cast(Kernel, self.journal.world.parts["kernel"])

    @property
    def variables(self) -> Variables | None:
        """The run's variables, if they are snapshotted and in this process."""
        part = self.journal.world.parts.get("variable")
        return part if isinstance(part, Variables) and self.driver.worlds.snapshots else None

    @property
    def notebook(self) -> ItemizedNotebookContext:
        """Made again only when the user has had control or the work starts afresh, so that caches hit."""
        moment = (self.journal.visits, self.state.history)
        if self._notebook is None or self._notebook[0] != moment:
            self._notebook = moment, self.notebook_for(self.state.task)
        return self._notebook[1]

    def notebook_for(
        self, task: str, share: Share | None = None, place: Place | None = None
    ) -> ItemizedNotebookContext:
        place, shell = place or self.state.place or Place(), current_shell()
        is_live = shell is not None and self.journal.world.namespace is shell.user_ns
        # A fork or an isolated child has other variables, but its task stands in the same cell.
        is_copy = not is_live and place.find_execution() is not None
        viewpoint = Viewpoint(place, is_live or is_copy, is_copy)
        return ItemizedNotebookContext(self.kernel, self.driver, task, viewpoint, share)

    def _place_now(self) -> Place | None:
        """Where in the notebook the task or message that is being given stands."""
        journal, shell = self.journal, current_shell()
        if parent := getattr(journal, "parent", None):  # a child's task stands where its parent's does
            return cast(Place | None, getattr(parent.state, "place", None))
        if journal.record.parent and not journal.steps:  # a fork that rewords the task
            data = details_of(journal.store.steps(journal.record.parent)[0]).get("notebook_place")
            return Place.from_data(data) if data else None
        if shell is None or journal.world.namespace is not shell.user_ns:
            return None
        place, earlier = Place.here(), self.state.place
        if earlier and not place.execution:  # said through the widget
            return None
        return replace(place, conversation=earlier.conversation) if earlier and not is_following() else place

    def _asked_from(self, task: str, is_input: Callable[[str], bool] | None = None) -> dict[str, Any]:
        """The details of a step in which the user asks for something."""
        place = self._place_now()
        if place and (said := " ".join(filter(None, (each.in_sandbox for each in place.conversation)))):
            self.journal.world.admit(said)  # a follow-up does not name its table again
            self.journal.take_snapshot()
        notebook = self.notebook_for(task, place=place)
        details = {"inputs": notebook.inputs(is_input), **failed_cell_details(notebook, task)}
        return details | ({"notebook_place": place.to_data()} if place else {})

    @property
    def _view(self) -> _View:
        notebook = self.notebook
        if self._latest_view is None or self._latest_view.notebook is not notebook:
            state = NotebookState.capture(self.journal, self.kernel, notebook)
            rest = self.notebook_for(self.state.task, Share.of(False))
            rerun = Rerun(self.journal, state, self.reuse, notebook.numbers_shown)
            self._latest_view = _View(notebook, state, rest, rerun)
        return self._latest_view

    def _new_reuse(self) -> Reuse:
        return Reuse(
            self.journal,
            lambda name: self.notebook.fingerprint(name),
            lambda earlier, steps: self._view.rerun.matches(earlier, steps),
        )

    # Requests

    def prompt(self, role: str, name: str, **values: Any) -> str:
        return self.driver.prompts.render(name, **values, **profile_of(self.model(role)).prompt_values)

    def room(self, role: str) -> int:
        model = self.model(role)
        return request_layout.prompt_room(self._opening(model), self.state, self.caller.room(model, role))

    def ask(
        self,
        role: str,
        purpose: str,
        prompt: str,
        parse: Callable[[str], T],
        *,
        agent: str | None = None,
        images: Sequence[str] = (),
        history: bool = True,
        tools: ToolPrompt[T] | None = None,
        steps: History | None = None,
        **options: Any,
    ) -> T:
        """Ask the model of `role`, after the notebook, the task and the steps unless `history` is false.

        `steps` are shown in place of the run's own.
        """
        shown = steps or self.state.history
        options.setdefault("seed", self.seed(role))

        def messages(model: Model, room: int, for_key: bool = False, native: bool = False) -> list[Message]:
            asked, caller = (tools.prompt, agent or role) if tools and native else (prompt, "")
            vision = getattr(model, "vision", False)
            reader = Reader(self.caller.window(model), vision, self.driver.max_history, caller)
            seen = images if reader.vision else ()
            asked = request_layout.with_unseen_note(asked, images, vision)
            steps, notebook = shown, self.notebook
            if for_key:  # cells, variables and notes are compared by `Rerun`
                steps, notebook = steps.without_notes, self._view.rest
            if not history:
                alone = Preamble(self._opening(model)[:1])
                return request_layout.messages(alone, self.state, steps, None, asked, seen, room, reader)
            preamble = self._preamble(model, room - IMAGE_TOKENS * len(seen), for_key)
            if purpose != "ask":  # a driver's own question, whose reply proposes nothing
                preamble = replace(preamble, cells_guide=self._cells_guide(model))
            return request_layout.messages(preamble, self.state, steps, notebook, asked, seen, room, reader)

        def key_messages(model: Model, room: int, native: bool = False) -> list[Message]:
            # A stored reply has been through the hook of its day.
            hook = self.driver.after_call
            source = [{"after_call": fingerprint(hook)}] if isinstance(hook, FunctionType) else []
            return [*messages(model, room, for_key=True, native=native), *source]

        if history:
            options["opening"] = lambda model: len(self._opening(model))
        if tools:
            layouts = partial(messages, native=True), partial(key_messages, native=True)
            options["tools"] = NativeTools(tools.specs, tools.choice, tools.parse, *layouts)
        question: Query[T] = Query(
            purpose,
            agent or role,
            messages,
            parse,
            position=self.position(),
            key_messages=key_messages,
            role=role,
            **options,
        )
        return self.caller.ask(self.models(role), question)

    def _opening(self, model: Model) -> list[Message]:
        """The messages that every request starts with."""
        return [{"role": "system", "content": self.driver.prompts.render("agent_system")}]

    def _preamble(self, model: Model, room: int, for_key: bool) -> Preamble:
        return Preamble(self._opening(model))

    def _cells_guide(self, model: Model) -> str:
        """How to propose cells, for a model that is shown them."""
        document = self.notebook.document
        if document is None or not profile_of(model).proposes_cells or "ComputerTerminal" not in self.agents:
            return ""
        return self.driver.prompts.render("cells", by_count=document.origin == "history")

    def seed(self, role: str) -> int | None:
        return self.journal.record.seed

    def completed(self, step: Step) -> Step:
        step = with_proposed_cells(super().completed(step), lambda: self.notebook)
        if "request_keys" not in step.details:
            return step
        seen = self._view.state.to_data()
        return (
            step if seen == self._noted_notebook else with_details(step, EngineDetails(notebook_state=seen))
        )

    def revise(self, step: Step, content: Any, request: StepRequest | None) -> Step:
        return with_proposed_cells(super().revise(step, content, request), lambda: self.notebook)

    def failure(self, error: Error, request: StepRequest | None) -> Step:
        step, purpose = super().failure(error, request), self.caller.purpose
        return replace(step, kind=purpose) if step.kind == "tool" and purpose in _AGENT_KINDS else step

    # The user's input

    def start(self, task: str) -> Step:
        step = super().start(task)
        asked = self._asked_from(task, lambda name: not self.ownership.is_result(name))
        return with_details(step, asked)

    def say(self, text: str, new_request: bool = False) -> Step:
        """With `new_request`, it is a follow-up even if the work on the last one has not ended."""
        going_on = "" if self.state.has_ended or new_request else self.state.task
        # It would be part of every later request, so the run could never go on.
        if not self.driver.lacks and tokens(going_on + text) > self.caller.room(self.driver.model) * 2 // 3:
            raise UsageError(
                "That is too long for the model's window. Put it in a variable or a file, and name it."
            )
        flag = {"new_request": True} if new_request else {}
        return user_step("say", text, **self._asked_from(text), **flag)

    def approve(self, text: str, edit: Any) -> Step:
        pending = self._pending_decision()
        if edit is None:
            return user_step("approve", "Approved.", action=asdict(pending))
        with as_usage_error():
            action = getattr(self.agent(self.state.pending_agent), "revise", _with_arguments)(pending, edit)
        return user_step("approve", f"Do this instead:\n{action.text}", action=asdict(action), edited=True)

    def deny(self, reason: str) -> Step:
        what = "this plan" if self._pending_decision().kind == "plan" else "that action, and it was not done"
        return user_step("deny", f"I do not allow {what}. {reason}".strip())

    def _pending_decision(self) -> Action:
        pending = self.state.pending
        if pending is None:
            raise UsageError("Nothing is waiting for a decision.")
        if pending.kind == "human":
            raise UsageError(
                f"The {self.driver.noun} has a question, which say(text) answers: {pending.text}"
            )
        return pending


def _with_arguments(action: Action, edit: Any) -> Action:
    if not isinstance(edit, Mapping) or edit.keys() - action.arguments.keys():
        raise UsageError(f"The edit must be a dict with some of: {', '.join(action.arguments)}.")
    changed = ", ".join(f"{key}={value!r}" for key, value in edit.items())
    return replace(action, arguments=action.arguments | dict(edit), text=f"{action.text} (with {changed})")
