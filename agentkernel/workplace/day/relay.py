"""A worker's step as the workday keeps it, and the same step as the worker knows it."""

from collections.abc import Sequence
from dataclasses import replace

from agentkernel.core.step import USER, Change, Step

ENDED = ("done", "gave_up", "failed")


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
