"""A connection to an MCP server, made when it is needed and made again when it is lost."""

import tempfile
import threading
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Any

from agentkernel.agents.tools.background import Background
from agentkernel.core.secrets import redact
from agentkernel.core.text import one_line

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult, Tool

CONNECT_SECONDS = 60
"""Enough for a launcher such as `npx` to fetch the server first."""
PROBE_SECONDS = 5
MAX_PAGES = 100
_LOG_BYTES = 600


class Lost(Exception):
    """The server could not be reached, or went away."""


@dataclass(frozen=True, repr=False)
class Address:
    command: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)


class Connection:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._session: _Session | None = None
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[type["Connection"], tuple[Address]]:
        """A copy, such as a trial's, makes its own connection."""
        return Connection, (self._address,)

    def tools(self) -> list["Tool"]:
        """The server's tools. Asking for them also shows whether it still answers."""
        with self._lock:
            if self._session:
                with suppress(Exception):  # whatever is wrong, a new connection is the remedy
                    return self._session.background.run(self._session.tools, PROBE_SECONDS)
                self.close()
            self._session = session = _Session(self._address)
            try:
                return session.background.run(session.tools, CONNECT_SECONDS)
            except Exception as error:  # noqa: BLE001 - transports raise errors of many kinds
                raise self._lost(session, error) from None

    def call(self, name: str, arguments: dict[str, Any], seconds: float) -> "CallToolResult":
        """A call is never sent twice, so a server that died while idle is found out beforehand."""
        from mcp.shared.exceptions import ConnectionClosedError

        with self._lock:
            self.tools()
            session = self._session
            assert session
            try:
                return session.background.run(lambda: session.client.call_tool(name, arguments), seconds)
            except (ConnectionClosedError, ConnectionError, ExceptionGroup) as error:
                raise self._lost(session, error) from None

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.background.stop()

    def _lost(self, session: "_Session", error: BaseException) -> Lost:
        self.close()
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
        if self._address.url:
            cause = cause.replace(self._address.url, "its address")
        said = f" It printed: {session.last_words}" if session.last_words else ""
        return Lost(f"{one_line(redact(cause), 300).rstrip('.')}.{said}")


class _Session:
    client: "Client"

    def __init__(self, address: Address) -> None:
        import asyncio

        self.last_words = ""
        self._address = address
        self._open = asyncio.Event()
        self.background = Background(self._hold)

    async def tools(self) -> list["Tool"]:
        await self._open.wait()
        tools, cursor = [], None
        for _ in range(MAX_PAGES):
            page = await self.client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        return tools

    async def _hold(self) -> None:
        import asyncio

        from mcp import Client

        # A notebook's stderr is no file, and a server's chatter does not belong in a cell.
        with tempfile.TemporaryFile("a+b") as log:
            try:
                async with Client(self._transport(log), cache=None) as self.client:
                    self._open.set()
                    await asyncio.Event().wait()
            finally:
                log.seek(max(log.seek(0, 2) - 10 * _LOG_BYTES, 0))
                self.last_words = " ".join(redact(log.read().decode(errors="replace")).split())[-_LOG_BYTES:]

    @asynccontextmanager
    async def _transport(self, log: IO[Any]) -> AsyncIterator[Any]:
        import httpx2
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        address = self._address
        if address.url:
            async with (
                httpx2.AsyncClient(headers=address.headers, timeout=None) as http,  # `run` keeps the time
                streamable_http_client(address.url, http_client=http) as streams,
            ):
                yield streams
        else:
            program, *words = address.command
            server = StdioServerParameters(
                command=program, args=words, env=dict(address.env), cwd=address.cwd
            )
            async with stdio_client(server, log) as streams:  # type: ignore[arg-type]
                yield streams
