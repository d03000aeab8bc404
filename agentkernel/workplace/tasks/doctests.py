"""Runs hidden tests, written as doctests, on code that may try to cheat.

The code's process is sent each example's source, and never its expected value. Its results are compared
here, so that nothing it does to its own process can pass a test.
"""

import ast
import doctest
import json
from collections.abc import Mapping
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from agentkernel.grading import Score
from agentkernel.workplace.tasks.definition import CATALOGUE
from agentkernel.world.sandbox.job import run_job

CPU_SECONDS = 10

_CHILD = Path(__file__).with_name("doctests_child.py")


def run_doctests(files: Mapping[str, bytes], tests: Mapping[str, str]) -> dict[str, Score]:
    """Score each of `tests` 1 if all its examples give what it expects, beside `files`."""
    parts = {name: doctest.DocTestParser().get_examples(text) for name, text in tests.items()}
    job = {"parts": [[example.source for example in examples] for examples in parts.values()]}
    report = run_job(
        _CHILD, job, seconds=CPU_SECONDS, megabytes=2048, hide=[CATALOGUE], files=files, has_packages=False
    )
    if report.problem:
        return dict.fromkeys(parts, Score(None, f"The tests could not be started: {report.problem}"))
    return {
        name: Score(_is_right(line, parts[name]))
        for name, line in zip_longest(parts, report.lines[: len(parts)], fillvalue="")
    }


def _is_right(report: str, examples: list[doctest.Example]) -> bool:
    with suppress(ValueError, TypeError, RecursionError):
        results = zip(json.loads(report), examples, strict=True)
        return all(_value(result) == _value(example.want) for result, example in results)
    return False


def _value(text: str) -> object:
    """Read a literal, so that quotes, line breaks and the order of a dict do not matter."""
    try:
        return ast.literal_eval(str.strip(text) or "None")
    except (ValueError, SyntaxError, MemoryError):
        return text.strip()
