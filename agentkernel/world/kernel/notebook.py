"""What the user has been doing: the notebook's recent cells and its last error."""

import linecache
import sys
import traceback
from dataclasses import dataclass
from typing import Any

from agentkernel.core.credentials.text import assigned_oddities, generated_words, in_code
from agentkernel.core.errors import Error
from agentkernel.core.secrets import hide, hide_words, redact_source
from agentkernel.core.text import shorten

_OURS = ("%%agent", "%agent", "%load_ext", "%reload_ext")
_MENDED = "_agentkernel_mended"


@dataclass(frozen=True)
class Failure:
    cell: str
    error: str
    recent: bool
    """It was the last cell that the user ran."""


def current_shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def recent_cells(count: int, failure: Failure | None = None) -> list[str]:
    """The user's own last cells, other than the running one and `failure`'s, with credentials hidden."""
    cells = [cell for _, cell in _cells()[-count:]] if count > 0 else []
    return [
        _without_credentials(hide(cell, assigned_oddities(cell)))
        for cell in cells
        if not failure or _without_credentials(cell) != failure.cell
    ]


def last_failure() -> Failure | None:
    shell, error = current_shell(), getattr(sys, "last_value", None)
    if shell is None or not isinstance(error, Exception) or isinstance(error, Error):
        return None
    frames = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    number = _first_cell([*frames, getattr(error, "filename", None)], shell)
    cells = _cells()
    cell = next((cell for position, cell in cells if position == number), None)
    if cell is None or _is_mended(error, number, shell):
        return None
    text = "".join(traceback.format_exception_only(error)).strip()
    if isinstance(error, SyntaxError):
        text = f"{type(error).__name__}: {error.msg} (line {error.lineno})"
    # A message may quote a password with nothing to say that it is one.
    text = hide_words(shorten(text, 20_000), [credential.text for _, credential in in_code(cell)])
    text = shorten(_without_credentials(text), 600)
    return Failure(_without_credentials(cell), text, recent=cells[-1][0] == number)


def _without_credentials(code: str) -> str:
    code = redact_source(code)
    return hide(code, generated_words(code))


def _is_mended(error: Exception, number: int | None, shell: Any) -> bool:
    """Whether its cell has since run well. IPython knows only the latest result, so the error is marked."""
    latest = shell.last_execution_result
    if latest is not None and latest.success and latest.execution_count == number:
        vars(error)[_MENDED] = True
    return _MENDED in vars(error)


def _first_cell(filenames: list[object], shell: Any) -> int | None:
    """Cells are told by their text, since IPython 7 keeps no record of their file names."""
    history = shell.history_manager.input_hist_parsed
    numbers = {source.strip(): number for number, source in enumerate(history) if source.strip()}
    sources = ("".join(linecache.getlines(name)).strip() for name in filenames if isinstance(name, str))
    return next((numbers[source] for source in sources if source in numbers), None)


def _cells() -> list[tuple[int, str]]:
    if (shell := current_shell()) is None:
        return []
    numbered = list(enumerate(shell.history_manager.input_hist_raw))[-50:-1]
    return [
        (number, cell.strip())
        for number, cell in numbered
        if cell.strip() and not all(line.startswith(_OURS) for line in cell.strip().splitlines())
        if not cell.lstrip().startswith("%%agent")
    ]
