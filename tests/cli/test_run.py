import json
import os
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import agentkernel as ak
from tests.support.chat_server import ChatServer, Refuse, Say
from tests.support.command_line import COMMAND, as_json, command, team_replies, write_team

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and terminals")


@pytest.fixture
def server(monkeypatch):
    with ChatServer() as server:
        monkeypatch.setenv("VLLM_BASE_URL", server.url)
        monkeypatch.setenv("AGENTKERNEL_MODEL", "vllm:test")
        yield server


def go_on(data):
    return as_json(*shlex.split(data["continue"])[1:])


def test_the_answer_alone_goes_to_standard_output(server):
    server.script(*team_replies("open('sum.txt', 'w').write('42')\nprint(42, '\\x07')", "It is 42."))
    code, out, err = command("run", "-", "--memory", input="Add it up, café".encode("utf-16"))
    assert (code, out) == (0, "It is 42.\n")
    assert "2 · Coder · code" in err
    assert "42 \\x07" in err
    assert Path("sum.txt").read_text() == "42"
    assert ak.Memory().df.text.tolist() == ["Add it up, café"]


def test_json_is_all_that_is_printed_whatever_the_code_prints(tmp_path):
    team = write_team(tmp_path / "noisy.py", "import atexit, os\natexit.register(os.write, 1, b'late')")
    data = as_json("run", "Make a noise", "--team", team)
    assert (data["exit_code"], data["answer"], data["steps"], data["continue"]) == (0, "It ran.", 6, None)


def test_with_nobody_there_an_approval_has_its_own_code_and_can_be_given_later(tmp_path):
    team = write_team(tmp_path / "careful.py", "open('made', 'w').close()", ask="always")
    data = as_json("run", "Make it", "--team", team, "--workspace", str(tmp_path), input=b"y\n")
    assert (data["exit_code"], data["status"], (tmp_path / "made").exists()) == (5, "waiting", False)
    assert "open('made'" in data["pending"]["text"]
    assert "--team" in command("run", "--continue", "last", "--approve", "--workspace", str(tmp_path))[2]
    assert (go_on(data)["exit_code"], (tmp_path / "made").exists()) == (0, True)


@posix
@pytest.mark.parametrize(("typed", "made"), [(b"\ny\n", True), (b"you must not\n", False)])
def test_a_person_at_a_terminal_is_asked(tmp_path, typed, made):
    team = write_team(tmp_path / "careful.py", "open('made', 'w').close()", ask="always")
    keyboard, terminal = os.openpty()
    words = [*COMMAND, "run", "Make it", "--quiet", "--json", "--team", team]
    with subprocess.Popen(words, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE) as process:
        os.close(terminal)
        shown = b""
        while b"Allow it?" not in shown:
            shown += os.read(keyboard, 4096)
        os.write(keyboard, typed)
        data = json.load(process.stdout)
    os.close(keyboard)
    assert b"open('made'" in shown
    assert (data["status"], Path("made").exists()) == ("done", made)
    assert made or "you must not" in ak.load(data["id"])[4].content


def test_a_limit_has_its_own_code_and_says_how_to_raise_it(tmp_path):
    data = as_json("run", "Go", "--team", write_team(tmp_path / "plain.py", "1"), "--tokens", "1")
    assert (data["exit_code"], data["status"]) == (4, "gave_up")
    assert (
        go_on(data | {"continue": data["continue"].replace("--tokens N", "--tokens 1e6")})["exit_code"] == 0
    )


def test_a_model_that_refuses_is_an_error(server):
    server.script(Refuse(400, "No such thing"))
    data = as_json("run", "Go")
    assert (data["exit_code"], data["status"]) == (1, "failed")
    assert "No such thing" in data["reason"]


@posix
def test_an_interrupt_leaves_the_run_to_be_continued(server):
    plan, code, *rest = team_replies("total = 42\nopen('log', 'a').write('once')", "Done.")
    thinking = threading.Event()
    server.script(plan, code, lambda _: thinking.set() or Say("Late", delay=600), *rest)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "run", "Go", "--json"], **pipes) as process:
        assert thinking.wait(120)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    data = json.loads(out)
    assert (process.returncode, data["status"]) == (130, "ready")
    assert err.splitlines()[-1] == f"To go on: agentkernel run --continue {data['id']}"
    assert (go_on(data)["answer"], Path("log").read_text()) == ("Done.", "once")


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["--memory", "Add it up"], 2, "Put it before --memory"),
        (["Go", "--colour"], 2, "agentkernel run --help"),
        (["Go", "--model", "openai:any"], 3, "OPENAI_API_KEY"),
        (["Go", "--team", "absent.py:team"], 2, "cannot be imported"),
        (["--continue", "last", "--seed", "0"], 2, "--seed does not go with --continue"),
    ],
)
def test_bad_input_is_json_too(words, code, said):
    data = as_json("run", *words)
    assert data["exit_code"] == code
    assert said in data["error"]["message"]


def test_help_imports_nothing_heavy():
    code, out, imports = command("run", "--help", PYTHONPROFILEIMPORTTIME="1")
    assert (code, "--max-rounds" in out, "agentkernel.cli.grammar" in imports) == (0, True, True)
    assert not any(name in imports for name in ("pandas", "IPython", "agentkernel.team", "sqlite3"))
