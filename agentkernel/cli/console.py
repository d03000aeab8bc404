"""The two streams: the result on standard output, and all else on standard error."""

import io
import json
import os
import re
import sys
import warnings
from contextlib import suppress
from typing import Any, TextIO

from agentkernel.cli.advice import for_command_line
from agentkernel.cli.outcome import Exit, Outcome
from agentkernel.core.secrets import redact

# A model's text could otherwise move the cursor, and hide part of what is to be approved.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _Commentary(io.FileIO):
    """Standard error. Work goes on when its reader, such as head, has had enough."""

    def write(self, data: Any, /) -> int:
        with suppress(OSError):
            return super().write(data)
        return len(data)


def reserve_output() -> TextIO:
    """Standard output, for the result alone. Whatever else prints, to the process's end, goes to stderr."""
    # A stream that was closed leaves its number free, for the next file that is opened to be printed into.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())
    output = os.fdopen(os.dup(1), "w", encoding=_encoding(sys.stdout), errors="backslashreplace")
    os.dup2(2, 1)
    if not (sys.stderr and sys.stderr.isatty()):
        stream = io.BufferedWriter(_Commentary(2, "w", closefd=False))
        sys.stderr = io.TextIOWrapper(stream, _encoding(sys.stderr), "backslashreplace", line_buffering=True)
    sys.stdout = sys.stderr
    warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {for_command_line(str(message))}")
    return output


def report(outcome: Outcome, output: TextIO) -> int:
    """Returns the exit code."""
    code, notes = outcome.code, [outcome.note]
    data = redact({"exit_code": int(code), **outcome.data})
    result = json.dumps(data, indent=2) if outcome.as_json else _harmless(outcome.text)
    try:
        with suppress(BrokenPipeError), output:
            output.write(result and f"{result}\n")
    except OSError as error:
        code = code or Exit.ERROR
        notes.insert(0, f"agentkernel: The result could not be written: {error.strerror}.")
    for note in filter(None, notes):
        tell(note)
    return int(code)


def tell(text: str, end: str = "\n") -> None:
    print(_harmless(text), end=end, file=sys.stderr, flush=True)


def has_person() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> str | None:
    """`None` at the end of the input."""
    tell(question, end=" ")
    line = sys.stdin.readline()
    return line.strip() if line else None


def _encoding(stream: TextIO | None) -> str:
    return stream.encoding if stream else "utf-8"


def _harmless(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], redact(text).replace("\r\n", "\n"))
