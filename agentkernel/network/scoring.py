"""How well a network's answers fit together: the benchmark's own score, and strict validity."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agentkernel.network.graphs import Graph

Answers = Mapping[str, str | None]
"""By node. `None` stands for an answer that is missing or not among the choices."""

NOBODY = "None"


@dataclass(frozen=True)
class Verdict:
    published: float
    """The benchmark's partial score, from 0 to 1."""
    valid: bool
    """Every answer is one of the choices, and together they solve the task."""
    conflicts: tuple[tuple[str, ...], ...] = field(default=(), repr=False)
    """What is wrong: a pair of names for a link, and one name for a node."""


def vote(answers: Answers) -> str | None:
    """The most common answer, or `None` on a tie."""
    top = Counter(answer for answer in answers.values() if answer is not None).most_common(2)
    return top[0][0] if top and (len(top) == 1 or top[0][1] > top[1][1]) else None


def coloring(graph: Graph, answers: Answers) -> Verdict:
    clashes = [(a, b) for a, b in graph.edges if answers[a] is not None and answers[a] == answers[b]]
    links = graph.number_of_edges()
    share = (links - len(clashes)) / links if links else 1.0
    return _verdict(0.0 if None in answers.values() else share, answers, clashes)


def vertex_cover(graph: Graph, answers: Answers) -> Verdict:
    """As published, any answer but Yes acts as No, and in a broken cover every member counts as needed."""
    cover = {name for name in graph if answers[name] == "Yes"}
    uncovered = [(a, b) for a, b in graph.edges if a not in cover and b not in cover]
    redundant = [(name,) for name in graph if name in cover and cover.issuperset(graph[name])]
    faults, among = (uncovered, graph.edges) if uncovered else (redundant, cover)
    return _verdict(1 - len(faults) / max(len(among), 1), answers, [*uncovered, *redundant])


def matching(graph: Graph, answers: Answers) -> Verdict:
    def is_consistent(name: str) -> bool:
        if (partner := answers[name]) == NOBODY:
            return all(answers[other] != NOBODY for other in graph[name])
        return partner is not None and partner in graph[name] and answers[partner] == name

    inconsistent = [(name,) for name in graph if not is_consistent(name)]
    return _verdict(1 - len(inconsistent) / len(graph), answers, inconsistent)


def leader_election(graph: Graph, answers: Answers) -> Verdict:
    leaders = [name for name in graph if answers[name] == "Yes"]
    return _all_or_nothing(answers, [] if len(leaders) == 1 else [(name,) for name in leaders or graph])


def consensus(graph: Graph, answers: Answers) -> Verdict:
    splits: list[tuple[str, ...]] = [(a, b) for a, b in graph.edges if answers[a] != answers[b]]
    if not splits and len(set(answers.values())) > 1:  # the parts of a broken graph disagree
        splits = [(name,) for name in graph if answers[name] != vote(answers)]
    return _all_or_nothing(answers, splits)


def _all_or_nothing(answers: Answers, conflicts: list[tuple[str, ...]]) -> Verdict:
    return _verdict(float(not conflicts and None not in answers.values()), answers, conflicts)


def _verdict(published: float, answers: Answers, conflicts: Sequence[tuple[str, ...]]) -> Verdict:
    unanswered = [(name,) for name, answer in answers.items() if answer is None]
    found = tuple(dict.fromkeys([*conflicts, *unanswered]))
    return Verdict(published, not found, found)
