"""`@ak.driver`."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.engine.functions.driver import FunctionDriver
from agentkernel.engine.functions.stored import register
from agentkernel.engine.options import AgentOptions, snapshots_option

_RESERVED = ("model", "models", "budget", "ask", "snapshots", "sandbox", "share")
_SHARED = {*inspect.signature(AgentOptions).parameters, "tools"}


def driver(function: Callable[..., Any]) -> Callable[..., FunctionDriver]:
    """Make a generator function into a driver, whose runs can be stepped, forked, resumed and evaluated.

    Calling the result gives the driver. It takes the function's parameters after `ctx`, and those that
    all drivers share, such as `model` and `budget`. docs/extending.md describes `ctx`.
    """
    is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    if not inspect.isfunction(function) or is_async or not inspect.signature(function).parameters:
        raise UsageError("@ak.driver goes on a plain function whose first parameter is ctx.")
    name, signature = function.__name__, inspect.signature(function)
    own = list(signature.parameters)[1:]
    if taken := [each for each in own if each in _RESERVED]:
        raise UsageError(
            f"Every driver already takes {taken[0]}. Give that parameter of {name} another name."
        )
    identity = register(function)

    @wraps(function)
    def make(*args: Any, **keywords: Any) -> FunctionDriver:
        shared = {key: keywords.pop(key) for key in list(keywords) if key in _SHARED and key not in own}
        try:
            signature.bind(None, *args, **keywords)
        except TypeError as error:
            takes = ", ".join(dict.fromkeys([*own, *_RESERVED, "sampling"]))
            raise UsageError(f"{name}() cannot be called so: {error}. It takes {takes}.") from None
        inherited = _options_of_first_driver([*args, *keywords.values()])
        return FunctionDriver(function, name, identity, args, keywords, **inherited | shared)

    vars(make)["makes_driver"] = True
    return make


def as_driver(value: Any, model: Any = None) -> Any:
    """`value`, or its driver with the default arguments if it is an `@ak.driver` function."""
    return value(model=model) if inspect.isfunction(value) and hasattr(value, "makes_driver") else value


def _options_of_first_driver(values: Sequence[Any]) -> dict[str, Any]:
    """A function that is given a driver to run has that driver's model and kind of world by default."""
    inner = next((each for each in values if isinstance(each, AgentOptions)), None)
    if inner is None:
        return {}
    return {
        "model": inner.model,
        "snapshots": snapshots_option(inner.worlds),
        "share": inner.share,
        "sandbox": inner.sandbox or False,
    }
