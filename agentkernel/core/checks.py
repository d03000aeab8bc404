"""Checks of arguments that every driver makes."""

import math
from typing import Any

from agentkernel.core.errors import UsageError


def whole(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not least <= value <= most:
        span = f", {least} or more" if most == math.inf else f" from {least} to {most:,}"
        raise UsageError(f"{name} must be a whole number{span}, not {value!r}.")
    return int(value)
