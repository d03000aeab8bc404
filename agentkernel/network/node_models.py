"""What replies for a node: a model or a baseline."""

import warnings
from collections.abc import Iterable

from agentkernel.engine.parallel import is_serial
from agentkernel.models.base import Model
from agentkernel.models.scripted import Scripted
from agentkernel.models.specs import resolve
from agentkernel.network.baselines import BASELINES, Baseline

NodeModel = Model | Baseline

MANY_CALLS = 200


def resolve_node_model(model: str | NodeModel | None) -> NodeModel:
    if isinstance(model, str) and model.strip().lower() in BASELINES:
        return Baseline(model.strip().lower())
    return model if isinstance(model, Baseline) else resolve(model)


def require_supported(models: Iterable[NodeModel], task: str) -> None:
    for model in models:
        if isinstance(model, Baseline):
            model.require_supported(task)


def warn_if_costly(work: str, turns: Iterable[tuple[NodeModel, int]]) -> None:
    """Warn the caller of a public method about many paid calls. `turns` has each model's number of calls."""
    paid = sum(count for model, count in turns if not _is_free(model))
    if paid >= MANY_CALLS:
        warnings.warn(
            f"{work} takes {paid:,} model calls, and one more for each unusable reply. "
            "None has been made yet. budget=ak.Budget(dollars=...) sets a limit for each run.",
            stacklevel=3,
        )


def _is_free(model: NodeModel) -> bool:
    """A serial model is the embedded one, a person or a recording."""
    return isinstance(model, Baseline | Scripted) or is_serial(model)
