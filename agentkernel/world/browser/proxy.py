"""A SOCKS5 proxy on loopback, through which a browser context makes every connection.

Playwright's routes never see the later hops of a redirect, WebSockets or shared workers. A proxy sees
them all, and connects to the very address that the guard checked.
"""

import asyncio
import base64
from asyncio import IncompleteReadError, StreamReader, StreamWriter
from contextlib import suppress
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from agentkernel.world.browser.guard import ActionError, Endpoint, Location, NetworkGuard

_NO_AUTHENTICATION = b"\x05\x00"
_CONNECT_BY_NAME = b"\x05\x01\x00\x03"
_CONNECTED = b"\x05\x00\x00\x01" + bytes(6)

Streams = tuple[StreamReader, StreamWriter]


class Proxy:
    def __init__(self, guard: NetworkGuard) -> None:
        self._guard = guard
        self._tunnels: dict[StreamWriter, Endpoint | None] = {}
        """Chromium's open connections, with the endpoint of each that is private."""
        self.failures: dict[Endpoint, str] = {}
        """Why a connection failed. Chromium says only that the proxy did."""
        self.blocked: list[str] = []
        self._server: asyncio.Server | None = None
        guard.on_exposure = self._cut_private_tunnels

    async def start(self) -> str:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def close(self) -> None:
        if self._server:
            self._server.close()
        for tunnel in self._tunnels:
            tunnel.transport.abort()

    def _cut_private_tunnels(self) -> None:
        # A connection that is kept alive would carry later requests past the guard.
        for tunnel, endpoint in self._tunnels.items():
            if endpoint and not self._guard.opens(endpoint):
                tunnel.transport.abort()

    async def _serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        self._tunnels[writer] = None
        try:
            with suppress(OSError, IncompleteReadError, ActionError):
                far_reader, far_writer = await self._open(await _handshake(reader, writer), writer)
                writer.write(_CONNECTED)
                await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))
        finally:
            del self._tunnels[writer]
            writer.close()

    async def _open(self, endpoint: Endpoint, tunnel: StreamWriter) -> Streams:
        self.failures.pop(endpoint, None)
        try:
            location = await self._guard.admit(endpoint)
        except ActionError as refusal:
            self.failures[endpoint] = str(refusal)
            self.blocked.append(str(refusal))
            raise
        self._tunnels[tunnel] = endpoint if location.private else None
        try:
            return await self._connect(endpoint, location)
        except OSError as error:
            cause = "the connection was refused" if isinstance(error, ConnectionRefusedError) else error
            self.failures[endpoint] = f"{endpoint} could not be reached: {cause}."
            raise

    async def _connect(self, endpoint: Endpoint, location: Location) -> Streams:
        proxies = {} if location.private else getproxies()
        upstream = proxies.get("http" if endpoint.port == 80 else "https")
        if upstream and not proxy_bypass(endpoint.host):
            self._guard.reached_internet(endpoint.host)
            return await _through(upstream, endpoint)
        problem = OSError("no such site was found")
        for address in sorted(location.addresses, key=lambda address: ":" in address):  # IPv6 often hangs
            try:
                return await asyncio.open_connection(address, location.port or endpoint.port)
            except OSError as error:
                problem = error
        raise problem


async def _handshake(reader: StreamReader, writer: StreamWriter) -> Endpoint:
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(_NO_AUTHENTICATION)
    if await reader.readexactly(4) != _CONNECT_BY_NAME:  # Chromium sends even an address as a name
        raise ConnectionError
    host = await reader.readexactly((await reader.readexactly(1))[0])
    port = int.from_bytes(await reader.readexactly(2))
    return Endpoint(host.decode(errors="replace").strip("[]").rstrip("."), port)


async def _through(upstream: str, endpoint: Endpoint) -> Streams:
    """Tunnel through the HTTP proxy that the environment names."""
    proxy = urlsplit(upstream if "://" in upstream else f"http://{upstream}")
    target = (
        f"[{endpoint.host}]:{endpoint.port}" if ":" in endpoint.host else f"{endpoint.host}:{endpoint.port}"
    )
    head = f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n"
    if proxy.username:
        login = unquote(f"{proxy.username}:{proxy.password or ''}")
        head += f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}\r\n"
    reader, writer = await asyncio.open_connection(proxy.hostname, proxy.port or 80)
    writer.write(f"{head}\r\n".encode())
    status = (await reader.readuntil(b"\r\n\r\n")).decode(errors="replace").splitlines()[0]
    if status.split()[1:2] != ["200"]:
        writer.close()
        raise OSError(f"the proxy at {proxy.hostname} answered {status}")
    return reader, writer


async def _pipe(reader: StreamReader, writer: StreamWriter) -> None:
    try:
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
                await writer.drain()
    finally:
        writer.close()
