"""The process that `hidden_tests` starts. It reads a job as JSON, and imports nothing of the package."""

import json
import os
import signal
import sys
import time
from contextlib import suppress
from typing import Any

_MEMORY_BYTES = 4 << 30
_FILE_BYTES = 64 << 20


def main() -> None:
    job = json.load(sys.stdin)
    report = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    os.mkdir("work")  # noqa: PTH102 - under bubblewrap, /tmp is not empty
    os.chdir("work")
    _limit(job["seconds"])
    print("started", file=report, flush=True)
    started = time.process_time()
    try:
        _execute(job)
        outcome = job["passed"] if time.process_time() - started <= job["seconds"] else "timed out"
    except SystemExit:
        outcome = "exited early"
    except BaseException as error:  # noqa: BLE001
        outcome = f"raised {type(error).__name__}"  # its message may quote the tests
    print(outcome, file=report, flush=True)
    os._exit(0)  # without waiting for threads that the code left


def _execute(job: dict[str, Any]) -> None:
    variables: dict[str, Any] = {}
    exec(job["stub"], variables)
    for statement in job["statements"]:
        with suppress(Exception):  # as in a notebook, an error does not undo what is already defined
            exec(statement, variables)
    exec(job["tests"], variables)


def _limit(seconds: float) -> None:
    if sys.platform != "win32":
        import resource

        limits = {
            resource.RLIMIT_AS: _MEMORY_BYTES,
            resource.RLIMIT_FSIZE: _FILE_BYTES,
            resource.RLIMIT_CORE: 0,
        }
        for kind, most in limits.items():
            with suppress(ValueError, OSError):  # it may be lower already
                resource.setrlimit(kind, (most, most))
        signal.setitimer(signal.ITIMER_PROF, seconds)  # the signal ends the process, even inside C code


if __name__ == "__main__":
    main()
