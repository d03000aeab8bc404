"""The panels beside a run's timeline. To add one, write a function of the run and put it in `PANELS`.

The function returns `None` for a run that it has nothing to say about, such as another driver's.
"""

from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from agentkernel.core.run import Run, journal_of
from agentkernel.core.store.store import RunRecord
from agentkernel.core.text import counted, shorten
from agentkernel.core.views.presentation import Tab
from agentkernel.engine.engine import Engine
from agentkernel.network import NetworkRun
from agentkernel.notebook.render import markup, network_graph, wording
from agentkernel.notebook.render.timeline import changes_html

_MAX_ROWS = 100
_MAX_CELL_CHARACTERS = 1_000
_HEADS = """
    SELECT runs.id, status, position FROM runs JOIN steps ON steps.id = head WHERE ? IN (runs.id, family)"""


@dataclass(frozen=True)
class Panel:
    title: str
    badge: str
    version: object
    """JSON data that changes whenever the panel's content does."""
    html: Callable[[], str]
    """Called only when the panel is looked at. Build it with `markup`, so that text stays text."""
    html_for: Callable[[Mapping[str, str]], str] | None = None
    """For a panel in which the reader chooses things, as frontend/choices.js describes."""
    opens: bool = False
    """It is on show at first, instead of the steps."""


def panels(run: Run) -> list[Panel]:
    if wording.is_function(run):  # it has no ledgers, whatever its tables are called
        return recorded_tables(run) + [panel for make in (changes, forks) if (panel := make(run))]
    own = [_drivers_panel(tab) for tab in wording.presentation_of(run).tabs(run)]
    return own + [panel for make in PANELS if (panel := make(run))]


def _drivers_panel(tab: Tab) -> Panel:
    return Panel(tab.title, tab.badge, tab.version, lambda: markup.content(tab.content()), opens=tab.opens)


def recorded_tables(run: Run) -> list[Panel]:
    """A panel for each table of `ctx.record`."""

    def html(name: str, rows: list[dict[str, Any]]) -> str:
        columns = list(dict.fromkeys(column for row in rows[-_MAX_ROWS:] for column in row))
        cells = ([_cell(row.get(column)) for column in columns] for row in rows[-_MAX_ROWS:])
        return _cut(len(rows), f"run.table({name!r})") + markup.table(columns, cells)

    found, titles = [], {"Steps", "Changes", "Forks"}
    for name, rows in cast(Engine, journal_of(run).loop).recorded.items():
        title = name.replace("?", "")  # in a title, it starts the reader's choices
        while not title or title in titles:
            title += "'"
        titles.add(title)
        found.append(Panel(title, f"{len(rows):,}", [len(rows), len(run)], partial(html, name, rows)))
    return found


def _cell(value: Any) -> str:
    return markup.text("" if value is None else shorten(str(value), _MAX_CELL_CHARACTERS))


def network(run: Run) -> Panel | None:
    if not network_graph.is_drawn(run):
        return None
    html_for, round = partial(network_graph.graph_html, cast(NetworkRun, run)), cast(NetworkRun, run).round
    version = [round, run.status, sum(step.kind == "human" for step in run)]
    return Panel("Network", f"round {round}", version, lambda: html_for({}), html_for, opens=True)


def task_ledger(run: Run) -> Panel | None:
    table = journal_of(run).loop.table("task_ledger")
    if table is None or table.empty:
        return None
    latest = int(table["version"].max())

    def html() -> str:
        sections, before = [], list[tuple[str, str]]()
        for version, rows in table.groupby("version"):
            entries = [
                (row["agent"] if row["kind"] == "plan" else row["kind"].replace("_", " "), row["text"])
                for row in rows.to_dict("records")
            ]
            entries += [(name, str(rows[name].iloc[0])) for name in _added_columns(table, "text")]
            title = f"Version {version}, from step {rows['step'].iloc[0]}"
            sections.append(markup.note(title) + _differences(before or entries, entries))
            before = entries
        return "".join(reversed(sections))

    return Panel("Task ledger", f"v{latest}", latest, html)


def _added_columns(ledger: Any, last_built_in: str) -> list[str]:
    """The fields that a user added to a ledger, which follow its own."""
    return list(ledger.columns[ledger.columns.get_loc(last_built_in) + 1 :])


def _differences(before: list[tuple[str, str]], after: list[tuple[str, str]]) -> str:
    rows = [
        [markup.text(kind), markup.text(text), "" if (kind, text) in before else markup.tag("new", "good")]
        for kind, text in after
    ]
    rows += [
        [markup.text(kind), f"<del>{markup.text(text)}</del>", markup.tag("dropped", "bad")]
        for kind, text in before
        if (kind, text) not in after
    ]
    return markup.table(["Fact or agent", "Text", ""], rows)


