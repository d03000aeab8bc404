"""What a picture of a network shows after one round: each node's place and colour, and each link's kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.text import counted
from agentkernel.network.graphs import Graph, links_of
from agentkernel.network.state import NetworkState

MAX_DRAWN_NODES = 2000
MAX_LABELLED_NODES = 40

BLANK, CONFLICT = "#c4c9d0", "#e5484d"
# Red is kept for conflicts.
_COLOURS = (
    *("#5aa9e6", "#f2b134", "#4cc39a", "#b58ae0", "#f29bc1", "#a9805b"),
    *("#b5cf4f", "#3d6fb6", "#72dbe0", "#2c8a64", "#7d56b0", "#e08a3c"),
)


@dataclass(frozen=True)
class NodeView:
    name: str
    x: float
    y: float
    """From 0 to 1."""
    colour: str
    answer: str
    remark: str
    """`crashed`, `removed`, `liar`, or empty."""
    is_gone: bool
    in_conflict: bool


@dataclass(frozen=True)
class LinkView:
    ends: tuple[NodeView, NodeView]
    kind: str
    """`conflict`, `pair`, `busy` if it carried a message in this round, `idle` or `gone`."""


@dataclass(frozen=True)
class GraphView:
    caption: str
    nodes: Sequence[NodeView]
    links: Sequence[LinkView]
    legend: Mapping[str, str]
    """The colour of each answer that was given."""


def graph_view(state: NetworkState, round: int, outcome: Mapping[str, Any]) -> GraphView:
    """The network after `round`. `outcome` is that of the answers given after `round`, or empty."""
    graph = state.initial_graph
    if len(graph) > MAX_DRAWN_NODES:
        raise UsageError(
            f"A picture holds up to {MAX_DRAWN_NODES:,} nodes, and this network has {len(graph):,}."
        )
    answers, verdict = outcome.get("answers", {}), outcome.get("verdict", {})
    conflicts = {frozenset(names) for names in verdict.get("conflicts", ())}
    pairs = _pairs(graph, answers) if state.task == "matching" else []
    legend = {} if state.task == "matching" else _legend(state, answers)
    paired = {name: _COLOURS[n % len(_COLOURS)] for n, pair in enumerate(pairs) for name in pair}
    nodes = {}
    for name, (x, y) in zip(graph, _layout(len(graph), tuple(map(tuple, links_of(graph)))), strict=True):
        gone = "removed" if state.removed.get(name, round + 1) <= round else ""
        if not gone and not state.is_alive(name, round + bool(answers)):
            gone = "crashed"
        nodes[name] = NodeView(
            *(name, x, y, paired.get(name) or legend.get(answers.get(name), BLANK)),
            answer=(answers[name] or "no valid answer") if name in answers else "",
            remark=gone or "liar" * state.nodes[name].lies,
            is_gone=bool(gone),
            in_conflict=frozenset([name]) in conflicts,
        )
    sent = [message for message in list(state.messages.values()) if message.round == round]
    busy = [frozenset((message.sender, message.receiver)) for message in sent if not state.why_lost(message)]
    kinds = dict.fromkeys(busy, "busy") | dict.fromkeys(pairs, "pair") | dict.fromkeys(conflicts, "conflict")
    links = [
        LinkView(
            (nodes[a], nodes[b]),
            "gone" if nodes[a].is_gone or nodes[b].is_gone else kinds.get(frozenset((a, b)), "idle"),
        )
        for a, b in graph.edges
    ]
    caption = _caption(state.task, round, len(sent), len(sent) - len(busy), verdict)
    return GraphView(caption, list(nodes.values()), links, legend)


def _caption(task: str, round: int, sent: int, lost: int, verdict: Mapping[str, Any]) -> str:
    messages = counted(sent, "message") + f", {lost:,} lost" * bool(lost)
    parts = [f"{task} after round {round}", messages] if round else [f"{task} at the start"]
    if verdict:
        flaw = counted(len(verdict["conflicts"]), "conflict") if verdict["conflicts"] else "not valid"
        parts += [f"score {verdict['published']:.2f}", "valid" if verdict["valid"] else flaw]
    return " · ".join(parts)


def _pairs(graph: Graph, answers: Mapping[str, str | None]) -> list[frozenset[str]]:
    return [frozenset((a, b)) for a, b in graph.edges if (answers.get(a), answers.get(b)) == (b, a)]


def _legend(state: NetworkState, answers: Mapping[str, str | None]) -> dict[str, str]:
    """An answer keeps its colour from round to round."""
    choices = dict.fromkeys(choice for node in state.nodes.values() for choice in node.choices)
    given = set(answers.values())
    return {choice: _COLOURS[n % len(_COLOURS)] for n, choice in enumerate(choices) if choice in given}


@lru_cache(8)
def _layout(size: int, links: tuple[tuple[int, ...], ...]) -> list[tuple[float, float]]:
    import networkx as nx
    import numpy as np

    graph = nx.empty_graph(size)
    graph.add_edges_from(links)
    if size <= 5 or not links:  # in a small graph, any other layout hides a link behind a node
        places = nx.circular_layout(graph)
    elif size <= 200 and nx.is_connected(graph):
        places = nx.kamada_kawai_layout(graph)
    else:
        places = nx.spring_layout(graph, seed=0, iterations=30)
    points = np.array([places[node] for node in range(size)], dtype=float)
    points -= points.mean(axis=0)
    if size > 5:
        points = points @ np.linalg.svd(points, full_matrices=False)[2].T  # the long side goes across
    spans = np.ptp(points, axis=0)
    points = np.where(spans > 1e-3, (points - points.min(axis=0)) / np.maximum(spans, 1e-3), 0.5)
    return [(x, y) for x, y in points.tolist()]
