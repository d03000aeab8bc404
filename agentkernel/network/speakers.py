"""Who replies for a node: a model or a baseline."""

from agentkernel.models.base import Model
from agentkernel.models.scripted import Scripted
from agentkernel.models.specs import resolve
from agentkernel.network.baselines import BASELINES, Baseline

Speaker = Model | Baseline


def speaker_from(model: str | Speaker | None) -> Speaker:
    if isinstance(model, str) and model.strip().lower() in BASELINES:
        return Baseline(model.strip().lower())
    return model if isinstance(model, Baseline) else resolve(model)


def takes_turns(speaker: Speaker) -> bool:
    """The embedded model has one slot, a person types one reply at a time, and the rest never wait."""
    kind = str(getattr(speaker, "spec", "")).partition(":")[0]
    return kind in ("local", "manual", "replay", *BASELINES)


def may_charge(speaker: Speaker) -> bool:
    return not takes_turns(speaker) and not isinstance(speaker, Scripted)
