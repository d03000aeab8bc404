import os
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.evals.tasks import launch
from agentkernel.evals.trials import host, processes
from agentkernel.evals.trials.config_digest import config_digest
from agentkernel.evals.trials.job import TrialSettings
from agentkernel.evals.trials.shared_services import local_rate_limit_state
from tests.support import mcp_server
from tests.support.kernel import Kernel
from tests.support.scripts import Script, go_on, plan
from tests.support.tools import calling, result
from tests.support.trials import coding, evaluate, has_ended, obedient, printed

pytestmark = pytest.mark.usefixtures("warm_templates")
WHO = "import os, random; print(os.getpid(), os.getcwd(), random.random(), os.listdir()); open('a', 'w')"


def listing(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def test_each_trial_has_its_own_process_folder_and_variables_and_teams_share_seeds():
    numbers = []
    tasks = [
        coding(name, f"{WHO}; numbers.append(1)", inputs={"numbers": numbers}, tags={"level": 2}, scorer=one)
        for name in "ab"
    ]
    df = evaluate(tasks, {"x": obedient(), "y": obedient(max_rounds=5)}, repeats=2, workers=2).df
    assert df[["task", "repeat", "team"]].values.tolist() == [
        [task, repeat, team] for task in "ab" for repeat in (0, 1) for team in "xy"
    ]
    assert df[["score", "status", "answer", "steps", "calls", "level"]].drop_duplicates().values.tolist() == [
        [1, "done", "ok", 6, 4, 2]
    ]
    assert (df.tokens == df.tokens_in + df.tokens_out).all() and not df.sandboxed.any()
    pids, folders, draws, listings = zip(*(printed(run_id).split() for run_id in df.run_id), strict=True)
    assert len(set(pids)) == len(set(folders)) == 8 and set(listings) == {"[]"}
    assert df.seed.nunique() == len(set(draws)) == 4 and draws[::2] == draws[1::2]
    assert all(map(has_ended, pids)) and not any(map(os.path.exists, folders))
    assert numbers == [] and listing() == [".agentkernel"]


def one(variables):
    return variables["numbers"] == [1]


def test_whatever_goes_wrong_is_a_row_with_the_steps_so_far():
    def raises(answer):
        raise ValueError("no good")

    class Broken:
        def equip(self, driver):
            raise KeyError("site")

    leaves_a_child = (
        "import os, subprocess; print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid)"
    )
    tasks = [
        coding("exits", "import os; os._exit(3)"),
        coding("killed", "import os; os.kill(os.getpid(), 9)"),
        coding("scorer raises", scorer=raises),
        coding("scorer exits", scorer=lambda answer: os._exit(1)),
        coding("no start", inputs=Broken()),
        coding("fine", leaves_a_child),
    ]
    df = evaluate(tasks, workers=2).df.set_index("task")
    assert list(df.status) == ["crashed", "crashed", "done", "done", "crashed", "done"]
    assert list(df.score.isna()) == [False, False, True, True, False, False]
    assert "exit code 3" in df.error["exits"] and "signal" in df.error["killed"]
    assert "no good" in df.error["scorer raises"] and "scorer did not finish" in df.error["scorer exits"]
    assert "KeyError: 'site' (in equip" in df.error["no start"]
    assert (df.steps["exits"], df.calls["exits"]) == (3, 2) and df.tokens["exits"] > 0
    assert [step.kind for step in ak.load(df.run_id["killed"])] == ["task", "plan", "code"]
    assert has_ended(printed(df.run_id["fine"]))


def test_a_timeout_ends_every_process_and_a_longer_one_tries_again(tmp_path):
    pid, free = tmp_path / "pid", tmp_path / "free"
    wait = f"echo $$ > {pid}; while [ ! -e {free} ]; do sleep 0.1; done"
    task = coding("slow", f"import subprocess; subprocess.run({wait!r}, shell=True, start_new_session=True)")
    timeout = 0.25
    while not pid.exists():  # on a loaded machine, the limit may come before the code
        row = evaluate([task], timeout=(timeout := timeout * 2)).df.iloc[0]
    assert (row.status, row.score, row.seconds, row.steps) == ("timeout", 0, timeout, 3)
    assert has_ended(pid.read_text())
    assert evaluate([task], timeout=timeout).df.run_id[0] == row.run_id
    free.touch()
    assert evaluate([task], timeout=170).df.status[0] == "done"


def test_budgets_for_a_trial_and_for_the_whole():
    def costly(request):
        return ak.Reply(Script().team().model.complete(request).text, tokens_in=10, tokens_out=0, cost=1.0)

    team, tasks = ak.Team(ak.Scripted(costly)), [coding(n) for n in range(3)]
    df = evaluate(tasks, team, total_budget=ak.Budget(dollars=6)).df
    assert list(df.status) == ["done", "skipped", "skipped"]
    assert list(df.cost[:2]) == [4, 2] and df.score[1:].isna().all()
    assert "part-way" in df.error[1] and "6 dollars" in df.error[2]
    again = evaluate(tasks, team, total_budget=ak.Budget(dollars=8)).df
    assert list(again.status) == ["done", "done", "skipped"] and again.run_id[0] == df.run_id[0]
    row = evaluate(tasks[:1], team, budget=ak.Budget(dollars=2)).df.iloc[0]
    assert (row.status, row.cost) == ("gave_up", 2)


def test_the_total_time_stops_a_trial_under_way():
    df = evaluate(
        [coding(n, "import time; time.sleep(600)") for n in "ab"], total_budget=ak.Budget(seconds=1)
    ).df
    assert list(df.status) == ["skipped", "skipped"]


def test_nobody_is_there_and_faults_are_an_option():
    teams = {
        "plan": obedient(review_plan=True),
        "action": obedient(ask="always"),
        "question": Script(plan=plan("Human")).team(agents=["Human"]),
        "stubborn": Script(progress=go_on()).team(ask="always", max_rounds=99, max_stalls=99),
    }
    df = evaluate([coding("a", "open('made', 'w')")], teams).df.set_index("team")
    assert list(df.interventions) == [1, 1, 1, launch.MAX_INTERVENTIONS + 1]
    assert list(df.status) == ["done", "done", "done", "waiting"]
    assert [listing(ak.load(df.run_id[team]).workspace) for team in ("plan", "action")] == [["made"], []]

    team = obedient()
    row = evaluate([coding("a")], team, faults=ak.Faults(1, "model_error")).df.iloc[0]
    assert row.status == "failed" and "injected" in row.error and team.faults is None


def test_a_setting_equips_the_team_and_may_end_the_trial():
    class Setting:
        def equip(self, driver):
            return driver.with_model(
                ak.Scripted(Script(code="```python\nclicks += 1\n```", progress=go_on()))
            )

        def begin(self, run):
            run.namespace["clicks"] = 0

        def finished(self, run):
            return run.namespace["clicks"] == 2

    results = evaluate([coding("a", inputs=Setting(), scorer=lambda variables: variables["clicks"] == 2)])
    assert results.df[["status", "score", "steps"]].values.tolist() == [["done", 1, 7]]
    fork = results.run(0).fork()
    fork.step(3)
    assert fork.namespace["clicks"] == 3


def test_tools_and_mcp_servers_travel():
    pytest.importorskip("mcp")

    def double(n: int) -> int:
        return 2 * n

    script = calling({"action": "double", "n": 4}, {"action": "total", "lines": [{"price": 3}]})
    server = ak.MCP([sys.executable, mcp_server.__file__], only="total")
    team = script.team(agents=[], tools=[double, server], ask="never")
    run = evaluate([coding("a")], team).run(0)
    assert [result(step) for step in run if step.kind == "tool"] == ["8", "sum 3.0"]
    before = config_digest(server)
    with closing(server):  # having used it here must not make the finished trials run again
        assert run.fork(at=1).finish().status == "done" and config_digest(server) == before


def test_from_a_notebook_with_a_bar_and_an_interrupt(tmp_path):
    kernel = Kernel(tmp_path)
    try:
        kernel.run(
            "import agentkernel as ak\nfrom tests.support.trials import coding, obedient\n"
            "class Word(str): pass\n"
            "def scorer(variables): return isinstance(variables['word'], Word)\n"
            "tasks = [coding('a', inputs={'word': Word()}, scorer=scorer)]"
        )
        cell = kernel.run("results = ak.evaluate(tasks, obedient(), sandbox=False)")
        assert cell.error is None and "application/vnd.jupyter.widget-view+json" in cell.bundles[0]
        assert kernel.value("list(results.df.score)") == [1]
        slow = "ak.evaluate([*tasks, coding('b', 'import time; time.sleep(600)')], obedient(), sandbox=False)"
        assert "The store has the 1 finished trial" in kernel.run(slow, interrupt_on="before").error
        assert kernel.value("len(__import__('psutil').Process().children())") == 0
    finally:
        kernel.close()


def test_a_trial_that_arrives_after_the_end_starts_no_process(monkeypatch):
    started = []
    monkeypatch.setattr(host, "ForkServer", lambda: started.append("a process"))
    ended = host.Host(
        TrialSettings("late", None, ak.Budget(), False, (), None, None), local_rate_limit_state()
    )
    ended.close()
    with pytest.raises(ak.Error, match="ended before this trial began"):
        ended.run_trial(None)
    assert not started


def test_it_works_where_there_is_no_fork(monkeypatch):
    monkeypatch.setattr(processes, "FORKS", False)
    assert list(evaluate([coding("a"), coding("b", "import os; os._exit(1)")]).df.status) == [
        "done",
        "crashed",
    ]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"teams": {"a": "local"}}, "must be an ak.Team"),
        ({"teams": [1]}, "teams maps a name"),
        ({"teams": {"a": ak.Team("manual")}}, "nobody can type"),
        ({"teams": obedient(verify=lambda run, lock=threading.Lock(): True)}, "'team' cannot be sent"),  # noqa: B008
        ({"tasks": [coding("a", inputs={"lock": threading.Lock()})]}, "'a' cannot be sent"),
        ({"tasks": [coding("a", inputs=[1])]}, "cannot take"),
        ({"repeats": 0}, "repeats must be"),
        ({"repeats": 10**7}, "limit for one call"),
        ({"workers": 1.5}, "workers must be"),
        ({"timeout": float("nan")}, "timeout must be"),
        ({"budget": 5}, "ak.Budget"),
        ({"faults": 0.1}, "ak.Faults"),
        ({"sandbox": "yes"}, "sandbox takes"),
        ({"client": "tcp://somewhere"}, "distributed.Client"),
        ({"redo": "all"}, "redo takes"),
        ({"workspace": "absent"}, "not a folder"),
    ],
)
def test_bad_input_is_refused_before_anything_is_stored(options, complaint):
    with pytest.raises(ak.Error, match=complaint):
        evaluate(**{"tasks": [coding("a")]} | options)
    assert listing() == []
