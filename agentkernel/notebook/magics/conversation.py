"""Finding the tasks, working code and answers of the `%%agent` cells above the running one."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from agentkernel.core.errors import Error
from agentkernel.core.run import Run, journal_of
from agentkernel.core.secrets import redact
from agentkernel.core.step import USER, Step
from agentkernel.core.store.store import RunRecord, Store, has_store, open_store, store_folder
from agentkernel.core.text import shorten
from agentkernel.engine.children.steps import CHILD
from agentkernel.engine.details import details_of
from agentkernel.engine.place import Exchange, key_of
from agentkernel.notebook.export.effective_steps import as_code, lasting_actions
from agentkernel.notebook.magics.arguments import cell_flags
from agentkernel.world.executions import is_agent_cell
from agentkernel.world.kernel.cell_text import code_text, prose_text
from agentkernel.world.kernel.current_document import current_document
from agentkernel.world.kernel.document import Cell
from agentkernel.world.kernel.notebook import execution_log

MAX_EXCHANGES = 50
_MAX_TEXT = 8000
_MAX_CANDIDATES = 20

_Found = tuple[str, str, int]
"""A store's folder, a run's id, and the index of the step at which a cell spoke to it."""


def note_run(run: Run, first: int) -> None:
    """Remember that the running cell gave `run` its step `first`."""
    if (log := execution_log()) and log.running:
        log.running.run = str(journal_of(run).store.folder), run.id, first


def conversation_above(without: Run | None = None) -> list[Exchange]:
    """`without` is a run that is being continued, and so knows its own part."""
    document = current_document()
    cells = [cell for cell in document.cells[: document.position] if is_agent_cell(cell.source)]
    exchanges, runs = [], list[_Found]()
    for cell in cells[-MAX_EXCHANGES:]:
        task = prose_text(shorten(_body(cell), _MAX_TEXT))
        exchange = Exchange(key_of(cell), task, note="No run of it is known.")
        with suppress(Error):  # its run may have been deleted
            if found := cell.execution.run if cell.execution else _stored(cell, runs):
                runs.append(found)
                if without and without.id == found[1]:
                    continue
                head = open_store(Path(found[0])).get(found[1], "head")
                exchange = replace(_exchange(found, head), cell=exchange.cell)
                if not cell.execution:
                    note = f"{exchange.note} It has not run in this kernel, so what it made may be gone."
                    exchange = replace(exchange, note=note.strip())
        exchanges.append(exchange)
    return exchanges


def _body(cell: Cell) -> str:
    return cell.source.strip().partition("\n")[2].strip()


def _stored(cell: Cell, above: Sequence[_Found]) -> _Found | None:
    """The latest run of a cell that has not run in this kernel."""
    if not has_store(folder := store_folder(None)):
        return None
    store, said = open_store(folder), redact(_body(cell))
    for record in _candidates(store, cell, above):
        # Another notebook in the folder may have asked the same, and a download's store has no say.
        for step in (
            reversed(store.steps(record.id)) if store.made_here(record.id) and not record.trial else ()
        ):
            place = details_of(step).get("notebook_place")
            is_this_cell = not (place and place["cell_id"] and cell.id) or place["cell_id"] == cell.id
            if step.agent == USER and step.content == said and is_this_cell:
                return str(folder), record.id, step.index
    return None


def _candidates(store: Store, cell: Cell, above: Sequence[_Found]) -> Iterator[RunRecord]:
    flags = cell_flags(cell.source.strip().partition("\n")[0].removeprefix("%%agent"))
    if flags.resume is None and not flags.fork:
        where = "task = ? AND name IS ? AND parent IS NULL"
        yield from store.records(where, redact(_body(cell)), flags.name)[: -_MAX_CANDIDATES - 1 : -1]
        return
    for _, run_id, _ in above[: -_MAX_CANDIDATES - 1 : -1]:
        yield from reversed(store.records("parent = ?" if flags.fork else "id = ?", run_id))


@lru_cache(MAX_EXCHANGES * 2)
def _exchange(found: _Found, head: int) -> Exchange:
    """`head` tells the cache when the run has gone on."""
    folder, run_id, first = found
    store = open_store(Path(folder))
    steps, record = store.steps(run_id), store.record(run_id)
    end = next((step.index for step in steps[first + 1 :] if _is_follow_up(step, steps)), len(steps))
    last = steps[end - 1]
    code = as_code(each for each in lasting_actions(steps[:end]) if each.step.index > first)
    has_answer = last.status in ("done", "gave_up")
    notes = ["It is a fork, and worked on a copy of the variables."] * bool(record.parent)
    notes += [] if has_answer else [f"It has no answer: its status is {last.status}."]
    task = steps[first].content if steps[first].agent == USER else steps[0].content
    made = [name for step in steps[first:end] for name in step.details.get("made", ())]
    return Exchange(
        "",
        prose_text(shorten(task, _MAX_TEXT)),
        code_text(shorten(code, _MAX_TEXT)),
        prose_text(shorten(last.content, _MAX_TEXT)) if has_answer else "",
        " ".join(notes),
        " ".join([shorten(task, _MAX_TEXT), *made]) if "sandbox" in record.settings else "",
    )


def _is_follow_up(step: Step, steps: Sequence[Step]) -> bool:
    is_said = step.details.get("verb") == "say" and CHILD not in step.details
    return is_said and steps[step.index - 1].status in ("done", "gave_up")
