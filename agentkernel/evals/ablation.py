"""Builds ablations: variants of a team that each differ from it in one way."""

from collections.abc import Mapping, Sequence

from agentkernel.core.errors import UsageError
from agentkernel.engine.roster import by_role
from agentkernel.models.base import Model
from agentkernel.models.specs import resolve
from agentkernel.team.state import ORCHESTRATOR, PLANNER
from agentkernel.team.team import Team
from agentkernel.team.variants import changed

LEDGERS = "ledgers"


def ablations(
    team: Team, drop: str | Sequence[str] | None = None, *, models: Mapping[str, str | Model] | None = None
) -> dict[str, Team]:
    """Return teams for `evaluate`: `team` itself as "full", and then a variant for each change.

    `drop` names agents, or "ledgers". `models` gives a role another model. With neither, the ledgers and
    each agent are dropped in turn. An agent that only follows another, as the terminal does, leaves with it.
    """
    if not isinstance(team, Team):
        raise UsageError(f"ablations takes an ak.Team, not a {type(team).__name__}.")
    if drop is None:
        drop = [] if models else _droppable(team)
    teams = {"full": team}
    for name in drop if isinstance(drop, list | tuple) else [drop]:
        part = _part_named(team, name)
        teams[f"no {part}"] = _without(team, part)
    for role, given in by_role(models or {}, [PLANNER, ORCHESTRATOR, *team.agents]).items():
        model = resolve(given)
        name = getattr(model, "spec", None) or model.name  # the embedded model's name changes as it loads
        teams[f"{role} on {name}"] = changed(team, models={**team.models, role: model})
    return teams


def _droppable(team: Team) -> list[str]:
    leaders = [
        name for name, agent in team.agents.items() if getattr(agent, "follows", None) not in team.agents
    ]
    return [LEDGERS] * team.limits.ledgers + (leaders if len(leaders) > 1 else [])


def _part_named(team: Team, name: object) -> str:
    parts = [LEDGERS] * team.limits.ledgers + list(team.agents)
    for part in parts:
        if part.casefold() == str(name).strip().casefold():
            return part
    raise UsageError(f"This team has no {name!r} to drop. It has: {', '.join(parts)}.")


def _without(team: Team, part: str) -> Team:
    if part == LEDGERS:
        return changed(team, ledgers=False)
    kept = [
        name for name, agent in team.agents.items() if part not in (name, getattr(agent, "follows", None))
    ]
    if not kept:
        raise UsageError(f"Without {part}, this team would have no agent.")
    if team.agents[part] is team.tools:
        return changed(team, agents=kept, tools=None)
    return changed(team, agents=kept)