def progress_ledger(run: Run) -> Panel | None:
    table = journal_of(run).loop.table("progress_ledger")
    if table is None or table.empty:
        return None
    limit = run[0].details.get("limits", {}).get("max_stalls")

    added = _added_columns(table, "reason")

    def stalls(count: int) -> str:
        return f"{count}/{limit}" if limit else str(count)

    def cells(row: Any) -> list[str]:
        verdict = (
            ("looping", "bad")
            if row.looping
            else ("progressing", "")
            if row.progressing
            else ("stuck", "bad")
        )
        following = "" if row.done else f"<b>{markup.text(row.next_agent)}</b> {markup.text(row.instruction)}"
        return [
            str(row.round),
            str(row.step),
            markup.tag("done", "good") if row.done else markup.tag(*verdict),
            markup.tag(stalls(row.stalls), "warn" if row.stalls else ""),
            markup.text(row.reason),
            following,
            *(markup.text(str(table[name][row.Index])) for name in added),
        ]

    def html() -> str:
        rows = map(cells, table.tail(_MAX_ROWS).itertuples())
        headings = ["Round", "Step", "Verdict", "Stalls", "Reason", "Next", *added]
        return _cut(len(table), "run.progress_ledger") + markup.cards(headings, rows)

    return Panel("Progress", f"stalls {stalls(table['stalls'].iloc[-1])}", len(table), html)


def tries(run: Run) -> Panel | None:
    """The results of the tries that checked a team's own."""
    rows = getattr(journal_of(run).loop, "recorded", {}).get("tries")
    if not rows:
        return None

    def cells(row: Mapping[str, Any]) -> list[str]:
        verdict = (
            ("kept", "good") if row["kept"] else ("agrees", "") if row["agrees"] else ("differs", "warn")
        )
        return [
            str(row["number"]),
            str(row["step"]),
            markup.tag("no result", "bad") if row["result"] is None else markup.tag(*verdict),
            markup.preformatted(row["result"] or ""),
            markup.code(row["code"], "python"),
        ]

    def html() -> str:
        return markup.cards(["Try", "Step", "Verdict", "Result", "Code"], map(cells, rows[-_MAX_ROWS:]))

    latest = [row for row in rows if row["step"] == rows[-1]["step"]]
    return Panel("Tries", f"{sum(row['agrees'] for row in latest)} of {len(latest)} agree", len(rows), html)


def changes(run: Run) -> Panel | None:
    steps = [step for step in run if any(change.change != "left out" for change in step.changes)]

    def html() -> str:
        rows = (
            [markup.text(s.index), markup.text(s.agent), changes_html(s.changes)] for s in steps[-_MAX_ROWS:]
        )
        return _cut(len(steps), "run.changes") + markup.table(["Step", "Agent", "What changed"], rows)

    names = {(change.what, change.name) for step in steps for change in step.changes}
    return Panel("Changes", f"{len(names):,}", len(steps), html) if steps else None


def forks(run: Run) -> Panel | None:
    """The panel of related runs.

    The front end gives each element with `data-run` buttons that open that run and compare with it.
    """
    journal = journal_of(run)
    family = {record.id: record for record in journal.store.family(journal.record)}
    if len(family) < 2:
        return None
    heads = {
        row["id"]: row for row in journal.store.database.query(_HEADS, (journal.record.family or run.id,))
    }

    def branches(parent: str | None) -> str:
        items = "".join(
            f"<li>{leaf(record)}{branches(record.id)}</li>"
            for record in family.values()
            if record.id in heads and (record.parent if record.parent in family else None) == parent
        )
        return items and f'<ul class="ak-tree">{items}</ul>'

    def leaf(record: RunRecord) -> str:
        head = heads[record.id]
        origin = "" if record.forked_at is None else f"forked at step {record.forked_at} · "
        gist = origin + counted(head["position"] + 1, "step")
        return (
            f'<div data-run="{markup.text(record.id)}"><b>{markup.text(record.name or record.id)}</b> '
            f"{markup.tag(*wording.STATUSES[head['status']])} "
            f'<span class="ak-gist">{markup.text(gist)}</span></div>'
        )

    version = [len(heads), sum(head["position"] for head in heads.values())]
    return Panel("Forks", str(len(family) - 1), version, lambda: branches(None))


def _cut(count: int, whole: str) -> str:
    return markup.note(f"The last {_MAX_ROWS} of {count:,}. {whole} has them all.") * (count > _MAX_ROWS)


PANELS: list[Callable[[Run], Panel | None]] = [network, task_ledger, progress_ledger, tries, changes, forks]


def saved_figure(run: Run) -> dict[str, str] | None:
    """A MIME bundle that a saved notebook shows in place of the panels."""
    picture = wording.presentation_of(run).figure(run) or network_graph.graph_figure(run)
    if picture is None:
        return None
    return {"image/png": b64encode(picture.png).decode(), "text/plain": picture.description}
