"""The stand-in for a model that a stored run could not keep, such as a scripted one."""

from dataclasses import dataclass

from agentkernel.core.errors import SetupError
from agentkernel.models.base import Reply, Request


@dataclass(frozen=True)
class Absent:
    """Holds the place of a model, so that the run can be read, forked and checked out."""

    name: str
    context = 8192

    def complete(self, request: Request) -> Reply:
        raise SetupError(f"{self.name} was not stored with the run.")
