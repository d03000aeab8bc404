"""What a driver's program yields to the engine."""

import json
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar

from agentkernel.core.step import Step
from agentkernel.core.store.chunks import digest

T = TypeVar("T")


@dataclass(frozen=True)
class StepRequest:
    """A request for one step. The program gets the stored step if there is one, and else a new one."""

    kind: str
    agent: str
    make: Callable[[], Step]
    """Does the work. It is not called while stored steps are replayed."""
    key: str = ""
    """A digest of what is asked, by which a replay notices that the program now asks for something else."""
    revise: Callable[[Step, Any], Step] | None = None
    """Gives the step other content, for `fork(replace=...)`. By default its text is swapped."""
    has_next: bool = False
    """The next request belongs with this one, so one `step()` takes both."""
    is_atomic: bool = False
    """An interrupt waits until the step is stored. It is for quick work that must not be done twice."""
    origin: str = ""
    """Where in the user's code it was made."""


Program = Generator[StepRequest, Step, T]
"""It must make the same requests whenever it is given the same steps."""


def key_of(*asked: Any) -> str:
    return digest(json.dumps(asked).encode())[:12]
