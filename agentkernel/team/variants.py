"""A team like another, but for some of its arguments."""

import copy
from dataclasses import asdict
from typing import Any

from agentkernel.engine import roster
from agentkernel.engine.options import snapshots_option
from agentkernel.models.sampling import by_role, checked_sampling
from agentkernel.team.team import Team
from agentkernel.world.sandbox import SandboxWorlds

_KEPT_AS_GIVEN = (
    *("model", "fallback", "max_retries", "heal", "faults", "ask", "review_plan", "share", "budget"),
    *("memory", "verify", "before_call", "after_call", "task_ledger", "progress_ledger", "max_history"),
)


def changed(team: Team, **changes: Any) -> Team:
    """`team` with other values for any of `Team`'s arguments, checked as they are there.

    A name in `agents` is the team's own agent, as it was set up. An agent that leaves takes its model
    and its sampling with it. The Tools agent stays until `tools=None`.
    """
    arguments = _arguments(team) | changes
    members = roster.listed(arguments["agents"])
    members = [team.agents.get(member, member) if isinstance(member, str) else member for member in members]
    arguments["agents"] = [member for member in members if member is not team.tools]
    variant = copy.copy(team)  # a subclass keeps its type and its own attributes
    Team.__init__(variant, **arguments)
    variant._has_default_rounds = team._has_default_rounds and "max_rounds" not in changes
    gone = team.agents.keys() - variant.agents.keys()
    if "sampling" not in changes:
        kept = {role: each for role, each in by_role(team.sampling).items() if role not in gone}
        variant.sampling = checked_sampling(kept)
    if "models" not in changes:
        variant.models = {role: model for role, model in team.models.items() if role not in gone}
    if team.sandbox and "sandbox" not in changes:
        variant.sandbox = team.sandbox
        variant.worlds = SandboxWorlds.around(variant.worlds, team.sandbox)
        if "snapshots" in changes:  # otherwise unchecked, as a loaded run may be where its code cannot run
            variant.worlds.checked()
    variant.lacks = {lack: argument for lack, argument in team.lacks.items() if argument not in changes}
    return variant


def _arguments(team: Team) -> dict[str, Any]:
    return {
        **{name: getattr(team, name) for name in _KEPT_AS_GIVEN},
        **asdict(team.limits),
        "agents": list(team.agents.values()),
        "tools": team.tools and team.tools.sources,
        "snapshots": snapshots_option(team.worlds),
        "prompts": team.prompts.overrides,
    }
