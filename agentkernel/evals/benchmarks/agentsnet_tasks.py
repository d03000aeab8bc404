"""AgentsNet (Grötschla et al., arXiv 2507.08616): five tasks on generated graphs. Nothing is downloaded."""

import random
from collections.abc import Iterable
from typing import Any

from agentkernel.core.checks import one_or_several, whole
from agentkernel.core.errors import UsageError
from agentkernel.evals.tasks.task import Task
from agentkernel.grading import Score
from agentkernel.network import NetworkRun, generate
from agentkernel.network.graphs import FAMILIES
from agentkernel.network.problems import PROBLEMS, problem_named

_SEED_OF_SEEDS = 42  # its first draws are the published instances' seeds: 1825, 410 and 4507


def agentsnet(
    problems: str | Iterable[str] = tuple(PROBLEMS),
    sizes: int | Iterable[int] = (4, 8, 16),
    families: str | Iterable[str] = FAMILIES,
    instances: int = 3,
) -> list[Task]:
    """Tasks for an `ak.Network`: by default the published 135. `network.aggregate` sums up their results.

    A trial scores 1 if its published score is exactly 1, and otherwise 0.
    """
    draws = random.Random(_SEED_OF_SEEDS)
    seeds = [draws.randint(1, 10_000) for _ in range(whole("instances", instances, 1, 1000))]
    names = [problem_named(problem).name for problem in _listed("problems", problems)]
    sizes, families = _listed("sizes", sizes), _listed("families", families)
    graphs = {
        (size, family, instance): generate(family, size, seed)
        for size in sizes
        for instance, seed in enumerate(seeds)
        for family in families
    }
    return [
        Task(
            f"{name}-{family}-{size}-{instance}",
            name,
            inputs=graph,
            scorer=solved,
            tags={"problem": name, "size": size, "family": family, "instance": instance}
            | {"cluster": f"{name}-{family}-{size}"},
        )
        for (size, family, instance), graph in graphs.items()
        for name in names
    ]


def solved(run: NetworkRun) -> Score:
    if run.status == "failed":  # the server's failure is not the model's
        return Score(None, run.reason)
    if run.score is None:
        return Score(0.0)
    details = {
        "published": run.score.published,
        "valid": run.score.valid,
        "unusable_replies": sum("problem" in step.details for step in run),
    }
    return Score(float(run.score.published == 1), details=details)


def _listed(what: str, given: Any) -> list[Any]:
    if not (listed := one_or_several(given)):
        raise UsageError(f"{what} is empty, so there would be no tasks.")
    return list(dict.fromkeys(listed))
