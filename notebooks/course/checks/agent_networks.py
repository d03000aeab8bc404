"""The exercises of the lesson on networks."""

from itertools import product

import networkx as nx
import numpy as np

from agentkernel.network import NetworkRun

_NAMES = ("Ada", "Bo", "Cy", "Di")
_GRAPHS = (
    [("Ada", "Bo"), ("Ada", "Cy"), ("Bo", "Cy"), ("Cy", "Di")],
    [("Ada", "Bo"), ("Ada", "Cy"), ("Bo", "Di")],
)


def leaderless(run: object) -> bool | str:
    if not isinstance(run, NetworkRun) or not run[0].content.startswith("leader_election"):
        return "Give a fork of the election itself: election.fork(round=..., remove=...).finish()."
    if len(removed := set(_NAMES) - set(run.graph)) != 1:
        return "Take exactly one agent out, with remove=."
    if run.status != "done":
        return "The agents have not answered yet. Call finish() on the fork."
    leaders = [name for name, answer in run.answers.items() if answer == "Yes"]
    if not leaders:
        return True
    outcome = f"{' and '.join(leaders)} answered Yes."
    if (name := removed.pop()) != min(_NAMES):
        return f"{outcome} Whose name do they all pass on?"
    if run.messages["sender"].eq(name).any():
        return f"{outcome} {name}'s messages were lost unread, as your fork's `messages` shows. Wait longer."
    return f"{outcome} {name} left before writing to anyone. Wait longer."


def night_watch(judge: object) -> bool | str:
    if not callable(judge):
        return "Give the function itself, with no brackets after its name."
    for links, choices in product(_GRAPHS, product(("No", "Yes"), repeat=len(_NAMES))):
        graph, answers = nx.Graph(links), dict(zip(_NAMES, choices, strict=True))
        watchers = [name for name in _NAMES if answers[name] == "Yes"]
        is_safe = nx.is_dominating_set(graph, watchers)
        case = f"With the links {links} and {watchers or 'nobody'} on watch,"
        try:
            verdict = judge(graph, answers)
        except Exception as error:  # noqa: BLE001  (the student's code)
            return f"{case} your function fails with {error!r}."
        if not isinstance(verdict, bool | np.bool_):
            return "Your function should return one True or False, for the whole graph."
        if verdict != is_safe:
            reminder = "" if watchers else ' Do you compare each answer with "Yes"? Any text counts as true.'
            return f"{case} it should return {is_safe}.{reminder}"
    return True
