"""What a part of the world must offer, so that forking, undoing and comparing are written once."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True)
class Entry:
    """One named thing in a snapshot: a variable, a file, the browser's session."""

    digest: str
    """Changes when, and only when, the thing itself does."""
    chunks: tuple[str, ...] = ()
    """Every chunk that restoring it needs. Unlisted chunks are collected as garbage."""
    detail: Mapping[str, Any] = field(default_factory=dict)
    """JSON data for the part's own use, equal after a round trip. `summary` is a line for people.

    A member of something has `owner`, the name of that thing's entry, whose `members` says which thing it is.
    """
    problem: str | None = None
    """Why it cannot be restored, worded to follow its name: "is larger than 100 MB"."""


Manifest = Mapping[str, Entry]

NO_ROOM = "does not fit in the store"
"""The problem of an entry that met `StoreFull`."""


class Part(Protocol):
    def snapshot(self) -> Manifest:
        """Store the present state, and change nothing."""

    def restore(self, manifest: Manifest, names: Collection[str]) -> Mapping[str, str]:
        """Make each of `names` as it is in `manifest`, removing those that it lacks.

        All chunks are read before anything is touched, so a `StoreError` leaves the part as it was.
        Returns the names that could not be restored, each with the reason.
        """

    def active(self) -> AbstractContextManager[object]:
        """Hold the process-wide state that actions on this part need, such as the working directory."""

    def close(self) -> None:
        """Release processes and connections. Using the part again reopens them."""


class StatelessPart:
    """A base for a part that has nothing of its own to snapshot."""

    def snapshot(self) -> Manifest:
        return {}

    def restore(self, manifest: Manifest, names: Collection[str]) -> Mapping[str, str]:
        return {}

    def active(self) -> AbstractContextManager[object]:
        return nullcontext()

    def close(self) -> None:
        pass
