"""Making the network of a stored run again, as far as data can. Its graph and rules are in step 0."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agentkernel.core.errors import Error, SetupError
from agentkernel.models.base import Reply, Request
from agentkernel.network.network import Network
from agentkernel.network.speakers import speaker_from
from agentkernel.safety.faults import Faults


@dataclass(frozen=True)
class _Absent:
    """Holds the place of a model, so that the run can be read and forked."""

    name: str
    context = 8192

    def complete(self, request: Request) -> Reply:
        raise SetupError(f"{self.name} was not stored with the run.")


def network_from(settings: Mapping[str, Any]) -> Network:
    lacks = []

    def speaker(stored: Mapping[str, Any]) -> Any:
        try:
            if stored["spec"]:
                return speaker_from(stored["spec"])
            lacks.append(f"the model {stored['name']}")
        except Error as error:
            lacks.append(f"the model {stored['name']} ({error})")
        return _Absent(stored["name"])

    network = Network(
        model=speaker(settings["model"]),
        models={name: speaker(stored) for name, stored in settings["models"].items()},
        faults=Faults(**settings["faults"]) if settings["faults"] else None,
        **settings["options"],
    )
    network.lacks = list(dict.fromkeys(lacks))
    return network
