"""Getting the team's answer from the progress ledger or from the model, and checking its numbers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from agentkernel.agents.coder import is_long
from agentkernel.core.errors import ModelError
from agentkernel.core.step import TOOL_CALLS, USER, Step, with_details
from agentkernel.core.text import fit
from agentkernel.engine.request_layout import notebook_room
from agentkernel.models.base import MalformedReply
from agentkernel.models.parsing import code_blocks
from agentkernel.models.profile import profile_of
from agentkernel.replay.matching import Framer
from agentkernel.replay.recording import Replay
from agentkernel.replay.stale import stale_values
from agentkernel.safety.budget import OverBudget
from agentkernel.team import answer_check
from agentkernel.team.context import TeamContext
from agentkernel.team.details import TeamDetails, details_of
from agentkernel.team.state import ORCHESTRATOR

_LEDGER = re.compile(r'\s*\{\s*(?:"(reason)":.*"(done)":|"(facts)":.*"(plan)":)', re.DOTALL)
_TERSE_QUESTION = "Answer from the output, in one sentence:"
"""As answer.jinja has it."""


@dataclass(frozen=True)
class Doubts:
    unsupported: Sequence[str] = ()
    """Numbers and names that nothing in the run bears out."""
    is_unprinted: bool = False
    """Whether a number may come from the notebook's description, so that the reply is reused only with it."""
    other: str = ""
    """Any further reason to check the answer."""

    def added_to(self, step: Step) -> Step:
        details = {**step.details, **({"unprinted": True} if self.is_unprinted else {})}
        doubts = [self.other] if self.other else []
        if self.unsupported:
            details["unsupported"] = list(self.unsupported)
            doubts.insert(0, f"no output shows {', '.join(self.unsupported)}")
        opening = f"Check the answer: {', and '.join(doubts)}. " if doubts else ""
        return replace(step, reason=f"{opening}{step.reason}".strip(), details=details)


def carried_by(run: TeamContext, progress: Step, answer: str) -> Step:
    """The progress step with the answer that its ledger gave."""
    step = with_details(progress, TeamDetails(answer=answer))
    return Doubts(is_unprinted=_is_unprinted(run, answer)).added_to(step)


def write(run: TeamContext, limit: str | None) -> tuple[str, Doubts]:
    """The answer, or with `limit` what was found so far. It stands unless the model finds it wrong."""
    task, long = run.state.task, is_long(run.state.task)
    values = {"request": fit(task, 200), "long": long, "closing": _closing(task) if long else ""}
    profile = profile_of(run.model(ORCHESTRATOR))
    stop = profile.long_answer_stop if long else ()
    parse = _not_a_ledger if run.mark_if_guided(ORCHESTRATOR, "answer") else str

    def ask(draft: str, unsupported: list[str]) -> str:
        prompt = run.prompt(
            ORCHESTRATOR, "answer", limit=limit, draft=draft, unsupported=unsupported, **values
        )
        return run.ask(ORCHESTRATOR, "answer", prompt, parse, stop=stop, max_tokens=profile.answer_tokens)

    text = (not limit and run.state.carried_answer) or ask("", [])
    if unsupported := _unsupported(run, text):
        with suppress(ModelError, OverBudget):  # a flagged answer is better than none
            reply = ask(fit(text, run.room(ORCHESTRATOR) // 2), unsupported)
            if corrected := answer_check.correction(reply, text, unsupported):
                text, unsupported = corrected, _unsupported(run, corrected)
    stale = _stale_values(run, text)
    others = [number for number in unsupported if not any(number in value for value in stale)]
    names = _unread_names(run, text) if profile.terse_prompts else []
    return text, Doubts([*stale, *others, *names], _is_unprinted(run, text))


def is_no_answer(run: TeamContext, text: str) -> bool:
    """Whether the model wrote one more ledger, or copied out the question that it was asked."""
    if (ledger := _LEDGER.match(text)) and not all(
        key in run.state.task for key in filter(None, ledger.groups())
    ):
        return True
    return _TERSE_QUESTION in text and _TERSE_QUESTION not in run.state.task


def _unread_names(run: TeamContext, answer: str) -> list[str]:
    """No second try checks what a small model says of a page or a file, so its names must be there."""
    if not any(step.kind in ("browse", "read") for step in run.state.round.replies):
        return []
    return answer_check.unsupported_names(answer, "\n".join([*_outputs(run), *_supplied(run)]))


def _not_a_ledger(text: str) -> str:
    """A small model may go on in the form of its example."""
    if text.lstrip().startswith(('{"reason"', '{"facts"')):
        raise MalformedReply("Give the user the answer in plain words, not in JSON.")
    return text


def _unsupported(run: TeamContext, answer: str) -> list[str]:
    return answer_check.unsupported(answer, _outputs(run), _supplied(run))


def _is_unprinted(run: TeamContext, answer: str) -> bool:
    return bool(answer_check.unsupported(answer, _outputs(run), run.state.requests))


def _outputs(run: TeamContext) -> list[str]:
    return [
        step.content
        for step in run.journal.steps
        if step.agent not in (ORCHESTRATOR, USER) and step.kind not in ("code", TOOL_CALLS)
        if step.ok and not details_of(step).get("question")
    ]


def _supplied(run: TeamContext) -> Iterator[str]:
    """What the model was told, and the constants of the code that ran."""
    yield run.notebook.text(notebook_room(run.model(ORCHESTRATOR)))
    yield from (record.text for record in run.state.recalled if record.kind == "fact")
    yield from (step.content for step in run.journal.steps if step.agent == USER)
    yield from (details_of(step).get("note", "") for step in run.journal.steps if step.ok)
    turns = (
        step for step in run.journal.steps if step.kind in ("code", "execute") and step.status == "ready"
    )
    for code, result in pairwise(turns):
        if (code.kind, result.kind, result.ok) == ("code", "execute", True):
            yield answer_check.constants(code_blocks(code.content))
    answers = (step for step in run.journal.steps if step.status == "done")
    yield from (step.content for step in answers if "unsupported" not in step.details)


def _stale_values(run: TeamContext, answer: str) -> list[str]:
    """A recording plays on when an output differs in a UUID, a version, a time or a path."""
    if not isinstance(run.model(ORCHESTRATOR), Replay):
        return []
    journal = run.journal
    return stale_values(answer, journal.steps, Framer.of(journal.store, journal.record).masked)


def _closing(task: str) -> str:
    """A long task tends to end on the form of its answer, which a small model needs to see last."""
    ending = task.rpartition("\n\n" if "\n\n" in task else "\n")[2]
    return "" if "```" in ending else fit(ending, 200)
