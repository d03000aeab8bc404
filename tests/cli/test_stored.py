"""`runs`, `export` and `doctor`."""

from pathlib import Path

import nbformat
import pytest

from tests.support.chat_server import ChatServer
from tests.support.command_line import as_json, command
from tests.support.scripts import run_code


@pytest.fixture
def run():
    return run_code("print(6 * 7)")


def test_runs_are_listed_and_opened(run):
    code, out, _ = command("runs")
    assert (code, out.splitlines()[1].split()[0], out.split()[-2:]) == (0, run.id, ["Do", "it"])
    assert [step["content"] for step in as_json("runs", "last")["steps"]] == run.steps.content.tolist()


def test_a_run_is_exported_as_a_notebook(run):
    assert as_json("export", run.id, "work.ipynb")["path"] == str(Path("work.ipynb").resolve())
    assert "print(6 * 7)" in [cell.source for cell in nbformat.read("work.ipynb", 4).cells]


def test_a_recording_replaces_no_file_and_plays_back(run):
    Path("mine.json").write_text("mine")
    assert command("export", "last", "mine.json")[0] == 2
    assert Path("mine.json").read_text() == "mine"
    command("export", "last", "tape.json")
    assert command("run", "Do it", "--model", "replay:tape.json", "--quiet") == (0, "It ran.\n", "")


def test_the_doctor_sends_nothing_unless_asked():
    with ChatServer("Hello there") as server:
        words = ("doctor", "model", "--model", "vllm:test")
        assert (as_json(*words, VLLM_BASE_URL=server.url)["exit_code"], server.requests) == (0, [])
        assert "Hello there" in command(*words, "--call", VLLM_BASE_URL=server.url)[1]
        assert len(server.requests) == 1


def test_the_doctor_downloads_nothing(tmp_path):
    pytest.importorskip("xllamacpp")
    folders = {"AGENTKERNEL_MODELS": str(tmp_path), "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    detail = as_json("doctor", "model", "--model", "local:some/model", **folders)["checks"]["model"]["detail"]
    assert "first run downloads" in detail
    assert list(tmp_path.iterdir()) == []


def test_a_missing_browser_counts_only_when_it_is_asked_about():
    broken = {"AGENTKERNEL_CHROMIUM": "no-such-program", "AGENTKERNEL_MODEL": "manual"}
    data = as_json("doctor", **broken)
    assert (data["exit_code"], list(data["checks"])) == (0, ["model", "browser", "sandbox", "extensions"])
    assert not data["checks"]["browser"]["ok"]
    code, out, _ = command("doctor", "browser", **broken)
    assert (code, "playwright install" in out) == (3, True)
