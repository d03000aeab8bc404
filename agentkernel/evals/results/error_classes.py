"""Asking a model to sort failed runs into the error classes of the Magentic-One paper."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import Error, ModelError, SetupError
from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run
from agentkernel.core.tables import Columns, frame
from agentkernel.core.text import fit, one_line, tokens
from agentkernel.models.base import Message, Model, is_small
from agentkernel.models.caller import Asker, Question, without_advice
from agentkernel.models.parsing import choice, json_object, require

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

_SCHEMA = {
    "type": "object",
    "properties": {
        "reason": {"type": "string", "maxLength": 300},
        "class": {"type": "string", "enum": list(CLASSES)},
    },
    "required": ["reason", "class"],
    "additionalProperties": False,
}
_LABELS: Columns = dict.fromkeys(["error_class", "reason", "source", "error"], object)
_MOST_TOKENS, _MOST_FOR_SMALL = 12_000, 1_500
_LEAST_FOR_A_STEP = 60


def classify(
    failed: "pd.DataFrame", run_of: Callable[[Any], Run], model: Model, prompts: Prompts, progress: bool
) -> "pd.DataFrame":
    """A row for each row of `failed`, under the same index. `run_of` opens the run at an index."""
    from tqdm.auto import tqdm

    instructions = prompts.render("error_class", classes=CLASSES, small=is_small(model))
    labels: list[tuple[str | None, ...]] = []
    for index in tqdm(failed.index, unit="run", leave=False, delay=3, disable=not progress):
        try:
            name, reason = _ask(run_of(index), model, instructions)
            labels.append((name, reason, f"model-labelled ({model.name})", None))
        except SetupError:
            raise  # it would be the same for every run
        except Error as error:
            labels.append((None, None, None, without_advice(str(error))))
    table = frame(_LABELS, (dict(zip(_LABELS, label, strict=True)) for label in labels))
    return failed[["task", "team", "repeat", "run_id"]].join(table.set_axis(failed.index))


def _ask(run: Run, model: Model, instructions: str) -> tuple[str, str]:
    def messages(model: Model, room: int) -> list[Message]:
        room = min(room - tokens(instructions) - 16, _MOST_FOR_SMALL if is_small(model) else _MOST_TOKENS)
        if room < _LEAST_FOR_A_STEP * 3:
            raise ModelError(f"The window of {model.name} is too small to hold a log.")
        return [{"role": "system", "content": instructions}, {"role": "user", "content": _log(run, room)}]

    return Asker().ask([model], Question("error_class", "Labeller", messages, _label, _SCHEMA, seed=0))


def _log(run: Run, room: int) -> str:
    """Each step gets a share of the room, so that one long output cannot crowd out the rest."""
    share = max(room // len(run), _LEAST_FOR_A_STEP)
    entries = (
        f"Step {step.index}, {step.kind} by {step.agent}{'' if step.ok else ', failed'}:\n"
        + fit(step.content, share if step.index else max(share, room // 5))
        for step in run
    )
    return fit("\n\n".join([*entries, f"Status: {run.status}. {run.reason}".strip()]), room)


def _label(reply: str) -> tuple[str, str]:
    def check(fields: dict[str, Any]) -> tuple[str, str]:
        require(fields, "reason", "class")
        return choice(fields["class"], list(CLASSES), "class"), one_line(str(fields["reason"]), 500)

    return json_object(reply, check)
