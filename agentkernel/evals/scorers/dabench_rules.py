"""DABench's closed-form answers (arXiv 2401.05507): values tagged as @name[value]."""

import re
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.evals.scorers.gaia_rules import as_float

_TAG = re.compile(r"@(\w+)\[(.*?)\]")


def dabench(answer: Any, expected: Any) -> bool:
    """Pass if every labelled value is right.

    `expected` is a list of [name, value], a dict, or a text of tags.
    """
    return all(marks(answer, expected).values())


def marks(answer: Any, expected: Any) -> dict[str, bool]:
    """For each labelled name, whether the answer's value is right. If a name repeats, the last counts."""
    said = dict(_TAG.findall(str(answer)))
    return {name: name in said and _same(said[name], value) for name, value in labels(expected).items()}


def labels(expected: Any) -> dict[str, str]:
    pairs = _TAG.findall(expected) if isinstance(expected, str) else expected
    pairs = list(pairs.items()) if isinstance(pairs, dict) else pairs
    is_list = isinstance(pairs, list | tuple) and pairs
    if not (is_list and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs)):
        raise UsageError(f"DABench's labels are pairs such as [['mean', '1.5']], or tags, not {expected!r}.")
    return {str(name): str(value) for name, value in pairs}


def _same(said: str, label: str) -> bool:
    one, other = as_float(said), as_float(label)
    return said == label or (one is not None and other is not None and abs(one - other) < 1e-6)
