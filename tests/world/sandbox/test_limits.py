"""Limits, crashes and interrupts, with the real bubblewrap."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

import agentkernel as ak
from agentkernel.core.run import journal_of

HOLDS_THE_GIL = "sum(range(10**15))"


@pytest.fixture(scope="module")
def session(open_session):
    session = open_session(sandbox=ak.Sandbox(megabytes=512))
    session.do("def kept(): return 'kept'")
    return session


def processes(session):
    return journal_of(session.run).world.parts["kernel"]._connection._processes


def test_an_interrupt_reaches_the_code_and_keeps_its_work(session):
    def interrupt(news):
        if getattr(news, "text", "").strip() == "looping":
            signal.raise_signal(signal.SIGINT)

    with session.run.watch(interrupt), pytest.raises(KeyboardInterrupt):
        session.do("import time\nso_far = 1; print('looping'); time.sleep(50)")
    assert session.run[-1].data["interrupted"]
    assert session.namespace["so_far"] == 1


def test_nothing_runs_between_actions(session):
    session.do("import subprocess\nsubprocess.Popen(['sleep', '50']);")
    assert {process.name(): process.status() for process in processes(session)}["sleep"] == "stopped"


def test_time_is_limited_even_in_a_call_into_c(session, monkeypatch):
    monkeypatch.setattr(session.terminal, "timeout", 0.3)
    assert session.do("while True: pass").data["error"].startswith("TimeoutError")
    running = processes(session)
    assert session.do(HOLDS_THE_GIL).data["error"] == "The sandbox was stopped at its time limit of 0.3 s."
    assert all(not process.is_running() or process.status() == "zombie" for process in running)


def test_memory_is_limited_for_each_process_and_for_all(session):
    assert "MemoryError" in session.do("big = bytearray(600 << 20)").content
    child = "import time; big = b'x' * (200 << 20); time.sleep(50)"
    step = session.do(
        f"import subprocess as s\nfor p in [s.Popen(['python', '-c', {child!r}]) for _ in 'abc']: p.wait()"
    )
    assert "memory limit of 512 MB" in step.content


def test_a_crash_fails_the_action_and_restarts_from_the_snapshot(session):
    step = session.do("import os\ndel kept; open('left.py', 'w').close(); os._exit(1)")
    assert (step.ok, step.data["error"]) == (False, "The sandbox crashed or was killed.")
    assert not list(session.workspace.glob("left.py*"))
    thread = threading.Thread(target=session.do, args=["handle = (n for n in 'ab')"])
    thread.start()
    thread.join()
    assert session.output("print(kept(), next(handle))") == "kept a"  # it outlives the thread that started it


def test_a_reply_that_makes_no_sense_fails_only_the_action(session):
    step = session.do(
        "from agentkernel.world.sandbox import guest\n"
        "lost = 1; guest.Guest.report = lambda *_, **__: ([1], ())"
    )
    assert step.data["error"] == "The sandbox sent a malformed reply."
    assert "lost" not in session.namespace


def test_it_starts_on_first_use_and_dies_with_its_parent(open_session, tmp_path):
    assert journal_of(open_session().run).world.parts["kernel"]._connection is None
    code = (
        "from tests.support.scripts import run_code\n"
        f"run = run_code('x = 1', workspace={str(tmp_path)!r}, sandbox=True)\n"
        "print(run.status, flush=True); input()"
    )
    root = Path(__file__).parents[3]
    with subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1, cwd=root) as parent:
        assert parent.stdout.readline() == b"done\n"
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert len(children) >= 3
    assert all(process.status() == "zombie" for process in psutil.wait_procs(children, 2)[1])
