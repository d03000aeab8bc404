"""Turns a value into code that recreates it, with a data file if it is large. It never uses pickle."""

import datetime
import inspect
import io
import json
import math
import random
import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path, PurePath
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd

from agentkernel.core.secrets import SECRET_NAME, redact, redact_source
from agentkernel.notebook.export.frames import stored_frame, texts_in

MAX_BYTES = 500_000_000
_MAX_INLINE = 2_000
_LONG = 200
_ALIASES = {"pandas": "pd", "numpy": "np"}
_TIMES = (datetime.date, datetime.datetime, datetime.time, datetime.timedelta)
_SECRET = "seems to hold a secret"


class NotExportable(Exception):
    """A value cannot be exported. The message is worded to follow a variable's name."""


class Writer:
    def __init__(self, folder: str, is_taken: Callable[[str, str], bool]) -> None:
        self.files: dict[str, bytes] = {}
        self._folder = folder
        self._is_taken = is_taken
        self._modules: dict[str, str] = {}

    @property
    def imports(self) -> list[str]:
        return [f"import {name}" + f" as {alias}" * (alias != name) for name, alias in self._modules.items()]

    def assignment(self, name: str, value: Any) -> str:
        if definition := _import_of(name, value) or _definition_of(name, value):
            return definition
        if type(value) in (pd.DataFrame, pd.Series):
            return f"{name} = {self._table(name, value)}"
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return f"{name} = {self._array(name, value)}"
        return f"{name} = {self._data(name, value)}"

    def random_state(self, module: str) -> str:
        """The line that puts a global generator in its present state."""
        if module == "random":
            return f"{self._module('random')}.setstate({self._data('random_state', random.getstate())})"
        state: Any = np.random.get_state(legacy=False)
        if state["bit_generator"] != "MT19937":
            raise NotExportable("is not NumPy's usual generator")
        state["state"]["key"] = state["state"]["key"].tolist()
        return f"{self._module('numpy')}.random.set_state({self._data('numpy_random_state', state)})"

    def _table(self, name: str, table: Any) -> str:
        is_series = type(table) is pd.Series
        frame = table.to_frame("values") if is_series else table
        _require_size(int(frame.memory_usage(deep=True).sum()))
        labels = [table.name] if is_series else frame.columns
        cells = "\n".join(texts_in(frame))
        if redact(cells) != cells or any(SECRET_NAME.search(str(label)) for label in labels):
            raise NotExportable(_SECRET)
        ending = f"['values'].rename({self._literal(table.name)})" if is_series else ""
        if (stored := stored_frame(frame)) is None:
            raise NotExportable("does not come back the same from CSV, Parquet or JSON")
        options = "".join(f", {key}={value!r}" for key, value in stored.options.items())
        path = self._file(name, stored.format, stored.data)
        return f"{self._module('pandas')}.read_{stored.format}({path}{options}){ending}"

    def _array(self, name: str, array: Any) -> str:
        _require_size(array.nbytes)
        if array.dtype.kind in "SU" and redact(texts := array.ravel().astype(str).tolist()) != texts:
            raise NotExportable(_SECRET)
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        return f"{self._module('numpy')}.load({self._file(name, 'npy', buffer.getvalue())})"

    def _data(self, name: str, value: Any) -> str:
        modules = set[str]()
        try:
            source = self._literal(value, modules)
        except RecursionError:
            raise NotExportable("holds itself, or is nested too deep") from None
        _require_size(len(source))
        if redact_source(source) != source:
            raise NotExportable(_SECRET)
        if len(source) <= (_MAX_INLINE if modules else _LONG):
            return source
        if text := _as_json(value):
            reader, path = f"{self._module('json')}.loads", self._file(name, "json", text.encode())
        elif not modules:
            reader, path = f"{self._module('ast')}.literal_eval", self._file(name, "txt", source.encode())
        else:
            return source  # only code can spell it
        return f"{reader}({self._module('pathlib')}.Path({path}).read_text('utf-8'))"

    def _literal(self, value: Any, modules: set[str] | None = None) -> str:
        """Return the value as a Python expression, and add the modules that it needs to `modules`."""

        def inner(item: Any) -> str:
            return self._literal(item, modules)

        def of(module: str) -> str:
            if modules is not None:
                modules.add(module)
            return self._module(module)

        kind = type(value)
        if kind is float and not math.isfinite(value):
            return f"{'-' * (value < 0)}{of('math')}.{abs(value)}"
        if kind is int and value.bit_length() > 4000:
            return hex(value)  # Python refuses to spell it in decimal
        if value is None or kind in (bool, int, float, complex, str, bytes):
            return repr(value)
        if kind is dict:
            return "{" + ", ".join(f"{inner(key)}: {inner(item)}" for key, item in value.items()) + "}"
        if kind in (list, tuple, set):
            items = ", ".join(map(inner, value))
            if kind is tuple:
                return f"({items}{',' * (len(value) == 1)})"
            return f"[{items}]" if kind is list else f"{{{items}}}" if value else "set()"
        if kind in _TIMES and getattr(value, "tzinfo", None) in (None, datetime.UTC):
            return repr(value).replace("datetime.", f"{of('datetime')}.")
        if kind is Decimal:
            return f"{of('decimal')}.{value!r}"
        if isinstance(value, PurePath) and kind is type(Path()):
            return f"{of('pathlib')}.Path({value.as_posix()!r})"
        if kind is pd.Timestamp:
            return f"{of('pandas')}.Timestamp({value.isoformat()!r}, tz={value.tz and str(value.tz)!r})"
        if isinstance(value, np.generic) and value.dtype.kind in "biuf" and value.itemsize <= 8:
            return f"{of('numpy')}.{'bool_' if value.dtype == bool else value.dtype}({inner(value.item())})"
        raise NotExportable(f"is or holds a {kind.__name__}, which has no plain form")

    def _module(self, module: str) -> str:
        """The name by which the notebook has `module`, clear of the run's own variables."""
        if module not in self._modules:
            alias = _ALIASES.get(module, module)
            self._modules[module] = f"_{alias}" if self._is_taken(alias, module) else alias
        return self._modules[module]

    def _file(self, name: str, suffix: str, data: bytes) -> str:
        file, count = f"{name}.{suffix}", 1
        while file.casefold() in map(str.casefold, self.files):
            count += 1
            file = f"{name}-{count}.{suffix}"
        self.files[file] = data
        return repr(f"{self._folder}/{file}")


