"""Displays runs in the best form that the host allows: a widget, ordinary outputs, or plain text."""

import sys
from collections.abc import Callable
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Activity
from agentkernel.core.run import Run, journal_of, last
from agentkernel.core.step import Step
from agentkernel.notebook.comparison.runs import compare
from agentkernel.notebook.proposals.wording import proposals_text
from agentkernel.notebook.render import wording
from agentkernel.notebook.render.escaping import printable
from agentkernel.notebook.terminal import streaming
from agentkernel.notebook.widget.cell_output import current_cell
from agentkernel.world.kernel.notebook import current_shell


class Interrupted(KeyboardInterrupt):
    """An interrupt with a short message. It is a `KeyboardInterrupt`, so that queued cells do not run."""

    def _render_traceback_(self) -> list[str]:
        return ["Interrupted. The run is whole: %agent finish goes on with it."]


def show_work(run: Run, first: int, work: Callable[[], object], may_block: bool) -> None:
    """Show the steps from `first` on, and those that `work` adds.

    With `may_block`, and a connected widget, the cell keeps running while the run is paused or waiting.
    """
    cell = current_cell()
    try:
        if cell is None:
            _print_work(run, first, work)
        elif cell.is_interactive:
            from agentkernel.notebook.widget.run_widget import RunWidget

            RunWidget(cell, [run], first).work(work, may_block)
        else:
            from agentkernel.notebook.widget.transcript import Transcript

            with Transcript(cell, run, first).following():
                work()
    except KeyboardInterrupt:
        raise Interrupted from None


def _print_work(run: Run, first: int, work: Callable[[], object]) -> None:
    def show(event: Step | Activity) -> None:
        if isinstance(event, Step):
            print(printable(wording.step_text(event)), end="\n\n")
            _publish_interactive(event, run)

    for index in range(first, len(run)):
        show(run[index])
    try:
        with streaming(run, sys.stdout), run.watch(show):
            work()
    finally:
        print(printable(proposals_text(run) + wording.ending_text(run)))


def _publish_interactive(step: Step, run: Run) -> None:
    """Hand a step's charts to whatever takes IPython's displays, such as `%%capture`."""
    if not step.outputs or (shell := current_shell()) is None:
        return
    from agentkernel.notebook.render.frames import Frames

    for bundle in step.outputs:
        if output := Frames().output(bundle, run):
            del output["text/plain"]  # which has been printed with the step
            shell.display_pub.publish(output)


class View:
    """One run, or two side by side, for a notebook to display."""

    def __init__(self, runs: list[Run]) -> None:
        self._runs = runs

    def __repr__(self) -> str:
        if len(self._runs) > 1:
            return printable(repr(compare(*self._runs)))
        run = self._runs[0]
        parts = [*map(wording.step_text, run), proposals_text(run) + wording.ending_text(run)]
        return printable("\n\n".join(parts))

    def _repr_html_(self) -> str:
        from agentkernel.notebook.render.static import static_html

        return "".join(map(static_html, self._runs))

    def _ipython_display_(self, **_: Any) -> None:
        cell = current_cell()
        if cell is None:
            print(self)
        elif cell.is_interactive:
            from agentkernel.notebook.widget.run_widget import RunWidget

            RunWidget(cell, self._runs, 0).end_transcripts()
        else:
            from agentkernel.notebook.widget.transcript import Transcript

            for run in self._runs:
                Transcript(cell, run, 0).end()


def view(run: Run | None = None, other: Run | None = None) -> View:
    """Show a run, by default the latest, with its ledgers, forks and controls; or two runs side by side."""
    runs = [last() if run is None else run, *([] if other is None else [other])]
    if len({journal_of(each).record.id for each in runs}) < len(runs):
        raise UsageError("These are the same run. view(run, other) takes two, such as a run and its fork.")
    return View(runs)
