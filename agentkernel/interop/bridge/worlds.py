"""The worlds of bridged runs: variables and files in this process, and the agent that is held in them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkernel.core.parts import StatelessPart
from agentkernel.core.store.snapshots import Snapshot
from agentkernel.core.store.store import Store
from agentkernel.core.world import World
from agentkernel.world.worlds import KernelWorlds

_PART = "bridge"


class AgentPart(StatelessPart):
    """Stops the agent when its world is closed. It has no state: the agent is run again instead."""

    on_close: Callable[[], None] | None = None

    @classmethod
    def of(cls, world: World) -> "AgentPart":
        """Any world gains this part when an agent starts in it, so a bridge can be another driver's child."""
        if not isinstance(part := world.parts.get(_PART), cls):
            world.parts = {**world.parts, _PART: (part := cls())}
        return part

    def close(self) -> None:
        if self.on_close:
            self.on_close()


@dataclass(frozen=True)
class BridgeWorlds:
    """Not a `KernelWorlds`, which a trial would report as sandboxed: the agent runs in this process."""

    snapshots: bool
    only: Collection[str] | None

    def live(self, store: Store, workspace: Path, namespace: dict[str, Any] | None) -> World:
        return self._worlds.live(store, workspace, namespace)

    def copy(self, store: Store, workspace: Path, snapshot: Snapshot, root: Path | None) -> World:
        return self._worlds.copy(store, workspace, snapshot, root)

    @property
    def _worlds(self) -> KernelWorlds:
        return KernelWorlds(self.snapshots, self.only, lambda chunks, workspace: {})
