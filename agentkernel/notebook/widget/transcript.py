"""The copy of a run that is saved with the notebook: ordinary outputs, in HTML and in plain text.

Steps are grouped in sections, one output each, and only the last is ever sent again. A figure is an
output of its own between two sections, because that is the one form that every viewer shows.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agentkernel.core.journal import Activity
from agentkernel.core.run import Run
from agentkernel.core.step import Step
from agentkernel.notebook.render import markup, static, wording
from agentkernel.notebook.render.frames import Frames
from agentkernel.notebook.render.panels import saved_figure
from agentkernel.notebook.render.placement import Placement, placement
from agentkernel.notebook.render.timeline import step_html
from agentkernel.notebook.throttle import Throttle
from agentkernel.notebook.widget.cell_output import CellOutput

_SECTION_STEPS = 25  # JupyterLab folds away a cell's outputs after the fiftieth
_REFRESH_SECONDS = 0.25


class Transcript:
    def __init__(self, cell: CellOutput, run: Run, first: int, after_widget: bool = False) -> None:
        self.shows_activity = True
        self._cell = cell
        self._run = run
        self._first = self._next = first
        self._frames = Frames()
        self._max_steps = wording.presentation_of(run).saved_steps
        self._figure_id = ""
        self._ended_as: tuple[int, Placement] | None = None
        self._throttle = Throttle(self._refresh, _REFRESH_SECONDS)
        self._tail = ("", "")
        """Work in progress or the ending, as HTML and as text."""
        self._open_section(static.heading(run), is_first=True, after_widget=after_widget)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Record the steps so far and those that the block adds, and then the ending."""
        self._ended_as = None
        self.on_event(self._run[-1])
        try:
            with self._run.watch(self.on_event):
                yield
        finally:
            self.end()

    def end(self) -> None:
        run = self._run
        with self._throttle.lock:
            self._catch_up()
            self._show_figure()
            self._tail = static.saved_ending(run)
            self._ended_as = len(run), placement(run)
            self._throttle.now()

    def refresh_ending(self) -> None:
        """Replace an ending that no longer holds, as when another cell has gone on with the run."""
        run = self._run
        with self._throttle.lock:
            if self._ended_as in (None, now := (len(run), placement(run))):
                return
            html, text = static.saved_ending(run)
            note = "The run went on in another cell." * (len(run) > self._next and not self._max_steps)
            self._tail = (note and markup.note(note)) + html, f"{note}\n{text}".strip()
            self._ended_as = now
            self._throttle.now()

    def covers(self, index: int) -> bool:
        """Whether this copy has a step's displays, or is about to."""
        is_due = index < self._next or self._ended_as is None
        return self._max_steps is None and index >= self._first and is_due

    def on_event(self, event: Step | Activity) -> None:
        with self._throttle.lock:
            if isinstance(event, Step):
                self._tail = ("", "")
                self._catch_up()
            elif self.shows_activity:
                title, text = wording.activity(event)
                html = f'<div class="ak-outcome">{markup.note(title)}{markup.preformatted(text)}</div>'
                self._tail = html, f"{title}\n{text}"
            else:
                return
            self._throttle.soon()

    def _show_figure(self) -> None:
        """Show the figure of the whole run. It is displayed once, and then updated in place."""
        if not (bundle := saved_figure(self._run)):
            return
        is_new, self._figure_id = not self._figure_id, self._figure_id or uuid.uuid4().hex
        self._cell.show(bundle, self._figure_id, update=not is_new)
        if is_new:  # a live widget hides only the figures that lie between two saved sections
            closing = static.framed("", f"ak-saved-{self._cell.marker}")
            self._cell.show({"text/html": closing, "text/plain": ""})

    def _keep_latest(self, max_steps: int) -> None:
        """Show only the latest steps, in one section, since the run may have thousands."""
        count = len(self._run)
        steps = [self._run[index] for index in range(max(self._next, count - max_steps), count)]
        earlier = [f"The last {max_steps} of {count:,} steps. run.steps has them all."] * (
            count - self._next > max_steps
        )
        self._html[1:] = [*map(markup.note, earlier), *map(step_html, steps)]
        self._text = [*earlier, *map(wording.step_text, steps)]

    def _catch_up(self) -> None:
        while self._max_steps is None and self._next < len(self._run):
            step = self._run[self._next]
            self._next += 1
            self._html.append(step_html(step, pictures=False))
            self._text.append(wording.step_text(step))
            figures = self._figures(step)
            if figures or len(self._text) == _SECTION_STEPS:
                self._tail = ("", "")
                self._throttle.now()
                for figure in figures:
                    self._cell.show(figure)
                self._open_section()

    def _open_section(self, heading: str = "", is_first: bool = False, after_widget: bool = False) -> None:
        self._display_id = uuid.uuid4().hex
        self._style = static.style() if is_first else ""
        self._classes = f"ak-saved-{self._cell.marker}{' ak-after-widget' * after_widget}"
        self._html, self._text = [heading], list[str]()
        self._cell.show(self._bundle(), self._display_id)

    def _refresh(self) -> None:
        if self._max_steps:
            self._keep_latest(self._max_steps)
        self._cell.show(self._bundle(), self._display_id, update=True)

    def _bundle(self) -> dict[str, str]:
        html, text = self._tail
        return {
            "text/html": self._style + static.framed("".join([*self._html, html]), self._classes),
            "text/plain": "\n\n".join([*self._text, text]).strip(),
        }

    def _figures(self, step: Step) -> list[dict[str, Any]]:
        """The step's displays that are outputs of their own."""
        if step.kind in ("browse", "desktop"):  # a screenshot of every action would swell the notebook
            return []
        figures = [
            {picture[0]: picture[1], "text/plain": str(bundle.get("text/plain", "[A picture]"))}
            if (picture := markup.picture(bundle))
            else self._frames.output(bundle, self._run, f"ak-saved-{self._cell.marker}")
            for bundle in step.outputs
        ]
        return list(filter(None, figures))
