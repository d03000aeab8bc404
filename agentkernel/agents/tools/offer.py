"""One tool as the agent sees it, whether a function or a server is behind it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agentkernel.agents.base import Report, Turn
from agentkernel.core.errors import UsageError
from agentkernel.core.text import one_line
from agentkernel.safety.risk import LEVELS, Level, Risk

Arguments = dict[str, Any]
Problem = tuple[Sequence[str | int], str]
"""The path to a value among the arguments, and what is wrong with it."""

_REASONS = {"reversible": "", "effort": "takes effort to undo", "irreversible": "cannot be undone"}


@dataclass(frozen=True)
class Offer:
    name: str
    description: str
    schema: Mapping[str, Any]
    """The JSON schema of its arguments, with no references."""
    risk: Risk
    problems: Callable[[Arguments], Iterable[Problem]]
    call: Callable[[Arguments, Turn], Report]

    @property
    def summary(self) -> str:
        return one_line(re.split(r"(?<=\.)\s|\n\n", self.description, maxsplit=1)[0], 100)


def marked(level: Level) -> Risk:
    """The risk that the user gave a tool."""
    if level not in LEVELS:
        raise UsageError(f"A tool's risk is one of {', '.join(map(repr, LEVELS))}, not {level!r}.")
    return Risk(level, _REASONS[level])


def checked_timeout(timeout: float) -> float:
    if type(timeout) not in (int, float) or not timeout > 0:
        raise UsageError(f"timeout is a number of seconds above 0, not {timeout!r}.")
    return min(timeout, 1e6)


def timed_out(seconds: float) -> str:
    return f"TimeoutError: the tool passed its time limit of {seconds:g} s. Part of its work may be done."
