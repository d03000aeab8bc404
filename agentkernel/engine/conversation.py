"""Where a run of agents stands: what the user has asked for, and the steps that its models read."""

from typing import Any

from agentkernel.agents.details import QueuedCall
from agentkernel.core.step import Step
from agentkernel.engine.details import details_of
from agentkernel.engine.history import History
from agentkernel.engine.place import Place
from agentkernel.engine.state import RunState, is_halt
from agentkernel.engine.tool_batch import ToolBatch, has_tool_calls
from agentkernel.models.tool_calls import arguments_of


class Conversation(RunState):
    def __init__(self) -> None:
        super().__init__()
        self.requests: list[str] = []
        """The task, then all that the user has said."""
        self.current = 0
        """Which of `requests` is being worked on: the task, or the last follow-up."""
        self.history = History()
        self.steps: list[Step] = []
        """Since the last fresh start."""
        self.request_steps: list[Step] = []
        """Since the current request, from its own on. A fresh start leaves them."""
        self.not_reverted: set[str] = set()
        """Variables that a failed action changed for good, and about which nobody has been asked."""
        self.place: Place | None = None
        """The cell from which the user last spoke, if the run is a notebook's."""
        self.added_rounds = 0
        """By `extend`, for the current request."""
        self.batch: ToolBatch | None = None
        """That of the latest reply with tool calls."""
        self.cut_off_calls: dict[str, tuple[int, dict[str, Any]]] = {}
        """The tools whose last call was cut off, each with that step's index and the call's arguments."""

    @property
    def next_call(self) -> QueuedCall | None:
        """The tool call that is to be run next, if a reply has one left."""
        return self.batch.next_call if self.batch else None

    @property
    def task(self) -> str:
        return "\n".join(self.requests[self.current :])

    def add(self, step: Step) -> None:
        if step.status != "failed" and not is_halt(step):
            self.steps.append(step)
            self.request_steps.append(step)
            self.not_reverted.update(details_of(step).get("not_reverted", ()))
        if place := details_of(step).get("notebook_place"):
            self.place = Place.from_data(place)
        super().add(step)

    def _on_start(self, step: Step) -> None:
        super()._on_start(step)
        self._take_request(step)

    def _on_say(self, step: Step) -> None:
        self._drop_calls(step)
        self.has_ended |= "new_request" in step.details
        super()._on_say(step)
        if self.has_ended:
            self._take_request(step)
        else:
            self.requests.append(step.content)
        self.history.add(step)

    def _on_approve(self, step: Step) -> None:
        super()._on_approve(step)
        if self.approval:
            self.not_reverted.clear()
            if details_of(step).get("edited") and self.batch and self.next_call:
                self.batch.edits[len(self.batch.results)] = f"The user changed this call. {step.content}"
            elif details_of(step).get("edited"):
                self.history.add(step)

    def _on_deny(self, step: Step) -> None:
        super()._on_deny(step)
        self._drop_calls(step)
        self.history.add(step)

    def _on_extend(self, step: Step) -> None:
        super()._on_extend(step)
        self.added_rounds += details_of(step)["rounds"] or 0

    def _on_step(self, step: Step) -> None:
        super()._on_step(step)
        if "arguments" in step.details:
            self.cut_off_calls.pop(details_of(step).get("tool", ""), None)
        is_unfinished = step.details.keys() & {"waiting", "needs_call"}
        if step.kind in ("plan", "progress") or step.status == "gave_up" or is_unfinished:
            return
        if has_tool_calls(step):
            self.batch = ToolBatch(step)
        elif self.batch and self.next_call:
            if "cut_off" in step.details:
                call = self.batch.calls[len(self.batch.results)]
                self.cut_off_calls[call.name] = step.index, arguments_of(call)
            self.batch.add(step)
            if not self.next_call:
                self.history.add_batch(self.batch)
        else:
            self.history.add(step)

    def _drop_calls(self, step: Step) -> None:
        """The model asked for them before the user had spoken."""
        if self.batch and self.next_call:
            self.batch.dropped = f"The user said: {step.content}"
            self.history.add_batch(self.batch)

    def _take_request(self, step: Step) -> None:
        self.current, self.added_rounds, self.request_steps = len(self.requests), 0, [step]
        self.requests.append(step.content)
        self.not_reverted.clear()
