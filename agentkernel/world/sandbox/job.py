"""Runs a script on untrusted code, in an empty folder and, where possible, under bubblewrap."""

import base64
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from agentkernel.core.errors import SetupError
from agentkernel.core.text import one_line
from agentkernel.world.kernel.shell import kill_group
from agentkernel.world.sandbox import bubblewrap, job_child
from agentkernel.world.sandbox.settings import MIN_MEGABYTES, Sandbox

WALL_SECONDS = 60
"""For code that waits."""
_MAX_REPORT_BYTES = 1_000_000


class JobReport(NamedTuple):
    lines: list[str]
    """Those that the script yielded."""
    timed_out: bool
    confined: bool
    problem: str | None = None
    """Why the script could not be started."""


def run_job(
    script: Path,
    arguments: Mapping[str, Any],
    *,
    seconds: float,
    megabytes: int,
    hide: Sequence[Path],
    files: Mapping[str, bytes] | None = None,
    has_packages: bool = True,
) -> JobReport:
    """Call the generator `run(**arguments)` of `script` in a new process, in a folder that holds `files`.

    `seconds` is processor time. Without `has_packages`, only the standard library can be imported.
    """
    request = {
        "script": str(script),
        "arguments": arguments,
        "files": {name: base64.b64encode(data).decode() for name, data in (files or {}).items()},
        "seconds": seconds,
        "megabytes": megabytes,
    }
    command = [sys.executable, *(["-P"] if has_packages else ["-I", "-S", "-B"]), job_child.__file__]
    lines, timed_out, confined = _run(command, json.dumps(request).encode(), hide)
    if job_child.STARTED not in lines:
        return JobReport([], timed_out, confined, one_line(" ".join(lines), 200) or "no reply")
    return JobReport(lines[lines.index(job_child.STARTED) + 1 :], timed_out, confined)


def _run(command: list[str], request: bytes, hide: Sequence[Path]) -> tuple[list[str], bool, bool]:
    """The command's output, whether it ran out of time, and whether it was confined."""
    confined = None
    with suppress(SetupError):
        confined = bubblewrap.confine(command, Sandbox(hide=hide, megabytes=MIN_MEGABYTES))
    environment = bubblewrap.environment() | {k: v for k, v in os.environ.items() if k == "SYSTEMROOT"}
    # The report is a file, since a process that the code leaves behind would hold a pipe open.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as report,
    ):
        child = subprocess.Popen(
            confined or command,
            stdin=subprocess.PIPE,
            stdout=report,
            stderr=report,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )
        timed_out = False
        try:
            child.communicate(request, WALL_SECONDS)
        except subprocess.TimeoutExpired:
            timed_out = True
        finally:
            kill_group(child)
        report.seek(0)
        lines = report.read(_MAX_REPORT_BYTES).decode(errors="replace").splitlines()
    out_of_cpu = hasattr(signal, "SIGPROF") and child.returncode in (-signal.SIGPROF, 128 + signal.SIGPROF)
    return lines, timed_out or out_of_cpu, bool(confined)
