"""The notebook as a request shows it, source by source, so that it can be compared with a later one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from agentkernel.core.chunks import digest
from agentkernel.core.journal import Journal
from agentkernel.core.secrets import redact_source
from agentkernel.team.briefing import Briefing
from agentkernel.team.context import MOST_NOTEBOOK
from agentkernel.world.kernel import Kernel, notebook, passes

_MAX_CELLS = 50


class Variable(NamedTuple):
    shown: str
    """A digest of its description, or nothing if the model is not told of it."""
    value: str
    """Its digest in the snapshot, or nothing if there is no snapshot."""
    exact: bool
    """Whether equal values have equal digests. One that a snapshot leaves out is known by its identity."""


@dataclass(frozen=True)
class NotebookState:
    cells: list[str]
    """A digest of each recent cell."""
    variables: dict[str, Variable]
    bookmark: str | None
    """Where the kernel's history stood, if the variables are the notebook's or a fork's copies of them."""

    @classmethod
    def capture(cls, journal: Journal, kernel: Kernel, briefing: Briefing, cells: int) -> "NotebookState":
        entries, variables = journal.snapshot.get("variable", {}), {}
        for name in kernel.names():
            entry = entries.get(name)
            exact = entry is not None and not entry.problem
            shown = briefing.variables([name], MOST_NOTEBOOK)
            if not exact and name in briefing.named:
                shown += str(kernel.fingerprint(name))
            variables[name] = Variable(shown and _mark(shown), entry.digest if entry else "", exact)
        shell = notebook.current_shell()
        is_notebooks = shell is not None and (journal.home is None or journal.home is shell.user_ns)
        bookmark = passes.bookmark(passes.history()) if is_notebooks else None
        return cls([_mark(cell) for cell in _recent_cells(cells)], variables, bookmark)

    def to_data(self) -> dict[str, object]:
        variables = [[name, *variable] for name, variable in self.variables.items()]
        return {"cells": self.cells, "variables": variables, "bookmark": self.bookmark}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "NotebookState":
        variables = {name: Variable(*fields) for name, *fields in data["variables"]}
        return cls(data["cells"], variables, data["bookmark"])


def _recent_cells(count: int) -> list[str]:
    """The recent cells but the running one, which is among them if it starts the run from Python again."""
    if not count:
        return []
    running = redact_source(notebook.current_shell().history_manager.input_hist_raw[-1].strip())
    return [cell for cell in notebook.recent_cells(_MAX_CELLS) if cell != running][-count:]


def _mark(text: str) -> str:
    return digest(text.encode(errors="replace"))[:16]
