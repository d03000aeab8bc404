"""Telling a student what to do when a cell is run twice, out of order, or after a restart."""

import re
import sys
from contextlib import suppress
from types import TracebackType
from typing import Any

from IPython.core.error import UsageError as MagicError
from IPython.core.getipython import get_ipython

import agentkernel as ak
from course.cells import Cell, code_cells

RUN_ABOVE = "choose Run → Run All Above Selected Cell"
START_AGAIN = "choose Kernel → Restart Kernel and Run up to Selected Cell"


class Advisor:
    """Watches the cells of one kernel. Errors in the student's own code are left as they are."""

    def __init__(self, shell: Any, lesson: str) -> None:
        self.lesson = lesson
        self._shell = shell
        self._running = Cell("")
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

        def on_error(
            _: Any, kind: type, error: Exception, frames: TracebackType, tb_offset: Any = None
        ) -> None:
            self._show(error, tb_offset)

        shell.set_custom_exc((Exception,), on_error)

    def _before_cell(self, info: Any) -> None:
        self._running = Cell((info.raw_cell or "").strip(), getattr(info, "cell_id", None))

    def _after_cell(self, result: Any) -> None:
        if not (result and result.success and result.info.store_history and "course" in self._shell.user_ns):
            return
        from course import divergence

        with suppress(ak.Error):  # a store that cannot be read fails in the cell that needs it
            if not divergence.report_new(result) and (name := self._diverged_run(through_tasks=False)):
                print(f"Note: `{name}` has left the recording, so this is not what the lesson describes.")

    def _show(self, error: Exception, tb_offset: Any) -> None:
        """Show the error's cause in place of its traceback, or else the traceback and a way back."""
        if not isinstance(error, SyntaxError) and (cause := self._cause(error)):
            print(cause, file=sys.stderr)
            return
        self._shell.showtraceback(tb_offset=tb_offset)
        cells = self._cells()
        if (position := self._position(cells)) and not cells[position].is_exercise:
            print(
                "If you have not changed this cell, it may have been run twice, or a cell above it skipped "
                f"or changed. To get back on course, {START_AGAIN}.",
                file=sys.stderr,
            )

    def _cause(self, error: Exception) -> str | None:
        missing = self._missing_name(error)
        definition = self._definition(missing) if missing else None
        if definition and not definition.asks_for(missing):
            return _not_defined(missing, definition)
        if name := self._diverged_run(through_tasks=True):
            from course import divergence

            return divergence.cannot_go_on(name, self._shell.user_ns[name], self._definition(name))
        return _not_defined(missing, definition) if definition else None

    def _missing_name(self, error: Exception) -> str:
        if isinstance(error, NameError):
            return error.name or ""
        if isinstance(error, MagicError) and (magic := re.search(r"`(%%?agent)` not found", str(error))):
            return magic[1]
        # A magic reports the variable that a flag names in an error of its own.
        named = self._running.uses - self._shell.user_ns.keys()
        is_magic = isinstance(error, ak.Error) and "%agent" in self._running.source
        return next((name for name in sorted(named) if is_magic and name in str(error)), "")

    def _definition(self, name: str) -> Cell | None:
        """The nearest cell above the running one that defines `name`, or else a task there that names it."""
        cells = self._cells()
        position = self._position(cells)
        above = cells if position is None else cells[:position][::-1]
        if name.startswith("%"):
            return next((cell for cell in above if "%load_ext agentkernel" in cell.source), None)
        defining = [cell for cell in above if name in cell.defines]
        return next(iter(defining or [cell for cell in above if cell.asks_for(name)]), None)

    def _diverged_run(self, through_tasks: bool) -> str | None:
        """The name of a run that has left the recording, if the running cell's variables come from one.

        With `through_tasks`, a variable also comes from the run whose task names it.
        """
        if "agentkernel.replay.divergence" not in sys.modules:
            return None
        from agentkernel.replay.divergence import has_left

        variables = self._shell.user_ns
        diverged = {
            name for name, run in variables.items() if issubclass(type(run), ak.Run) and has_left(run)
        }
        pending, seen = sorted(self._running.uses) if diverged else [], set()
        while pending:
            if (name := pending.pop(0)) in diverged:
                return name
            seen.add(name)
            if (cell := self._definition(name)) and (through_tasks or not cell.asks_for(name)):
                made_by_task = cell.defines if cell.asks_for(name) else set()
                pending += sorted((cell.uses | made_by_task) - seen - set(pending))
        return None

    def _cells(self) -> list[Cell]:
        try:
            return code_cells(self.lesson)
        except (OSError, ValueError):  # the student has renamed the notebook, or it is being saved
            return []

    def _position(self, cells: list[Cell]) -> int | None:
        running = self._running
        same_id = [n for n, cell in enumerate(cells) if running.id and cell.id == running.id]
        return next(
            iter(same_id or [n for n, cell in enumerate(cells) if cell.source == running.source]), None
        )


_advisor: Advisor | None = None


def watch(lesson: str) -> None:
    """Give advice in this kernel from now on. A second call only changes the lesson."""
    global _advisor
    if _advisor:
        _advisor.lesson = lesson
    elif shell := get_ipython():
        _advisor = Advisor(shell, lesson)


def _not_defined(name: str, definition: Cell) -> str:
    return (
        f"`{name}` is not defined yet. It comes from {definition.quoted()}\n\n"
        f"Run that cell and those after it, or {RUN_ABOVE}. A restart forgets every variable."
    )
