"""The live view of a run in a cell: the kernel's end of frontend/widget.js.

Requests are answered on whichever thread they arrive. Actions wait in one queue for the main thread, where
the team's code must run: a blocking cell runs them, or else the kernel does between cells.
"""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import pandas  # noqa: F401 - the ledgers need it, and a thread's import could collide with the team's own

from agentkernel import stored
from agentkernel.core.errors import ConflictError, Error
from agentkernel.core.run import Run, journal_of, last
from agentkernel.notebook.proposals import decisions
from agentkernel.notebook.render import assets, frames, markup, viewdata
from agentkernel.notebook.widget import actions, message_pump, proposals
from agentkernel.notebook.widget.cell_output import CellOutput
from agentkernel.notebook.widget.channel import Responder, WidgetChannel, reporting
from agentkernel.notebook.widget.transcript import Transcript
from agentkernel.notebook.widget.updates import NO_REMARKS, RunUpdates

_CONNECT_SECONDS = 3.0
_POLL_SECONDS = 0.1

_widgets: dict[str, "RunWidget"] = {}
_jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()


class _Channel(WidgetChannel):
    _esm = assets.script("widget.js")


class RunWidget:
    def __init__(self, cell: CellOutput, runs: Sequence[Run], first: int) -> None:
        self._cell = cell
        start = first if first > 1 else 0  # the task alone is not worth folding away
        self._initial_state = {"start": start, "marker": cell.marker}
        self._on_show = [run.id for run in runs]
        """What a new view opens on, as after a reload of the page."""
        self._connected = threading.Event()
        self._run = runs[0]
        self._holding: dict[str, str] | None = None
        """While the cell keeps running for a run that is not at work: that run's id and name."""
        self._channel = _Channel()
        self._updates = {run.id: RunUpdates(run, self._channel.send) for run in runs}
        self._channel.listen(self)
        self._transcripts: dict[str, Transcript] = {}
        self._register()
        cell.show(self._channel.bundle())
        for run in runs:
            self._transcripts[run.id] = Transcript(cell, run, first, after_widget=run is runs[0])

    def end_transcripts(self) -> None:
        for transcript in self._transcripts.values():
            transcript.end()

    def work(self, work: Callable[[], object], may_block: bool) -> None:
        """Do the cell's work. With `may_block`, the cell keeps running while the run is paused or waiting."""
        listener = message_pump.MessagePump(self._cell.shell.kernel)
        with listener.running() as is_pumping:
            with self._working(self._run):
                work()
            if may_block and is_pumping and self._is_unfinished() and self._connected.wait(_CONNECT_SECONDS):
                self._block_cell(listener)

    def _is_unfinished(self) -> bool:
        return self._run.status in ("ready", "waiting")

    def _block_cell(self, listener: message_pump.MessagePump) -> None:
        """Keep the cell running, so that queued cells do not see half-done work.

        Running a new cell ends the wait.
        """
        queued = listener.cells_queued
        self._set_holding(True)
        try:
            while self._holding and self._is_unfinished() and listener.cells_queued == queued:
                with suppress(queue.Empty):
                    _jobs.get(timeout=_POLL_SECONDS)()
        finally:
            self._set_holding(False)

    def _set_holding(self, holding: bool) -> None:
        run = self._run
        self._holding = {"id": run.id, "name": run.name or f"Run {run.id}"} if holding else None
        for updates in list(self._updates.values()):
            updates.set(holding=self._holding)

    @contextmanager
    def _working(self, run: Run) -> Iterator[None]:
        updates = self._updates[run.id]
        updates.set(working=True)
        try:
            with self._transcripts[run.id].following():
                yield
        finally:
            # A run that ended before it could pause should not say that it was paused.
            stale = {"python": ""} if updates.state["pausing"] and run.status != "ready" else {}
            updates.set(working=False, pausing=False, **stale)
            _refresh()

    # The front end's messages

    def _on_hello(self, reply: Responder) -> None:
        self._connected.set()
        reply(self._initial_state | {"runs": self._on_show})

    def _on_is_needed(self, reply: Responder) -> None:
        """Whether the kernel is taken up with a run that only this widget can steer."""
        reply(bool(self._holding) or any(each.state["working"] for each in list(self._updates.values())))

    def _on_view(self, reply: Responder, run: str, start: int | None = None, stop: int | None = None) -> None:
        self._updates_for(run).answer(start, stop, reply)
        if transcript := self._transcripts.get(run):
            transcript.shows_activity = False

    def _on_detail(self, reply: Responder, run: str, index: int) -> None:
        reply(viewdata.step_detail(self._updates_for(run).run, index))

    def _on_frame(self, reply: Responder, run: str, index: int, output: int) -> None:
        shown = self._updates_for(run).run
        bundle, transcript = shown[index].outputs[output], self._transcripts.get(run)
        if transcript and transcript.covers(index) and frames.needs_native(bundle, shown):
            reply(markup.note("The chart is below this widget."))
        else:
            reply(frames.Frames().html(bundle))

    def _on_panel(self, reply: Responder, run: str, title: str) -> None:
        reply(viewdata.panel_html(self._updates_for(run).run, title))

    def _on_comparison(self, reply: Responder, run: str, other: str) -> None:
        reply(viewdata.comparison_html(self._updates_for(run).run, self._updates_for(other).run))

    def _on_review(self, reply: Responder, run: str, cells: list[dict[str, Any]] | None) -> None:
        reply(proposals.review(self._updates_for(run).run, cells, self._cell.id))

    def _on_decide(self, reply: Responder, run: str, key: str, decision: decisions.Decision | None) -> None:
        shown = self._updates_for(run).run
        decisions.decide(shown, proposals.find(shown, key), decision)
        reply()

    def _on_undo_proposal(self, reply: Responder, run: str, key: str) -> None:
        shown, kernel = self._updates_for(run).run, self._cell.shell.kernel

        def undo() -> None:
            with self._cell.resumed(), reporting(reply):
                reply(decisions.undo(shown, proposals.find(shown, key)))
                _refresh()

        _jobs.put(undo)
        message_pump.between_cells(kernel, partial(_do_jobs, kernel))

    def _on_act(self, reply: Responder, run: str, verb: str, details: dict[str, Any]) -> None:
        updates, shell = self._updates_for(run), self._cell.shell
        if verb in ("pause", "say", "fork"):  # the last two are done as soon as the run has paused
            was_working = updates.state["working"]
            updates.pause()
        if verb == "pause":
            if was_working:
                updates.set(python=f"{actions.expression_for(updates.run, shell.user_ns)}.pause()")
            reply()
        elif verb == "release":
            self._holding = None
            reply()
        else:
            job = self._transfer if verb in actions.TRANSFERS else self._do
            _jobs.put(partial(job, updates.run, verb, details, reply))
            message_pump.between_cells(shell.kernel, partial(_do_jobs, shell.kernel))

    def _do(self, run: Run, verb: str, details: dict[str, Any], reply: Responder) -> None:
        message = actions.Message(str(details.get("text") or "").strip())
        with self._cell.resumed(), reporting(reply):
            action = actions.button_action(run, verb, details, message, self._cell.shell.user_ns)
            run = action.begin()
            updates = self._adopt(run)
            updates.set(**NO_REMARKS | {"python": action.python})
            if run.id not in self._on_show:
                self._on_show = [run.id]
            if run.id not in self._transcripts:
                self._transcripts[run.id] = Transcript(self._cell, run, len(run) - 1)
                self._transcripts[run.id].shows_activity = False
            reply(run.id if verb in ("fork", "switch") else None)
            try:
                with reporting(lambda error: updates.set(problem=error)), self._working(run):
                    action.go_on(run)
            finally:
                if message.text and not message.is_delivered:
                    self._channel.send({"news": {"id": run.id, "unsent": message.text}})

    def _transfer(self, run: Run, verb: str, details: dict[str, Any], reply: Responder) -> None:
        updates, force = self._adopt(run), bool(details.get("force"))
        with self._cell.resumed(), reporting(reply):
            try:
                python, notice = actions.transfer(run, verb, force, self._cell.shell.user_ns)
            except ConflictError as conflict:
                problem = str(conflict).partition(f" {verb}(force=True)")[0]  # a button offers that
                updates.set(**NO_REMARKS | {"problem": problem, "conflict": verb})
            else:
                updates.set(**NO_REMARKS | {"python": python, "notice": notice, "can_recover": force})
                if verb == "checkout" and run.status == "done":  # the notebook now holds finished work
                    self._holding = None
            _refresh()
            reply()

    # The runs on show

    def _updates_for(self, run_id: str) -> RunUpdates:
        """Return a run's updater. For a related run, it uses the user's own `Run` object if there is one."""
        if updates := self._updates.get(run_id):
            return updates
        known = [*actions.runs_in(self._cell.shell.user_ns).values()]
        known += [
            updates.run for widget in list(_widgets.values()) for updates in list(widget._updates.values())
        ]
        with suppress(Error):
            known.append(last())
        found = next((run for run in known if run.id == run_id), None)
        return self._adopt(found or stored.load(run_id, workspace=journal_of(self._run).record.workspace))

    def _adopt(self, run: Run) -> RunUpdates:
        if run.id not in self._updates:
            self._updates[run.id] = RunUpdates(run, self._channel.send)
            self._updates[run.id].set(holding=self._holding)
        return self._updates[run.id]

    def _register(self) -> None:
        cell = self._cell
        for widget in list(_widgets.values()):
            if cell.id and widget._cell.id == cell.id and widget._cell.execution != cell.execution:
                widget._close()  # its output is gone, and it would keep its runs in memory
        if _refresh not in cell.shell.events.callbacks["post_run_cell"]:
            cell.shell.events.register("post_run_cell", _refresh)
        _widgets[self._channel.model_id] = self

    def _close(self) -> None:
        del _widgets[self._channel.model_id]
        for updates in self._updates.values():
            updates.close()
        self._channel.disconnect()


def _do_jobs(kernel: Any) -> None:
    if _jobs.empty():
        return
    with (
        suppress(KeyboardInterrupt),
        message_pump.as_a_cell(kernel),
        message_pump.MessagePump(kernel).running(),
    ):
        while not _jobs.empty():
            _jobs.get()()


def _refresh(_result: object = None) -> None:
    for widget in list(_widgets.values()):
        for updates in list(widget._updates.values()):
            updates.refresh()
        for transcript in list(widget._transcripts.values()):
            transcript.refresh_ending()
