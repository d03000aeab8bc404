"""An agent's turn: its proposal, the approval gate, and the action."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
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

_MAX_RESTARTS = 10
"""How often a policy may let one action start again before a person is asked."""
_KEPT = ("wrote", "copied", "moved_in", "made", "ran")
"""What a step still records of an action that was stopped."""


@dataclass(frozen=True)
class _ActingTurn(TeamTurn):
    """The turn in which an action is carried out."""

    _action: Action

    @property
    def is_fenced(self) -> bool:
        return self._action.fenced

    @property
    def heals(self) -> bool:
        return self._desk.team.heal

    @property
    def never_asks(self) -> bool:
        return self._desk.team.ask == "never"

    @property
    def parent_folders(self) -> list[Path]:
        """The workspaces of the runs that this one was forked from."""
        store, record = self._desk.journal.store, self._desk.journal.record
        root = store.fork_root(record.id).resolve()
        if not record.parent or not self.workspace.is_relative_to(root):
            return []
        layout = "/".join(self.workspace.relative_to(root).parts[1:])
        forks: list[Path] = []
        parent: str | None = record.parent
        while parent:
            forks += [folder / layout for folder in root.with_name(parent).glob("*/")]
            parent = next((found.parent for found in store.records("id = ?", parent)), None)
        return [*forks, Path(record.workspace).resolve()]

    def consult(self, reason: str) -> bool:
        """Whether the user's policy allows an effect that shows only while the action runs."""
        if callable(self._desk.team.ask):
            with suppress(UsageError):  # it is asked again once the action has stopped
                risk = Risk("irreversible", reason)
                return verdict(self._desk.team.ask, replace(self._action, risk=risk)) == "allow"
        return False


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
        return acting.act(desk, agent, lambda: agent.act(turn))
    outcome = acting.outcome_of(lambda: agent.act(turn))
    if isinstance(outcome, Action):
        return _gate(desk, cast(Actor, agent), outcome)
    return recovery.with_retry(desk, acting.step_of(desk, agent, "tool", outcome))


def _gate(desk: Desk, agent: Actor, action: Action) -> Step:
    action = _after_doubtful_call(desk, recovery.with_caution(desk, action))
    decision = verdict(desk.team.ask, action)
    if decision == "deny":
        content = f"The user's rules do not allow this, so it was not done. Find another way.\n{action}"
        return Step(action.kind, agent.name, content, ok=False, data={"denied": True})
    if decision == "ask":
        return _waiting(Step(action.kind, agent.name, ""), action)
    allowed = replace(action, fenced=bool(desk.journal.record.in_copy))
    if desk.team.ask == "never":
        allowed = replace(allowed, risk=replace(action.risk, level="irreversible"))
    return _perform(desk, agent, allowed, action.risk)


def _after_doubtful_call(desk: Desk, action: Action) -> Action:
    """Mark the call of a tool whose last call failed, but may have acted."""
    steps = reversed(desk.journal.steps) if action.kind == "tool" else ()
    last = next(
        (step for step in steps if step.data.get("tool") == action.name and "arguments" in step.data), None
    )
    if last is None or "acted" not in last.data:
        return action
    reason = f"may do twice what the failed call at step {last.index} did. {last.data['acted'].rstrip('.')}"
    return replace(action, risk=Risk("irreversible", reason))


def _waiting(step: Step, action: Action) -> Step:
    why = f": it {action.risk.reason}" if action.risk.reason else ""
    return replace(
        step,
        content=f"{step.content}\nWaiting for approval:\n{action}".lstrip(),
        ok=False,
        status="waiting",
        reason=f"An action waits for your approval{why}.",
        data={**_kept(step), "waiting": asdict(action)},
    )


def _kept(step: Step) -> dict[str, Any]:
    return {key: step.data[key] for key in _KEPT if key in step.data}


def _perform(desk: Desk, agent: Actor, action: Action, assessed: Risk, restarts: int = 0) -> Step:
    inputs = inputs_read(desk, action)
    turn = _ActingTurn(desk, agent.name, action)
    step = acting.act(desk, agent, lambda: injection.perform(desk, agent, action, turn), action)
    if "held" in step.data or (action.kind == "execute" and "next" in step.data):
        return _gate_again(desk, agent, action, step, restarts)
    noted: dict[str, Any] = {"risk": assessed.level}
    if action.kind != "execute":
        noted["action"] = action.text
    elif inputs:
        noted["inputs"] = inputs
    return replace(step, data=noted | dict(step.data))


def _gate_again(desk: Desk, agent: Actor, action: Action, step: Step, restarts: int) -> Step:
    """For an action that was stopped on the way to something that had not been shown.

    One that was `held` has been rolled back. `next` is the action that would follow, if that is another.
    """
    following, is_held = step.data.get("next", {}), "held" in step.data
    risk = Risk("irreversible", following.get("reason") or step.data["held"])
    changed = {key: following[key] for key in ("arguments", "text") if key in following}
    held = replace(action, risk=risk, **changed)
    decision = verdict(desk.team.ask, held)
    is_new = bool(following) or action.risk != risk
    if decision == "allow" and is_new and restarts < _MAX_RESTARTS:
        fenced = replace(held, fenced=bool(desk.journal.record.in_copy))
        rest = _perform(desk, agent, fenced, risk, restarts + 1)
        return rest if is_held else _joined(step, rest)
    printed = "" if is_held else step.content
    if decision == "deny":
        content = f"{printed}\nThe user's rules do not allow this, so it was stopped: it {risk.reason}."
        return replace(step, content=content.lstrip(), data={**_kept(step), "denied": True})
    then = " and rolled back, and runs again whole" if action.kind == "execute" else ", and goes on"
    note = following.get("note") or f"It was stopped there{then} once approved"
    waits = replace(held, risk=Risk("irreversible", f"{risk.reason}. {note}"), fenced=False)
    return _waiting(replace(step, content=printed), waits)


def _joined(first: Step, rest: Step) -> Step:
    """One step for an action that was carried out in two parts."""
    lists = {key: [*first.data.get(key, ()), *rest.data.get(key, ())] for key in _KEPT if key != "copied"}
    return replace(
        rest,
        before=first.before,
        content=f"{first.content}\n{rest.content}".lstrip(),
        outputs=(*first.outputs, *rest.outputs),
        data={**rest.data, **{key: items for key, items in lists.items() if items}},
    )
