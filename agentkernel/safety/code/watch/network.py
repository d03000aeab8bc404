"""Telling reading from writing on the network, by the first bytes of what is sent."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from agentkernel.safety.code.effects import Effect, irreversible, request
from agentkernel.safety.code.watch import audit_patches, origins

_REQUEST = re.compile(rb"([A-Z]+) (\S+) HTTP/1\.[01]\r\n(?:(?i:(?:.*\n)*?host:) *(\S+))?")
_HEAD_BYTES = 70_000
_ENCRYPTED = re.compile(rb"[\x14-\x17]\x03")  # its plain text was seen on the way in
# What these send is judged by its SQL, or by an event of its own.
_JUDGED_ELSEWHERE = ("pymysql.", "pg8000.", "mysql.", "asyncpg.", "ftplib.", "smtplib.")
_FTP_WRITES = ("STOR", "STOU", "APPE", "DELE", "RMD", "MKD", "RNTO")

_speaking_http: WeakSet[Any] = WeakSet()


def _send(channel: Any, data: Any, *_: object) -> list[Effect]:
    head = bytes(memoryview(data).cast("B")[:_HEAD_BYTES]) if len(data) else b""
    if found := _REQUEST.match(head):
        _speaking_http.add(channel)
        method, target, host = ((part or b"").decode(errors="replace") for part in found.groups())
        return request(method, f"//{host or _peer(channel)}{target}" if target[0] == "/" else target)
    if channel in _speaking_http or head in (b"", b"\0") or _ENCRYPTED.match(head):  # a zero wakes asyncio
        return []
    senders = map(origins.name_of, origins.library_frames(sys._getframe()))
    if any(name.startswith(_JUDGED_ELSEWHERE) for name in senders):
        return []
    return _data_to(_peer(channel))


def _data_to(address: Any) -> list[Effect]:
    """A pair of sockets within the process has no address."""
    return [irreversible(f"sends data to {_named(address)}")] if address else []


def _peer(channel: Any) -> str:
    with suppress(OSError):
        return (
            _named(channel.getpeername())
            if hasattr(channel, "getpeername")
            else channel.server_hostname or "?"
        )
    return ""


def _named(address: Any) -> str:
    return f"{address[0]}:{address[1]}" if isinstance(address, tuple) else str(address)


def _ftp(client: Any, line: str) -> list[Effect]:
    verb = line.partition(" ")[0].upper()
    return [irreversible(f"changes files on {client.host} with {verb}")] if verb in _FTP_WRITES else []


EFFECTS: dict[str, Callable[..., list[Effect]]] = {
    audit_patches.SEND: _send,
    "socket.sendto": lambda channel, address: _data_to(address),
    "socket.sendmsg": lambda channel, address: (
        [] if channel in _speaking_http else _data_to(address or _peer(channel))
    ),
    "smtplib.connect": lambda client, host, port: [irreversible(f"sends mail through {host}:{port}")],
    "smtplib.send": lambda client, data: [irreversible(f"sends mail through {_peer(client.sock)}")],
    "ftplib.sendcmd": _ftp,
}
