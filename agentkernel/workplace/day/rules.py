"""The switches and limits of a workday. They are kept in step 0, so its steps alone say how it goes on."""

from dataclasses import dataclass

from agentkernel.core.errors import UsageError
from agentkernel.memory.records import is_whole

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
    attempts: int
    minutes: int
    """Of simulated time, for each step."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in MECHANISMS:
                if not isinstance(value, bool):
                    raise UsageError(f"{name} is True or False, not {value!r}.")
            elif not (name == "days" and value is None):
                most = 240 if name == "minutes" else 1000
                if not is_whole(value) or not 1 <= value <= most:
                    raise UsageError(f"{name} must be a whole number from 1 to {most}, not {value!r}.")
                vars(self)[name] = int(value)
