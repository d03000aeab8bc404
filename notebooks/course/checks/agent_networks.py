"""The exercises of the lesson on networks."""

from collections.abc import Callable
from itertools import product

import networkx as nx

from agentkernel.network import NetworkRun

_NAMES = ("Ada", "Bo", "Cy", "Di")
_GRAPHS = (
    [("Ada", "Bo"), ("Ada", "Cy"), ("Bo", "Cy"), ("Cy", "Di")],
    [("Ada", "Bo"), ("Ada", "Cy"), ("Bo", "Di")],
)


def leaderless(run: NetworkRun) -> bool | str:
    if not isinstance(run, NetworkRun) or not run[0].content.startswith("leader_election"):
        return "Give a fork of the election."
    if len(run.graph) != len(_NAMES) - 1:
        return "Take exactly one agent out, with remove=."
    if run.status != "done":
        return "The agents have not answered yet. Call finish() on the fork."
    if leaders := [name for name, answer in run.answers.items() if answer == "Yes"]:
        return f"{leaders[0]} ends up as the leader. Whose name do they all pass on, and from which round?"
    return True


def night_watch(judge: Callable[..., object]) -> bool | str:
    for links, choices in product(_GRAPHS, product(("Yes", "No"), repeat=len(_NAMES))):
        graph, answers = nx.Graph(links), dict(zip(_NAMES, choices, strict=True))
        watchers = [name for name in _NAMES if answers[name] == "Yes"]
        is_safe = nx.is_dominating_set(graph, watchers)
        if (verdict := judge(graph, answers)) not in (True, False):
            return "Your function should return True or False."
        if verdict != is_safe:
            return f"With the links {links} and {watchers or 'nobody'} on watch, it should return {is_safe}."
    return True
