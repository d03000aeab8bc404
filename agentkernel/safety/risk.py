"""How hard an action is to take back."""

from dataclasses import dataclass, field
from typing import Any, Literal

Level = Literal["reversible", "effort", "irreversible"]
LEVELS: tuple[Level, ...] = ("reversible", "effort", "irreversible")


@dataclass(frozen=True)
class Risk:
    """`reversible`: `undo()` takes it back. `effort`: a person can, by hand. `irreversible`: nobody can."""

    level: Level = "reversible"
    reason: str = ""
    """Worded to follow "it": "installs a package"."""


@dataclass(frozen=True)
class Action:
    """Something that an agent is about to do. It is plain data, so that it can wait in the store."""

    kind: str
    """The kind of the step that it becomes: `execute`, `browse`, `read` or `tool`."""
    name: str
    arguments: dict[str, Any]
    text: str
    """Exactly what would be done, for the person who approves it."""
    risk: Risk = field(default_factory=Risk)

    def __str__(self) -> str:
        return f"{self.text}\n\nIt {self.risk.reason}." if self.risk.reason else self.text
