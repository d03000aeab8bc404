"""An agent's turn: its proposal, the approval gate, and the action."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from agentkernel.agents.base import Actor, Turn
from agentkernel.core.errors import UsageError
from agentkernel.core.step import Step
from agentkernel.engine import tool_use
from agentkernel.engine.actions import acting, injection, rollback
from agentkernel.engine.actions.inputs import inputs_read
from agentkernel.engine.actions.turn import AgentTurn
from agentkernel.engine.agent_context import AgentContext
from agentkernel.engine.details import EngineDetails, details_of
from agentkernel.engine.run_context import checked_text
from agentkernel.engine.step_request import StepRequest
from agentkernel.engine.tool_batch import has_tool_calls
from agentkernel.safety.approval import verdict
from agentkernel.safety.risk import Action, Risk

_MAX_RESTARTS = 10
"""How often a policy may let one action start again before a person is asked."""
_KEPT = ("wrote", "copied", "moved_in", "made", "ran")
"""What a step still records of an action that was stopped."""


@dataclass(frozen=True)
class _ActingTurn(AgentTurn):
    """The turn in which an action is carried out."""

    _action: Action

    @property
    def is_fenced(self) -> bool:
        return self._action.fenced

    @property
    def heals(self) -> bool:
        return self.run.driver.heal

    @property
    def never_asks(self) -> bool:
        return self.run.driver.ask == "never"

    @property
    def parent_folders(self) -> list[Path]:
        """The workspaces of the runs that this one was forked from."""
        store, record = self.run.journal.store, self.run.journal.record
        root = store.fork_root(record.id).resolve()
        if not record.parent or not self.workspace.is_relative_to(root):
            return []
        layout = "/".join(self.workspace.relative_to(root).parts[1:])
        forks: list[Path] = []
        parent: str | None = record.parent
        while parent:
            forks += [folder / layout for folder in root.with_name(parent).glob("*/")]
            parent = next((found.parent for found in store.records("id = ?", parent)), None)
        others = [folder for folder in forks if folder != self.workspace]  # a child's lies among its parent's
        return [*others, Path(record.workspace).resolve()]

    def consult(self, reason: str) -> bool:
        """Whether the user's policy allows an effect that shows only while the action runs."""
        if callable(self.run.driver.ask):
            with suppress(UsageError):  # it is asked again once the action has stopped
                risk = Risk("irreversible", reason)
                return verdict(self.run.driver.ask, replace(self._action, risk=risk)) == "allow"
        return False


def turn_request(
    run: AgentContext, name: str, instruction: str, propose: Callable[[Turn], Any] | None
) -> StepRequest:
    """The next step of an agent's turn. If that step waits, ask again once the user has approved it.

    `propose` takes the place of the agent's own `act`.
    """
    approval = run.state.approval
    approved = approval and Action.from_data(details_of(approval)["action"])

    def make() -> Step:
        agent: Any = run.agent(name)
        turn = AgentTurn(run, name, instruction)
        if approval and approved:
            if approval.index <= (run.journal.record.forked_at or 0):  # it was given once, and to the parent
                return _gate(turn, agent, approved)
            return _perform(turn, agent, approved, approved.risk)
        if not hasattr(agent, "perform") and not getattr(agent, "changes_nothing", False):
            return acting.act(run, agent, lambda: agent.act(turn))
        outcome = acting.outcome_of(lambda: (propose or agent.act)(turn))
        if isinstance(outcome, Action):
            return _gate(turn, agent, outcome)
        return acting.step_of(run, agent, "tool", outcome)

    return StepRequest(approved.kind if approved else "tool", name, make, revise=revised)


def revised(step: Step, content: Any) -> Step:
    """A step of an agent's turn with other content, for `fork(replace=...)`."""
    if has_tool_calls(step):
        return tool_use.with_calls(step, content)
    return replace(step, content=checked_text(step, content), calls=(), outputs=(), seconds=0.0)


def _gate(turn: AgentTurn, agent: Actor, action: Action) -> Step:
    run = turn.run
    action = _after_doubtful_call(run, rollback.with_caution(run, action))
    if run.driver.ask == "never" and _repeats_unanswered_call(run, action):
        content = f"This call may have acted already, so it was not sent again. Check what it did.\n{action}"
        return Step(action.kind, agent.name, content, ok=False, details=EngineDetails(denied=True))
    decision = verdict(run.driver.ask, action)
    if decision == "deny":
        content = f"The user's rules do not allow this, so it was not done. Find another way.\n{action}"
        return Step(action.kind, agent.name, content, ok=False, details=EngineDetails(denied=True))
    if decision == "ask":
        return _waiting(Step(action.kind, agent.name, ""), action)
    allowed = replace(action, fenced=bool(run.journal.record.in_copy))
    if run.driver.ask == "never":
        allowed = replace(allowed, risk=replace(action.risk, level="irreversible"))
    return _perform(turn, agent, allowed, action.risk)


