"""Who replies for a node: a model or a baseline."""

import warnings
from collections.abc import Iterable

from agentkernel.models.base import Model
from agentkernel.models.scripted import Scripted
from agentkernel.models.specs import resolve
from agentkernel.network.baselines import BASELINES, Baseline

Speaker = Model | Baseline

MANY_CALLS = 200


def speaker_from(model: str | Speaker | None) -> Speaker:
    if isinstance(model, str) and model.strip().lower() in BASELINES:
        return Baseline(model.strip().lower())
    return model if isinstance(model, Baseline) else resolve(model)


def takes_turns(speaker: Speaker) -> bool:
    """The embedded model has one slot, a person types one reply at a time, and the rest never wait."""
    kind = str(getattr(speaker, "spec", "")).partition(":")[0]
    return kind in ("local", "manual", "replay", *BASELINES)


def require_fit(speakers: Iterable[Speaker], task: str) -> None:
    for speaker in speakers:
        if isinstance(speaker, Baseline):
            speaker.require_fit(task)


def warn_if_costly(work: str, turns: Iterable[tuple[Speaker, int]]) -> None:
    """For a public method to call. `turns` says how often each node's speaker is about to be asked."""
    paid = sum(
        count for speaker, count in turns if not (takes_turns(speaker) or isinstance(speaker, Scripted))
    )
    if paid >= MANY_CALLS:
        warnings.warn(
            f"{work} takes {paid:,} model calls, and one more for each unusable reply. "
            "None has been made yet. budget=ak.Budget(dollars=...) sets a limit for each run.",
            stacklevel=3,
        )
