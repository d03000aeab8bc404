"""A trial's run after its evaluation: listing, opening, forking, diagnosing and deleting it."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import networkx as nx
import pytest
from agentkernel_server.folders import Root
from agentkernel_server.listing import runs_under

import agentkernel as ak
from agentkernel.core.run import journal_of
from agentkernel.evals.benchmarks.company_tasks import company
from agentkernel.workplace.tasks.definition import CATALOGUE
from tests.evals.benchmarks.test_miniwob import clicking
from tests.evals.trials.test_sharing import served
from tests.support.chat_server import ChatServer
from tests.support.scripts import Script, block, run_code
from tests.support.trials import coding, evaluate, needs_sandbox, obedient, printed

pytestmark = pytest.mark.usefixtures("warm_templates")
QUIET = {"progress": False}


def listing():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("sandbox", [False, pytest.param(None, marks=needs_sandbox)])
def test_a_trial_opens_and_forks_with_its_files_and_leaves_the_users_alone(sandbox):
    Path("data.txt").write_text("given")
    code = "total = n + 1; open('data.txt', 'a').write(' and more')"
    results = evaluate([coding("a", code, files=["data.txt"], inputs={"n": 1})], sandbox=sandbox)
    run_id = results.df.run_id[0]
    ak.collect()
    run = ak.load(run_id)
    assert (run.namespace["total"], (run.workspace / "data.txt").read_text()) == (2, "given and more")
    with pytest.raises(ak.Error, match="nothing of yours"):
        run.undo()

    other = "import glob, os; print(n, open('data.txt').read(), glob.glob('../*')); os.remove('data.txt')"
    fork = results.run(0).fork(at=2, replace=other).finish()
    fork.close()
    assert (fork[3].content, fork.parent, run.parent) == ("1 given ['../work']", run_id, None)
    assert Path("data.txt").read_text() == "given" and listing() == [".agentkernel", "data.txt"]
    ak.delete(run_id)
    assert ak.load(fork.id).namespace["n"] == 1


def test_in_a_moved_store_a_trial_and_its_fork_still_leave_the_users_files_alone(tmp_path):
    results = evaluate([coding("a", "open('made.txt', 'w').write('by the trial')")])
    ids = results.df.run_id[0], results.run(0).fork().id
    shutil.copytree(".agentkernel", tmp_path / ".agentkernel", symlinks=True)
    for run_id in ids:
        run = ak.load(run_id, workspace=tmp_path, trust=True)
        run.checkout()
        assert (run.workspace / "made.txt").read_text() == "by the trial"
        assert [path.name for path in run.fork().workspace.parent.glob("[!.]*")] == ["work"]
        assert [path.name for path in tmp_path.iterdir()] == [".agentkernel"]


def test_trials_are_listed_apart_and_deleted_together():
    def on_the_page(words):
        return [
            (run["id"], run["parent"]) for run in runs_under(Root(Path.cwd(), False), Path.cwd(), 0, words)[0]
        ]

    own, tasks = run_code("x = 1"), [coding("a"), coding("b")]
    evaluate(tasks[:1], name="e")
    results = evaluate(tasks, name="e", total_budget=ak.Budget(seconds=0))
    trial, fork = results.df.run_id[0], results.run(0).fork()
    assert ak.runs(trials=True)[["name", "parent"]].values.tolist() == [["e / team / a #0", None]]
    assert list(ak.runs(trials=False).id) == [own.id, fork.id] and len(ak.runs(trials=None)) == 3
    assert on_the_page("") == [(fork.id, trial), (own.id, None)] and on_the_page("a #0") == [(trial, None)]

    for wrong in ([trial, "absent"], results, results.df, [trial, 7], None):
        with pytest.raises(ak.Error, match=r"no run 'absent'|results\.df\.run_id"):
            ak.delete(wrong)
    with journal_of(own).store.lease(own.id), pytest.raises(ak.Error, match="at work"):
        ak.delete([trial, own])
    assert len(ak.runs(trials=None)) == 3

    ak.delete(results.df.run_id)  # the second, which was skipped, has none
    assert list(ak.runs(trials=None).id) == [own.id, fork.id] and len(ak.load(fork.id)) == 6
    with closing(sqlite3.connect(".agentkernel/store.db")) as database:
        assert database.execute("SELECT * FROM trials").fetchall() == []


def test_a_fork_has_the_trials_budget_and_its_memory_as_it_was():
    memory = ak.Memory()
    memory.add("Known before")
    results = evaluate([coding("a")], obedient(memory=memory), budget=ak.Budget(tokens=1))
    memory.add("Learnt since")
    fork = results.run(0).fork(at=0).finish()
    assert fork.status == results.df.status[0] == "gave_up"
    assert [record.text for record in journal_of(fork).driver.memory.records()] == ["Known before"]


def test_a_scorer_has_the_forks_folder_as_it_had_the_trials():
    task = coding("a", "open('out', 'w').write('right')", scorer=lambda: Path("out").read_text() == "right")
    Path("out").write_text("the user's own")
    results = evaluate([task])
    assert results.df.score[0] == ak.resample(results.run(0), 1, 1, task, **QUIET).rate == 1


def test_a_new_process_goes_on_from_the_stored_settings(monkeypatch):
    with ChatServer(served) as server:
        monkeypatch.setenv("VLLM_BASE_URL", server.url)
        results = evaluate([coding("a", inputs={"n": 41})], ak.Team("vllm:any"), sandbox=None)
        code = f"""import agentkernel as ak
