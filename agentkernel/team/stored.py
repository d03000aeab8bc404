"""Making the team of a stored run again, as far as data can."""

from collections.abc import Mapping
from typing import Any

from agentkernel.agents.base import Agent
from agentkernel.core.errors import Error
from agentkernel.memory.store import memory_from
from agentkernel.models.base import Model
from agentkernel.models.specs import resolve
from agentkernel.models.stored import Absent, model_from
from agentkernel.safety.budget import Budget
from agentkernel.safety.faults import Faults
from agentkernel.team.roster import BUILT_IN
from agentkernel.team.team import Team
from agentkernel.world.kernel import Share
from agentkernel.world.sandbox import Sandbox, SandboxWorlds


def team_from(settings: Mapping[str, Any]) -> Team:
    lacks = {f"the function given as {name}": name for name in settings["functions"]}

    def model(stored: Mapping[str, Any], argument: str = "model") -> Model:
        if isinstance(made := model_from(stored, resolve), Absent):
            lacks[f"the {argument} {made.label}"] = argument
        return made

    def agent(name: str, arguments: Mapping[str, Any] | None) -> Agent:
        if arguments is None:
            tools = ", ".join(settings.get("tools", ())) if name == "Tools" else ""
            lacks[f"the tools {tools}" if tools else f"the agent {name}"] = "agents"
            return Absent(name)
        try:
            return BUILT_IN[name](**arguments)
        except Error as error:
            lacks[f"the agent {name} ({error})"] = "agents"
            return Absent(name)

    team = Team(
        model(settings["model"]),
        [agent(name, arguments) for name, arguments in settings["agents"].items()],
        models={role: model(stored) for role, stored in settings["models"].items()},
        fallback=settings["fallback"] and model(settings["fallback"], "fallback"),
        share=Share(**settings["share"]),
        budget=Budget(**settings["budget"]),
        faults=Faults(**settings["faults"]) if settings.get("faults") else None,
        **settings["options"],
    )
    if "sandbox" in settings:  # unchecked, so that the run can be read where its code cannot run
        team.sandbox = Sandbox(**settings["sandbox"])
        team.worlds = SandboxWorlds.around(team.worlds, team.sandbox)
    if "memory" in settings:
        try:
            team.memory, team.in_trial = memory_from(settings["memory"]), settings["memory"]["in_trial"]
        except Error as error:
            lacks[f"its memory ({error})"] = "memory"
    team.lacks = lacks
    return team
