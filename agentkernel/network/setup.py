"""Step 0 of a network's run. It stores the graph and the rules, so a loaded run needs only its models."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from typing import Any

from agentkernel.core.checks import whole
from agentkernel.core.errors import UsageError
from agentkernel.core.step import USER, Step
from agentkernel.core.store.chunks import short_digest
from agentkernel.core.text import counted, well_formed
from agentkernel.models.sampling import EVERY_ROLE, by_role
from agentkernel.network.baselines import Baseline
from agentkernel.network.graphs import links_of
from agentkernel.network.node import Rules, seeded_rng
from agentkernel.network.node_models import require_supported
from agentkernel.network.options import NetworkOptions, NodeSelection


def first_step(network: NetworkOptions, seed: int | None) -> Step:
    graph, problem = network.graph, network.task
    if graph is None or problem is None:
        raise UsageError('A network needs a graph and a task to start: ak.Network(graph, "coloring").')
    problem.require_supported(graph)
    names = list(graph)
    _require_nodes("models", network.models, names)
    _require_nodes("sampling", by_role(network.sampling).keys() - {EVERY_ROLE}, names)
    models = [network.model_for(name) for name in names]
    require_supported(models, problem.name)
    rounds = network.rounds if isinstance(network.rounds, int) else problem.rounds_on(graph)
    crashed = _crashes(network.crashed, names, seed)
    liars = _select("liars", network.liars, names, seed, excluded=crashed)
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
    until_quiet = network.rounds is None and all(model == Baseline("classical") for model in models)
    length = "until the nodes fall silent" if until_quiet else f"for {counted(rounds, 'round')}"
    return Step(
        "task",
        USER,
        f"{problem.name} on {counted(len(names), 'node')} and {counted(graph.number_of_edges(), 'link')}, "
        f"{length}. {problem.goal}",
        details={
            "verb": "start",
            "round": 0,
            # A recording plays back only on the network that it was made on.
            "inputs": {"the network": short_digest(json.dumps(setup))},
            "until_quiet": until_quiet,
            "budget": asdict(network.budget),
            **setup,
        },
    )


def copy_selection(selection: NodeSelection | Iterable[Any] | None) -> NodeSelection:
    """A copy that later changes to the user's own collection do not reach."""
    if isinstance(selection, Mapping):
        return dict(selection)
    if isinstance(selection, str) or not isinstance(selection, Iterable):
        return () if selection is None else selection
    return tuple(sorted(map(str, selection)))


def _crashes(crashed: NodeSelection, names: list[str], seed: int | None) -> dict[str, int]:
    """The first round that each crashed node misses."""
    selection = _select("crashed", crashed, names, seed)
    if isinstance(crashed, Mapping):
        return {str(name): whole("The round of a crash", round, 1) for name, round in crashed.items()}
    return dict.fromkeys(selection, 1)


def _select(
    what: str, selection: NodeSelection, names: list[str], seed: int | None, excluded: Collection[str] = ()
) -> list[str]:
    if not isinstance(selection, Collection):
        among = [name for name in names if name not in excluded]
        return seeded_rng(what, seed).sample(among, whole(what, selection, 0, len(among)))
    listed = [selection] if isinstance(selection, str) else sorted(map(str, selection))
    _require_nodes(what, listed, names)
    return listed


def _require_nodes(what: str, named: Collection[str], names: list[str]) -> None:
    if unknown := sorted(set(named) - set(names)):
        some = ", ".join(names[:8]) + ", ..." * (len(names) > 8)
        raise UsageError(f"{what} names {unknown[0]!r}, which is not a node. The nodes: {some}.")
