"""Streams work in progress to a terminal, for plain IPython and the command line."""

import os
import textwrap
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TextIO

from agentkernel.core.journal import Activity
from agentkernel.core.run import Run
from agentkernel.core.step import Step
from agentkernel.notebook.render import wording
from agentkernel.notebook.render.escaping import printable
from agentkernel.notebook.throttle import Throttle

_ERASE_BELOW, _WRAP_OFF, _WRAP_ON, _DIM, _NORMAL = "\x1b[J", "\x1b[?7l", "\x1b[?7h", "\x1b[2m", "\x1b[22m"
_REFRESH_SECONDS = 0.1
_MAX_LINES = 15


@contextmanager
def streaming(run: Run, stream: TextIO) -> Iterator[None]:
    """During the block, preview the run's work in progress, if `stream` is a terminal.

    Each preview is erased when its step arrives. Enter this before any watcher that prints steps.
    """
    if not _is_ansi_terminal(stream):
        yield
        return
    stream.flush()
    with closing(_Preview(stream)) as preview, run.watch(preview.on_event):
        yield


class _Preview:
    """The last lines of a reply or an output, redrawn below the cursor."""

    def __init__(self, stream: TextIO) -> None:
        # A descriptor of our own, since the standard ones are captured while the team's code runs.
        self._descriptor = os.dup(stream.fileno())
        self._encoding = stream.encoding
        self._activity: Activity | None = None
        self._is_drawn = False
        self._is_closed = False
        self._throttle = Throttle(self._draw, _REFRESH_SECONDS)

    def on_event(self, event: Step | Activity) -> None:
        with self._throttle.lock:
            # A call with no text yet may be about to use the terminal itself, as the manual model does.
            if isinstance(event, Activity) and event.text and not self._is_closed:
                self._activity = event
                self._throttle.soon()
            else:
                self._activity = None
                self._throttle.now()

    def close(self) -> None:
        with self._throttle.lock:
            self._activity, self._is_closed = None, True
            self._throttle.now()
            self._is_drawn = False
            os.close(self._descriptor)

    def _draw(self) -> None:
        if not (self._activity or self._is_drawn):
            return
        with suppress(OSError):  # the terminal may be gone, and the work goes on
            size = os.get_terminal_size(self._descriptor)
            frame = _frame(self._activity, size) if self._activity else ""
            os.write(self._descriptor, (_ERASE_BELOW + frame).encode(self._encoding, "replace"))
            self._is_drawn = bool(frame)


def _frame(activity: Activity, size: os.terminal_size) -> str:
    """Return text that draws the preview, and then puts the cursor back on the empty line above it.

    Anything else that is printed meanwhile therefore stays above what is erased next.
    """
    columns, rows = size.columns or 80, size.lines or 24
    title, text = map(printable, wording.activity(activity))
    wrapped = [part for line in text.split("\n") for part in textwrap.wrap(line, columns) or [""]]
    # The cursor cannot go back to a line that has scrolled off the screen.
    lines = [title.replace("\n", " "), *wrapped[-max(min(_MAX_LINES, rows - 3), 1) :]]
    body = "".join(f"\n{line}" for line in lines)
    return f"{_WRAP_OFF}{_DIM}{body}{_NORMAL}{_WRAP_ON}\r\x1b[{len(lines)}A"


def _is_ansi_terminal(stream: TextIO) -> bool:
    has_escapes = "WT_SESSION" in os.environ if os.name == "nt" else os.environ.get("TERM") != "dumb"
    try:
        return has_escapes and stream.isatty() and os.isatty(stream.fileno())
    except (AttributeError, OSError, ValueError):  # a stand-in with no descriptor, or a closed one
        return False
