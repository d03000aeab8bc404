"""The `agentkernel` command: a thin parser over the Python interface."""

import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

from agentkernel.cli import console
from agentkernel.cli.grammar import parse
from agentkernel.cli.outcome import Exit, Outcome, failure
from agentkernel.core.errors import Error

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, as the whole work of this process, and return its exit code."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    as_json, output = "--json" in words, None
    try:
        flags = parse(words)
        as_json, output = flags.json, console.reserve_output()
        # Imported only now, so that --help is instant.
        outcome: Outcome = import_module(f"agentkernel.cli.{flags.module}").execute(flags)
    except Error as error:
        outcome = failure(error)
    except KeyboardInterrupt:
        outcome = Outcome(Exit.INTERRUPTED, {}, note="Interrupted.")
    except Exception as error:  # noqa: BLE001 - a program that reads the JSON is owed some even now
        console.tell(traceback.format_exc())
        outcome = failure(error)
    console.report(outcome, output or sys.stdout, as_json)
    return int(outcome.code)
