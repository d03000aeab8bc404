"""What the models are told about the notebook, and what of it a stored reply depends on."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from agentkernel.core.store.chunks import digest
from agentkernel.core.text import fit, tokens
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


class NotebookContext:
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
        """Describe variables that the task needs, with their contents."""
        return self._kernel.describe(self._shared(names), self._task, self._share.values, limit)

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
        cells = notebook.recent_cells(self._share.cells, self._failure) if self._in_notebook else []
        sections = []
        if cells:
            shown = "\n".join(fit(cell, limit // 6 // len(cells)) for cell in cells)
            sections.append(f"The user has already run:\n{shown}")
        if variables := self._all_variables(limit * (3 if self._failure else 4) // 6):
            sections.append(f"Variables in the notebook:\n{variables}")
        if self._failure:
            cell = Block("python", fit(self._failure.cell, limit // 5))
            sections.append(f"The user's cell that failed:\n{cell}\n{fit(self._failure.error, limit // 10)}")
        return sections

    def _all_variables(self, limit: int) -> str:
        """The contents of the variables that the task needs, then the type and shape of the rest."""
        names = self._shared(list(dict.fromkeys([*self.named, *reversed(self._kernel.names())])))
        needed = self._needed(names)
        rest = [name for name in names if name not in needed]
        first = self.variables([name for name in names if name in needed], limit * 3 // 4 if rest else limit)
        second = self._kernel.describe(rest, self._task, False, limit - tokens(first))
        return "\n".join(filter(None, [first, second]))

    def _needed(self, names: list[str]) -> set[str]:
        if self._share.variables is not None:
            return set(names)
        needed = set(self.named)
        if self._failure and _ABOUT_AN_ERROR.search(self._task):
            needed.update(name for name in names if mentions(self._failure.cell, name))
        # A task that names no table may be about any of them.
        tables = set(filter(self._kernel.is_table, names))
        return needed if needed & tables else needed | tables

    def _shared(self, names: Sequence[str]) -> list[str]:
        allowed = self._share.variables
        return [name for name in names if allowed is None or name in allowed]
