"""A run as a record for memory: the last request, its plan, and the actions that led to its answer.

An experience leaves out actions that failed, were denied or were rolled back. It also leaves out those of a
round that stalled, or before an answer that `verify` rejected, unless later code reads a variable that they
set or a file that they wrote is part of the result.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from agentkernel.core.step import USER, Step
from agentkernel.memory import Record
from agentkernel.team.committed_actions import CommittedAction, committed_actions
from agentkernel.team.details import details_of
from agentkernel.team.ledger_text import plan_text
from agentkernel.team.state import TeamState
from agentkernel.world.kernel.bindings import bindings


@dataclass(frozen=True)
class _Done(CommittedAction):
    doubted: bool = False
    """Its round was a stall, or the user's check rejected an answer that followed."""

    @property
    def text(self) -> str:
        return "\n".join(map(str, self.blocks)) or f"{self.step.agent}: {self.step.details['action']}"


def experience_of(steps: Sequence[Step]) -> Record | None:
    """`None` unless the steps, which are one team's from its task on, end `done`."""
    if not steps or steps[-1].status != "done":
        return None
    state, begun, rejected, stalled = TeamState(), 0, 0, set[int]()
    for step in steps:
        request, stalls, replies = state.current, state.stalls, state.round.replies
        state.add(step)
        if state.stalls > stalls and not details_of(step)["ledger"]["done"]:
            stalled |= {reply.index for reply in replies}
        rejected = step.index if "rejected" in step.details else rejected
        begun = step.index if state.current != request else begun
    done = [
        _Done(each.step, each.blocks, each.step.index in stalled or each.step.index < rejected)
        for each in committed_actions(steps)
        if each.step.index > begun and (each.blocks or _is_action(each.step))
    ]
    plan = plan_text({"plan": state.ledger["plan"]}) if state.ledger else ""
    return Record(state.task, "experience", plan=plan, actions=_needed(done))


def _is_action(step: Step) -> bool:
    return "action" in step.details and step.agent != USER


def _needed(done: list[_Done]) -> list[str]:
    """A doubted action stays only if something that it left behind is part of the result."""
    if all(action.doubted for action in done):  # so the fault was in the answer's wording
        return [action.text for action in done]
    kept: list[str] = []
    read, rewritten = set[str](), set[tuple[str, str]]()
    for action in reversed(done):
        names = bindings(list(action.blocks))
        variables = {change.name for change in action.step.changes if change.what == "variable"}
        others = {(change.what, change.name) for change in action.step.changes if change.what != "variable"}
        if not action.doubted or (variables | names.replaced) & read or others - rewritten:
            if action.step.kind != "execute" or action.text not in kept[-1:]:
                kept.append(action.text)
            read = (read - names.replaced) | names.read
            rewritten |= others
    return kept[::-1]
