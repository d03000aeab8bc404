"""The steps that a person adds: messages, decisions, higher limits, and edits of other steps."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from agentkernel.agents.coder import code_report, fenced
from agentkernel.core.errors import UsageError
from agentkernel.core.step import USER, Step
from agentkernel.core.text import counted, tokens
from agentkernel.models.base import MalformedReply
from agentkernel.safety.budget import checked_extension
from agentkernel.safety.risk import Action
from agentkernel.team import orchestrator
from agentkernel.team.desk import Desk
from agentkernel.team.ledgers import ProgressLedger, TaskLedger
from agentkernel.team.state import Work


def start(desk: Desk, task: str) -> Step:
    rules = {"limits": asdict(desk.team.limits), "budget": asdict(desk.team.budget)}
    inputs = desk.briefing_for(task).inputs(lambda name: not desk.ownership.is_result(name))
    return Step("task", USER, task, data={"verb": "start", "inputs": inputs, **rules})


def say(desk: Desk, text: str) -> Step:
    going_on = desk.state.task if desk.journal.steps[-1].status not in ("done", "gave_up") else ""
    # It would be part of every later request, so the run could never go on.
    if not desk.team.lacks and tokens(going_on + text) > desk.asker.room(desk.team.model) * 2 // 3:
        raise UsageError(
            "That is too long for the model's window. Put it in a variable or a file, and name it."
        )
    return _step("say", text, inputs=desk.briefing_for(text).inputs())


def approve(desk: Desk, text: str, edit: Any) -> Step:
    state, pending = desk.state, _pending(desk)
    if pending.kind == "plan":
        if edit is None or state.ledger is None:
            return _step("approve", "Approved the plan.")
        with _as_usage_error():
            ledger = state.ledger.edited(edit, list(desk.team.agents))
        return _step("approve", f"Approved this plan instead:\n{ledger}", **vars(ledger))
    if edit is None:
        return _step("approve", "Approved.", action=asdict(pending))
    assert isinstance(state.next, Work)
    with _as_usage_error():
        action = getattr(desk.team.agents[state.next.agent], "revise", _with_arguments)(pending, edit)
    return _step("approve", f"Do this instead:\n{action.text}", action=asdict(action), edited=True)


def deny(desk: Desk, reason: str) -> Step:
    what = "this plan" if _pending(desk).kind == "plan" else "that action, and it was not done"
    return _step("deny", f"I do not allow {what}. {reason}".strip())


def extend(desk: Desk, text: str, rounds: Any, budget: Any) -> Step:
    rounds, budget = checked_extension(rounds, budget, example=10)
    state, last = desk.state, desk.journal.steps[-1]
    if last.status == "done":
        raise UsageError("This run is done, and hit no limit. say(text) gives it a follow-up.")
    added = [counted(rounds, "round")] if rounds else []
    added += budget.amounts()
    total = state.budget.extended(budget, state.spent)
    step = _step("extend", f"Added {' and '.join(added) or 'nothing'}.", rounds=rounds, budget=asdict(total))
    return replace(step, status="waiting", reason=last.reason) if state.pending else step


def revise(desk: Desk, step: Step, content: Any) -> Step:
    """The step keeps its place and its effect on the world. Its model calls were the parent's."""
    agents = list(desk.team.agents)
    if (
        step.status == "failed"
        or "waiting" in step.data
        or step.data.get("verb") not in (None, "start", "say")
    ):
        raise UsageError(
            f"Step {step.index} holds a decision or a failure, not content. Replace an earlier one."
        )
    with _as_usage_error():
        if step.kind == "plan":
            ledger = TaskLedger(step.data["facts"], step.data["plan"])
            return orchestrator.plan_step(ledger.edited(content, agents))
        if step.kind == "progress":
            return orchestrator.progress_step(ProgressLedger(**step.data["ledger"]).edited(content, agents))
        if not isinstance(content, str) or not content.strip():
            raise UsageError(f"A step of kind {step.kind} is replaced with some text, not {content!r}.")
        if step.kind == "code":
            report = code_report(fenced(content))
            handoff = {"handoff": report.handoff} if report.handoff in agents else {}
            return Step("code", step.agent, report.content, data={"edited": True, **handoff})
    if step.kind == "task":
        return start(desk, content)
    return replace(step, content=content, calls=(), outputs=(), seconds=0.0)


def _step(verb: str, content: str, **data: Any) -> Step:
    return Step("human", USER, content, data={"verb": verb, **data})


def _pending(desk: Desk) -> Action:
    pending = desk.state.pending
    if pending is None:
        raise UsageError("Nothing is waiting for a decision.")
    if pending.kind == "human":
        raise UsageError(f"The team has a question, which say(text) answers: {pending.text}")
    return pending


def _with_arguments(action: Action, edit: Any) -> Action:
    if not isinstance(edit, Mapping) or edit.keys() - action.arguments.keys():
        raise UsageError(f"The edit must be a dict with some of: {', '.join(action.arguments)}.")
    changed = ", ".join(f"{key}={value!r}" for key, value in edit.items())
    return replace(action, arguments=action.arguments | dict(edit), text=f"{action.text} (with {changed})")


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except MalformedReply as error:
        raise UsageError(f"That edit cannot be used. {error}") from None