def _after_doubtful_call(run: AgentContext, action: Action) -> Action:
    """Mark the call of a tool whose last call failed or was cut off, but may have acted."""
    if action.kind == "tool" and (cut_off := run.state.cut_off_calls.get(action.name)):
        reason = f"may do twice what the call that was cut off at step {cut_off[0]} did"
        return replace(action, risk=Risk("irreversible", reason))
    steps = reversed(run.journal.steps) if action.kind == "tool" else ()
    last = next(
        (
            step
            for step in steps
            if details_of(step).get("tool") == action.name and "arguments" in step.details
        ),
        None,
    )
    if last is None or "acted" not in last.details:
        return action
    reason = (
        f"may do twice what the failed call at step {last.index} did. {last.details['acted'].rstrip('.')}"
    )
    return replace(action, risk=Risk("irreversible", reason))


def _repeats_unanswered_call(run: AgentContext, action: Action) -> bool:
    """Whether this same call went unanswered or was cut off, with no check or word from the user since."""
    for step in reversed(run.journal.steps) if action.kind == "tool" else ():
        details = details_of(step)
        if step.kind == "human" or (step.ok and step.kind in ("tool", "execute")):
            break
        if run.state.cut_off_calls.get(action.name) == (step.index, action.arguments):
            return True
        if details.get("unanswered") and (details["tool"], details["arguments"]) == (
            action.name,
            action.arguments,
        ):
            return True
    return False


def _waiting(step: Step, action: Action) -> Step:
    why = f": it {action.risk.reason}" if action.risk.reason else ""
    return replace(
        step,
        content=f"{step.content}\nWaiting for approval:\n{action}".lstrip(),
        ok=False,
        status="waiting",
        reason=f"An action waits for your approval{why}.",
        details={**_kept(step), "waiting": asdict(action)},
    )


def _kept(step: Step) -> dict[str, Any]:
    return {key: step.details[key] for key in _KEPT if key in step.details}


def _perform(turn: AgentTurn, agent: Actor, action: Action, assessed: Risk, restarts: int = 0) -> Step:
    run = turn.run
    inputs = inputs_read(run, action)
    acting_turn = _ActingTurn(run, agent.name, turn.instruction, action)
    step = acting.act(run, agent, lambda: injection.perform(run, agent, action, acting_turn), action)
    if "held" in details_of(step) or "next" in details_of(step):
        return _gate_again(turn, agent, action, step, restarts)
    noted: dict[str, Any] = {"risk": assessed.level}
    if action.kind != "execute":
        noted["action"] = action.text
    elif inputs:
        noted["inputs"] = inputs
    return replace(step, details=noted | dict(step.details))


def _gate_again(turn: AgentTurn, agent: Actor, action: Action, step: Step, restarts: int) -> Step:
    """For an action that was stopped on the way to something that had not been shown.

    One that was `held` has been rolled back. `next` is the action that would follow, if that is another.
    """
    run = turn.run
    details = details_of(step)
    following, is_held = details.get("next"), "held" in details
    risk = Risk("irreversible", (following["reason"] if following else "") or details["held"])
    held = replace(action, risk=risk)
    if following:
        held = replace(held, arguments=following["arguments"], text=following["text"])
    decision = verdict(run.driver.ask, held)
    is_new = bool(following) or action.risk != risk
    if decision == "allow" and is_new and restarts < _MAX_RESTARTS:
        fenced = replace(held, fenced=bool(run.journal.record.in_copy))
        rest = _perform(turn, agent, fenced, risk, restarts + 1)
        return rest if is_held else _joined(step, rest)
    printed = "" if is_held else step.content
    if decision == "deny":
        content = f"{printed}\nThe user's rules do not allow this, so it was stopped: it {risk.reason}."
        return replace(step, content=content.lstrip(), details={**_kept(step), "denied": True})
    then = " and rolled back, and runs again whole" if action.kind == "execute" else ", and goes on"
    note = (following and following["note"]) or f"It was stopped there{then} once approved"
    waits = replace(held, risk=Risk("irreversible", f"{risk.reason}. {note}"), fenced=False)
    return _waiting(replace(step, content=printed), waits)


def _joined(first: Step, rest: Step) -> Step:
    """One step for an action that was carried out in two parts."""
    lists = {
        key: [*first.details.get(key, ()), *rest.details.get(key, ())] for key in _KEPT if key != "copied"
    }
    return replace(
        rest,
        before=first.before,
        content=f"{first.content}\n{rest.content}".lstrip(),
        outputs=(*first.outputs, *rest.outputs),
        details={**rest.details, **{key: items for key, items in lists.items() if items}},
    )
