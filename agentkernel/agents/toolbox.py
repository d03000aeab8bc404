"""The tools that an agent offers its model, in a form that serves native calls and text alike.

In text, a call is `{"action": NAME, ...}`, and several are `{"calls": [...]}`. A model with native tools is
sent text instead if its server refuses tools, its chat template cannot show them, it leaves `<tool_call>`
markup in its text, it twice makes no call where it must, or the tools would fill over a third of its
window.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from agentkernel.core.text import one_line
from agentkernel.models.base import MalformedReply, ToolSpec

T = TypeVar("T")
Arguments = dict[str, Any]


@dataclass(frozen=True)
class Toolbox(Generic[T]):
    """`T` is what the agent makes of a valid call."""

    names: Collection[str]
    specs: Callable[[int], Sequence[ToolSpec]]
    """Given a number of tokens, the tools for a native request. A cache misses whenever they change."""
    check: Callable[[str, Arguments], T]
    """For a call of one of `names`. Raises `MalformedReply` if its arguments are wrong."""
    read: Callable[[dict[str, Any]], T]
    """The same for a call in text, which is a JSON object with an `action`."""
    sequential: bool = False
    """Each call of a reply rests on the ones before it, so a failure drops the rest."""
    targets: Callable[[Arguments], Any] = lambda arguments: None
    """JSON that describes what a call's arguments refer to. If it changes first, the call is not run."""

    def checked(self, name: str, arguments: Arguments) -> T:
        if name not in self.names:
            names = one_line(", ".join(self.names), 400)
            raise MalformedReply(f'There is no tool named "{one_line(name, 80)}". Use one of: {names}.')
        return self.check(name, arguments)
