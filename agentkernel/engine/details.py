"""What the engine keeps in a step's `details`. A driver that keeps more extends this."""

from typing import Any, cast

from agentkernel.agents.details import TurnDetails
from agentkernel.core.step import Step


class EngineDetails(TurnDetails, total=False):
    # A step of the user's
    verb: str
    """`start`, `say`, `approve`, `deny`, `extend`, or one of the driver's own."""
    budget: dict[str, Any]
    rounds: int | None
    """Added by `extend`."""
    new_request: bool
    """A message that is a follow-up, though the work on the last one had not ended."""
    edited: bool
    inputs: dict[str, str | None]
    """Fingerprints of the variables that the task names, or that the code read."""
    notebook_place: dict[str, Any]
    """The `Place` from which the user spoke."""

    # An action
    action: Any
    """In an approval, the `Action` as data. In the step that carried it out, its text."""
    waiting: dict[str, Any]
    """The `Action` that waits for approval."""
    denied: bool
    risk: str
    handoff: str
    from_code: bool
    """The tool was called by the Coder's code."""
    note: str
    """What it changed, for the models."""
    remedy: str
    """What to do about its error. It is part of the note too."""
    not_reverted: list[str]
    """Variables that a failed action changed for good."""

    # Any step
    asked: str
    """The key of the driver's request, by which a replay notices that it has diverged."""
    request_keys: list[str]
    """The key of the request behind each of its replies."""
    notebook_state: dict[str, Any]
    """The `NotebookState` that its requests showed, and those of later steps until the next."""
    faults: list[str]
    rejected: str
    """Why the user's check refused an answer."""
    aside: bool
    """A recording passes over the step."""
    cut_off: bool
    """The process ended during this action."""

    # The run of a driver's function
    rows: list[tuple[str, dict[str, Any]]]
    """From `ctx.record`, each with its table."""
    observed: dict[str, Any]
    """What the function read from `ctx` before this step, which a replay must find unchanged."""
    code: str
    adopted: str


def details_of(step: Step) -> EngineDetails:
    return cast(EngineDetails, step.details)
