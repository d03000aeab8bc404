"""The notebook as a request shows it, source by source, so that it can be compared with a later one."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from agentkernel.core.journal import Journal
from agentkernel.core.store.chunks import short_digest
from agentkernel.engine.notebook_context import NotebookContext
from agentkernel.engine.request_layout import MIN_NOTEBOOK
from agentkernel.world.kernel import Kernel, cell_text, notebook, reruns
from agentkernel.world.kernel.document import Cell
from agentkernel.world.kernel.names import is_ours

EXCHANGE = "agent:"
"""What the mark of an `%%agent` cell starts with."""
NUMBER = re.compile(r"\d(?:[\d.:-]*\d)?")

# Code whose output is expected to differ each time: clocks, chance, installers, and our own runs.
_VOLATILE = re.compile(
    r"%time|%prun|\b(?:pip|conda|uv|ak|agentkernel|tqdm|time|timeit|perf_counter|now|today|utcnow)\b(?!['\"=])"
    r"|\b(?:sample|shuffle|permutation|choices?|rng|rand\w*|uuid\d?|tempfile|getpid|nvidia-smi)\b(?!['\"=])"
)
_POINTS_BELOW = re.compile(
    r"(?i)\b(?:cells?|notebook|markdown|section|heading|todo|exercise)s?\b|\bbelow\W*$"
)
_POINTS_ABOVE = re.compile(r"(?i)\b(?:above|previous|last|earlier)\b")


class ItemizedNotebookContext(NotebookContext):
    """A notebook's context that can also give its parts one by one, whatever the model's window."""

    def cell_marks(self) -> list[str]:
        """Of the cells above and the exchanges among them, in order. Numbers and counts are left aside."""
        cells, marks = self.cells, {}
        for index in cells.above:
            cell = cells.document.cells[index]
            marks[index] = _mark(
                cell.kind, cell.source.strip(), "" if _is_volatile(cell) else self._output(cell)
            )
        for index, each in cells.exchanges.items():
            marks[index] = EXCHANGE + _mark(
                each.task, each.code, each.answer * self._share.outputs, each.note
            )
        return [marks[index] for index in sorted(marks)]

    def subject_mark(self) -> str:
        """Of the error and of the cells that the task points to. Other cells below it are left aside."""
        cells, task = self.cells, self._task
        points_below = _POINTS_BELOW.search(task) and ("below" in task or not _POINTS_ABOVE.search(task))
        subjects = [cells.document.cells[i] for i in (*cells.cited, *(cells.below if points_below else ()))]
        failure = [self.failure.fingerprint, self.failure.functions] if self.failure else []
        return _mark(*failure, *(cell.source.strip() for cell in subjects))

    def volatile_marks(self) -> list[str]:
        """Of the outputs that differ each time: the nearest cell's with the libraries, then all."""
        cells = [self.cells.document.cells[index] for index in self.cells.above]
        outputs = [self._output(cell) if _is_volatile(cell) else "" for cell in cells]
        return [_mark(self.environment, *outputs[:1]), _mark(*filter(None, outputs))]

    def numbers_shown(self) -> set[str]:
        return set(NUMBER.findall(self.text(MIN_NOTEBOOK * 16)))

    def descriptions(self, known: Collection[str]) -> dict[str, str | None]:
        """What is said of each shared variable. `None` stands for the contents of a table among `known`."""
        names = self._shared(self._names)
        needed = self._needed(names) if self._share.values else set()
        return {
            name: None
            if name in needed and name in known and self._kernel.is_table(name)
            else self._kernel.describe([name], self._task, name in needed, MIN_NOTEBOOK)
            for name in names
        }

    def _output(self, cell: Cell) -> str:
        """As the kernel has it, since a front end may arrange the same output otherwise."""
        outputs = cell.execution.outputs if cell.execution else cell.outputs
        failure = cell.execution and cell.execution.failure
        text = cell_text.output_text(outputs, stderr=False) + (failure.error if failure else "")
        return text if self._share.outputs else ""


def _is_volatile(cell: Cell) -> bool:
    namespace = notebook.current_shell().user_ns
    shows_a_run = any(is_ours(namespace.get(word)) for word in cell_text.words(cell.source))
    return shows_a_run or _VOLATILE.search(cell.source) is not None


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
    """A digest of each cell above, with its output."""
    is_history: bool
    """Whether those are from the kernel's history, which also has cells that were corrected or deleted."""
    subject: str
    volatile: list[str]
    variables: dict[str, Variable]
    bookmark: str | None
    """Where the kernel's history stood, if the variables are the notebook's or a fork's copies of them."""

    @classmethod
    def capture(cls, journal: Journal, kernel: Kernel, context: ItemizedNotebookContext) -> "NotebookState":
        entries, variables = journal.snapshot.get("variable", {}), {}
        descriptions = context.descriptions({name for name, entry in entries.items() if not entry.problem})
        for name in kernel.names():
            entry = entries.get(name)
            exact = entry is not None and not entry.problem
            shown = descriptions.get(name, "")
            if shown is None:
                shown = entries[name].digest
            if not exact and name in context.named:
                shown += str(kernel.fingerprint(name))
            variables[name] = Variable(shown and _mark(shown), entry.digest if entry else "", exact)
        shell = notebook.current_shell()
        is_notebooks = shell is not None and (journal.home is None or journal.home is shell.user_ns)
        bookmark = reruns.bookmark(reruns.history()) if is_notebooks else None
        is_history = context.cells.document.origin == "history"
        marks = context.subject_mark(), context.volatile_marks()
        return cls(context.cell_marks(), is_history, *marks, variables, bookmark)

    def to_data(self) -> dict[str, object]:
        variables = [[name, *variable] for name, variable in self.variables.items()]
        return vars(self) | {"cells": " ".join(self.cells), "variables": variables}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "NotebookState":
        variables = {name: Variable(*fields) for name, *fields in data["variables"]}
        marks = data["subject"], data["volatile"]
        return cls(data["cells"].split(), data["is_history"], *marks, variables, data["bookmark"])


def _mark(*texts: str) -> str:
    return short_digest("\0".join(texts))
