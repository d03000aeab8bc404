"""Checks of arguments that every driver makes."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agentkernel.core.errors import UsageError


def whole(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not least <= value <= most:
        span = f", {least} or more" if most == math.inf else f" from {least} to {most:,}"
        raise UsageError(f"{name} must be a whole number{span}, not {value!r}.")
    return int(value)


def seed_list(given: Any, bits: int = 63) -> list[int]:
    """One seed or several, each once."""
    seeds = list(given) if isinstance(given, Iterable) else [given]
    are_whole = all(hasattr(seed, "__index__") and not isinstance(seed, bool) for seed in seeds)
    if not (seeds and are_whole and all(0 <= seed < 2**bits for seed in seeds)):
        raise UsageError(
            f"seeds takes a whole number from 0 to 2**{bits} - 1, or several such as range(3), not {given!r}."
        )
    return list(dict.fromkeys(map(int, seeds)))


def positive(name: str, value: Any) -> float | None:
    if value is not None and (isinstance(value, bool) or not hasattr(value, "__float__") or not value > 0):
        raise UsageError(f"{name} must be a number above 0, not {value!r}.")
    return None if value is None else float(value)


def one_or_several(given: Any) -> list[Any]:
    """An argument that takes one value or a collection of them, as a list. A text is one value."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def workspace_folder(workspace: str | os.PathLike[str] | None) -> Path:
    """The absolute path of a workspace, which must exist. By default it is the current folder."""
    folder = Path(workspace or ".").expanduser().resolve()
    if not folder.is_dir():
        raise UsageError(f"The workspace {folder} is not a folder. Make it, or name another.")
    return folder
