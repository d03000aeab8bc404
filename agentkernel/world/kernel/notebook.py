"""What the user has been doing: the notebook's recent cells and its last error."""

import sys
import traceback
from dataclasses import dataclass
from typing import Any

from agentkernel.core.errors import Error
from agentkernel.core.secrets import redact, redact_source
from agentkernel.core.text import shorten

_OURS = ("%%agent", "%agent", "%load_ext", "%reload_ext")


@dataclass(frozen=True)
class Failure:
    cell: str
    error: str
    recent: bool
    """It was the last cell that the user ran."""


def current_shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def recent_cells(count: int) -> list[str]:
    """The user's own last cells, before the one that is running."""
    return [cell for _, cell in _cells()[-count:]] if count > 0 else []


def last_failure() -> Failure | None:
    shell, error = current_shell(), getattr(sys, "last_value", None)
    if shell is None or not isinstance(error, Exception) or isinstance(error, Error):
        return None
    frames = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    labels = filter(None, map(shell.compile.format_code_name, [*frames, getattr(error, "filename", None)]))
    number = next((label[1].strip("In[]") for label in labels), None)
    cells = _cells()
    cell = next((cell for position, cell in cells if str(position) == number), None)
    if cell is None:
        return None
    text = shorten("".join(traceback.format_exception_only(error)).strip(), 600)
    if isinstance(error, SyntaxError):
        text = f"{type(error).__name__}: {error.msg} (line {error.lineno})"
    return Failure(cell, redact(text), recent=str(cells[-1][0]) == number)


def _cells() -> list[tuple[int, str]]:
    if (shell := current_shell()) is None:
        return []
    numbered = list(enumerate(shell.history_manager.input_hist_raw))[-50:-1]
    return [
        (number, redact_source(cell.strip()))
        for number, cell in numbered
        if cell.strip() and not all(line.startswith(_OURS) for line in cell.strip().splitlines())
        if not cell.lstrip().startswith("%%agent")
    ]
