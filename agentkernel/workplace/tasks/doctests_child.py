"""The script that `doctests` gives to `run_job`. It imports nothing of the package."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def run(parts: list[list[str]]) -> Iterator[str]:
    """For each part, a JSON list with the result of each of its examples."""
    sys.path.append(str(Path.cwd()))
    for sources in parts:
        variables: dict[str, Any] = {}
        yield json.dumps([_result(source, variables) for source in sources])


def _result(source: str, variables: dict[str, Any]) -> str:
    try:
        code = compile(source, "<test>", "eval")
    except SyntaxError:
        code = compile(source, "<test>", "exec")
    try:
        return repr(eval(code, variables))
    except BaseException as error:  # noqa: BLE001
        return f"raises {type(error).__name__}"
