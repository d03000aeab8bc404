"""Variables in a few words each. Nothing here calls the code of a value that it does not know."""

import inspect
import re
import reprlib
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from agentkernel.core.credentials.names import COLLECTION_NAME, LOGIN_NAME, is_plain
from agentkernel.core.credentials.values import credentials, texts
from agentkernel.core.secrets import HIDDEN, SECRET_NAME, hide_words, redact
from agentkernel.core.text import counted, fit, one_line, tokens
from agentkernel.world.kernel.notebook import current_shell

_SAMPLE_ROWS = 5000
_MAX_CATEGORIES = 6
_NAMES_LISTED = 40
_CHECKED_ROWS = 20
_PIN = re.compile(r"(?i)(^|_)(pin|otp|cvv)$")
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
    """A line for each variable, or for each column of a table. `values` adds contents, but no credentials."""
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
            text = _describe(name, namespace[name], task, values and not _names_a_secret(name), share)
        lines.append(fit(redact(f"{name}: {text}"), share))
        limit -= tokens(lines[-1])
    return "\n".join(lines)


def _describe(name: str, value: Any, task: str, values: bool, limit: int) -> str:
    kind = type(value).__name__
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
    if is_table(value):
        is_named = mentions(task, name)
        return _table(value, task, values and _may_show(name, value, is_named), is_named, limit)
    if pandas and issubclass(type(value), pandas.Series):
        shown = values and _may_show(name, value.to_frame(), is_named=False)
        return f"pandas Series, {counted(len(value), 'row')}, {_column(value, task.casefold(), shown, True)}"
    if numpy and issubclass(type(value), numpy.ndarray):
        return f"numpy array of {value.dtype}, shape {value.shape}"
    if numpy and issubclass(type(value), numpy.generic):
        value = value.item()
    if type(value) in _SCALARS:
        return f"{kind} = {_short(value, name)}" if values else kind
    if type(value) in _CONTAINERS:
        shown = values and not COLLECTION_NAME.search(name)
        return f"{kind} of {counted(len(value), 'item')}" + (f" = {_short(value, name)}" if shown else "")
    if type(value) is FunctionType:
        parameters = ", ".join(inspect.signature(value).parameters)
        return f"function({parameters}) {one_line(redact(value.__doc__ or ''), 80)}".rstrip()
    return "class" if issubclass(type(value), type) else f"{type(value).__module__.split('.')[0]}.{kind}"


def _table(table: Any, task: str, values: bool, is_named: bool, limit: int) -> str:
    head = f"pandas DataFrame, {counted(len(table), 'row')}"
    if any(table.index.names):
        head += f", indexed by {', '.join(map(str, table.index.names))}"
    labels, words = list(table.columns), task.casefold()
    named_first = sorted(range(len(labels)), key=lambda i: not mentions(words, str(labels[i]).casefold()))
    lines = {}
    limit -= tokens(head) + 20
    for position in named_first:
        label, column = labels[position], table.iloc[:, position]
        shown = values and not _holds_credentials(column)
        name = label if str(label).isidentifier() else repr(label)
        is_wanted = is_named or (type(label) is str and mentions(words, label.casefold()))
        line = f" {name}: {_column(column, words, shown, is_wanted)}"
        if (limit := limit - tokens(line)) < 0:
            break
        lines[position] = line
    more = [f" and {len(labels) - len(lines):,} more columns"] if len(lines) < len(labels) else []
    return "\n".join([f"{head}, with columns", *(lines[position] for position in sorted(lines)), *more])


def _may_show(name: str, table: Any, is_named: bool) -> bool:
    """False for settings with a credential in them, and for logins that the task is not about."""
    if COLLECTION_NAME.search(name) or LOGIN_NAME.search(name):
        return False
    if len(table) <= _CHECKED_ROWS and table.shape[1] <= 3:
        labels = [*table.index, *(table.iloc[:, 0] if table.shape[1] > 1 else ())]
        if any(type(label) is str and SECRET_NAME.search(label[-60:]) for label in labels):
            return False
    columns = (table.iloc[:, at] for at, dtype in enumerate(table.dtypes.iloc[:100]) if dtype.kind in "OU")
    return is_named or not any(map(_holds_credentials, columns))


def _holds_credentials(column: Any) -> bool:
    label = str(column.name)
    if _names_a_secret(label) and not label.lower().endswith("token"):  # which may be a word of a text
        return True
    sample = column.iloc[:_SAMPLE_ROWS].dropna().iloc[:_CHECKED_ROWS] if column.dtype.kind in "OU" else ()
    return any(credentials(label, item[:2000]) for item in sample if type(item) is str)


def _names_a_secret(name: str) -> bool:
    return bool(SECRET_NAME.search(name) or _PIN.search(name))


def _column(column: Any, task: str, values: bool, is_named: bool) -> str:
    """An example value where that is allowed, as it shows the type and more.

    Unless the task names the column or its table, an example that could be a password is left out.
    """
    if not values or (present := column.iloc[:_SAMPLE_ROWS].dropna()).empty:
        return str(column.dtype)
    first = present.iloc[:1].tolist()[0]
    if column.dtype.kind in "mM":
        return f"{column.dtype} {first}, ..."
    shown: list[Any] = [float(f"{first:.5g}") if type(first) is float else first]
    ending = ", ..."
    with suppress(TypeError):  # lists cannot be told apart
        distinct = present.unique().tolist()
        # A filter needs the exact spelling. Any more values, and a small model filters on one of those.
        named = [item for item in distinct if type(item) is str and len(item) > 2 and item.casefold() in task]
        if len(distinct) <= 2 and len(column) <= _SAMPLE_ROWS:
            shown, ending = distinct, ""
        elif named:
            shown, is_named = named[:_MAX_CATEGORIES], True
    if not is_named and not all(is_plain(text) for _, text in texts("", shown, of_large=True)):
        return str(column.dtype)
    return ", ".join(map(_short, shown)) + ending


def _short(value: object, name: str = "") -> str:
    found = texts(name, value, of_large=True)
    return _Short({credential.text for text in found for credential in credentials(*text)}).repr(value)


class _Short(reprlib.Repr):
    def __init__(self, hidden: Collection[str]) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxdict = 2, 60, 8
        self._hidden = hidden

    def repr_str(self, x: str, level: int) -> str:
        # Before a key loses its middle, and its shape.
        return super().repr_str(redact(hide_words(x[:4000], self._hidden)[:2000]), level)

    def repr_dict(self, x: dict[Any, Any], level: int) -> str:
        shown = {}
        for key, item in x.items():
            is_hidden = type(key) is str and (_names_a_secret(key) or COLLECTION_NAME.search(key))
            shown[key] = HIDDEN if is_hidden else item
            if len(shown) > self.maxdict:
                break
        return super().repr_dict(shown, level)

    def repr_instance(self, x: object, level: int) -> str:
        if type(x) is bytes:
            return f"<{counted(len(x), 'byte')}>"
        return repr(x) if type(x) in _SCALARS else f"<{type(x).__name__}>"


def _is_imported(value: object) -> bool:
    if not issubclass(type(value), type | FunctionType | BuiltinFunctionType):
        return False
    return getattr(value, "__module__", None) not in ("__main__", "builtins", None)


def _is_ours(value: object) -> bool:
    return str(type(value).__module__).startswith("agentkernel.")
