"""A short line about a value, made without running any of the value's own code."""

import types
from typing import Any

from agentkernel.core.secrets import SECRET_NAME, is_secret, redact

_WIDTH = 60
_SEARCHED = 4000  # a key that starts within the line is redacted whole
_SHAPED = {"DataFrame", "Series", "ndarray"}


def summarize(name: str, value: Any) -> str:
    cls = type(value)
    if SECRET_NAME.search(name) or (cls is str and is_secret(name, value[:_SEARCHED])):
        return cls.__name__
    line = redact(_line(value, cls))
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."


def _line(value: Any, cls: type) -> str:
    package = str(cls.__module__).partition(".")[0]
    if cls is str:
        return repr(redact(value[:_SEARCHED]))
    if (
        value is None
        or cls is bool
        or cls is float
        or cls is complex
        or (cls is int and value.bit_length() < 256)
    ):
        return repr(value)
    if any(cls is sized for sized in (list, tuple, dict, set, frozenset, bytes, bytearray)):
        return f"{cls.__name__} of {len(value)}"
    if package in ("numpy", "pandas") and cls.__name__ in _SHAPED:
        return f"{cls.__name__} {' x '.join(map(str, value.shape))}".strip()
    if package == "numpy" and cls.__name__.startswith(("int", "uint", "float", "bool")):
        return str(value)
    if cls is types.FunctionType or cls is types.ModuleType:
        return f"{cls.__name__} {getattr(value, '__name__', '')}"
    return f"class {value.__name__}" if issubclass(cls, type) else cls.__name__