def _require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise NotExportable(f"is larger than {MAX_BYTES // 10**6} MB")


def _as_json(value: Any) -> str | None:
    try:
        text = json.dumps(value)
    except TypeError:
        return None
    return text if repr(json.loads(text)) == repr(value) else None


def _import_of(name: str, value: Any) -> str | None:
    if not (inspect.isclass(value) or inspect.isroutine(value) or isinstance(value, np.ufunc)):
        return None
    own, parts = getattr(value, "__name__", ""), str(getattr(value, "__module__", None) or "numpy").split(".")
    # The shortest way to it is the public one.
    for module in (".".join(parts[:length]) for length in range(1, len(parts) + 1)):
        if module != "__main__" and getattr(sys.modules.get(module), own, None) is value:
            return f"from {module} import {own}" + f" as {name}" * (own != name)
    return None


def _definition_of(name: str, value: Any) -> str | None:
    """The source of a plain function, while this process still has the cell that defined it."""
    if type(value) is not FunctionType or value.__closure__ or value.__name__ != name:
        return None
    try:
        source = inspect.getsource(value).rstrip()
        constants = compile(source, "", "exec").co_consts
    except (OSError, SyntaxError):
        return None
    # A cell's number, and so its file name, can have come to mean another cell.
    is_same = any(
        inspect.iscode(code) and _code_signature(code) == _code_signature(value.__code__)
        for code in constants
    )
    return source if is_same and source.startswith("def ") and redact_source(source) == source else None


def _code_signature(code: Any) -> object:
    constants = [_code_signature(each) if inspect.iscode(each) else each for each in code.co_consts]
    return code.co_name, code.co_names, code.co_varnames, constants
