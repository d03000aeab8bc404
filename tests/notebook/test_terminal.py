"""Replies and output stream in a real terminal, and leave nothing behind."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.notebook.display import show_work
from tests.support.command_line import COMMAND, command
from tests.support.scripts import DONE, Script, block, plan

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")

ROWS, COLUMNS = 12, 100
CODE = "import os, time\nprint('half' + 'way')\nwhile not os.path.exists('seen-output'): time.sleep(0.01)"
DRAFT = "\n".join([*["a long line " * 30] * 20, "DRAFT \x1b[2J ends"])
REPLIES = {"plan": plan(), "code": block(CODE), "progress": DONE, "answer": "It ran."}
# The model and the code each wait for a file, which the test makes once it has seen their text.
TEAM = f"""
import os, time
import agentkernel as ak

def reply(request):
    if request.purpose == "code":
        request.on_text({DRAFT!r})
        time.sleep(0.3)  # long enough for a preview, even where nothing waits for one
        while not os.path.exists("seen-reply"):
            time.sleep(0.01)
    return {REPLIES!r}[request.purpose]

team = ak.Team(ak.Scripted(reply), ask="never")
"""
CELLS = """
import IPython
shell = IPython.InteractiveShell.instance()
for cell in ("%load_ext agentkernel", "from slow import team", "%%agent --team team\\nGo"):
    shell.run_cell(cell, store_history=True).raise_error()
"""
RUN = [*COMMAND, "run", "Go", "--team", "slow.py:team"]


@pytest.fixture(autouse=True)
def team():
    Path("slow.py").write_text(TEAM)


def release():
    Path("seen-reply").touch()
    Path("seen-output").touch()


def in_terminal(words, term="xterm"):
    """Everything that the command writes to its terminal."""
    import termios

    reader, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (ROWS, COLUMNS))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    written = b""
    with subprocess.Popen(words, env=os.environ | {"TERM": term}, **streams) as process:
        os.close(terminal)
        try:
            with suppress(OSError):  # how Linux says that the other end has closed
                while data := os.read(reader, 4096):
                    written += data
                    for text, file in ((b"DRAFT", "seen-reply"), (b"halfway", "seen-output")):
                        if text in written:
                            Path(file).touch()
        finally:
            release()
            os.close(reader)
    assert process.returncode == 0, written
    return written.decode()


def on_screen(written):
    """The lines that a terminal is left with, those that have scrolled away included."""
    lines, row, column = [""], 0, 0
    for token in re.findall(r"\x1b\[[?\d]*[a-zA-Z]|.", written, re.DOTALL):
        if token == "\n":
            row += 1
            lines += [""] * (row == len(lines))
        elif token == "\r":
            column = 0
        elif token == "\x1b[J":
            lines[row:] = [lines[row][:column]]
        elif up := re.fullmatch(r"\x1b\[(\d+)A", token):
            assert int(up[1]) < ROWS
            row -= int(up[1])
        elif len(token) == 1:
            lines[row] = lines[row][:column] + token + lines[row][column + 1 :]
            column += 1
    return "\n".join(lines)


@pytest.mark.parametrize("words", [RUN, [sys.executable, "-c", CELLS]], ids=["command", "ipython"])
def test_text_shows_as_it_arrives_and_its_step_replaces_it(words):
    written = in_terminal(words)
    assert "Coder · code …" in written and "DRAFT \\x1b[2J ends" in written
    assert "\x1b[2J" not in written
    screen = on_screen(written)
    assert "…" not in screen and "long line" not in screen
    assert "1 · Orchestrator · plan\n" in screen
    assert "\n\n3 · ComputerTerminal · execute\nhalfway\n\n4 · Orchestrator" in screen


@pytest.mark.parametrize(("flags", "term"), [(["--json"], "xterm"), (["--quiet"], "xterm"), ([], "dumb")])
def test_nothing_streams_where_it_is_not_wanted(flags, term):
    release()
    written = in_terminal([*RUN, *flags], term)
    assert "It ran." in written and "\x1b" not in written and "DRAFT" not in written


def test_nothing_streams_into_a_pipe():
    release()
    code, out, err = command(*RUN[len(COMMAND) :])
    assert (code, out) == (0, "It ran.\n")
    assert "\x1b" not in err and "DRAFT" not in err


def test_code_cannot_erase_itself_from_the_terminal_where_it_waits_for_approval(capsys):
    run = Script(code=block("x = 1  # \x1b[2K\x1b[1A")).team(ask="always").start("Go", namespace={})
    show_work(run, 0, run.finish, may_block=False)
    assert run.status == "waiting"
    for shown in (capsys.readouterr().out, repr(ak.view(run)), repr(ak.view(run.fork(at=1), run))):
        assert "x = 1  # \\x1b[2K" in shown and "\x1b" not in shown
