"""Graphs whose nodes are names: checking a user's, and making the benchmark's."""

import random
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from agentkernel.core.checks import whole
from agentkernel.core.errors import UsageError

Graph: TypeAlias = Any
"""A `networkx.Graph`. networkx is slow to import, and has no types."""

FAMILIES = ("ws", "ba", "dt")
MAX_NODES = 10_000

# Short, since every message repeats one, and none is a word that an answer could be taken for.
_NAMES = """
    Ada Ali Amy Ana Ben Bo Carl Chen Dan Dev Eli Emma Eva Finn Gus Hana Hugo Ian Ida Ivan Jin Joe Jon Juan
    Kai Kim Lea Leo Liam Liz Luis Maya Mei Mia Nia Nick Nina Noor Olga Omar Otto Paul Raj Rita Rosa Sam Sara
    Sven Tara Ted Tom Uma Vera Wei Yara Yuki Zara Zoe
""".split()  # noqa: SIM905


def generate(family: str, size: int, seed: int = 0) -> Graph:
    """A connected graph with named nodes: small world (`ws`), scale free (`ba`) or geometric (`dt`)."""
    import networkx as nx

    if family not in FAMILIES:
        raise UsageError(f"The graph families are {', '.join(FAMILIES)}, and not {family!r}.")
    size, seed = whole("size", size, 4, MAX_NODES), whole("seed", seed, 0, 2**32 - 1)
    if family == "ws":
        shape = nx.connected_watts_strogatz_graph(size, 4, 0.4, seed=seed)
    elif family == "ba":
        shape = nx.barabasi_albert_graph(size, 2, seed=seed)
    else:
        shape = _triangulation(size, seed)
    names = _names(size, seed)
    return graph_of(names, shape.edges)


def graph_of(names: Sequence[str], links: Iterable[Sequence[int]]) -> Graph:
    """Build a graph. `links` are pairs of positions in `names`. Neighbours come in the order of the names."""
    import networkx as nx

    graph = nx.Graph()
    graph.add_nodes_from(names)
    graph.add_edges_from((names[one], names[other]) for one, other in sorted(map(sorted, links)))
    return graph


def links_of(graph: Graph) -> list[list[int]]:
    position = {node: number for number, node in enumerate(graph)}
    return sorted(sorted((position[one], position[other])) for one, other in graph.edges())


def checked_graph(graph: Any) -> Graph:
    """A plain copy, in which each node is named by its text."""
    import networkx as nx

    if not isinstance(graph, nx.Graph):
        raise UsageError(
            f"A network needs a networkx graph, not a {type(graph).__name__}. "
            'nx.Graph([("Ada", "Bo"), ("Bo", "Eva")]) makes one from pairs.'
        )
    if graph.is_directed():
        raise UsageError("The graph is directed, but links carry messages both ways: graph.to_undirected().")
    if not len(graph):
        raise UsageError("The graph is empty. A network needs at least one node.")
    if len(graph) > MAX_NODES:
        raise UsageError(f"The graph has {len(graph):,} nodes, and the limit is {MAX_NODES:,}.")
    if looped := list(nx.nodes_with_selfloops(graph)):
        raise UsageError(
            f"The node {looped[0]!r} is linked to itself: graph.remove_edges_from(nx.selfloop_edges(graph))."
        )
    names = [str(node) for node in graph]
    if len(set(names)) < len(names) or not all(name.strip() and name.isprintable() for name in names):
        raise UsageError(
            "Each node needs a name of its own, on one line: nx.convert_node_labels_to_integers(graph)."
        )
    return graph_of(names, links_of(graph))


def components(graph: Graph) -> list[Graph]:
    import networkx as nx

    return [graph.subgraph(names).copy() for names in nx.connected_components(graph)]


def diameter(graph: Graph) -> int:
    """The diameter, which for a disconnected graph is the largest of its components'."""
    return _diameter(tuple(graph), tuple(graph.edges))


@lru_cache(4)  # it takes seconds on a large graph, and every start and count of calls needs it
def _diameter(names: tuple[str, ...], links: tuple[tuple[str, str], ...]) -> int:
    import networkx as nx

    graph = nx.empty_graph(names)
    graph.add_edges_from(links)
    return max(int(nx.diameter(part, usebounds=True)) for part in components(graph))


def _triangulation(size: int, seed: int) -> Graph:
    import networkx as nx
    import numpy as np
    from scipy.spatial import Delaunay

    graph = nx.Graph()
    for triangle in Delaunay(np.random.RandomState(seed).rand(size, 2)).simplices.tolist():
        nx.add_cycle(graph, triangle)
    return graph


def _names(count: int, seed: int) -> list[str]:
    suffixes = range(1, -(-count // len(_NAMES)) + 1)
    pool = [f"{name}{suffix if suffix > 1 else ''}" for suffix in suffixes for name in _NAMES]
    return random.Random(seed).sample(pool, count)
