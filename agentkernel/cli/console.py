"""The two streams: the result on standard output, and all else on standard error."""

import json
import os
import re
import sys
import warnings
from contextlib import suppress
from typing import TextIO

from agentkernel.cli.outcome import Outcome
from agentkernel.core.secrets import redact

# A model's text could otherwise move the cursor, and hide part of what is to be approved.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def reserve_output() -> TextIO:
    """Standard output, for the result alone. Whatever else prints, to the process's end, goes to stderr."""
    output = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
    return output


def report(outcome: Outcome, output: TextIO, as_json: bool) -> None:
    data = redact({"exit_code": int(outcome.code), **outcome.data})
    result = json.dumps(data, indent=2) if as_json else _harmless(outcome.text)
    with suppress(BrokenPipeError), output:  # its reader, such as head, may have had enough
        if result:
            print(result, file=output)
    if outcome.note:
        tell(outcome.note)


def tell(text: str, end: str = "\n") -> None:
    print(_harmless(text), end=end, file=sys.stderr, flush=True)


def has_person() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> str | None:
    """`None` at the end of the input."""
    tell(question, end=" ")
    line = sys.stdin.readline()
    return line.strip() if line else None


def _harmless(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], redact(text).replace("\r\n", "\n"))
