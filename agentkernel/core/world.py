"""A run's world: its parts, taken together."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from agentkernel.core.parts import Part
from agentkernel.core.store.snapshots import Snapshot
from agentkernel.core.store.store import Store

Name = tuple[str, str]
"""A part, and a name within it."""

_MAX_LISTED = 10
# A process has one working directory and one standard output, so its actions take turns.
_process = threading.RLock()


@dataclass
class World:
    namespace: dict[str, Any]
    workspace: Path
    parts: Mapping[str, Part]
    missing: dict[Name, str]
    """What could not be brought into this copy of the world, and why."""

    @property
    def confined(self) -> bool:
        """Whether code runs in a second kernel, which may hold more than `namespace` does."""
        return getattr(self.parts.get("kernel"), "confined", False)

    def admit(self, text: str) -> None:
        """Pass on the user's own words. A second kernel gets only the variables that they name."""
        for part in self.parts.values():
            if hasattr(part, "admit"):
                part.admit(text)

    def snapshot(self, *only: str) -> Snapshot:
        with _process:
            return {what: dict(self.parts[what].snapshot()) for what in only or self.parts}

    def restore(self, snapshot: Snapshot, names: Iterable[Name]) -> dict[Name, str]:
        """Make these names as they are in `snapshot`. Returns those that could not be, with the reason."""
        by_part: dict[str, list[str]] = {}
        for what, name in sorted(names):
            by_part.setdefault(what, []).append(name)
        with _process:
            return {
                (what, name): problem
                for what, wanted in by_part.items()
                if what in self.parts
                for name, problem in self.parts[what].restore(snapshot.get(what, {}), wanted).items()
            }

    @contextmanager
    def active(self) -> Iterator[None]:
        with _process, ExitStack() as stack:
            for part in self.parts.values():
                stack.enter_context(part.active())
            yield

    def pause(self, finished: bool) -> None:
        """Say that control goes back to the user."""
        for part in self.parts.values():
            if hasattr(part, "pause"):
                part.pause(finished)

    def close(self) -> None:
        for part in self.parts.values():
            part.close()


class Worlds(Protocol):
    """Makes the worlds of a driver's runs."""

    @property
    def snapshots(self) -> bool: ...

    def live(self, store: Store, workspace: Path, namespace: dict[str, Any] | None) -> World:
        """The user's own world, as it is now. `None` is the notebook's namespace."""

    def copy(self, store: Store, workspace: Path, snapshot: Snapshot, root: Path | None) -> World:
        """A world with variables of its own, as in `snapshot`.

        Its files are a copy under `root`, made unless it is there already. With no root, they are the user's.
        """


def listing(names: Iterable[Name]) -> str:
    """For a message: "variable df, file out.csv"."""
    named = [f"{what} {name}" for what, name in names]
    more = len(named) - _MAX_LISTED
    return ", ".join(named[:_MAX_LISTED]) + (f" and {more} more" if more > 0 else "")
