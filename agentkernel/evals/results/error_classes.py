"""Asking a model to sort failed runs into the error classes of the Magentic-One paper."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from agentkernel.core.errors import Error, ModelError, SetupError
from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run
from agentkernel.core.text import fit, tokens
from agentkernel.core.views.tables import Columns, frame
from agentkernel.models.base import Message, Model
from agentkernel.models.caller import Caller, Query, without_advice
from agentkernel.models.fields import Structured, choice, line
from agentkernel.models.profile import profile_of
from agentkernel.models.structured import parse_reply, schema_of

if TYPE_CHECKING:
    import pandas as pd

CLASSES = {
    "persistent-inefficient-actions": "it kept doing what had already failed",
    "insufficient-verification-steps": "it finished without checking its result",
    "inefficient-navigation-attempts": "it got lost among pages or files",
    "underutilized-resource-options": "it left unused a tool or data that would have helped",
    "ineffective-team-communication": "an instruction or a finding was unclear, or was not passed on",
    "neglected-error-notifications": "it went on as if an error or a warning had not appeared",
    "flawed-technical-implementations": "its code or its method was wrong",
    "access-and-security-barriers": "a login, a permission or a blocked site stopped it",
    "delayed-feedback-updates": "a reply or a page came late, and it acted on stale information",
    "other": "none of these fits",
}
"""The names are the paper's, but for the last."""

_LABELS: Columns = dict.fromkeys(["error_class", "reason", "source", "error"], object)
_MIN_FOR_A_STEP = 60


class _Label(Structured):
    reason: Annotated[str, line(300, keep=500)]
    error_class: Annotated[str, choice([*CLASSES]), Field(alias="class")]


def classify(
    failed: "pd.DataFrame", run_of: Callable[[Any], Run], model: Model, prompts: Prompts, progress: bool
) -> "pd.DataFrame":
    """A row for each row of `failed`, under the same index. `run_of` opens the run at an index."""
    from tqdm.auto import tqdm

    instructions = prompts.render("error_class", classes=CLASSES, **profile_of(model).prompt_values)
    labels: list[tuple[str | None, ...]] = []
    for index in tqdm(failed.index, unit="run", leave=False, delay=3, disable=not progress):
        try:
            label = _ask(run_of(index), model, instructions)
            labels.append((label.error_class, label.reason, f"model-labelled ({model.name})", None))
        except SetupError:
            raise  # it would be the same for every run
        except Error as error:
            labels.append((None, None, None, without_advice(str(error))))
    table = frame(_LABELS, (dict(zip(_LABELS, row, strict=True)) for row in labels))
    return failed[["task", "team", "repeat", "run_id"]].join(table.set_axis(failed.index))


def _ask(run: Run, model: Model, instructions: str) -> _Label:
    def messages(model: Model, room: int) -> list[Message]:
        room = min(room - tokens(instructions) - 16, profile_of(model).log_tokens)
        if room < _MIN_FOR_A_STEP * 3:
            raise ModelError(f"The window of {model.name} is too small to hold a log.")
        return [{"role": "system", "content": instructions}, {"role": "user", "content": _log(run, room)}]

    parse = partial(parse_reply, cls=_Label)
    return Caller().ask([model], Query("error_class", "Labeller", messages, parse, schema_of(_Label), seed=0))


def _log(run: Run, room: int) -> str:
    """Render a run for the model.

    Each step gets a share of the space, so that one long output cannot displace the rest.
    """
    share = max(room // len(run), _MIN_FOR_A_STEP)
    entries = (
        f"Step {step.index}, {step.kind} by {step.agent}{'' if step.ok else ', failed'}:\n"
        + fit(step.content, share if step.index else max(share, room // 5))
        for step in run
    )
    return fit("\n\n".join([*entries, f"Status: {run.status}. {run.reason}".strip()]), room)
