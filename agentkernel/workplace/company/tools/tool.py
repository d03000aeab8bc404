"""Wraps a function of a `ToolContext` as a tool that acts on the company of whichever run calls it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

from agentkernel.agents.base import Report, Turn
from agentkernel.agents.details import TurnDetails
from agentkernel.agents.tools import Tool
from agentkernel.agents.tools.offer import Arguments
from agentkernel.core.errors import UsageError
from agentkernel.core.parts import Part
from agentkernel.core.store.chunks import Chunks
from agentkernel.core.text import shorten
from agentkernel.workplace.company import checks
from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.part import NAME, CompanyPart
from agentkernel.workplace.company.tools import code, documents, messages, tickets
from agentkernel.workplace.company.tools.context import ToolContext

Brings = Callable[[Chunks, Path], dict[str, Part]]

MAX_RESULT = 20_000
_BY_SERVICE: dict[str, Sequence[Callable[..., str]]] = {
    **messages.TOOLS,
    **documents.TOOLS,
    **tickets.TOOLS,
    **code.TOOLS,
}
_BY_NAME = {function.__name__: function for functions in _BY_SERVICE.values() for function in functions}


class CompanyTool(Tool):
    def __init__(self, name: str, login: str, brings: Brings | None = None) -> None:
        super().__init__(partial(_BY_NAME[name], context=None), name=name)
        self.login = login
        self.brings = brings

    def __reduce__(self) -> tuple[Any, ...]:
        return CompanyTool, (self.name, self.login, self.brings)

    def use(self, context: ToolContext, arguments: Arguments) -> str:
        from pydantic import ValidationError

        try:
            checked = self._adapter.validate_python(arguments)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            raise ServiceError(f"Wrong arguments for {self.name}. {'; '.join(problems)}.") from None
        return shorten(self._function(**checked, context=context), MAX_RESULT)

    def _call(self, arguments: Arguments, turn: Turn) -> Report:
        context = ToolContext(cast(CompanyPart, turn.part(NAME)).company.login(self.login), turn.workspace)
        details: TurnDetails = {}
        try:
            text = self.use(context, arguments)
        except ServiceError as error:
            text = details["error"] = f"Error {error.status}: {error}"
        except OSError as error:
            text = details["error"] = f"The workspace refused it: {error.strerror}."
        return Report(text, not details, details=details | {"wrote": context.wrote})


def tools_for(login: str, services: Iterable[str] | None = None, brings: Brings | None = None) -> list[Tool]:
    """Return the tools for `services`, which names services or single tools. `None` is all of them."""
    names: list[str] = []
    for name in _BY_SERVICE if services is None else checks.several(services, "services"):
        if name not in _BY_SERVICE and name not in _BY_NAME:
            raise UsageError(f"There is no service or tool {name!r}. The services: {', '.join(_BY_SERVICE)}.")
        names += [function.__name__ for function in _BY_SERVICE[name]] if name in _BY_SERVICE else [name]
    return [CompanyTool(name, login, brings) for name in dict.fromkeys(names)]


def tool_named(name: str, login: str) -> CompanyTool:
    if name not in _BY_NAME:
        raise checks.missing("tool", name, _BY_NAME)
    return CompanyTool(name, login)
