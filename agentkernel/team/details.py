"""What a team keeps in a step's `details`."""

from typing import Any, cast

from agentkernel.core.step import Step
from agentkernel.engine.details import EngineDetails


class TeamDetails(EngineDetails, total=False):
    limits: dict[str, Any]
    recalled: list[dict[str, Any]]
    """Records of memory that later requests hold."""
    memory_as_of: float
    benched: bool
    """The agent was passed over, as it keeps failing."""

    # The task ledger
    facts: list[dict[str, str]]
    plan: list[dict[str, str]]
    ledger_fields: dict[str, Any]
    """Those that the user added."""

    # The progress ledger
    ledger: dict[str, Any]
    answer: str
    """The answer that a ledger which says done has carried."""

    # The answer
    agent: str
    """Who goes on, if the user's check rejected it."""
    unsupported: list[str]
    """Its numbers that no output shows."""
    unprinted: bool

    # A guided model
    guided: bool
    by_rule: bool
    """A rule wrote the step, and no model."""
    doubt: str
    set_aside: bool
    """The round's result is to be rolled back."""
    chosen: str
    """The code of the tries that outvoted the first."""
    dissent: str
    """The doubt that remains once that code has run."""
    restore: list[str]
    """Tables that were changed on the way to answering a question."""


def details_of(step: Step) -> TeamDetails:
    return cast(TeamDetails, step.details)
