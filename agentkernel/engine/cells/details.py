"""What steps store about the notebook's cells. Their numbers keep changing, so they are resolved at once."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from agentkernel.core.step import Step
from agentkernel.core.store.chunks import short_digest
from agentkernel.engine.cells.named_blocks import NamedBlock, Relation, named_blocks
from agentkernel.engine.children.steps import CHILD
from agentkernel.engine.notebook_context import NotebookContext
from agentkernel.world.kernel.cell_text import source_text
from agentkernel.world.kernel.document import Cell, Document

CELLS = "cells"
"""In the details of a model's reply: a list of `ProposedCell`."""
FAILED_CELL = "failed_cell"
"""In the details of a task that may be about a cell's error: a `FailedCell`."""

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LINE_IN_LOG = re.compile(r"^  line (\d+): |^\w+Error: .* \(line (\d+)\)$", re.MULTILINE)
_LINE_IN_OUTPUT = re.compile(r"Cell In ?\[\d*\], line (\d+)")


def source_digest(source: str) -> str:
    return short_digest(source.strip())


@dataclass(frozen=True)
class Target:
    """A cell as the model saw it."""

    id: str | None
    number: int
    digest: str
    source: str = ""
    """With credentials hidden. It is kept only for a cell that may be edited."""

    @classmethod
    def of(cls, document: Document, number: int, with_source: bool) -> Self:
        cell = document.cell(number)
        source = source_text(cell) if with_source else ""
        return cls(cell.id, number, source_digest(cell.source), source)


@dataclass(frozen=True)
class ProposedCell:
    kind: str
    source: str
    relation: Relation = "after"
    target: Target | None = None
    position: int | None = None
    """Its index among the blocks that the reply runs, if it is one of them."""
    unknown_cell: int | None = None
    """The number that the model gave, if the notebook had no such cell."""

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return replace(cls(**data), target=data["target"] and Target(**data["target"]))


@dataclass(frozen=True)
class FailedCell:
    target: Target
    line: int | None
    is_subject: bool
    """Whether the task is known to be about it. Otherwise the task only comes after it."""

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return replace(cls(**data), target=Target(**data["target"]))


def with_proposed_cells(step: Step, notebook: Callable[[], NotebookContext]) -> Step:
    """`step` with the cells that its text names. The notebook is read only if there are any."""
    if CHILD in step.details:  # the child has done this
        return step
    details = {key: value for key, value in step.details.items() if key != CELLS}
    blocks = named_blocks(step.content) if step.ok and step.kind in ("code", "answer") else []
    if blocks and (document := notebook().document):
        details[CELLS] = [asdict(_resolved(block, document)) for block in blocks]
    return step if details == step.details else replace(step, details=details)


def failed_cell_details(notebook: NotebookContext, task: str) -> dict[str, Any]:
    """For a task's step: the cell above if it failed, or else the failed cell that the task is about."""
    if (document := notebook.document) is None:
        return {}
    above = [index for index in notebook.cells.above if document.cells[index].kind == "code"][:1]
    subject = [notebook.failure.index] if notebook.failure and notebook.is_about_error else []
    for index in (*above, *subject):
        if error := _error_of(document.cells[index]):
            name, line = error
            target = Target.of(document, document.numbers[index], with_source=True)
            return {FAILED_CELL: asdict(FailedCell(target, line, index in subject or name in task))}
    return {}


def _resolved(block: NamedBlock, document: Document) -> ProposedCell:
    cell = ProposedCell(block.kind, block.source, position=block.position)
    if block.number is not None and block.number in document.numbers:
        target = Target.of(document, block.number, with_source=block.relation == "edit")
        return replace(cell, relation=block.relation, target=target)
    running = Target.of(document, document.running, with_source=False) if document.running else None
    return replace(cell, target=running, unknown_cell=block.number)


def _error_of(cell: Cell) -> tuple[str, int | None] | None:
    """The name of a cell's exception and its line, from the kernel or else from the cell's old output."""
    if cell.execution:
        if not (failure := cell.execution.failure):
            return None
        is_same = cell.execution.source == cell.source.strip()
        lines = _LINE_IN_LOG.findall(f"{failure.frames}\n{failure.error}") if is_same else []
        return failure.error.partition(":")[0], int("".join(lines[-1])) if lines else None
    for output in cell.outputs:
        if output.get("output_type") == "error":
            found = _LINE_IN_OUTPUT.search(_COLOUR.sub("", "\n".join(map(str, output.get("traceback", ())))))
            return str(output.get("ename")), int(found[1]) if found else None
    return None
