"""The error that a task may be about, with its cell, its traceback and the user's functions in it."""

from dataclasses import dataclass
from functools import cached_property

from agentkernel.core.store.chunks import short_digest
from agentkernel.core.text import fit, shorten, tokens
from agentkernel.engine.notebook_cells import is_users
from agentkernel.models.parsing import Block
from agentkernel.world.executions import Execution
from agentkernel.world.kernel.bindings import bindings
from agentkernel.world.kernel.cell_text import code_text, prose_text
from agentkernel.world.kernel.document import Document
from agentkernel.world.tracebacks import Traceback


@dataclass(frozen=True)
class Failure:
    index: int
    """Of its cell in the document."""
    execution: Execution
    traceback: Traceback
    recent: bool
    """Its cell is the one above the task, or the last that the user ran."""

    @classmethod
    def last_in(cls, document: Document, log: list[Execution]) -> "Failure | None":
        """A cell that has since run well has no error."""
        position = len(document.cells) if document.position is None else document.position
        ran = {
            cell.execution: i for i, cell in enumerate(document.cells) if cell.execution and is_users(cell)
        }
        own = document.cells[position].execution if document.position is not None else None
        by_place = [each for each, index in reversed(ran.items()) if index < position]
        by_time = [each for each in reversed(log[: log.index(own)] if own else log) if each in ran]
        recent = [*by_place[:1], *by_time[:1]]
        for execution in (*recent, *by_place, *by_time):
            if execution.failure:
                return cls(ran[execution], execution, execution.failure, execution in recent)
        return None

    @cached_property
    def cell(self) -> str:
        return code_text(self.execution.source)

    @property
    def assigned(self) -> list[str]:
        """The names that its cell was to assign."""
        return sorted(bindings([Block("python", self.cell)]).replaced)

    @cached_property
    def error(self) -> str:
        return shorten(self._hidden(shorten(self.traceback.error, 20_000)), 600)

    @property
    def fingerprint(self) -> str:
        """Recordings hold it."""
        return short_digest(f"{self.cell}\n{self.error}")

    @cached_property
    def functions(self) -> str:
        """Those that the cell itself does not show."""
        sources = (source for source in self.traceback.functions if source not in self.execution.source)
        return "\n\n".join(code_text(source, hide_oddities=True) for source in sources)

    def text(self, label: str, limit: int) -> str:
        frames = fit(self._hidden(code_text(self.traceback.frames)), limit // 3)
        ending = "\n".join(filter(None, [frames and f"Traceback:\n{frames}", fit(self.error, limit // 4)]))
        room = limit - tokens(ending) - 40
        cell = fit(self.cell, max(room // 2, room - tokens(self.functions)))
        lines = [f"The user's cell that failed, {label}:", str(Block("python", cell)), ending]
        if self.functions:
            lines += [
                "The user's functions in it:",
                str(Block("python", fit(self.functions, room - tokens(cell)))),
            ]
        return "\n".join(lines)

    def _hidden(self, text: str) -> str:
        return prose_text(text, "\n".join([self.execution.source, *self.traceback.functions]))
