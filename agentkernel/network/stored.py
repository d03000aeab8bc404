"""Making the network of a stored run again, as far as data can. Its graph and rules are in step 0."""

from collections.abc import Mapping
from typing import Any

from agentkernel.core.errors import Error
from agentkernel.models.absent import Absent
from agentkernel.network.network import Network
from agentkernel.network.speakers import speaker_from
from agentkernel.safety.faults import Faults


def network_from(settings: Mapping[str, Any]) -> Network:
    lacks = []

    def speaker(stored: Mapping[str, Any]) -> Any:
        try:
            if stored["spec"]:
                return speaker_from(stored["spec"])
            lacks.append(f"the model {stored['name']}")
        except Error as error:
            lacks.append(f"the model {stored['name']} ({error})")
        return Absent(stored["name"])

    network = Network(
        model=speaker(settings["model"]),
        models={name: speaker(stored) for name, stored in settings["models"].items()},
        faults=Faults(**settings["faults"]) if settings["faults"] else None,
        **settings["options"],
    )
    network.lacks = list(dict.fromkeys(lacks))
    return network
