"""The pipes between a host and its trial's process.

Requests go up as lines of JSON and replies come down as pickles, so the host unpickles nothing of a trial's.
"""

import json
import os
import pickle
import sys
import threading
from typing import Any

from agentkernel.core.errors import Error


class HostPipe:
    """The child's end of the pipes.

    It takes over standard input and output, so that no other code can use them.
    """

    def __init__(self) -> None:
        self.down = os.fdopen(os.dup(0), "rb")
        self.up = os.fdopen(os.dup(1), "wb")
        self._lock = threading.RLock()
        nowhere = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nowhere, 0)
        os.close(nowhere)
        os.dup2(sys.stderr.fileno(), 1)

    def send(self, verb: str, *arguments: Any) -> None:
        # The first newline ends whatever a process that was killed had half written.
        message = f"\n{json.dumps([verb, *arguments], default=str)}\n".encode()
        with self._lock:
            self.up.write(message)
            self.up.flush()

    def receive(self) -> Any:
        reply = pickle.load(self.down)
        if isinstance(reply, Error):
            raise reply
        return reply

    def request(self, verb: str, *arguments: Any) -> Any:
        with self._lock:
            self.send(verb, *arguments)
            return self.receive()
