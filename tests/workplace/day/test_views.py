"""The pictures and panels of a workday, and the study of load and mechanisms."""

import re

import pytest

import agentkernel as ak
from agentkernel.evals.benchmarks.workday_tasks import LOADS, ladder, workdays
from agentkernel.notebook.export.effective_steps import working_code
from agentkernel.notebook.render.static import static_html
from agentkernel.notebook.render.viewdata import panel_html, view_data
from agentkernel.workplace import WorkTask, rehearsal
from agentkernel.workplace.day.rules import MECHANISMS
from tests.support.workdays import Office


def test_the_views_show_the_board_the_timeline_the_graph_and_the_messages():
    tasks = [
        WorkTask("A", "<script>alert(1)</script>", due="09:05"),
        WorkTask("B", "After", needs=["A"], check=lambda: False),
        WorkTask("C", "Last", needs=["B"]),
    ]
    workday = Office().workday(tasks, ["ada", "ben"], max_attempts=1)
    assert "upcoming" not in static_html(workday.start())
    day = ak.load(workday.start().finish().id)
    badges = {panel["title"]: panel["badge"] for panel in view_data(day)["panels"]}
    assert badges == {"Board": "1/3", "Timeline": "Mon 17:00", "Dependencies": "2", "Messages": "2"}
    board = panel_html(day, "Board")
    assert all(word in board for word in ("&lt;script&gt;", "09:05, late", "set aside", "It needs B."))
    assert "ada → ben" in panel_html(day, "Messages")
    labels = {
        view: [t.get_text() for t in day.plot(view).axes[0].texts]
        for view in ("timeline", "dependencies", "messages")
    }
    assert labels == {"timeline": ["A", "B"], "dependencies": ["A", "B", "C", "", ""], "messages": ["1", "1"]}
    with pytest.raises(ak.Error, match="The views are"):
        day.plot("pie")


def test_a_workday_is_exported_as_a_page_and_not_as_code(tmp_path):
    day = Office().run(["Run: print(6 * 7)"])
    with pytest.raises(ak.Error, match=r"would not run by itself.*day\.html"):
        ak.to_notebook(day, tmp_path / "day.ipynb")
    with pytest.raises(ak.Error, match="would not run by itself"):
        working_code(day)
    assert not (tmp_path / "day.ipynb").exists()
    assert "print(6 * 7)" in re.sub("<[^>]+>", "", ak.to_notebook(day, tmp_path / "day.html").read_text())


def test_the_ladder_adds_one_mechanism_at_a_time_to_the_same_worker():
    rungs = ladder(rehearsal())
    on = [[name for name in MECHANISMS if getattr(rung.rules, name)] for rung in rungs.values()]
    assert on == [list(MECHANISMS[:count]) for count in range(7)]
    workers = [rung.settings()["workers"] for rung in rungs.values()]
    assert workers == workers[:1] * 7
    assert [len(task.inputs) for task in workdays(short=True)] == list(LOADS) == [12, 23, 35, 46]


def test_a_trial_is_scored_by_its_files_and_can_be_opened():
    script = rehearsal().function

    def fails_the_second(request):
        reply = script(request)
        return reply.replace(".sum()", ".max()") if "T002-totals" in str(reply) else reply

    workday = ak.Workday(model=ak.Scripted(fails_the_second), max_attempts=1)
    results = ak.evaluate(workdays([3], short=True), {"full": workday}, sandbox=False, progress=False)
    columns = ["score", "load", "completed", "set_aside", "blocked"]
    assert results.df[columns].values.tolist() == [[1 / 3, 3, 1, 1, 1]]
    assert results.run(0).board.status.tolist() == ["done", "set aside", "blocked"]
