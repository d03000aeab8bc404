"""Audit events that Python lacks. A few functions are wrapped, once, to raise them."""

import importlib
import sys
import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

SEND = "agentkernel.send"
THREAD = "agentkernel.thread"
PARQUET = "agentkernel.parquet"
PARQUET_MODULES = ("pandas.io.parquet", "pyarrow.parquet.core")


@cache
def standard_library() -> None:
    import socket
    import ssl

    for kind, name in (
        (socket.socket, "send"),
        (socket.socket, "sendall"),
        (ssl.SSLSocket, "send"),
        (ssl.SSLSocket, "write"),
        (ssl.SSLObject, "write"),
    ):
        _announce(SEND, kind, name)
    _announce(THREAD, threading.Thread, "start")


@cache
def parquet(name: str) -> None:
    """These open their file in C++. Each takes the path as its second argument."""
    module = importlib.import_module(name)
    if name.startswith("pandas."):
        _announce(PARQUET, module, "to_parquet")
    else:
        _announce(PARQUET, module.ParquetWriter, "__init__")


def _announce(event: str, owner: object, name: str) -> None:
    method: Callable[..., Any] = getattr(owner, name)

    @wraps(method)
    def announced(*arguments: Any, **options: Any) -> Any:
        sys.audit(event, *arguments, *options.values())
        return method(*arguments, **options)

    setattr(owner, name, announced)
