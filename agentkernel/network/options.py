"""The settings of a network. `Network` checks and sets them, and docs/networks.md describes them."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal

from agentkernel.core.store.snapshots import Snapshot
from agentkernel.core.store.store import Store
from agentkernel.core.world import World
from agentkernel.engine.options import Options
from agentkernel.network.chat import Chat
from agentkernel.network.graphs import Graph
from agentkernel.network.node_models import NodeModel
from agentkernel.network.problems import Problem

NodeSelection = int | Collection[Any]
"""Nodes by name, or how many to draw at random."""


class _EmptyWorlds:
    """Nodes only send messages, so the steps are all that a fork needs."""

    snapshots = True

    def live(self, store: Store, workspace: Path, namespace: dict[str, Any] | None) -> World:
        return World({} if namespace is None else namespace, workspace, {}, {})

    def copy(self, store: Store, workspace: Path, snapshot: Snapshot, root: Path | None) -> World:
        return self.live(store, workspace, None)


class NetworkOptions(Options):
    noun = "network"
    worlds = _EmptyWorlds()

    graph: Graph | None
    task: Problem | None
    # A baseline may take a model's place, since the engine is never asked to call one.
    model: NodeModel  # type: ignore[assignment]
    models: Mapping[str, NodeModel]  # type: ignore[assignment]
    rounds: int | Literal["published"] | None
    concurrency: int
    delay: int
    loss: float
    crashed: NodeSelection
    liars: NodeSelection
    chat: Chat
    # Only models can be lacking. With a dict here, stored trials would get another configuration digest.
    lacks: list[str]  # type: ignore[assignment]

    def model_for(self, node: str) -> NodeModel:
        return self.models.get(node, self.model)
