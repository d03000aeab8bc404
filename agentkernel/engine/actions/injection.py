"""Where injected faults meet an action."""

import time
from dataclasses import replace

from agentkernel.agents.base import Actor, Report, Turn
from agentkernel.agents.details import TurnDetails
from agentkernel.core.store.snapshots import left_out
from agentkernel.engine.agent_context import AgentContext
from agentkernel.safety.faults import ACTION_KINDS, cut_short, dirtied
from agentkernel.safety.risk import Action, Risk

_DENIED = "PermissionError: permission denied (an injected fault)."
_FAILED = "OSError: input/output error (an injected fault)."


def perform(run: AgentContext, agent: Actor, action: Action, turn: Turn) -> Report:
    """Carry out an action, with the fault that is drawn for it, if any."""
    fault = run.injector.draw(ACTION_KINDS)
    if fault is None:
        return agent.perform(action, turn)
    if fault.kind == "slow_action":
        time.sleep(fault.delay)
        return agent.perform(action, turn)
    if fault.kind == "dirty_data":
        report = agent.perform(action, turn)
        return replace(report, content=dirtied(report.content, fault.chance))
    if fault.kind == "failing_action" and _can_be_taken_back(run, action):
        # With no permission to do harm, it also stops at any that reading the code did not show.
        report = agent.perform(replace(cut_short(action, fault.chance), risk=Risk()), turn)
        details = report.details | {"error": _FAILED}
        details.pop("held", None)
        details.pop("next", None)
        return Report(_FAILED, ok=False, details=details)
    error = _DENIED if fault.kind == "denied_permission" else _FAILED
    tool: TurnDetails = {"tool": action.name} if action.kind == "tool" else {}
    return Report(error, ok=False, details={"error": error, **tool})


def _can_be_taken_back(run: AgentContext, action: Action) -> bool:
    """Only code whose effects the snapshots hold is left half done. Anything else fails before it starts."""
    worlds = run.driver.worlds
    # ask="never" raises every action's level, and leaves its reason as it was.
    is_harmless = action.risk.level == "reversible" or (run.driver.ask == "never" and not action.risk.reason)
    return (
        "blocks" in action.arguments
        and is_harmless
        and worlds.snapshots
        and worlds.only is None
        and not any(change.name in action.text for change in left_out(run.journal.snapshot))
    )
