"""One system's process, in its own environment and sandbox. It reads jobs and writes outcomes, a line each.

python -m benchmarks.peers.worker SYSTEM METER_SOCKET
"""

import importlib
import io
import json
import os
import select
import socket
import sys
import tempfile
import threading
import time
from contextlib import chdir, suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Any

import pandas as pd

from benchmarks.peers.systems import GaveUp, Job

READS_A_FILE = {"autogen"}


def relay(meter: str) -> str:
    """An address on the sandbox's own loopback that leads to the meter."""

    class Pump(BaseRequestHandler):
        def handle(self) -> None:
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with socket.socket(socket.AF_UNIX) as far, suppress(ConnectionError):
                far.connect(meter)
                other = {far: self.request, self.request: far}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data)

    server = ThreadingTCPServer(("127.0.0.1", 0), Pump)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=(None,), daemon=True).start()
    return f"http://127.0.0.1:{server.server_address[1]}/v1"


def attempt(system: str, job: Job) -> dict[str, Any]:
    outcome: dict[str, Any] = {"answer": None, "error": None, "gave_up": False}
    started, cpu = time.perf_counter(), _cpu_seconds()
    # Within the clock, since one system imports at once what another imports when it is first needed.
    answer = importlib.import_module(f"benchmarks.peers.systems.{system}").answer
    try:
        outcome["answer"] = answer(job)
    except Exception as error:  # noqa: BLE001  (whatever a system raises is its result)
        outcome |= {"error": f"{type(error).__name__}: {error}"[:500], "gave_up": isinstance(error, GaveUp)}
    return outcome | {"seconds": time.perf_counter() - started, "cpu_seconds": _cpu_seconds() - cpu}


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def main(system: str, meter: str) -> None:
    # The model's code may print, or read its input.
    jobs, outcomes = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    url = relay(meter)
    for line in jobs:
        given = json.loads(line)
        text = given.pop("csv")
        table = pd.read_csv(io.StringIO(text))
        with tempfile.TemporaryDirectory(dir=Path(meter).parent) as folder, chdir(folder):
            if system in READS_A_FILE:
                Path("data.csv").write_text(text, encoding="utf-8")
            outcome = attempt(system, Job(**given, table=table, url=url, folder=Path(folder)))
        print(json.dumps(outcome), file=outcomes, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
