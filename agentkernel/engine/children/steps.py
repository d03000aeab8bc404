"""A child's steps as its parent stores them, and as the child itself sees them."""

from dataclasses import dataclass, field, replace
from typing import Any

from agentkernel.core.step import USER, Change, Step

CHILD = "child"
"""In a step's data, the tag that marks it as a child's, and holds what is true only inside the child."""

_PER_RUN = ("aside", "asked", "observed", "rows", "notebook_state", "request_keys", CHILD)
"""Data that the engine writes for each run that a step is in. The child's moves into the tag."""


@dataclass
class ChildSteps:
    """The steps of one child, numbered from 0. It is part of the parent's state, and needs no driver."""

    tag: str = CHILD
    steps: list[Step] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    """The index of each step in the parent."""

    @property
    def has_ended(self) -> bool:
        return bool(self.steps) and self.steps[-1].status in ("done", "gave_up", "failed")

    def add(self, step: Step) -> None:
        """Take in a step of the parent's. One that was cut off has no tag, as the journal wrote it."""
        own = as_childs(step, self.tag, len(self.steps))
        self.steps.append(own if self.tag in step.details else replace(own, after=self.steps[-1].after))
        self.positions.append(step.index)


def as_parents(step: Step, tag: str, **details: Any) -> Step:
    """A child's step for its parent to store. The child's end is not the parent's, but its wait is."""
    inner = {key: step.details[key] for key in _PER_RUN if key in step.details}
    own = {"status": step.status, "reason": step.reason, "data": inner, **details}
    data = {key: value for key, value in step.details.items() if key not in inner}
    waits = step.status == "waiting"
    return replace(
        step,
        status="waiting" if waits else "ready",
        reason=step.reason if waits else "",
        details={**data, tag: {key: value for key, value in own.items() if value}},
    )


def as_childs(step: Step, tag: str, index: int) -> Step:
    """The reverse of `as_parents`, with the snapshots and changes of the child's world."""
    own = step.details.get(tag, {})
    data = {key: value for key, value in step.details.items() if key != tag and key not in _PER_RUN}
    step = replace(
        step,
        index=index,
        agent=USER if own.get("spoken") else step.agent,
        status=own.get("status", "ready"),
        reason=own.get("reason", step.reason),
        details=data | own.get("data", {}),
    )
    if own.get("shared"):
        return step
    changes = tuple(Change(**change) for change in own.get("changes", ()))
    return replace(step, before=own.get("before"), after=own.get("after"), changes=changes)
