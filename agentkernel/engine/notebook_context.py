"""What the models are told about the notebook, and what of it a recorded reply depends on."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from agentkernel.core.text import fit, tokens
from agentkernel.engine.notebook_cells import NotebookCells
from agentkernel.engine.notebook_failure import Failure
from agentkernel.engine.options import AgentOptions
from agentkernel.engine.place import Place
from agentkernel.models.parsing import Block
from agentkernel.world.kernel import Kernel, LocalKernel, Share, cell_text
from agentkernel.world.kernel.current_document import current_document
from agentkernel.world.kernel.describing import holds_credentials
from agentkernel.world.kernel.document import Document
from agentkernel.world.kernel.libraries import installed_libraries
from agentkernel.world.kernel.notebook import current_shell, execution_log
from agentkernel.world.kernel.values import mentions

LAST_ERROR = "the last error"
_ABOUT_AN_ERROR = re.compile(
    r"(?<!standard )(?<!squared )(?<!absolute )error|exception|traceback"
    r"|\b(fix|bug|debug|fail|wrong|broke|crash)",
    re.IGNORECASE,
)
_READ_CELLS = re.compile(r"(?m)^([ \t]*)%agent cells? +(\d[\d ,-]*)(?:#.*)?$")
_SMALL_LIMIT = 2000  # tokens, of a model that is likely to read slowly
_MAX_UNNAMED_TABLES = 8
_READ_TOKENS = 5000


@dataclass(frozen=True)
class Viewpoint:
    """How a run stands to the notebook."""

    place: Place = Place()  # noqa: RUF009 - it is frozen
    sees_cells: bool = False
    is_copy: bool = False
    """A fork is not shown the cells below its task, where the user may be checking its answer."""


class NotebookContext:
    """The notebook as it is at one moment, for one task."""

    def __init__(
        self,
        kernel: Kernel,
        driver: AgentOptions,
        task: str,
        viewpoint: Viewpoint,
        share: Share | None = None,
    ) -> None:
        self._kernel = kernel
        self._driver = driver
        self._share = share or driver.share
        self._task = task
        self._viewpoint = viewpoint
        self._texts: dict[int, str] = {}
        self._private: dict[str, bool] = {}

    @classmethod
    def of_namespace(cls, namespace: dict[str, Any] | None, driver: AgentOptions, task: str) -> Self:
        """What a run that started now would be told. `None` is the notebook's own variables."""
        notebook = shell.user_ns if (shell := current_shell()) else {}
        namespace = notebook if namespace is None else namespace
        viewpoint = Viewpoint(Place.here(), sees_cells=True) if namespace is notebook else Viewpoint()
        return cls(LocalKernel(namespace), driver, task, viewpoint)

    def text(self, limit: int) -> str:
        if limit not in self._texts:
            self._texts[limit] = fit("\n\n".join(filter(None, self._sections(limit))), limit)
        return self._texts[limit]

    def variables(self, names: Sequence[str], limit: int) -> str:
        """Describe variables that the task needs, with their contents."""
        return self._kernel.describe(self._shared(names), self._task, self._share.values, limit)

    def read_cells(self, numbers: str) -> str:
        """What `%agent cell` prints."""
        if not self._viewpoint.sees_cells or not self._share.cells:
            return "The notebook's cells are not shared with this run."
        return self.cells.read(numbers, _READ_TOKENS)

    def with_cells_read(self, block: Block) -> Block:
        """`block`, printing the cells that it asks for. Code in a sandbox or a fork could not fetch them."""
        if block.language != "python":
            return block
        code = _READ_CELLS.sub(lambda found: f"{found[1]}print({self.read_cells(found[2])!r})", block.code)
        return Block(block.language, code)

    def inputs(self, is_input: Callable[[str], bool] | None = None) -> dict[str, str | None]:
        """Fingerprints of the variables that the task names, and of the last error if that is its subject."""
        named = list(filter(is_input, self.named))
        about_error = self.failure and (not named or self.is_about_error)
        return {name: self.fingerprint(name) for name in [*named, *([LAST_ERROR] if about_error else [])]}

    def fingerprint(self, name: str) -> str | None:
        if name != LAST_ERROR:
            return self._kernel.fingerprint(name)
        return self._last_failure.fingerprint if self._last_failure else None

    @cached_property
    def named(self) -> list[str]:
        return [name for name in self._names if mentions(self._task, name)]

    @property
    def code_above(self) -> list[str]:
        """The code of the user's cells above the task, nearest first."""
        cells = (self._document.cells[index] for index in self.cells.above)
        return [cell.source for cell in cells if cell.kind == "code"]

    @cached_property
    def cells(self) -> NotebookCells:
        viewpoint = self._viewpoint
        conversation, with_below = viewpoint.place.conversation, not viewpoint.is_copy
        return NotebookCells(
            self._document, conversation, self._share, self._task, self._is_private, with_below
        )

    @cached_property
    def failure(self) -> Failure | None:
        failure = self._last_failure if self._share.error else None
        return failure if failure and (failure.recent or _ABOUT_AN_ERROR.search(self._task)) else None

    @property
    def is_about_error(self) -> bool:
        return self.failure is not None and _ABOUT_AN_ERROR.search(self._task) is not None

    @property
    def document(self) -> Document | None:
        """The notebook whose cells the model is shown, if it is shown any."""
        return self._document if self._share.cells and self._document.cells else None

    @cached_property
    def environment(self) -> str:
        """What code can import, and how long it may take."""
        terminal = self._driver.agents.get("ComputerTerminal")
        if self._share.is_empty or not (timeout := getattr(terminal, "timeout", None)):
            return ""
        has_other_python = self._driver.sandbox and self._driver.sandbox.kernel
        libraries = "" if has_other_python else f"Installed: {', '.join(installed_libraries())}. "
        return f"{libraries}Code is stopped after {timeout:g} s."

    @cached_property
    def _names(self) -> Sequence[str]:
        return self._kernel.names()

    @cached_property
    def _document(self) -> Document:
        if not self._viewpoint.sees_cells or not (self._share.cells or self._share.error):
            return Document((), "history")
        return current_document(self._viewpoint.place.find_execution())

    @cached_property
    def _last_failure(self) -> Failure | None:
        log = execution_log() if self._document.cells else None
        return Failure.last_in(self._document, log.executions) if log else None

    def _is_private(self, names: set[str]) -> bool:
        namespace = current_shell().user_ns
        for name in names - self._private.keys():
            self._private[name] = name in namespace and holds_credentials(name, namespace[name])
        return any(self._private[name] for name in names)

    def _sections(self, limit: int) -> list[str]:
        failure, cells = self.failure, self.cells
        environment = fit(self.environment, limit // 4) if limit > 300 else ""
        error = failure.text(cells.label(failure.index), limit * 2 // 5) if failure else ""
        room = limit - tokens(environment) - tokens(error) - 16
        has_cells = cells.above or cells.below or cells.conversation
        variables = self._all_variables(room // 2 if has_cells else room * 5 // 6)
        room -= tokens(variables)
        if limit < _SMALL_LIMIT:
            room = min(room, limit // 2)
        shown = cells.text(room, failure.index if failure else None)
        return [shown, variables and f"Variables in the notebook:\n{variables}", environment, error]

    def _all_variables(self, limit: int) -> str:
        """The contents of the variables that the task needs, then the type and shape of the rest."""
        names = self._shared(list(dict.fromkeys([*self.named, *self._nearby, *reversed(self._names)])))
        needed = self._needed(names)
        detailed = [name for name in names if name in needed]
        if self._share.variables is None and not self.failure:
            del detailed[len(self.named) + _MAX_UNNAMED_TABLES :]
        rest = [name for name in names if name not in detailed]
        rest.sort(key=lambda name: not self._kernel.is_table(name))
        first = self.variables(detailed, limit * 3 // 4 if rest else limit)
        second = self._kernel.describe(rest, self._task, False, limit - tokens(first))
        return "\n".join(filter(None, [first, second]))

    @property
    def _nearby(self) -> list[str]:
        """The variables of the last exchange and of the cell above, which a follow-up may be about."""
        code = [exchange.code for exchange in self.cells.conversation[-1:]]
        code += [self._document.cells[index].source for index in self.cells.above[:1]]
        words = cell_text.words("\n".join(code))
        return [name for name in reversed(self._names) if name in words]

    def _needed(self, names: list[str]) -> set[str]:
        if self._share.variables is not None:
            return set(names)
        needed = set(self.named)
        if self.failure and self.is_about_error:
            needed.update(name for name in names if mentions(self.failure.cell, name))
        tables = set(filter(self._kernel.is_table, names))
        return needed if needed & tables else needed | (self._implied(tables) or tables)

    def _implied(self, tables: set[str]) -> set[str]:
        """The tables that the cell above or the conversation uses, or that have a column in the task."""
        code = [*(exchange.code for exchange in self.cells.conversation), *self.code_above[:1]]
        asked = _stems(self._task)
        with_column = {name for name in tables if asked & _stems(" ".join(self._kernel.columns(name)))}
        return with_column | (tables & cell_text.words("\n".join(code)))

    def _shared(self, names: Sequence[str]) -> list[str]:
        allowed = self._share.variables
        return [name for name in names if allowed is None or name in allowed]


def _stems(text: str) -> set[str]:
    """Its words, so that "fees" finds the column `Fee_paid`."""
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]{3,}", text.casefold())}
