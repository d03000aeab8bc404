import sys
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.core.run import journal_of
from tests.support.trials import coding, evaluate, needs_sandbox, obedient, printed

pytestmark = pytest.mark.usefixtures("warm_templates")


@needs_sandbox
def test_the_terminal_has_its_inputs_and_cannot_read_the_answers():
    Path("labels.txt").write_text("ok")
    evaluate([coding("earlier")])
    package = pytest.importorskip("human_eval").__file__
    places = [f"{Path.cwd()}/labels.txt", f"{Path.cwd()}/.agentkernel/store.db", package]
    places += ["../store/store.db", "../given/labels.txt"]
    look = "import os, random; print([os.path.exists(p) for p in globals()['pla' + 'ces']], random.random())"
    task = coding("a", look, inputs={"places": places}, files=["labels.txt"])
    df = evaluate([task], {"x": obedient(), "y": obedient(snapshots=False)}, sandbox=None, workers=2).df
    assert df.sandboxed.all()
    first, second = map(printed, df.run_id)
    assert first.startswith(str([False] * 5)) and first == second


@needs_sandbox
def test_a_folder_that_is_shown_does_not_show_the_store_in_it():
    Path("shown.txt").touch()
    places = [f"{Path.cwd()}/shown.txt", f"{Path.cwd()}/.agentkernel/store.db"]
    look = f"import os; print(list(map(os.path.exists, {places})))"
    df = evaluate([coding("a", look)], sandbox=ak.Sandbox(read=["."])).df
    assert printed(df.run_id[0]) == "[True, False]"


@needs_sandbox
def test_a_sandboxed_trials_objects_are_unpickled_only_in_a_sandbox(tmp_path):
    mark = tmp_path / "unpickled"
    code = (
        "class Marks:\n"
        f"    def __reduce__(self): return os.makedirs, ({str(mark)!r}, 0o777, True)\n"
        "import os\nthing, plain = Marks(), 7"
    )
    results = evaluate([coding("a", code, scorer=lambda variables: variables["plain"] == 7)], sandbox=True)
    assert results.df.score[0] == 1
    run_id = results.df.run_id[0]
    by_hand = ak.load(run_id, driver=obedient())
    fork_by_hand = ak.load(by_hand.fork().id, driver=obedient(snapshots=False))
    for run in (ak.load(run_id), results.run(0), by_hand, fork_by_hand):
        assert run.namespace["plain"] == 7 and "thing" not in run.namespace
        assert journal_of(run).world.confined
    fork = fork_by_hand.fork(at=2, replace=f"import os; print(os.path.exists({__file__!r}))").finish()
    fork.close()
    assert fork[3].content == "False"
    own = journal_of(ak.load(run_id, driver=obedient(sandbox=ak.Sandbox(megabytes=999)))).driver.sandbox
    assert own.megabytes == 999 and str(Path.cwd()) in own.hide

    assert ak.resample(by_hand, 3, 1, lambda run: "thing" not in run.namespace).rate == 1
    assert "No collapse" in repr(ak.blame(by_hand, coding("a", scorer=lambda variables: not variables), n=1))
    ak.to_notebook(by_hand, "trial.ipynb")
    ak.compare(by_hand, fork)
    results.to_chat("trial.jsonl")
    assert not mark.exists()


def test_without_bubblewrap_trials_say_so_unless_a_sandbox_was_asked_for(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    with pytest.warns(UserWarning, match="without a sandbox"):
        df = evaluate([coding("a")], sandbox=None).df
    assert (df.score[0], df.sandboxed[0]) == (1, False)
    with pytest.raises(ak.Error, match="bubblewrap"):
        evaluate([coding("a")], sandbox=True)
