"""A run as JSON data for the front end. It needs no kernel, restores nothing, and runs no stored code.

Each function answers one method of the front end's source, which frontend/mount.js describes:

    view(id, start, stop)      view_data(run, start, stop)
    detail(id, index)          step_detail(run, index)
    panel(id, title)           panel_html(run, title)
    comparison(id, other)      comparison_html(run, other)

What is named `html` is safe to insert as it is. All else is plain text.
"""

from typing import Any
from urllib.parse import parse_qsl

from agentkernel.core.errors import SetupError, UsageError
from agentkernel.core.run import Run, journal_of
from agentkernel.core.text import shorten
from agentkernel.engine.cells.details import CELLS
from agentkernel.models.parsing import code_blocks
from agentkernel.notebook.comparison.runs import Detail, compare, detailed_differences, headline
from agentkernel.notebook.render import markup, wording
from agentkernel.notebook.render.panels import panels
from agentkernel.notebook.render.proposals import proposals_html
from agentkernel.notebook.render.timeline import call_html, step_html
from agentkernel.replay import divergence
from agentkernel.safety.risk import Action, Risk

PAGE = 50


def view_data(run: Run, start: int | None = None, stop: int | None = None) -> dict[str, Any]:
    """Return the run's status, with at most `PAGE` steps: the last of those from `start` up to `stop`."""
    length = len(run)
    stop = length if stop is None else min(stop, length)
    steps = [run[index] for index in range(max(start or 0, stop - PAGE, 0), stop)]
    pending, presentation = run.pending, wording.presentation_of(run)
    return {
        "id": run.id,
        "length": length,
        "status": run[length - 1].status,
        "forked_at": journal_of(run).record.forked_at,
        "waits_for": None if pending is None else "answer" if pending.kind == "human" else "decision",
        "is_risky": pending is not None and pending.risk != Risk(),
        "left_recording": {"live": _live_model()} if divergence.has_left(run) else None,
        "who": presentation.who,
        "goes_on": presentation.can_continue,
        "read_only": bool(presentation.read_only),
        "status_html": markup.tag(*wording.STATUSES[run.status]),
        "heading_html": heading_html(run),
        "totals": wording.totals(run),
        "outcome_html": outcome_html(run),
        "proposals_html": proposals_html(run),
        "panels": [
            {"title": p.title, "badge": p.badge, "version": p.version, "opens": p.opens} for p in panels(run)
        ],
        "steps": [{"index": step.index, "html": step_html(step), "calls": len(step.calls)} for step in steps],
    }


def _live_model() -> str | None:
    try:
        return divergence.live_model()
    except SetupError:
        return None  # the run's reason says why


def step_detail(run: Run, index: int) -> dict[str, str]:
    """A step's content, for editing, and its requests as they were sent.

    Of a reply with one block of code, the content is that code, and `language` names its language.
    """
    if not 0 <= index < len(run):
        raise UsageError(f"Run {run.id} has steps 0 to {len(run) - 1}, and no step {index}.")
    step = run[index]
    names_cell = CELLS in step.details  # in its fence, which must therefore stay
    blocks = code_blocks(step.content) if step.kind in ("code", "ask") and not names_cell else []
    is_code = len(blocks) == 1 and (step.kind == "code" or any(c.purpose == "code" for c in step.calls))
    return {
        "content": blocks[0].code if is_code else step.content,
        "language": blocks[0].language if is_code else "",
        "requests_html": "".join(map(call_html, step.calls)),
    }


def panel_html(run: Run, title: str) -> str:
    """Render one panel. `title` may end with the reader's choices, as in `Network?round=2`."""
    title, _, query = title.partition("?")
    for panel in panels(run):
        if panel.title == title:
            return panel.html_for(dict(parse_qsl(query))) if panel.html_for else panel.html()
    raise UsageError(f"Run {run.id} has no panel {title!r}.")


def comparison_html(run: Run, other: Run) -> str:
    """Render the first step at which two runs differ, and how their variables and files differ."""
    comparison = compare(run, other)
    parts = [markup.note(headline(comparison))]
    for title, table in (("Variable", comparison.variables), ("File", comparison.files)):
        if len(table):
            rows = ([markup.text(cell) for cell in row] for row in table.head(PAGE).itertuples())
            parts.append(markup.table([title, *table.columns], rows))
        if len(table) > PAGE:
            parts.append(markup.note(f"The first {PAGE} of {len(table):,}. ak.compare has them all."))
    return "".join([*parts, *map(_detail_html, detailed_differences(comparison))])


def _detail_html(detail: Detail) -> str:
    rows = [[markup.text(cell) for cell in vars(row).values()] for row in detail.difference.rows]
    return (
        f'<div class="ak-difference"><p><b>{markup.text(detail.title)}</b> {markup.text(detail.summary)}</p>'
        f"{markup.table(['Where', *detail.runs], rows) if rows else ''}</div>"
    )


def heading_html(run: Run) -> str:
    forked_at = journal_of(run).record.forked_at
    origin = (
        "" if forked_at is None else f' <span class="ak-kind">forked at step {markup.text(forked_at)}</span>'
    )
    return f"<b>{markup.text(run.name or f'Run {run.id}')}</b>{origin}"


def outcome_html(run: Run) -> str:
    """The answer, or what the run waits for, and what the user should know."""
    if run.pending is not None:
        card = _pending_html(run.pending, run.reason)
    elif run.status == "failed":
        card = markup.preformatted(run.reason)
    elif run.status in ("done", "gave_up"):
        answer = shorten(run.answer or "", wording.presentation_of(run).answer_characters)
        card = answer and markup.markdown(answer)
    else:
        card = ""
    is_doubtful = "unsupported" in run[-1].details or "unsolved" in run[-1].details
    tone = "warn" if is_doubtful else wording.STATUSES[run.status][1]
    card = card and f'<div class="ak-card ak-{tone}">{card}</div>'
    return card + "".join(map(markup.note, wording.remarks(run)))


def _pending_html(action: Action, reason: str) -> str:
    """Render what awaits approval in full, and never as Markdown, which could hide part of it."""
    blocks = action.arguments.get("blocks", ()) if action.kind == "execute" else ()
    code = "".join(markup.code(source, language) for language, source in blocks)
    title = "The team asks:" if action.kind == "human" else reason
    return f"<p><b>{markup.text(title)}</b></p>{code or markup.preformatted(action.text)}"
