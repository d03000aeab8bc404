"""A connection to an MCP server, made when it is needed and made again when it is lost."""

import tempfile
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Any

from agentkernel.agents.tools.background import Background
from agentkernel.core.secrets import redact
from agentkernel.core.text import one_line

if TYPE_CHECKING:
    from httpx2 import Response
    from mcp import Client
    from mcp.types import CallToolResult, Tool

CONNECT_SECONDS = 60
"""Enough for a launcher such as `npx` to fetch the server first."""
PROBE_SECONDS = 5
MAX_REPLY_BYTES = 256_000_000
"""Over HTTP. It has room for as many images as a step keeps, in base64."""
MAX_PAGES = 1000
_MAX_IDLE_PAGES = 10
"""How many pages in a row may bring no new tool. A server that filters can send some empty ones."""
_LOG_BYTES = 600


class Lost(Exception):
    """The server could not be reached, or went away."""


class Unreachable(Lost):
    """No call was sent."""


class TooLarge(Exception):
    def __init__(self) -> None:
        super().__init__(f"The server's reply is over the limit of {MAX_REPLY_BYTES / 1e6:g} MB.")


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
                raise Unreachable(self._give_up(session, error)) from None

    def call(self, name: str, arguments: dict[str, Any], seconds: float) -> "CallToolResult":
        """A call is never sent twice, so a server that died while idle is found out beforehand."""
        from mcp.shared.exceptions import ConnectionClosedError, MCPError

        with self._lock:
            self.tools()
            session = self._session
            assert session
            try:
                return session.background.run(lambda: session.client.call_tool(name, arguments), seconds)
            except (ConnectionClosedError, ConnectionError, ExceptionGroup) as error:
                cause = self._give_up(session, error)
                raise TooLarge() if session.overflowed else Lost(cause) from None
            except MCPError as error:
                if "byte limit" in error.message and error.message.startswith("SSE stream failed"):
                    raise TooLarge() from None
                raise

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.background.stop()

    def _give_up(self, session: "_Session", error: BaseException) -> str:
        """Close the connection, and return what went wrong with it."""
        self.close()
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
        if self._address.url:
            cause = cause.replace(self._address.url, "its address")
        said = f" It printed: {session.last_output}" if session.last_output else ""
        return f"{one_line(redact(cause), 300).rstrip('.')}.{said}"


class _Session:
    client: "Client"

    def __init__(self, address: Address) -> None:
        import asyncio

        self.last_output = ""
        self.overflowed = False
        self._address = address
        self._open = asyncio.Event()
        self.background = Background(self._hold)

    async def tools(self) -> list["Tool"]:
        """Each tool once, also where the server's cursor sticks, cycles, or runs on past the end."""
        await self._open.wait()
        tools: dict[str, Tool] = {}
        cursor, idle = None, 0
        for _ in range(MAX_PAGES):
            page = await self.client.list_tools(cursor=cursor)
            new = {tool.name: tool for tool in page.tools if tool.name not in tools}
            tools |= new
            idle = 0 if new else idle + 1
            # A repeated cursor alone is no end: a server may keep the position itself.
            is_stuck = not new and page.next_cursor == cursor
            if not page.next_cursor or is_stuck or idle == _MAX_IDLE_PAGES:
                return list(tools.values())
            cursor = page.next_cursor
        raise ValueError(f"its list of tools is longer than {MAX_PAGES} pages")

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
                self.last_output = " ".join(redact(log.read().decode(errors="replace")).split())[-_LOG_BYTES:]

    async def _limit_body(self, response: "Response") -> None:
        """The SDK limits each event of a stream, and would read any other body however long it is."""
        if response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            return
        read = response.aiter_bytes

        async def limited(chunk_size: int | None = None) -> AsyncGenerator[bytes, None]:
            size = 0
            async for chunk in read(chunk_size):
                if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                    self.overflowed = True
                    raise TooLarge
                yield chunk

        response.aiter_bytes = limited  # type: ignore[method-assign]

    @asynccontextmanager
    async def _transport(self, log: IO[Any]) -> AsyncIterator[Any]:
        import httpx2
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        address = self._address
        if address.url:
            hooks = {"response": [self._limit_body]}
            async with (
                # `Background.run` keeps the time.
                httpx2.AsyncClient(headers=address.headers, timeout=None, event_hooks=hooks) as http,
                streamable_http_client(
                    address.url, http_client=http, max_sse_event_size=MAX_REPLY_BYTES
                ) as streams,
            ):
                yield streams
        else:
            program, *words = address.command
            server = StdioServerParameters(
                command=program, args=words, env=dict(address.env), cwd=address.cwd
            )
            async with stdio_client(server, log) as streams:  # type: ignore[arg-type]
                yield streams
