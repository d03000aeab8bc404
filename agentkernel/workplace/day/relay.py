"""A worker's step as the workday keeps it, and the same step as the worker knows it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from agentkernel.core.step import USER, Change, Step
from agentkernel.team.state import ORCHESTRATOR

ENDED = ("done", "gave_up", "failed")


@dataclass
class Desk:
    """One worker's context: its steps, numbered from 0, and where each is in the workday."""

    steps: list[Step] = field(default_factory=list)
    places: list[int] = field(default_factory=list)

    def add(self, step: Step, place: int) -> None:
        self.steps.append(inward(step, len(self.steps)))
        self.places.append(place)

    def close_request(self) -> None:
        """A team takes a new request only once it has ended the last."""
        if self.steps[-1].status not in ("done", "gave_up"):
            ending = Step("answer", ORCHESTRATOR, "", ok=False, data={"worker": {"status": "gave_up"}})
            self.add(ending, self.places[-1])


def outward(step: Step, changes: Sequence[Change] = (), speaker: str | None = None) -> Step:
    """A worker's end is not the day's, and its snapshots are of its desk.

    `speaker` is the employee, where they are the one who speaks as the worker's user.
    """
    own = {
        "status": step.status,
        "before": step.before,
        "changes": [vars(change) for change in changes],
        "spoken": speaker is not None,
    }
    return replace(
        step,
        agent=speaker or step.agent,
        status="waiting" if step.status == "waiting" else "ready",
        data={**step.data, "worker": {name: value for name, value in own.items() if value}},
        before=None,
        changes=(),
    )


def inward(step: Step, index: int) -> Step:
    own = step.data.get("worker", {})
    return replace(
        step,
        index=index,
        agent=USER if own.get("spoken") else step.agent,
        status=own.get("status", "ready"),
        data={name: value for name, value in step.data.items() if name not in ("worker", "at")},
        before=own.get("before"),
        changes=tuple(Change(**change) for change in own.get("changes", ())),
    )
