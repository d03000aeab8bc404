"""What a team's steps teach: the last request, its plan, and the actions that led to its answer."""

from collections.abc import Iterable
from dataclasses import dataclass

from agentkernel.core.step import Step
from agentkernel.memory import Record
from agentkernel.models.parsing import Block, code_blocks
from agentkernel.team.ledgers import TaskLedger
from agentkernel.team.state import ORCHESTRATOR, State
from agentkernel.world.kernel.bindings import bindings


@dataclass
class _Done:
    """An action that raised no error."""

    step: Step
    text: str
    doubted: bool = False
    """Its round was a stall, or the user's check rejected the answer that followed."""


def experience_of(steps: Iterable[Step]) -> Record | None:
    """`None` unless the steps, which are one team's from its task on, end `done`."""
    state, done, code, status = State(), list[_Done](), "", "ready"
    for step in steps:
        status, request, stalls, replies = step.status, state.current, state.stalls, state.round.replies
        if status == "failed":
            continue
        if step.kind == "code":
            code = "\n".join(map(str, code_blocks(step.content)))
        elif step.data.get("verb") == "approve" and "action" in step.data:
            code = step.data["action"]["text"]  # the person may have edited it
        elif step.kind == "execute" and step.agent == ORCHESTRATOR:
            done = [action for action in done if action.step.index < state.unverified[0].index]
        elif step.ok and (text := code if step.kind == "execute" else _described(step)):
            done.append(_Done(step, text))
        state.add(step)
        stalled = state.stalls > stalls and not step.data["ledger"]["done"]
        for action in done if stalled or "rejected" in step.data else ():
            action.doubted |= not stalled or any(action.step is reply for reply in replies)
        if state.current != request:
            done = []
    if status != "done":
        return None
    plan = str(TaskLedger((), state.ledger.plan)) if state.ledger else ""
    return Record(state.task, "experience", plan=plan, actions=_needed(done))


def _described(step: Step) -> str:
    return f"{step.agent}: {step.data['action']}" if "action" in step.data else ""


def _needed(done: list[_Done]) -> list[str]:
    """A doubted action stays only if something that it left behind is part of the result."""
    if all(action.doubted for action in done):  # so the fault was in the answer's wording
        return [action.text for action in done]
    kept: list[str] = []
    read, rewritten = set[str](), set[tuple[str, str]]()
    for action in reversed(done):
        names = bindings(_blocks(action))
        variables = {change.name for change in action.step.changes if change.what == "variable"}
        others = {(change.what, change.name) for change in action.step.changes if change.what != "variable"}
        if not action.doubted or (variables | names.replaced) & read or others - rewritten:
            if action.step.kind != "execute" or action.text not in kept[-1:]:
                kept.append(action.text)
            read = (read - names.replaced) | names.read
            rewritten |= others
    return kept[::-1]


def _blocks(action: _Done) -> list[Block]:
    return list(code_blocks(action.text)) if action.step.kind == "execute" else []
