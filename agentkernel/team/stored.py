"""Making the team of a stored run again, as far as data can."""

from collections.abc import Mapping
from typing import Any

from agentkernel.core.errors import Error
from agentkernel.engine.stored import StoredSettings
from agentkernel.memory.store import memory_from
from agentkernel.team.team import Team


def team_from(settings: Mapping[str, Any]) -> Team:
    stored = StoredSettings(settings)
    stored.lacks |= {f"the class given as {name}": name for name in settings.get("classes", ())}
    team = stored.driver(Team, agents=stored.agents())
    if "memory" in settings:
        try:
            team.memory, team.in_trial = memory_from(settings["memory"]), settings["memory"]["in_trial"]
        except Error as error:
            stored.lacks[f"its memory ({error})"] = "memory"
    return team
