"""What the team is told about the notebook, and what of it a stored reply depends on."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from agentkernel.core.chunks import digest
from agentkernel.core.text import fit
from agentkernel.models.parsing import Block
from agentkernel.world.kernel import Kernel, Share, notebook
from agentkernel.world.kernel.bindings import bindings
from agentkernel.world.kernel.describing import mentions

LAST_ERROR = "the last error"
_ABOUT_AN_ERROR = re.compile(
    r"(?<!standard )(?<!squared )(?<!absolute )error|exception|traceback"
    r"|\b(fix|bug|debug|fail|wrong|broke|crash)",
    re.IGNORECASE,
)


class Briefing:
    """The notebook as it is at one moment, for one task. Only a run in the notebook itself sees its cells."""

    def __init__(self, kernel: Kernel, share: Share, task: str, in_notebook: bool) -> None:
        self._kernel = kernel
        self._share = share
        self._task = task
        self._in_notebook = in_notebook
        self._texts: dict[int, str] = {}

    def text(self, limit: int) -> str:
        if limit not in self._texts:
            self._texts[limit] = fit("\n\n".join(self._sections(limit)), limit)
        return self._texts[limit]

    def variables(self, names: Sequence[str], limit: int) -> str:
        allowed = self._share.variables
        shared = [name for name in names if allowed is None or name in allowed]
        return self._kernel.describe(shared, self._task, self._share.values, limit)

    def inputs(self, is_input: Callable[[str], bool] | None = None) -> dict[str, str | None]:
        """Fingerprints of the variables that the task names, and of the last error if that is its subject."""
        named = list(filter(is_input, self.named))
        about_error = self._failure and (not named or _ABOUT_AN_ERROR.search(self._task))
        return {name: self.fingerprint(name) for name in [*named, *([LAST_ERROR] if about_error else [])]}

    def fingerprint(self, name: str) -> str | None:
        if name != LAST_ERROR:
            return self._kernel.fingerprint(name)
        failure = notebook.last_failure()
        return digest(f"{failure.cell}\n{failure.error}".encode())[:16] if failure else None

    @cached_property
    def named(self) -> list[str]:
        return [name for name in self._kernel.names() if mentions(self._task, name)]

    @cached_property
    def to_be_fixed(self) -> set[str]:
        """What the failed cell meant to assign, if the task is to fix it."""
        if self._failure and self._failure.recent and _ABOUT_AN_ERROR.search(self._task):
            return bindings([Block("python", self._failure.cell)]).replaced
        return set()

    @cached_property
    def _failure(self) -> notebook.Failure | None:
        failure = notebook.last_failure() if self._in_notebook and self._share.error else None
        return failure if failure and (failure.recent or _ABOUT_AN_ERROR.search(self._task)) else None

    def _sections(self, limit: int) -> list[str]:
        cells = notebook.recent_cells(self._share.cells) if self._in_notebook else []
        cells = [cell for cell in cells if not self._failure or cell != self._failure.cell]
        sections = []
        if cells:
            shown = "\n".join(fit(cell, limit // 6 // len(cells)) for cell in cells)
            sections.append(f"The user has already run:\n{shown}")
        others = [name for name in reversed(self._kernel.names()) if name not in self.named]
        if variables := self.variables([*self.named, *others], limit * (3 if self._failure else 4) // 6):
            sections.append(f"Variables in the notebook:\n{variables}")
        if self._failure:
            cell = Block("python", fit(self._failure.cell, limit // 5))
            sections.append(f"The user's cell that failed:\n{cell}\n{fit(self._failure.error, limit // 10)}")
        return sections
