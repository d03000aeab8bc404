"""A step: one actor doing one thing."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from agentkernel.core.text import one_line

Status = Literal["ready", "waiting", "done", "gave_up", "failed"]

USER = "User"
TOOL_CALLS = "tool_calls"
"""The kind of a step in which a model asks for tools. The result of each call is a step after it."""
NAVIGATION_KINDS = ("browse", "read", "desktop")
"""The kinds of step in which an agent works in a page, a file or a window, and runs no code."""

render_html: Callable[["Step"], str] | None = None
"""How a notebook shows a step. `agentkernel` sets it."""


@dataclass(frozen=True)
class ToolCall:
    """A model's request to run a tool."""

    name: str
    arguments: str = "{}"
    """JSON, as the model wrote it. It may be malformed. A dict is turned into JSON."""
    id: str = ""
    """The provider's, if it gave one."""

    def __post_init__(self) -> None:
        given: Any = self.arguments
        if not isinstance(given, str):
            object.__setattr__(self, "arguments", json.dumps(given, ensure_ascii=False))


@dataclass(frozen=True)
class Call:
    """One request to a model, as sent, and what came back."""

    purpose: str
    agent: str
    model: str
    window: int
    messages: list[dict[str, Any]]
    schema: dict[str, Any] | None = None
    reply: str | None = None
    cut_off: bool = False
    error: str | None = None
    """Why the reply was not used."""
    retries: int = 0
    tokens_in: int | None = None
    tokens_out: int | None = None
    cached_tokens: int | None = None
    cost: float | None = None
    started: float = 0.0
    seconds: float = 0.0
    reused: bool = False
    """The reply came from an earlier run or a recording."""
    cache_write_tokens: int | None = None
    sampling: dict[str, Any] | None = None
    """The settings that the user gave, if any."""
    tools: list[dict[str, Any]] | None = None
    """Those that were offered natively."""
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: dict[str, Any] | None = field(default=None, repr=False)
    """The reply's opaque reasoning `blocks`, and the identity of the one `model` that may be sent them."""
    by_world: bool = False
    """It played a part of the world, such as a simulated person, and is not the work of the step's agent."""

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Call":
        return cls(**{**data, "tool_calls": tuple(ToolCall(**each) for each in data.get("tool_calls", ()))})


@dataclass(frozen=True)
class Change:
    what: str
    name: str
    change: Literal["created", "changed", "deleted", "left out"]
    old: str | None = None
    new: str | None = None
    """`old` and `new` are digests."""
    problem: str | None = None
    kept: bool = False
    """No undo or rollback may take it back, for the reason in `problem`."""

    @property
    def restorable(self) -> bool:
        return self.problem is None


@dataclass(frozen=True, repr=False)
class Step:
    kind: str
    agent: str
    content: str
    ok: bool = True
    status: Status = "ready"
    reason: str = ""
    """`status` and `reason` are the run's, once this step is taken."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """What the engine and the driver need of the step, as JSON. Each types its own in a `details.py`."""
    outputs: tuple[Mapping[str, Any], ...] = ()
    calls: tuple[Call, ...] = ()
    changes: tuple[Change, ...] = ()
    before: str | None = None
    """The snapshot from which an action started."""
    after: str | None = None
    """The snapshot of the world once this step was taken."""
    index: int = 0
    started: float = 0.0
    seconds: float = 0.0
    user_data: Mapping[str, Any] = field(default_factory=dict)
    """The `data` of an agent's report. Only the user's code reads it."""

    @property
    def data(self) -> dict[str, Any]:
        """For reading: the agent's own data, over details such as `action` and `risk`."""
        return {**self.details, **self.user_data}

    @property
    def own_calls(self) -> tuple[Call, ...]:
        """The calls without those that the world made."""
        return tuple(call for call in self.calls if not call.by_world)

    @property
    def tokens_in(self) -> int:
        return sum(call.tokens_in or 0 for call in self.calls)

    @property
    def tokens_out(self) -> int:
        return sum(call.tokens_out or 0 for call in self.calls)

    @property
    def cost(self) -> float | None:
        return total_cost(self.calls)

    def __repr__(self) -> str:
        failed = "" if self.ok else ", not ok"
        return f"<Step {self.index} {self.kind} by {self.agent}{failed}: {one_line(self.content, 80)}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """On its own in a cell, a step shows all of its content. In a list it keeps to a line."""
        if len(printer.stack) > 1 or one_line(self.content, 80) == self.content:
            printer.text(repr(self))
        else:
            failed = "" if self.ok else ", not ok"
            printer.text(f"<Step {self.index} {self.kind} by {self.agent}{failed}>\n{self.content}")

    def _repr_html_(self) -> str | None:
        return render_html(self) if render_html else None


def with_details(step: Step, details: Mapping[str, Any]) -> Step:
    """`step` with more details."""
    return replace(step, details={**step.details, **details})


def total_tokens(calls: Iterable[Call]) -> int:
    return sum((call.tokens_in or 0) + (call.tokens_out or 0) for call in calls)


def total_cost(calls: Iterable[Call]) -> float | None:
    """In dollars, or `None` if the price of any call is unknown."""
    return sum_costs([call.cost for call in calls])


def sum_costs(costs: Sequence[float | None]) -> float | None:
    """The sum, or `None` if any is unknown."""
    return None if None in costs else sum(filter(None, costs), 0.0)
