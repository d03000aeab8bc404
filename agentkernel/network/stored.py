"""Making the network of a stored run again, as far as data can. Its graph and rules are in step 0."""

from collections.abc import Mapping
from typing import Any

from agentkernel.models.stored import Absent, model_from
from agentkernel.network.network import Network
from agentkernel.network.speakers import speaker_from
from agentkernel.safety.faults import Faults


def network_from(settings: Mapping[str, Any]) -> Network:
    lacks = []

    def speaker(stored: Mapping[str, Any]) -> Any:
        if isinstance(made := model_from(stored, speaker_from), Absent):
            lacks.append(f"the model {made.label}")
        return made

    network = Network(
        model=speaker(settings["model"]),
        models={name: speaker(stored) for name, stored in settings["models"].items()},
        faults=Faults(**settings["faults"]) if settings["faults"] else None,
        **settings["options"],
    )
    network.lacks = list(dict.fromkeys(lacks))
    return network
