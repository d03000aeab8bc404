"""Variables in a few words each. Nothing here calls the code of a value that it does not know."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any

from agentkernel.core.credentials.names import COLLECTION_NAME
from agentkernel.core.secrets import is_secret, redact
from agentkernel.core.text import counted, fit, one_line, tokens
from agentkernel.world.kernel import schemas, tables
from agentkernel.world.kernel.values import SCALARS, listed, names_a_secret, short

_ROOM_FOR_NAMES = 100
_CONTAINERS = (list, tuple, set, frozenset, dict)


def describe(namespace: Mapping[str, Any], names: Sequence[str], task: str, values: bool, limit: int) -> str:
    """A line for each variable, or for each column of a table. `values` adds contents, but no credentials."""
    lines = []
    for position, name in enumerate(names):
        share = limit * 2 // 3 if position < len(names) - 1 else limit
        rest = names[position:]
        if share < max(30, min(len(rest) * 3, _ROOM_FOR_NAMES)) and (share < 30 or not values):
            lines.append(f"And {len(rest)} more: {listed(rest, max(limit - 8, 20))}")
            break
        if name not in namespace:
            continue
        text = type(namespace[name]).__name__
        with suppress(Exception):  # one odd value must not keep the task from starting
            text = _describe(name, namespace[name], task, values and not names_a_secret(name), share)
        lines.append(fit(redact(f"{name}: {text}"), share))
        limit -= tokens(lines[-1])
    return "\n".join(lines)


def holds_credentials(name: str, value: object) -> bool:
    """Whether printing a variable could show a credential."""
    with suppress(Exception):
        table = tables.as_table(value)
        return not table.may_show(name, is_named=False) if table else is_secret(name, value)
    return True


def _describe(name: str, value: Any, task: str, values: bool, limit: int) -> str:
    kind = type(value).__name__
    if tables.is_a(value, "numpy", "generic"):
        value = value.item()
    if type(value) in SCALARS:
        return f"{kind} = {short(value, name)}" if values else kind
    if type(value) in _CONTAINERS:
        shown = values and not COLLECTION_NAME.search(name)
        return f"{kind} of {counted(len(value), 'item')}" + (f" = {short(value, name)}" if shown else "")
    if type(value) is FunctionType:
        parameters = ", ".join(inspect.signature(value).parameters)
        return f"function({parameters}) {one_line(redact(value.__doc__ or ''), 80)}".rstrip()
    if tables.is_a(value, "numpy", "ndarray"):
        return f"numpy array of {value.dtype}, shape {value.shape}"
    if table := tables.as_table(value):
        if tables.is_table(value):
            return tables.describe_table(name, table, task, values, limit)
        return tables.describe_series(name, table, task, values)
    if schema := schemas.schema_of(value, may_connect=values):
        return schema.text(task, limit)
    return "class" if issubclass(type(value), type) else f"{type(value).__module__.split('.')[0]}.{kind}"
