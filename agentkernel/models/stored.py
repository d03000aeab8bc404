"""The settings that a run stores for a model, and a placeholder for one that cannot be rebuilt."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from agentkernel.core.errors import Error, SetupError
from agentkernel.models.base import Reply, Request

T = TypeVar("T")


@dataclass(frozen=True)
class Absent:
    """Holds the place of a model or an agent, so that the run can be read, forked and checked out."""

    name: str
    fault: str = ""
    """Why it could not be made again, if it was stored."""
    context = 8192
    description = ""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.fault})" if self.fault else self.name

    def complete(self, request: Request) -> Reply:
        raise SetupError(f"{self.name} was not stored with the run.")

    def act(self, turn: object) -> str:
        raise SetupError(f"{self.name} was not stored with the run.")


def model_settings(model: Any) -> dict[str, Any]:
    """A model as JSON data. It has `small` only if the model sets that attribute itself."""
    spec = getattr(model, "spec", None)
    size = {"small": bool(model.small)} if hasattr(model, "small") else {}
    return {"spec": spec, "name": spec or model.name, **size}


def model_from(stored: Mapping[str, Any], make: Callable[[str], T]) -> T | Absent:
    try:
        return make(stored["spec"]) if stored["spec"] else Absent(stored["name"])
    except Error as error:
        return Absent(stored["name"], str(error))
