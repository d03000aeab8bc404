"""Capturing all that code prints, from Python, C and subprocesses, in order and within bounds."""

import builtins
import ctypes
import getpass
import io
import os
import re
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any, NoReturn, Self

from agentkernel.core.processes import uninterrupted
from agentkernel.core.text import one_line

HEAD_BYTES = 14_000
TAIL_BYTES = 6_000
_FLOOD_BYTES = 8 << 20
_WATCH_SECONDS = 0.1
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x00")


class Streams:
    """Both streams go to one file. A pipe would block a C call that prints while it holds the GIL."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.text = ""
        self.open = False
        self._on_text = on_text
        self._head = self._tail = b""
        self._dropped = 0
        self._trimming = threading.RLock()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            with uninterrupted():  # or a thread or a redirection could be left with nobody to end it
                self._open(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack, uninterrupted():
            self._stack.close()

    def _open(self, stack: ExitStack) -> None:
        self._file = stack.enter_context(tempfile.TemporaryFile("w+b", buffering=0))  # noqa: SIM115
        stack.callback(self._finish)
        _flush()
        for descriptor in (1, 2):
            stack.enter_context(_redirected(descriptor, self._file.fileno()))
        stack.enter_context(replaced(sys, "stdout", _Stream(self, 1, sys.stdout)))
        stack.enter_context(replaced(sys, "stderr", _Stream(self, 2, sys.stderr)))
        stack.enter_context(replaced(sys, "stdin", io.StringIO()))
        stack.enter_context(replaced(builtins, "input", _no_keyboard))
        stack.enter_context(replaced(getpass, "getpass", _no_keyboard))
        stack.enter_context(replaced(warnings, "formatwarning", _warning_line))
        stack.callback(_flush)
        ended = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(ended,), daemon=True)
        watcher.start()
        stack.callback(watcher.join)
        stack.callback(ended.set)
        self.open = True

    def write(self, text: str) -> None:
        with self._trimming:
            self._file.write(text.encode(errors="backslashreplace"))

    def is_empty(self) -> bool:
        return not self._dropped and not self._size()

    def _watch(self, ended: threading.Event) -> None:
        shown = ""
        # Progress is only a courtesy: a closed file, or a pause that is raised at news, just ends it.
        with suppress(ValueError, KeyboardInterrupt):
            while not ended.wait(_WATCH_SECONDS):
                if self._size() > _FLOOD_BYTES:
                    self._trim()
                if (text := self._text()) != shown:
                    self._on_text(shown := text)

    def _trim(self) -> None:
        """An endless print must not fill the disk. What a subprocess writes meanwhile goes uncounted."""
        with self._trimming:
            self._head = self._head or self._read(0, HEAD_BYTES)
            self._tail = self._read(self._size() - TAIL_BYTES, TAIL_BYTES)
            self._dropped += self._size()
            self._file.seek(0)
            self._file.truncate(0)

    def _finish(self) -> None:
        self.open = False
        self.text = self._text()

    def _text(self) -> str:
        size = self._size()
        total = self._dropped + size
        if total <= HEAD_BYTES + TAIL_BYTES:
            return _plain(self._read(0, size))
        head = self._head or self._read(0, HEAD_BYTES)
        tail = (self._tail + self._read(max(size - TAIL_BYTES, 0), TAIL_BYTES))[-TAIL_BYTES:]
        return f"{_plain(head)}\n[... {total - len(head) - len(tail):,} bytes left out ...]\n{_plain(tail)}"

    def _size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def _read(self, start: int, count: int) -> bytes:
        if hasattr(os, "pread"):  # leaves alone the position, which the writers share
            return os.pread(self._file.fileno(), count, start)
        self._file.seek(start)
        data = self._file.read(count)
        self._file.seek(0, os.SEEK_END)
        return data


class _Stream(io.TextIOBase):
    """A logging handler may keep this for ever, so afterwards it writes to the stream that it replaced."""

    encoding = "utf-8"

    def __init__(self, streams: Streams, descriptor: int, original: Any) -> None:
        self._streams = streams
        self._descriptor = descriptor
        self._original = original

    def write(self, text: str) -> int:
        (self._streams if self._streams.open else self._original).write(text)
        return len(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def reconfigure(self, **_: object) -> None:
        pass

    @property
    def buffer(self) -> io.FileIO:
        return io.FileIO(self._descriptor, "w", closefd=False)


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    missing = object()
    old = getattr(owner, name, missing)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if old is missing:
            delattr(owner, name)
        else:
            setattr(owner, name, old)


@contextmanager
def _redirected(descriptor: int, target: int) -> Iterator[None]:
    saved = os.dup(descriptor)
    os.dup2(target, descriptor)
    try:
        yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)


def _flush() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()  # type: ignore[union-attr]
    if os.name == "posix":
        _libc().fflush(None)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _no_keyboard(*_: object, **__: object) -> NoReturn:
    raise EOFError("Nobody can type an answer here. Put the value in the code instead of asking for input.")


def _warning_line(message: object, category: type, filename: str, lineno: int, line: object = None) -> str:
    """One line, which costs a model little and which recordings can leave out."""
    return f"{filename}:{lineno}: {category.__name__}: {one_line(str(message), 300)}\n"


def _plain(data: bytes) -> str:
    """As a terminal would show it: no colours, and only the last state of a progress bar."""
    text = _ESCAPES.sub("", data.decode(errors="replace"))
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
