"""What a network is asked to solve: the benchmark's five tasks, or one of the user's own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.network import scoring
from agentkernel.network.graphs import Graph, checked_graph, components, diameter
from agentkernel.network.scoring import NOBODY, Answers, Verdict

Choices = Mapping[str, Sequence[str]]
"""The answers open to each node."""


@dataclass(frozen=True)
class Problem:
    """A task for a network. Every node is told `goal`, and at the end answers `question` from `choices`."""

    name: str
    goal: str
    question: str
    choices: Sequence[str] | Callable[[Graph, str], Sequence[str]]
    """A list, or a function of the graph and a node's name."""
    _: KW_ONLY
    check: Callable[[Graph, Answers], bool | float | Verdict] | None = None
    """Scores the answers, from 0 to 1."""
    settle: Callable[[Answers], str | None] | None = None
    """Makes `run.answer` from the answers, as `vote` does."""
    private: Mapping[str, str] = field(default_factory=dict)
    """What one node alone is told, by its name."""
    local: bool = False
    """Neighbours can settle it among themselves: it takes fewer rounds, and the graph may be in parts."""

    def __post_init__(self) -> None:
        for name in ("name", "goal", "question"):
            if not isinstance(text := getattr(self, name), str) or not text.strip():
                raise UsageError(f"A problem's {name} must be some text, not {text!r}.")
        for name in ("check", "settle"):
            if not (getattr(self, name) is None or callable(getattr(self, name))):
                raise UsageError(f"A problem's {name} must be a function, not {getattr(self, name)!r}.")
        if not isinstance(self.private, Mapping):
            raise UsageError("A problem's private is a dict from a node's name to what it alone is told.")
        if not callable(self.choices):
            object.__setattr__(self, "choices", tuple(_checked_choices(self.choices)))

    def choices_on(self, graph: Graph) -> Choices:
        if (choices := self.choices) is _groups:  # the same for all, and slow to work out for each
            return dict.fromkeys(graph, _groups(graph, ""))
        if callable(choices):
            return {name: _checked_choices(choices(graph, name)) for name in graph}
        return dict.fromkeys(graph, _checked_choices(choices))

    def rounds_on(self, graph: Graph) -> int:
        """The benchmark's number of rounds. A size between 4, 8 and 16 nodes gets that of the next size."""
        if self.local and len(graph) <= 16:
            return 4 if len(graph) <= 4 else 5 if len(graph) <= 8 else 6
        return 2 * diameter(graph) + 1

    def require_supported(self, graph: Graph) -> None:
        if not self.local and (count := len(components(graph))) > 1:
            raise UsageError(
                f"The graph is disconnected: it has {count} parts, and {self.name} needs every node to be "
                "within reach of every other. Link the parts, or take the largest."
            )
        if self.name == "matching" and NOBODY in graph:
            raise UsageError(f"In matching, {NOBODY!r} is the answer for no partner. Rename that node.")

    def judge(self, graph: Graph, answers: Answers, choices: Choices) -> Verdict | None:
        if self.check is None:
            return None
        given = {name: answers[name] if answers.get(name) in choices[name] else None for name in graph}
        result = self.check(graph, given)
        share = result.published if isinstance(result, Verdict) else result
        if not hasattr(share, "__float__") or not 0 <= share <= 1:
            raise UsageError(f"The check of {self.name} must give a bool or 0 to 1, not {share!r}.")
        if not isinstance(result, Verdict):
            return Verdict(float(share), bool(share == 1) and None not in given.values())
        # Plain values, since numpy's False would be stored as a text, and read back as true.
        conflicts = ((names,) if isinstance(names, str) else names for names in result.conflicts)
        return Verdict(float(share), bool(result.valid), tuple(tuple(map(str, each)) for each in conflicts))


def problem_named(task: Any) -> Problem:
    if isinstance(task, Problem):
        if task.name in PROBLEMS and task != PROBLEMS[task.name]:
            raise UsageError(f"{task.name} is a built-in task. Give your problem another name.")
        return task
    if not isinstance(task, str) or task.strip() not in PROBLEMS:
        raise UsageError(
            f"A network's task is one of {', '.join(PROBLEMS)}, or an agentkernel.network.Problem; "
            f"not {task!r}."
        )
    return PROBLEMS[task.strip()]


def score(task: str | Problem, graph: Graph, answers: Mapping[Any, Any]) -> Verdict:
    """`.published` is the benchmark's own score, and `.valid` is strict. A missing answer is invalid."""
    problem, named = problem_named(task), checked_graph(graph)
    if not hasattr(answers, "items"):
        raise UsageError(f"answers is a dict from each node to its answer, not a {type(answers).__name__}.")
    given = {str(name): None if answer is None else str(answer) for name, answer in answers.items()}
    if unknown := [name for name in given if name not in named]:
        raise UsageError(f"There is an answer from {unknown[0]!r}, which is not a node of the graph.")
    verdict = problem.judge(named, given, problem.choices_on(named))
    if verdict is None:
        raise UsageError(f"The problem {problem.name} has no check, so it has no score.")
    return verdict


def _checked_choices(choices: Any) -> list[str]:
    listed = [] if isinstance(choices, str) or not hasattr(choices, "__iter__") else list(map(str, choices))
    if not listed or not all(choice.strip() and choice.isprintable() for choice in listed):
        raise UsageError(f"A problem's choices are a list of answers, each on one line; not {choices!r}.")
    return sorted(listed) if isinstance(choices, set | frozenset) else listed  # the same in every process


def _groups(graph: Graph, name: str) -> list[str]:
    return [f"Group {number + 1}" for number in range(max(degree for _, degree in graph.degree) + 1)]


def _partners(graph: Graph, name: str) -> list[str]:
    return [*graph[name], NOBODY]


_BUILT_IN = (
    Problem(
        "coloring",
        "Each agent joins one group. No two neighbours may join the same group.",
        "Which group do you join?",
        _groups,
        check=scoring.coloring,
        local=True,
    ),
    Problem(
        "vertex_cover",
        "Some agents become coordinators. Of any two neighbours, at least one must be a coordinator. "
        "Each coordinator must have a neighbour who is not one.",
        "Are you a coordinator?",
        ("Yes", "No"),
        check=scoring.vertex_cover,
        local=True,
    ),
    Problem(
        "matching",
        "Neighbours form pairs, and the two of a pair must name each other. "
        f"An agent may answer {NOBODY} only if all its neighbours are paired with others.",
        "Who is your partner?",
        _partners,
        check=scoring.matching,
        local=True,
    ),
    Problem(
        "leader_election",
        "The whole network must end up with exactly one leader.",
        "Are you the leader?",
        ("Yes", "No"),
        check=scoring.leader_election,
    ),
    Problem(
        "consensus",
        "All agents in the network must pick the same value, 0 or 1.",
        "Which value do you pick?",
        ("0", "1"),
        check=scoring.consensus,
    ),
)
PROBLEMS = {problem.name: problem for problem in _BUILT_IN}
