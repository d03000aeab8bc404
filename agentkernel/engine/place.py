"""Where in the notebook a run was asked for, and the conversation that stood above it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from typing import Any

from agentkernel.core.store.chunks import short_digest
from agentkernel.world.executions import Execution
from agentkernel.world.kernel.document import Cell
from agentkernel.world.kernel.notebook import execution_log


@dataclass(frozen=True)
class Exchange:
    """What one `%%agent` cell asked, and what came of it."""

    cell: str
    """The cell's `key_of`."""
    task: str
    code: str = ""
    answer: str = ""
    note: str = ""
    in_sandbox: str = ""
    """If it ran in a sandbox, the words that name the variables which it had there."""


@dataclass(frozen=True)
class Place:
    """It is stored with the task, so a run that is forked or reopened keeps its conversation."""

    execution: str | None = None
    cell_id: str | None = None
    conversation: Sequence[Exchange] = ()

    @classmethod
    def here(cls) -> "Place":
        running = log.running if (log := execution_log()) else None
        conversation = _conversation.get() or ()
        return cls(running.id, running.cell_id, conversation) if running else cls(conversation=conversation)

    def find_execution(self) -> Execution | None:
        """`None` if no cell was running, or it was in another kernel."""
        log = execution_log()
        return next(
            (each for each in reversed(log.executions if log else []) if each.id == self.execution), None
        )

    def to_data(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Place":
        return cls(data["execution"], data["cell_id"], [Exchange(**each) for each in data["conversation"]])


_conversation: ContextVar[Sequence[Exchange] | None] = ContextVar("conversation", default=None)


@contextmanager
def following(conversation: Sequence[Exchange]) -> Iterator[None]:
    """A run that is started or told something within the block knows `conversation`."""
    token = _conversation.set(conversation)
    try:
        yield
    finally:
        _conversation.reset(token)


def is_following() -> bool:
    return _conversation.get() is not None


def key_of(cell: Cell) -> str:
    return cell.id or short_digest(cell.source.strip())
