"""Serving one company on loopback."""

import socket
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from werkzeug.serving import ThreadedWSGIServer, WSGIRequestHandler

from agentkernel.workplace.company.records import LOOPBACK
from agentkernel.workplace.company.session import CompanyLike

if TYPE_CHECKING:
    from flask import Flask


class IntranetServer:
    def __init__(self, company: CompanyLike) -> None:
        self._company = company
        self._server = _Server(LOOPBACK, 0, self._answer, _Handler)
        self._closing = False
        self.url = f"http://{LOOPBACK}:{self._server.port}/"
        threading.Thread(target=self._listen, name="agentkernel-intranet", daemon=True).start()

    def close(self) -> None:
        """Stop serving without waiting, since a finaliser may call this on any thread."""
        self._closing = True
        with suppress(OSError):
            self._server.socket.shutdown(socket.SHUT_RDWR)

    def _listen(self) -> None:
        self._server.timeout = 1  # where shutting the socket does not end the wait
        with self._server:
            while not self._closing:
                self._server.handle_request()

    def _answer(self, environ: Any, start_response: Any) -> Iterable[bytes]:
        return self._app(environ, start_response)

    @cached_property
    def _app(self) -> "Flask":
        """The Flask app. It is made on the first request, which most runs that only use tools never send."""
        from agentkernel.workplace.company.intranet.app import app_for

        return app_for(self._company)


class _Server(ThreadedWSGIServer):
    def server_bind(self) -> None:
        # HTTPServer's own would look up the host's name, which takes seconds on some networks.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()


class _Handler(WSGIRequestHandler):
    timeout = 60

    def log(self, type: str, message: str, *args: Any) -> None:
        """Log nothing: a line for each request would land in the notebook, or in an agent's output."""
