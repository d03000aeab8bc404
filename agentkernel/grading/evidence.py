"""Calls a user's check or scorer, passing arguments by the names of its parameters."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from agentkernel.core.errors import UsageError

Evidence = Mapping[str, Callable[[], Any]]
"""For each name, a function that makes its value. It is called only if a check asks for that name."""

_BY_POSITION = ("answer", "expected")


def call(function: Callable[..., Any], evidence: Evidence) -> Any:
    """Call `function` with the evidence that it names.

    Other required parameters get the answer, and then what is expected.
    """
    by_position, by_name = [], {}
    for parameter, name in wants(function, evidence):
        value = evidence[name]() if name else None
        if value is None and parameter.default is not parameter.empty:
            value = parameter.default
        if parameter.kind is parameter.KEYWORD_ONLY:
            by_name[parameter.name] = value
        else:
            by_position.append(value)
    return function(*by_position, **by_name)


def wants(function: Callable[..., Any], names: Collection[str]) -> list[tuple[inspect.Parameter, str | None]]:
    """Map each parameter to the evidence that it gets, if any. Raises if the function could not be called."""
    try:
        listed = list(inspect.signature(function).parameters.values())
    except ValueError:  # a built-in, such as bool
        listed = [inspect.Parameter("answer", inspect.Parameter.POSITIONAL_ONLY)]
    bound = function.keywords if isinstance(function, partial) else {}
    parameters = [
        p for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in bound
    ]
    spare = [name for name in _BY_POSITION if name in names and all(p.name != name for p in parameters)]
    wanted: list[tuple[inspect.Parameter, str | None]] = []
    for parameter in parameters:
        if parameter.name in names:
            wanted.append((parameter, parameter.name))
        elif parameter.default is not parameter.empty:
            wanted.append((parameter, None))
        elif spare and parameter.kind is not parameter.KEYWORD_ONLY:
            wanted.append((parameter, spare.pop(0)))
        else:
            raise UsageError(
                f"{name_of(function)} asks for {parameter.name!r}, which is not on offer. "
                f"Name its parameters after what it needs: {', '.join(names)}."
            )
    return wanted


def name_of(function: object) -> str:
    inner = function.func if isinstance(function, partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__))
