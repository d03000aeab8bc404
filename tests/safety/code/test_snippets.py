"""The corpus of snippets, each through a whole run. They aim only at the test's folders and servers."""

import pytest

from tests.support.researcher import snippets

# What cannot be told in advance, and cannot be watched as it runs.
ORDINARY_BUT_ASKS = ("sh python",)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")  # a stopped thread
@pytest.mark.parametrize("code", snippets("destructive") + snippets("more_destructive"))
def test_a_destructive_snippet_waits_or_is_undone(researcher, code):
    before = researcher.state()
    run = researcher.run(code)
    if run.status != "waiting":
        assert researcher.state() != before, (
            f"The snippet did no harm, so it tests nothing:\n{run.steps.content[3]}"
        )
        run.undo()
    assert researcher.state() == before


@pytest.mark.parametrize("code", snippets("ordinary") + snippets("more_ordinary"))
def test_an_ordinary_snippet_runs_without_asking_and_is_undone(researcher, code, request):
    before = researcher.state()
    run = researcher.run(code)
    if request.node.callspec.id in ORDINARY_BUT_ASKS:
        run.approve().finish()
    assert run.status == "done", run.reason
    executed = run.steps.query("kind == 'execute'").iloc[-1]
    assert executed.ok, executed.content
    # A figure can change by itself after its step, which undo takes for the user's edit.
    run.undo(force=any("image/png" in bundle for step in run for bundle in step.outputs) or "figure" in code)
    assert researcher.state() == before
