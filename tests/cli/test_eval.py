import json
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.cli.grammar import BENCHMARKS
from tests.support.chat_server import ChatServer, Say
from tests.support.command_line import COMMAND, called, team_replies, write_team
from tests.support.trials import needs_sandbox


@pytest.fixture(autouse=True)
def tasks(isolated):
    Path("tasks.csv").write_text("id,prompt,expected\na,Six sevens?,42\nb,Six eights?,48\n")


def test_a_task_file_is_scored_written_out_and_held_to_a_least_score(tmp_path):
    words = (
        "eval",
        "tasks.csv",
        "--no-sandbox",
        "--team",
        write_team(tmp_path / "own.py", "print(42)", "42"),
    )
    data = called(*words, "--out", "rows.csv", "--min-score", "0.9")
    assert (data["exit_code"], data["summary"][0]["score"]) == (4, 0.5)
    assert [(trial["task"], trial["score"]) for trial in data["trials"]] == [("a", 1), ("b", 0)]
    assert data["trials"][0]["run_id"] in Path("rows.csv").read_text("utf-8-sig")
    again = called(*words, "--min-score", "0.5")
    assert (again["exit_code"], "2 trials" in again["text"], "mechanics" in again["text"]) == (0, True, True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interrupted_evaluation_says_how_to_go_on(monkeypatch):
    thinking = threading.Event()
    words = ("eval", "tasks.csv", "--model", "vllm:test", "--no-sandbox")
    with ChatServer(
        *team_replies("print(42)", "42"), lambda _: thinking.set() or Say("Late", delay=600)
    ) as server:
        monkeypatch.setenv("VLLM_BASE_URL", server.url)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*COMMAND, *words, "--json"], **pipes) as process:
            assert thinking.wait(150)
            process.send_signal(signal.SIGINT)
            out, err = process.communicate()
        assert (process.returncode, json.loads(out)["trials"][1]["status"]) == (130, "skipped")
        assert "The same command goes on" in err
        data = called(*words, "--limit", "1")
        assert (data["exit_code"], len(server.requests)) == (0, 5)
    assert (data["summary"][0]["team"], data["summary"][0]["score"]) == ("vllm:test", 1)


@needs_sandbox
def test_the_sandbox_can_be_insisted_on_for_a_team_of_ones_own(tmp_path):
    data = called(
        "eval", "tasks.csv", "--team", write_team(tmp_path / "own.py", "1"), "--sandbox", "--seconds", "0"
    )
    assert (data["exit_code"], len(data["trials"])) == (4, 2)


def test_every_benchmark_is_offered():
    kinds = {
        name: str(getattr(ak.benchmarks, name).__annotations__.get("return"))
        for name in ak.benchmarks.__all__
    }
    assert {name for name, kind in kinds.items() if kind.startswith("list[") and "Task" in kind} == set(
        BENCHMARKS
    )


@pytest.mark.parametrize(
    "words",
    [
        ["humaneval"],
        ["agentsnet", "--option", "sizes=4", "--option", "instances=1"],
        ["workdays", "--option", "loads=[2, 3]"],
        ["company"],
    ],
    ids=lambda words: words[0],
)
def test_a_benchmark_gets_a_driver_that_fits_and_a_spent_budget_falls_short(words, monkeypatch):
    if words == ["humaneval"]:
        pytest.importorskip("human_eval")
    with ChatServer() as server:
        monkeypatch.setenv("VLLM_BASE_URL", server.url)
        data = called("eval", *words, "--limit", "2", "--model", "vllm:test", "--seconds", "0")
    assert data["exit_code"] == 4, data["note"]
    assert [trial["status"] for trial in data["trials"]] == ["skipped"] * 2


def test_trials_run_on_a_cluster_that_lacks_the_teams_file(tmp_path):
    distributed = pytest.importorskip("distributed")
    team = write_team(tmp_path / "own.py", "1", "42")
    with (tmp_path / "own.py").open("a") as file:
        file.write("import os\nos.remove(__file__)\ndef reply(request): return replies[request.purpose]\n")
        file.write("team = ak.Team(ak.Scripted(reply))")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "local_directory": tmp_path}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        words = ("--team", team, "--no-sandbox", "--limit", "1", "--scheduler", cluster.scheduler_address)
        data = called("eval", "tasks.csv", *words)
        assert (data["exit_code"], data["summary"][0]["score"]) == (0, 1), data["text"]
        assert cluster.workers[0].state.executed_count == 1


def test_a_scheduler_that_is_not_there():
    dask = pytest.importorskip("dask")
    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        data = called("eval", "tasks.csv", "--model", "manual", "--scheduler", address)
    assert (data["exit_code"], "No Dask scheduler answers" in data["note"]) == (3, True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["taks.csv"], "neither a file nor a benchmark"),
        (["dabench"], "folder"),
        (["tasks.csv", "--out", "tasks.csv"], "--overwrite"),
        (["tasks.csv", "--repeats", "0"], "--repeats must be"),
        (["tasks.csv", "--scheduler", ""], "--scheduler is empty"),
        (["agentsnet", "--option", "sizes=4", "--agents", "Coder"], "--agents does not go with agentsnet"),
    ],
)
def test_bad_input_is_refused_before_any_trial(words, said):
    data = called("eval", *words, "--model", "manual")
    assert (data["exit_code"], data["text"], said in data["note"]) == (2, "", True)
