"""A workday's panels: the board, the timeline, the dependencies and the messages."""

import base64
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from agentkernel.core.run import Run, journal_of
from agentkernel.core.text import one_line
from agentkernel.notebook.render import markup

if TYPE_CHECKING:
    from agentkernel.workplace.day.run import DayRun

_MAX_ROWS = 100
_TONES = {"working": "", "waiting": "warn", "set aside": "bad", "blocked": "bad", "open": "", "done": "good"}
"""In the order in which a long board shows them."""


def panel_parts(run: Run) -> list[tuple[str, str, object, Callable[[], str]]]:
    """Each panel's title, badge, version and HTML."""
    if not is_workday(run):
        return []
    from agentkernel.workplace.day.run import state_of

    day, state = cast("DayRun", run), state_of(run)
    jobs = state.board.jobs.values()
    statuses = "".join(job.status[:2] for job in jobs)
    edges = sum(len(job.task.needs) for job in jobs)
    done = f"{len(state.board.named('done'))}/{len(jobs)}"
    made: list[tuple[str, object, object, Callable[[], str]]] = [
        ("Board", done, len(run), lambda: _board(day)),
        ("Timeline", f"{state.time(state.now):%a %H:%M}", len(run), lambda: _picture(day, "timeline")),
        ("Dependencies", edges, statuses, lambda: _picture(day, "dependencies")),
        ("Messages", len(state.messages), len(state.messages), lambda: _messages(day)),
    ]
    return [(title, str(badge), version, html) for title, badge, version, html in made if badge]


def timeline_figure(run: Run) -> dict[str, str] | None:
    if not is_workday(run) or len(run) == 1:
        return None
    return {"image/png": _png(cast("DayRun", run), "timeline"), "text/plain": "[The workday's timeline]"}


def is_workday(run: Run) -> bool:
    """Whether the run is a workday.

    It reads the settings, so that showing other runs does not import the company.
    """
    return journal_of(run).record.settings.get("driver") == "workday"


def _board(day: "DayRun") -> str:
    board, order = day.board, [*_TONES, "upcoming"]
    shown = board
    if len(board) > _MAX_ROWS:
        shown = board.iloc[board["status"].map(order.index).argsort(kind="stable")[:_MAX_ROWS]]
    headings = ["Task", "Employee", "Status", "Priority", "Needs", "Due", "Note"]
    cut = markup.note(f"{_MAX_ROWS} of {len(board):,}, the unfinished first. run.board has them all.")
    return cut * (shown is not board) + markup.table(headings, map(_task_cells, shown.itertuples()))


def _task_cells(row: Any) -> list[str]:
    due = "" if row.due != row.due else f"{row.due:%a} {row.due:%H:%M}"  # a missing time equals nothing
    return [
        f"<b>{markup.text(row.Index)}</b> {markup.text(row.title)}",
        markup.text(row.employee),
        markup.tag(row.status, _TONES.get(row.status, "")),
        str(row.priority),
        markup.text(", ".join(row.needs)),
        due and markup.tag(f"{due}, late" if row.late else due, "warn" if row.late else ""),
        markup.text(one_line(row.note, 160)),
    ]


def _messages(day: "DayRun") -> str:
    def cells(row: Any) -> list[str]:
        route = f"{row.channel}, rerouted" if row.rerouted else row.channel
        return [
            markup.tag(f"{row.time:%a %H:%M}"),
            markup.text(f"{row.sender} → {row.to}"),
            markup.tag(route, "warn" if row.rerouted else "") if row.channel else markup.tag("failed", "bad"),
            markup.text(one_line(row.text, 200)),
        ]

    table = day.messages
    cut = markup.note(f"The last {_MAX_ROWS} of {len(table):,}. run.messages has them all.")
    rows = markup.table(["Time", "Who", "Channel", "Text"], map(cells, table.tail(_MAX_ROWS).itertuples()))
    return _picture(day, "messages") + cut * (len(table) > _MAX_ROWS) + rows


def _picture(day: "DayRun", view: str) -> str:
    return markup.image("image/png", _png(day, view), f"The workday's {view}")


def _png(day: "DayRun", view: Any) -> str:
    return base64.b64encode(cast(Any, day.plot(view))._repr_png_()).decode()
