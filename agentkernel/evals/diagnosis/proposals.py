"""Has a model choose a step of a failed run, and propose edits of it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from agentkernel.core.errors import ModelError, UsageError
from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run
from agentkernel.core.secrets import redact
from agentkernel.core.step import USER, Step
from agentkernel.core.text import fit, tokens, well_formed
from agentkernel.engine.state import is_halt
from agentkernel.evals.diagnosis.fork_sampling import Edit, Sampler
from agentkernel.evals.scanning import transcript
from agentkernel.evals.scanning.reader import Question, Reader
from agentkernel.evals.scanning.verdict_store import VerdictStore, identity_of
from agentkernel.models.base import MalformedReply, Message, Model, message_text
from agentkernel.models.parsing import code_blocks, json_object
from agentkernel.models.profile import profile_of
from agentkernel.models.query import Query

_MAX_CHOICES = 50


def decision_behind(run: Run, index: int) -> Step:
    """The latest step up to `index` that a model wrote. A step that ran code only followed from it."""
    return next((step for step in reversed(list(run)[: index + 1]) if _is_decision(step)), run[index])


def suspect(run: Run, model: Model, prompts: Prompts, sampler: Sampler) -> Step:
    """The step at which a model finds that the run went wrong, for when forks fail from every step."""
    decisions = [step for step in run if _is_decision(step)] or [run[-1]]
    # A model is apt to blame the answer, which only reports the work.
    last_action = max((step.index for step in run if step.before), default=0)
    steps = ([step for step in decisions if step.index <= last_action] or decisions)[-_MAX_CHOICES:]
    if len(steps) == 1:
        return steps[0]
    labels = {str(step.index): f"{step.kind} by {step.agent}" for step in steps}
    reader = Reader(Question(prompts.render("repair_step"), labels), model, prompts, sampler.meter)
    with identity_of(model) as identity:
        return run[int(reader.read(run, VerdictStore(run, identity))["label"])]


@dataclass(frozen=True)
class Proposer:
    """The model sees the run, and never the check or its complaint, which may give the answer away."""

    run: Run
    step: Step
    model: Model
    prompts: Prompts
    sampler: Sampler

    def propose(self, earlier: Sequence[Edit], seed: int) -> Edit:
        def messages(model: Model, room: int) -> list[Message]:
            return [{"role": "user", "content": well_formed(redact(self._prompt(earlier, room)))}]

        schema = self.step.own_calls[-1].schema if self._original.is_json else None
        parse = partial(self._parsed, earlier=earlier)
        return self.sampler.meter.ask(
            self.model, Query("repair", "Repairer", messages, parse, schema, seed=seed)
        )

    @cached_property
    def _original(self) -> Edit:
        """The step in a form that its driver takes as an edit, or else a hint.

        New text for an action would only fake its result.
        """
        step = self.step
        forms = _forms(step) if _is_decision(step) and not step.before else iter(())
        return next((form for form in forms if not self._fault(form)), Edit(step.index, step.content, True))

    def _prompt(self, earlier: Sequence[Edit], room: int) -> str:
        step, profile = self.step, profile_of(self.model)
        values = {
            "step": step,
            "content": fit(self._original.text, room // 4),
            "tried": [fit(edit.text, room // 8 // len(earlier)) for edit in earlier],
            "is_hint": self._original.is_hint,
            "has_code": _has_code(self._original.text),
            **profile.prompt_values,
        }
        left = room - tokens(self.prompts.render("repair", asked=".", log="", **values)) - 16
        if (left := min(left, 2 * profile.log_tokens)) < 200:
            raise ModelError(f"The window of {self.model.name} is too small to hold a log.")
        # It describes the variables and the form of a reply, which the log does not.
        asked = fit(message_text(step.own_calls[0].messages[-1]), left // 2) if step.own_calls else ""
        log = transcript.shortened(self.run, left - tokens(asked))
        return self.prompts.render("repair", asked=asked, log=log, **values)

    def _parsed(self, text: str, earlier: Sequence[Edit]) -> Edit:
        original = self._original
        text = _as_json(text) if original.is_json else text.strip()
        edit = replace(original, text=text)
        if not edit.is_hint and _has_code(original.text) and not code_blocks(text):
            raise MalformedReply("The reply has no fenced block of code.")
        if _comparable(text) in map(_comparable, (other.text for other in [original, *earlier])):
            raise MalformedReply("That has been tried already, so it must differ.")
        if fault := self._fault(edit):
            raise MalformedReply(fault)
        return edit

    def _fault(self, edit: Edit) -> str | None:
        try:
            with self.sampler.fork(edit.at, edit):
                return None
        except UsageError as error:
            return str(error)


def _is_decision(step: Step) -> bool:
    is_written = bool(step.own_calls or step.details.get("edited"))
    return (
        is_written and step.agent != USER and step.status not in ("failed", "gave_up") and not is_halt(step)
    )


def _forms(step: Step) -> Iterator[Edit]:
    """A structured reply comes first, since its schema keeps a small model to the form."""
    call = step.own_calls[-1] if step.own_calls else None
    if call and call.reply and call.schema and list(call.schema.get("properties", ())) != ["reply"]:
        with suppress(MalformedReply):
            yield Edit(step.index, _as_json(call.reply), is_json=True)
    yield Edit(step.index, step.content)
    if call and call.reply:
        yield Edit(step.index, call.reply)


def _as_json(reply: str) -> str:
    return json.dumps(json_object(reply, dict), ensure_ascii=False)


def _has_code(text: str) -> bool:
    try:
        return bool(code_blocks(text))
    except MalformedReply:
        return False


def _comparable(text: str) -> list[str]:
    """What a reply does: its code if it has any, and otherwise its words."""
    return [block.code.strip() for block in code_blocks(text)] if _has_code(text) else text.split()
