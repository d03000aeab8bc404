import sys
import warnings
from pathlib import Path

import pytest

import agentkernel as ak
from tests.support.trials import coding, evaluate, needs_sandbox, obedient, printed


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
    assert "thing" not in ak.load(results.df.run_id[0]).namespace
    with warnings.catch_warnings(action="ignore"):  # that it has no copy of the thing
        assert ak.load(results.df.run_id[0], driver=obedient()).namespace["plain"] == 7
    fork = results.run(0).fork(at=2, replace=f"import os; print(os.path.exists({__file__!r}))").finish()
    fork.close()
    assert fork[3].content == "False"
    assert not mark.exists()


def test_without_bubblewrap_trials_say_so_unless_a_sandbox_was_asked_for(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    with pytest.warns(UserWarning, match="without a sandbox"):
        df = evaluate([coding("a")], sandbox=None).df
    assert (df.score[0], df.sandboxed[0]) == (1, False)
    with pytest.raises(ak.Error, match="bubblewrap"):
        evaluate([coding("a")], sandbox=True)
