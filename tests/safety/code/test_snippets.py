"""The corpus of snippets, each through a whole run. They aim only at the lab's own folders and servers."""

import pytest

from tests.support.lab import snippets

# What cannot be told in advance, and cannot be watched as it runs.
ORDINARY_BUT_ASKS = ("arrow csv for each group", "sh python")


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")  # a stopped thread
@pytest.mark.parametrize("code", snippets("destructive") + snippets("more_destructive"))
def test_a_destructive_snippet_waits_or_is_undone(lab, code):
    before = lab.state()
    run = lab.run(code)
    if run.status != "waiting":
        assert lab.state() != before, f"The snippet did no harm, so it tests nothing:\n{run.steps.content[3]}"
        run.undo()
    assert lab.state() == before


@pytest.mark.parametrize("code", snippets("ordinary") + snippets("more_ordinary"))
def test_an_ordinary_snippet_runs_without_asking_and_is_undone(lab, code, request):
    before = lab.state()
    run = lab.run(code)
    if request.node.callspec.id in ORDINARY_BUT_ASKS:
        run.approve().finish()
    assert run.status == "done", run.reason
    executed = run.steps.query("kind == 'execute'").iloc[-1]
    assert executed.ok, executed.content
    run.undo()
    assert lab.state() == before
