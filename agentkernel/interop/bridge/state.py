"""Where a bridged run stands: the calls and actions of the agent's current task."""

from dataclasses import dataclass
from typing import Any, TypedDict, cast

from agentkernel.core.step import Step
from agentkernel.engine.state import RunState
from agentkernel.interop.bridge.chat import Completion


class BridgeDetails(TypedDict, total=False):
    # Step 0
    shares_globals: bool
    """The run's variables were the agent's globals, or the notebook's."""

    # The step of a call
    completion: Completion
    request: str
    """A short digest of the tools, and then of each message, by which a replay knows the call."""
    offered: list[str]
    """The names of the tools."""
    concurrent: bool
    """Other calls were waiting too."""
    news: str
    """A digest of what the agent had added since the last reply, which a recording compares."""

    # Any step in which the agent worked
    worked: bool
    repeated: bool
    """It was run again from its start."""
    effects: dict[str, int]
    """What it did that cannot be undone, worded to follow "it", and how often."""
    diverged: str
    """Where the requests of the agent, run again, first differed from the stored ones."""


def bridge_details(step: Step) -> BridgeDetails:
    return cast(BridgeDetails, step.details)


@dataclass
class Hint:
    """A message from the user, which the bridge adds to the agent's requests."""

    text: str
    after: list[str] | None = None
    """The digests of the first request that had it. It stays after that request's last message."""


class BridgeState(RunState):
    def __init__(self) -> None:
        super().__init__()
        self.shares_globals = False
        self.decision: Step | None = None
        """The user's approval or denial of `decided`, until the agent has been told."""
        self.decided: dict[str, int | None] = {}
        self.reasoning: dict[str, Any] = {}
        """By the id of each tool call so far, its reply's opaque reasoning, if any."""
        self.task_number = 0
        self.diverged = ""
        self._take_task("")

    def add(self, step: Step) -> None:
        if "worked" in step.details or "cut_off" in step.details:
            self.actions.append(step)
            self.decision = None
        self.diverged = bridge_details(step).get("diverged", self.diverged)
        super().add(step)

    def _on_start(self, step: Step) -> None:
        super()._on_start(step)
        self.shares_globals = bridge_details(step).get("shares_globals", False)
        self._take_task(step.content)

    def _on_say(self, step: Step) -> None:
        super()._on_say(step)
        if self.has_ended or "new_request" in step.details:
            self._take_task(step.content)
        else:
            self.hints.append(Hint(step.content))

    def _on_approve(self, step: Step) -> None:
        self._note_decision(step)
        super()._on_approve(step)

    def _on_deny(self, step: Step) -> None:
        self._note_decision(step)
        super()._on_deny(step)

    def _on_step(self, step: Step) -> None:
        super()._on_step(step)
        details = bridge_details(step)
        if "completion" in details:
            self.replies.append(step)
            reasoning = step.calls[-1].reasoning if step.calls else None
            self.reasoning |= {call["id"]: reasoning for call in details["completion"]["tool_calls"]}
            for hint in self.hints:
                hint.after = hint.after or details["request"].split()

    def _note_decision(self, step: Step) -> None:
        self.decision, self.decided = step, self.pending.arguments["effects"] if self.pending else {}

    def _take_task(self, task: str) -> None:
        """Each task is one call of the agent's function."""
        self.task = task
        self.task_number += 1
        self.actions: list[Step] = []
        """The steps in which the agent worked."""
        self.replies: list[Step] = []
        self.hints: list[Hint] = []
        self.diverged = ""
