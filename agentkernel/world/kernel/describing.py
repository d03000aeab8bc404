"""Variables in a few words each. Nothing here calls the code of a value that it does not know."""

import inspect
import re
import reprlib
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from agentkernel.core.secrets import HIDDEN, SECRET_NAME, redact
from agentkernel.core.text import counted, fit, one_line, tokens
from agentkernel.world.kernel.notebook import current_shell

_SAMPLE_ROWS = 5000
_MOST_CATEGORIES = 6
_NAMES_LISTED = 40
_SCALARS = (str, bytes, int, float, complex, bool, type(None))
_CONTAINERS = (list, tuple, set, frozenset, dict)


def users_names(namespace: Mapping[str, Any]) -> list[str]:
    shell = current_shell()
    hidden = shell.user_ns_hidden if shell else {}
    return [
        name
        for name, value in list(namespace.items())
        if isinstance(name, str) and not name.startswith("_")
        if not (name in hidden and hidden[name] is value)
        if not issubclass(type(value), ModuleType) and not _is_imported(value) and not _is_ours(value)
    ]


def mentions(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def is_table(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and issubclass(type(value), pandas.DataFrame)


def describe(namespace: Mapping[str, Any], names: Sequence[str], task: str, values: bool, limit: int) -> str:
    lines = []
    for position, name in enumerate(names):
        share = limit * 2 // 3 if position < len(names) - 1 else limit
        if share < 30:
            rest = names[position:]
            more = f" and {len(rest) - _NAMES_LISTED} more" if len(rest) > _NAMES_LISTED else ""
            lines.append(fit(f"Also: {', '.join(rest[:_NAMES_LISTED])}{more}", max(limit, 30)))
            break
        if name not in namespace:
            continue
        text = type(namespace[name]).__name__
        with suppress(Exception):  # one odd value must not keep the task from starting
            text = _describe(namespace[name], task, values and not SECRET_NAME.search(name), share)
        lines.append(fit(redact(f"{name}: {text}"), share))
        limit -= tokens(lines[-1])
    return "\n".join(lines)


def _describe(value: Any, task: str, values: bool, limit: int) -> str:
    kind = type(value).__name__
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
    if is_table(value):
        return _table(value, task, values, limit)
    if pandas and issubclass(type(value), pandas.Series):
        shown = values and not SECRET_NAME.search(str(value.name))
        return f"pandas Series, {counted(len(value), 'row')}, {_column(value, task.casefold(), shown)}"
    if numpy and issubclass(type(value), numpy.ndarray):
        return f"numpy array of {value.dtype}, shape {value.shape}"
    if numpy and issubclass(type(value), numpy.generic):
        value = value.item()
    if type(value) in _SCALARS:
        return f"{kind} = {_short(value)}" if values else kind
    if type(value) in _CONTAINERS:
        return f"{kind} of {counted(len(value), 'item')}" + (f" = {_short(value)}" if values else "")
    if type(value) is FunctionType:
        parameters = ", ".join(inspect.signature(value).parameters)
        return f"function({parameters}) {one_line(value.__doc__ or '', 80)}".rstrip()
    return "class" if issubclass(type(value), type) else f"{type(value).__module__.split('.')[0]}.{kind}"


def _table(table: Any, task: str, values: bool, limit: int) -> str:
    head = f"pandas DataFrame, {counted(len(table), 'row')}"
    if any(table.index.names):
        head += f", indexed by {', '.join(map(str, table.index.names))}"
    labels, words = list(table.columns), task.casefold()
    named_first = sorted(range(len(labels)), key=lambda i: not mentions(words, str(labels[i]).casefold()))
    lines = {}
    limit -= tokens(head) + 20
    for position in named_first:
        label = labels[position]
        shown = values and not SECRET_NAME.search(str(label))
        name = label if str(label).isidentifier() else repr(label)
        line = f" {name}: {_column(table.iloc[:, position], words, shown)}"
        if (limit := limit - tokens(line)) < 0:
            break
        lines[position] = line
    more = [f" and {len(labels) - len(lines):,} more columns"] if len(lines) < len(labels) else []
    return "\n".join([f"{head}, with columns", *(lines[position] for position in sorted(lines)), *more])


def _column(column: Any, task: str, values: bool) -> str:
    """An example value where that is allowed, as it shows the type and more."""
    if not values or (present := column.iloc[:_SAMPLE_ROWS].dropna()).empty:
        return str(column.dtype)
    first = present.iloc[:1].tolist()[0]
    if column.dtype.kind in "mM":
        return f"{column.dtype} {first}, ..."
    shown: list[Any] = [float(f"{first:.5g}") if type(first) is float else first]
    with suppress(TypeError):  # lists cannot be told apart
        distinct = present.unique().tolist()
        if len(distinct) <= 2 and len(column) <= _SAMPLE_ROWS:
            return ", ".join(map(_short, distinct))
        # A filter needs the exact spelling. Any more values, and a small model filters on one of those.
        named = [item for item in distinct if type(item) is str and len(item) > 2 and item.casefold() in task]
        shown = named[:_MOST_CATEGORIES] or shown
    return f"{', '.join(map(_short, shown))}, ..."


class _Short(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxdict = 2, 60, 8

    def repr_str(self, x: str, level: int) -> str:
        return super().repr_str(redact(x[:2000]), level)  # before a key loses its middle, and its shape

    def repr_dict(self, x: dict[Any, Any], level: int) -> str:
        shown = {}
        for key, item in x.items():
            shown[key] = HIDDEN if isinstance(key, str) and SECRET_NAME.search(key) else item
            if len(shown) > self.maxdict:
                break
        return super().repr_dict(shown, level)

    def repr_instance(self, x: object, level: int) -> str:
        if type(x) is bytes:
            return f"<{counted(len(x), 'byte')}>"
        return repr(x) if type(x) in _SCALARS else f"<{type(x).__name__}>"


_short = _Short().repr


def _is_imported(value: object) -> bool:
    if not issubclass(type(value), type | FunctionType | BuiltinFunctionType):
        return False
    return getattr(value, "__module__", None) not in ("__main__", "builtins", None)


def _is_ours(value: object) -> bool:
    return str(type(value).__module__).startswith("agentkernel.")
