"""Console output: the result goes to standard output, and all else to standard error."""

import io
import json
import os
import sys
import warnings
from contextlib import suppress
from typing import Any, TextIO

from agentkernel.cli.advice import for_command_line
from agentkernel.cli.outcome import CommandResult, Exit
from agentkernel.core.secrets import redact
from agentkernel.notebook.render.escaping import printable


class _Stderr(io.FileIO):
    """Standard error that ignores write errors, so that work goes on after a reader such as head exits."""

    def write(self, data: Any, /) -> int:
        with suppress(OSError):
            return super().write(data)
        return len(data)


def reserve_output() -> TextIO:
    """Reserve standard output for the result, and return it.

    From now on, all other prints go to standard error.
    """
    # A stream that was closed leaves its number free, for the next file that is opened to be printed into.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())
    output = os.fdopen(os.dup(1), "w", encoding=_encoding(sys.stdout), errors="backslashreplace")
    os.dup2(2, 1)
    if not (sys.stderr and sys.stderr.isatty()):
        stream = io.BufferedWriter(_Stderr(2, "w", closefd=False))
        sys.stderr = io.TextIOWrapper(stream, _encoding(sys.stderr), "backslashreplace", line_buffering=True)
    sys.stdout = sys.stderr
    warnings.showwarning = lambda message, *_, **__: log(f"Warning: {for_command_line(str(message))}")
    return output


def report(outcome: CommandResult, output: TextIO) -> int:
    """Print a command's result and notes, and return its exit code."""
    code, notes = outcome.code, [outcome.note]
    data = redact({"exit_code": int(code), **outcome.data})
    result = json.dumps(data, indent=2) if outcome.as_json else printable(outcome.text)
    try:
        with suppress(BrokenPipeError), output:
            output.write(result and f"{result}\n")
    except OSError as error:
        code = code or Exit.ERROR
        notes.insert(0, f"agentkernel: The result could not be written: {error.strerror}.")
    for note in filter(None, notes):
        log(note)
    return int(code)


def log(text: str, end: str = "\n") -> None:
    print(printable(text), end=end, file=sys.stderr, flush=True)


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> str | None:
    """Prompt for a line. Returns `None` at the end of the input."""
    log(question, end=" ")
    line = sys.stdin.readline()
    return line.strip() if line else None


def _encoding(stream: TextIO | None) -> str:
    return stream.encoding if stream else "utf-8"
