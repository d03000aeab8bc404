"""Step 0 of a network's run. It holds the graph and the rules, so the run needs only models to go on."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from agentkernel.core.checks import whole
from agentkernel.core.chunks import digest
from agentkernel.core.errors import UsageError
from agentkernel.core.step import USER, Step
from agentkernel.core.text import counted, well_formed
from agentkernel.network.baselines import Baseline
from agentkernel.network.graphs import links_of
from agentkernel.network.node import Rules, chance
from agentkernel.network.speakers import require_fit

if TYPE_CHECKING:
    from agentkernel.network.network import Network

Picked = int | Collection[Any]
"""Nodes by name, or how many to draw."""


def first_step(network: "Network", seed: int | None) -> Step:
    graph, problem = network.graph, network.task
    if graph is None or problem is None:
        raise UsageError('A network needs a graph and a task to start: ak.Network(graph, "coloring").')
    problem.require_fit(graph)
    names = list(graph)
    _require_nodes("models", network.models, names)
    speakers = [network.speaker(name) for name in names]
    require_fit(speakers, problem.name)
    rounds = network.rounds if isinstance(network.rounds, int) else problem.rounds_on(graph)
    crashed = _crashes(network.crashed, names, seed)
    liars = _pick("liars", network.liars, names, seed, spared=crashed)
    if len({*crashed, *liars}) == len(names):
        raise UsageError("Every node is crashed or a liar. At least one must be neither, to be scored.")
    private = {str(name): well_formed(str(text)) for name, text in problem.private.items()}
    _require_nodes("private", private, names)
    choices: dict[tuple[str, ...], int] = {}  # most nodes share one list
    choices_of = [
        choices.setdefault(tuple(each), len(choices)) for each in problem.choices_on(graph).values()
    ]
    goal, question = well_formed(problem.goal), well_formed(problem.question)
    setup = {
        "task": problem.name,
        "names": names,
        "links": links_of(graph),
        "rules": asdict(Rules(goal, question, len(names), rounds, network.delay, network.loss)),
        "choices": list(map(list, choices)),
        "choices_of": choices_of,
        "private": private,
        "crashed": crashed,
        "liars": liars,
    }
    until_quiet = network.rounds is None and all(speaker == Baseline("classical") for speaker in speakers)
    length = "until the nodes fall silent" if until_quiet else f"for {counted(rounds, 'round')}"
    return Step(
        "task",
        USER,
        f"{problem.name} on {counted(len(names), 'node')} and {counted(graph.number_of_edges(), 'link')}, "
        f"{length}. {problem.goal}",
        data={
            "verb": "start",
            "round": 0,
            # A recording plays back only on the network that it was made on.
            "inputs": {"the network": digest(json.dumps(setup).encode())[:16]},
            "until_quiet": until_quiet,
            "budget": asdict(network.budget),
            **setup,
        },
    )


def own_copy(picked: Picked | Iterable[Any] | None) -> Picked:
    if isinstance(picked, Mapping):
        return dict(picked)
    if isinstance(picked, str) or not isinstance(picked, Iterable):
        return () if picked is None else picked
    return tuple(sorted(map(str, picked)))


def _crashes(crashed: Picked, names: list[str], seed: int | None) -> dict[str, int]:
    """The first round that each crashed node misses."""
    picked = _pick("crashed", crashed, names, seed)
    if isinstance(crashed, Mapping):
        return {str(name): whole("The round of a crash", round, 1) for name, round in crashed.items()}
    return dict.fromkeys(picked, 1)


def _pick(
    what: str, picked: Picked, names: list[str], seed: int | None, spared: Collection[str] = ()
) -> list[str]:
    if not isinstance(picked, Collection):
        among = [name for name in names if name not in spared]
        return chance(what, seed).sample(among, whole(what, picked, 0, len(among)))
    listed = [picked] if isinstance(picked, str) else sorted(map(str, picked))
    _require_nodes(what, listed, names)
    return listed


def _require_nodes(what: str, named: Collection[str], names: list[str]) -> None:
    if strangers := sorted(set(named) - set(names)):
        some = ", ".join(names[:8]) + ", ..." * (len(names) > 8)
        raise UsageError(f"{what} names {strangers[0]!r}, which is not a node. The nodes: {some}.")
