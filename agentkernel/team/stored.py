"""Making the team of a stored run again, as far as data can."""

from collections.abc import Mapping
from typing import Any

from agentkernel.agents.base import Agent
from agentkernel.core.errors import Error
from agentkernel.engine.roster import BUILT_IN
from agentkernel.engine.stored import StoredSettings
from agentkernel.memory.store import memory_from
from agentkernel.models.stored import Absent
from agentkernel.team.team import Team


def team_from(settings: Mapping[str, Any]) -> Team:
    stored = StoredSettings(settings)
    lacks = stored.lacks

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

    team = stored.driver(
        Team, agents=[agent(name, arguments) for name, arguments in settings["agents"].items()]
    )
    if "memory" in settings:
        try:
            team.memory, team.in_trial = memory_from(settings["memory"]), settings["memory"]["in_trial"]
        except Error as error:
            lacks[f"its memory ({error})"] = "memory"
    return team
