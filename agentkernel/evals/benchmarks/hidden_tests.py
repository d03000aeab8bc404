"""Running a model's code against tests, in a process of its own and, where possible, under bubblewrap."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agentkernel.core.errors import SetupError
from agentkernel.core.text import one_line
from agentkernel.evals.benchmarks.data_files import package_folder
from agentkernel.grading import Score
from agentkernel.world.sandbox import Sandbox, bubblewrap
from agentkernel.world.sandbox.settings import MIN_MEGABYTES

CPU_SECONDS = 3
"""The published limit. It is counted in processor time from after start-up, so that load fails nothing."""
WALL_SECONDS = 60
"""For code that waits."""

_CHILD = Path(__file__).with_name("hidden_tests_child.py")


def run_tests(stub: str, statements: Sequence[str], tests: str) -> Score:
    """Score 1 if `tests` run to their end after `stub` and `statements`."""
    # Only a process that reaches the end prints this, so an early exit fails whatever its code.
    passed = secrets.token_hex(16)
    job = {"stub": stub, "statements": statements, "tests": tests, "seconds": CPU_SECONDS, "passed": passed}
    command = [sys.executable, "-P", str(_CHILD)]
    confined = _confined(command)
    lines, timed_out = _run(confined or command, json.dumps(job).encode())
    if "started" not in lines:
        return Score(None, f"The tests could not be started: {one_line(' '.join(lines), 200) or 'no reply'}")
    if (last := lines[-1]) == "started":
        last = "timed out" if timed_out else "exited early"
    outcome = "passed" if last == passed else one_line(last, 200)
    return Score(last == passed, details={"outcome": outcome, "tests_sandboxed": bool(confined)})


def _run(command: list[str], job: bytes) -> tuple[list[str], bool]:
    """The child's report, and whether it ran out of time."""
    environment = bubblewrap.environment() | {k: v for k, v in os.environ.items() if k == "SYSTEMROOT"}
    # The report is a file, since a process that the code leaves behind would hold a pipe open.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as report,
    ):
        child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=report,
            stderr=report,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )
        timed_out = False
        try:
            child.communicate(job, WALL_SECONDS)
        except subprocess.TimeoutExpired:
            timed_out = True
        finally:
            _end(child)
        report.seek(0)
        lines = report.read(10_000).decode(errors="replace").splitlines()
    out_of_cpu = hasattr(signal, "SIGPROF") and child.returncode in (-signal.SIGPROF, 128 + signal.SIGPROF)
    return lines, timed_out or out_of_cpu


def _end(child: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        os.killpg(child.pid, signal.SIGKILL) if hasattr(os, "killpg") else child.kill()
    child.wait()


def _confined(command: list[str]) -> list[str] | None:
    """Wrap the command in bubblewrap, or return `None` if bubblewrap does not work here."""
    solutions = []
    with suppress(SetupError):
        solutions.append(package_folder("human_eval", "human-eval"))
    with suppress(SetupError):
        return bubblewrap.confine(command, Sandbox(hide=solutions, megabytes=MIN_MEGABYTES))
    return None
