"""A Jupyter server as a process of its own, on loopback."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

PATIENCE_SECONDS = 90


@contextmanager
def serving(command, environment, **options):
    """Gives the server's URL once it listens. Its log goes to the environment's `JUPYTER_RUNTIME_DIR`."""
    runtime = Path(environment["JUPYTER_RUNTIME_DIR"])
    runtime.mkdir(parents=True, exist_ok=True)
    log_path = runtime / "server.log"
    command = [*command, "--allow-root", "--ip=127.0.0.1"]
    with log_path.open("w") as log:
        server = subprocess.Popen(
            command, env=environment, stdout=log, stderr=log, stdin=subprocess.DEVNULL, **options
        )
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (url := _listening_at(runtime)):
            assert server.poll() is None and time.monotonic() < deadline, log_path.read_text()
            time.sleep(0.1)
        yield url
    finally:
        _stop(server)


def _listening_at(runtime):
    """A server's file can be half written, and can name a port before that accepts connections."""
    for path in runtime.glob("jpserver-*.json"):
        with suppress(json.JSONDecodeError, ConnectionRefusedError):
            url = json.loads(path.read_text())["url"]
            socket.create_connection(("127.0.0.1", urlsplit(url).port)).close()
            return url
    return None


def _stop(server):
    """A server that has shut down can be kept from exiting by an idle thread."""
    server.terminate()
    try:
        server.wait(10)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()
