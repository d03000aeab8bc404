"""A memory's records, and their validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

from agentkernel.core.checks import whole
from agentkernel.core.errors import UsageError
from agentkernel.core.secrets import redact, redact_source, remember_environment
from agentkernel.core.text import well_formed

KINDS = ("experience", "fact", "plan", "summary", "reflection")
MAX_CHARACTERS = 1_000_000
_LARGEST_IN_SQLITE = 2**63 - 1


@dataclass(frozen=True)
class Record:
    """One stored fact or experience. Its fields are JSON data, so a step can hold `vars(record)`."""

    text: str
    """For an experience, the task."""
    kind: str = "fact"
    owner: str = ""
    day: int | None = None
    importance: float = 0.5
    plan: str = ""
    actions: Sequence[str] = ()
    """Word for word, with code in its fence."""
    run: str | None = None
    id: int = 0

    def __post_init__(self) -> None:
        if isinstance(self.actions, list | str):
            actions = [self.actions] if isinstance(self.actions, str) else self.actions
            object.__setattr__(self, "actions", tuple(actions))


def storable(record: Record) -> Record:
    """Validate `record`, and return it with API keys redacted."""
    _check(record)
    remember_environment()
    return replace(
        record,
        text=_without_keys(record.text.strip()),
        plan=_without_keys(record.plan),
        actions=[_without_keys(action) for action in record.actions],
        owner=well_formed(redact(record.owner)),
        day=checked_number("A record's day", record.day),
        importance=float(record.importance),
    )


def checked_kind(kind: object) -> str:
    if not isinstance(kind, str) or kind not in KINDS:
        raise UsageError(f"A record's kind is one of {', '.join(KINDS)}, not {kind!r}.")
    return kind


def checked_number(name: str, number: object) -> int | None:
    return None if number is None else whole(name, number, 0, _LARGEST_IN_SQLITE)


def _check(record: Record) -> None:
    checked_kind(record.kind)
    if not isinstance(record.actions, tuple):
        raise UsageError(f"A record's actions are a list of texts, not a {type(record.actions).__name__}.")
    texts = [record.text, record.owner, record.plan, *record.actions]
    if not all(isinstance(text, str) for text in texts) or not record.text.strip():
        raise UsageError("A record needs some text, and its owner, plan and actions are text too.")
    if (size := sum(map(len, texts))) > MAX_CHARACTERS:
        raise UsageError(f"A record holds up to {MAX_CHARACTERS:,} characters, not {size:,}. Split it.")
    if not isinstance(record.importance, Real) or not 0 <= record.importance <= 1:
        raise UsageError(f"A record's importance is a number from 0 to 1, not {record.importance!r}.")


def _without_keys(text: str) -> str:
    return well_formed(redact_source(text))
