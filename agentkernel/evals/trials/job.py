"""What goes to a trial, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agentkernel.safety.budget import Budget
from agentkernel.world.sandbox import Sandbox

Row = dict[str, Any]

CUT_SHORT = "It was stopped part-way, as the evaluation's total budget was spent."


@dataclass(frozen=True)
class Rules:
    """The same for every trial of an evaluation."""

    id: str
    timeout: float | None
    budget: Budget
    sandbox: Sandbox | bool | None
    hidden: tuple[str, ...]
    """The starter's folders, which may hold answers."""
    requests_per_minute: float | None
    default_model: bytes | None


@dataclass(frozen=True, repr=False)
class Order:
    """The pickles are read only in the trial's own process."""

    rules: Rules
    task: bytes
    files: Mapping[str, bytes]
    driver: bytes
    seed: int
    left: Budget
    """Of the evaluation's total budget, as the trial starts."""


@dataclass(frozen=True, repr=False)
class Outcome:
    row: Row
    """JSON data."""
    run: bytes | None = None
