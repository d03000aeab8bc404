"""Small evaluations on scripted models."""

import time

import psutil
import pytest

import agentkernel as ak
from agentkernel.world.sandbox import bubblewrap
from tests.support.scripts import Script, block, text_of


def _has_sandbox():
    try:
        return bool(bubblewrap.program())
    except ak.Error:
        return False


needs_sandbox = pytest.mark.skipif(not _has_sandbox(), reason="bubblewrap cannot make a sandbox here")


def obedient(**options):
    """A team that runs the code in a `coding` task's prompt, and answers "ok"."""

    def code(request):
        return block(text_of(request).split("<<", 1)[1].split(">>", 1)[0])

    return Script(code=code, answer="ok").team(**{"ask": "never", "max_retries": 0} | options)


def coding(id, code="pass", **options):
    return ak.Task(id, f"Run this: <<{code}>>", **{"expected": "ok"} | options)


def evaluate(tasks, teams=None, **options):
    return ak.evaluate(tasks, teams or obedient(), **{"sandbox": False, "progress": False} | options)


def printed(run_id):
    return next(step.content for step in ak.load(run_id) if step.kind == "execute")


def eventually(condition):
    """Waits for as long as the test may."""
    while not (result := condition()):
        time.sleep(0.02)
    return result


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
