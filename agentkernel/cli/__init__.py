"""The `agentkernel` command: a thin parser over the Python interface."""

import io
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from importlib import import_module

from agentkernel.cli import console
from agentkernel.cli.grammar import parse
from agentkernel.cli.outcome import CommandResult, Exit, failure
from agentkernel.core.errors import Error

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, as the whole work of this process, and return its exit code."""
    output = console.reserve_output()
    return console.report(run_command(list(sys.argv[1:] if arguments is None else arguments)), output)


def run_command(words: Sequence[str]) -> CommandResult:
    try:
        with redirect_stdout(io.StringIO()) as printed:
            flags = parse(words)
    except SystemExit:  # after --help or --version
        return CommandResult(Exit.OK, {}, printed.getvalue().rstrip())
    except Error as error:
        return replace(failure(error), as_json="--json" in words)
    try:
        # Imported only now, so that --help is instant.
        outcome: CommandResult = import_module(f"agentkernel.cli.{flags.module}").execute(flags)
    except Error as error:
        outcome = failure(error)
    except KeyboardInterrupt:
        outcome = CommandResult(Exit.INTERRUPTED, {}, note="Interrupted.")
    except Exception as error:  # noqa: BLE001 - a program that reads the JSON is owed some even now
        console.log(traceback.format_exc())
        outcome = failure(error)
    return replace(outcome, as_json=flags.json)
