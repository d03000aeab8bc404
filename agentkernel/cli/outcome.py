"""A command's result and exit code."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from agentkernel.cli.advice import for_command_line
from agentkernel.core.errors import ConflictError, SetupError, UsageError

if TYPE_CHECKING:
    import pandas as pd


class Exit(IntEnum):
    OK = 0
    ERROR = 1
    USAGE = 2
    SETUP = 3
    FELL_SHORT = 4
    WAITING = 5
    INTERRUPTED = 130


@dataclass(frozen=True)
class CommandResult:
    code: Exit
    data: Mapping[str, Any]
    """Standard output with --json."""
    text: str = ""
    """Standard output without it."""
    note: str = ""
    """The last words on standard error."""
    as_json: bool = False


def failure(error: Exception) -> CommandResult:
    from agentkernel.world.documents.errors import DocumentError

    is_usage = isinstance(error, UsageError | ConflictError | DocumentError)
    code = Exit.USAGE if is_usage else Exit.SETUP if isinstance(error, SetupError) else Exit.ERROR
    about = {"type": type(error).__name__, "message": for_command_line(str(error))}
    return CommandResult(code, {"error": about}, note=f"agentkernel: {about['message']}")


def rows(table: "pd.DataFrame") -> Any:
    """Return a table's rows as JSON data, with null for what is missing."""
    return json.loads(table.to_json(orient="records", date_format="iso", date_unit="s", double_precision=15))
