"""An agent's turn: its proposal, the approval gate, and the action."""

from dataclasses import asdict, replace
from typing import Any, cast

from agentkernel.agents.base import Actor
from agentkernel.core.errors import UsageError
from agentkernel.core.step import Step
from agentkernel.safety.approval import verdict
from agentkernel.safety.risk import Action, Risk
from agentkernel.team import acting, injection, recovery
from agentkernel.team.desk import Desk
from agentkernel.team.inputs import inputs_read
from agentkernel.team.state import Work
from agentkernel.team.turn import TeamTurn


def take_turn(desk: Desk, work: Work) -> Step:
    agent = desk.team.agents.get(work.agent)
    if agent is None:
        raise UsageError(f"This run needs the agent {work.agent}, which its team does not have.")
    if benched := recovery.benched(desk, agent.name):
        return benched
    turn = TeamTurn(desk, agent.name)
    if work.approved and work.approved_at <= (desk.journal.record.forked_at or 0):
        return _gate(desk, cast(Actor, agent), work.approved)  # leave was given once, and to the parent
    if work.approved:
        return _perform(desk, cast(Actor, agent), work.approved, work.approved.risk)
    if not hasattr(agent, "perform") and not getattr(agent, "changes_nothing", False):
        return acting.act(desk, agent, "tool", lambda: agent.act(turn))
    outcome = acting.outcome_of(lambda: agent.act(turn))
    if isinstance(outcome, Action):
        return _gate(desk, cast(Actor, agent), outcome)
    return recovery.with_retry(desk, acting.step_of(desk, agent, "tool", outcome))


def _gate(desk: Desk, agent: Actor, action: Action) -> Step:
    action = recovery.with_caution(desk, action)
    decision = verdict(desk.team.ask, action)
    if decision == "deny":
        content = f"The user's rules do not allow this, so it was not done. Find another way.\n{action}"
        return Step(action.kind, agent.name, content, ok=False, data={"denied": True})
    if decision == "ask":
        return _waiting(Step(action.kind, agent.name, ""), action)
    # An action that arrives as irreversible has leave to do anything.
    leave = replace(action.risk, level="irreversible") if desk.team.ask == "never" else action.risk
    allowed = replace(action, risk=leave, fenced=bool(desk.journal.record.in_copy))
    return _perform(desk, agent, allowed, action.risk)


def _waiting(step: Step, action: Action) -> Step:
    why = f": it {action.risk.reason}" if action.risk.reason else ""
    return replace(
        step,
        content=f"Waiting for approval:\n{action}",
        ok=False,
        status="waiting",
        reason=f"An action waits for your approval{why}.",
        data={"waiting": asdict(action)},
    )


def _perform(desk: Desk, agent: Actor, action: Action, assessed: Risk) -> Step:
    inputs = inputs_read(desk, action)
    turn = TeamTurn(desk, agent.name)
    step = acting.act(desk, agent, action.kind, lambda: injection.perform(desk, agent, action, turn))
    if "held" in step.data:
        return _gate_again(desk, agent, action, step)
    noted: dict[str, Any] = {"risk": assessed.level}
    if action.kind != "execute":
        noted["action"] = action.text
    elif inputs:
        noted["inputs"] = inputs
    return replace(step, data=noted | dict(step.data))


def _gate_again(desk: Desk, agent: Actor, action: Action, step: Step) -> Step:
    """For an action that was stopped on the way to something that reading it had not shown."""
    held = replace(action, risk=Risk("irreversible", step.data["held"]))
    decision = verdict(desk.team.ask, held)
    if decision == "allow" and action.risk.level != "irreversible":
        return _perform(desk, agent, held, held.risk)
    if decision == "deny":
        content = f"The user's rules do not allow this, so it was stopped: it {held.risk.reason}."
        return replace(step, content=content, data={"denied": True})
    then = " and rolled back, and runs again whole" if action.kind == "execute" else ", and goes on"
    again = f"{held.risk.reason}. It was stopped there{then} once approved"
    return _waiting(step, replace(held, risk=Risk("irreversible", again)))
