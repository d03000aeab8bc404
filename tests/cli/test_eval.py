import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.support.chat_server import ChatServer, Say
from tests.support.command_line import COMMAND, as_json, command, team_replies, write_team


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
    data = as_json(*words, "--out", "rows.csv", "--min-score", "0.9")
    assert (data["exit_code"], data["summary"][0]["score"]) == (4, 0.5)
    assert [(trial["task"], trial["score"]) for trial in data["trials"]] == [("a", 1), ("b", 0)]
    assert data["trials"][0]["run_id"] in Path("rows.csv").read_text("utf-8-sig")
    code, out, _ = command(*words, "--min-score", "0.5")
    assert (code, "2 trials" in out, "mechanics" in out) == (0, True, True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interrupted_evaluation_goes_on_without_repeating_a_trial(monkeypatch):
    thinking = threading.Event()
    first, second = team_replies("print(42)", "42"), team_replies("print(48)", "48")
    words = ("eval", "tasks.csv", "--model", "vllm:test", "--no-sandbox")
    with ChatServer(*first, lambda _: thinking.set() or Say("Late", delay=600), *second) as server:
        monkeypatch.setenv("VLLM_BASE_URL", server.url)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*COMMAND, *words, "--json"], **pipes) as process:
            assert thinking.wait(150)
            process.send_signal(signal.SIGINT)
            out, err = process.communicate()
        assert (process.returncode, json.loads(out)["trials"][1]["status"]) == (130, "skipped")
        assert "The same command goes on" in err
        data = as_json(*words)
        assert (data["exit_code"], len(server.requests)) == (0, 9)
    assert (data["summary"][0]["team"], data["summary"][0]["score"]) == ("vllm:test", 1)


def test_a_benchmark_is_loaded_by_name_and_a_spent_budget_falls_short(tmp_path):
    pytest.importorskip("human_eval")
    team = write_team(tmp_path / "own.py", "1")
    data = as_json("eval", "humaneval", "--limit", "2", "--team", team, "--seconds", "0")
    assert (data["exit_code"], [trial["status"] for trial in data["trials"]]) == (4, ["skipped"] * 2)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["taks.csv"], "neither a file nor a benchmark"),
        (["dabench"], "folder"),
        (["tasks.csv", "--out", "tasks.csv"], "--overwrite"),
    ],
)
def test_bad_input_is_refused_before_any_trial(words, said):
    code, out, err = command("eval", *words, "--model", "manual")
    assert (code, out, said in err) == (2, "", True)
