"""The switches and limits of a workday. They are kept in step 0, so its steps alone say how it goes on."""

from dataclasses import dataclass

from agentkernel.core.checks import whole
from agentkernel.core.errors import UsageError

MECHANISMS = ("planning", "subagents", "tiered_memory", "summaries", "cognitive_tools", "experience")


@dataclass(frozen=True)
class Rules:
    planning: bool
    subagents: bool
    tiered_memory: bool
    summaries: bool
    cognitive_tools: bool
    experience: bool
    days: int | None
    max_attempts: int
    step_minutes: int
    """The simulated time that each step takes."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in MECHANISMS:
                if not isinstance(value, bool):
                    raise UsageError(f"{name} is True or False, not {value!r}.")
            elif not (name == "days" and value is None):
                vars(self)[name] = whole(name, value, 1, 240 if name == "step_minutes" else 1000)