run = ak.load({results.df.run_id[0]!r})
fork = run.fork(at=2, replace="print(n + 1)").finish()
print(fork[3].content, fork.status, run.say("Again").finish().status)"""
        ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ended.stdout == "42 done done\n", ended.stderr


def test_a_network_trial_is_resampled_and_blamed():
    def vote(request):
        return {} if request.purpose == "message" else "1" if request.agent == "Cy" else "0"

    graph = nx.cycle_graph(["Ann", "Bo", "Cy"])
    task = ak.Task("ring", "consensus", inputs=graph, scorer=lambda run: run.score.valid)
    results = evaluate([task], ak.Network(None, "consensus", model=ak.Scripted(vote)), sandbox=None)
    assert results.df[["status", "score", "sandboxed"]].values.tolist() == [["done", 0, False]]
    run = results.run(0)
    assert run.fork(len(run) - 1, replace="0").finish().score.valid
    assert list(ak.resample(run, 2, 2, task, **QUIET).forks.passed) == [False, False]
    assert "No collapse" in repr(ak.blame(run, task, n=3, **QUIET))


def test_a_web_trial_is_resampled_in_its_setting():
    pytest.importorskip("miniwob")
    [task] = ak.benchmarks.miniwob("click-button", seeds=1)
    results = evaluate([task], clicking("Ok"))
    forks = ak.resample(results.run(0), 1, 1, task, **QUIET).forks
    assert results.df.score[0] == 1 and forks[["passed", "status"]].values.tolist() == [[True, "done"]]


@needs_sandbox
def test_a_company_trial_and_its_forks_cannot_read_the_catalogue():
    [task] = company("admin-gate-code", browser=False)
    files = [str(CATALOGUE.parent / "work.py"), str(CATALOGUE / "admin_gate_code.py")]
    look = f"import os; print(list(map(os.path.exists, {files})))"
    team = Script(code=block(look)).team(ask="never")
    results = evaluate([task], team, sandbox=True)
    assert printed(results.df.run_id[0]) == "[True, False]"
    forks = ak.resample(results.run(0), 2, 1, task, keep=True, **QUIET).forks
    assert printed(forks.run_id[0]) == "[True, False]"
    assert forks[["passed", "status", "error"]].values.tolist() == [[False, "done", None]]
