"""Running a model's code against tests, in a process of its own and, where possible, under bubblewrap."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agentkernel.core.errors import SetupError
from agentkernel.core.text import one_line
from agentkernel.evals.benchmarks.data_files import package_folder
from agentkernel.grading import Score
from agentkernel.workplace.tasks.definition import CATALOGUE
from agentkernel.world.sandbox.job import run_job

CPU_SECONDS = 3
"""The published limit. It is counted in processor time from after start-up, so that load fails nothing."""

_CHILD = Path(__file__).with_name("hidden_tests_child.py")


def run_tests(stub: str, statements: Sequence[str], tests: str) -> Score:
    """Score 1 if `tests` run to their end after `stub` and `statements`."""
    # Only a process that reaches the end prints this, so an early exit fails whatever its code.
    passed = secrets.token_hex(16)
    job = {"stub": stub, "statements": statements, "tests": tests, "seconds": CPU_SECONDS, "passed": passed}
    report = run_job(_CHILD, job, seconds=CPU_SECONDS, megabytes=4096, hide=_solutions())
    if report.problem:
        return Score(None, f"The tests could not be started: {report.problem}")
    last = report.lines[-1] if report.lines else "timed out" if report.timed_out else "exited early"
    outcome = "passed" if last == passed else one_line(last, 200)
    return Score(last == passed, details={"outcome": outcome, "tests_sandboxed": report.confined})


def _solutions() -> list[Path]:
    """The folders that the code must not see."""
    with suppress(SetupError):
        return [CATALOGUE, package_folder("human_eval", "human-eval")]
    return [CATALOGUE]
