"""The process that `run_job` starts. It reads its request as JSON, and imports nothing of the package."""

import base64
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

STARTED = "started"
_FILE_BYTES = 64 << 20


def main() -> None:
    request = json.load(sys.stdin)
    script: dict[str, Any] = {}
    exec(Path(request["script"]).read_bytes(), script)
    report = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    Path("work").mkdir()  # under bubblewrap, /tmp is not empty
    os.chdir("work")
    print(STARTED, file=report, flush=True)
    for name, data in request["files"].items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(base64.b64decode(data))
    _limit(request["seconds"], request["megabytes"])
    for line in script["run"](**request["arguments"]):
        print(line, file=report, flush=True)
    os._exit(0)  # without waiting for threads that the code left


def _limit(seconds: float, megabytes: int) -> None:
    if sys.platform != "win32":
        import resource

        limits = {
            resource.RLIMIT_AS: megabytes << 20,
            resource.RLIMIT_FSIZE: _FILE_BYTES,
            resource.RLIMIT_CORE: 0,
        }
        for kind, most in limits.items():
            with suppress(ValueError, OSError):  # it may be lower already
                resource.setrlimit(kind, (most, most))
        signal.setitimer(signal.ITIMER_PROF, seconds)  # the signal ends the process, even inside C code


if __name__ == "__main__":
    main()
