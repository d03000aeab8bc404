"""A run survives its process being killed, wherever that happens."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import agentkernel as ak
from tests.support.scripts import Script, program

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="forks a process for each kill")

# Decides from the request alone, so that it can carry on in another process.
TEAM = """
import re
from tests.support.scripts import DONE, Script, block, go_on, text_of

def parts(request):
    return len(re.findall(r"^(?:Output|Error):", text_of(request), re.MULTILINE))

def code(request):
    n = parts(request)
    return block(f"log.append({n})\\nwith open('log.txt', 'a') as file: file.write('{n}')\\ndel file")

team = Script(code=code, progress=lambda r: DONE if parts(r) == 3 else go_on(f"Part {parts(r)}")).team()
"""

# The nth child dies at the nth statement that the store runs, until one lives to the end.
KILLER = """
import itertools, os, signal
from agentkernel.core.store.database import Database

os.mkdir("warm")
team.start("Count", namespace={"log": []}, workspace="warm").finish()
query = Database.query

for n in itertools.count(1):
    os.mkdir(f"case{n}")
    if (child := os.fork()) == 0:
        calls = itertools.count(1)
        def dying(*arguments):
            if next(calls) == n * 2:
                os.kill(os.getpid(), signal.SIGKILL)
            return query(*arguments)
        Database.query = dying
        team.start("Count", namespace={"log": []}, workspace=f"case{n}").finish()
        os._exit(0)
    if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
        break
"""


def test_killed_at_many_points():
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    subprocess.run([sys.executable, "-c", TEAM + KILLER], env=environment, check=True)
    exec(TEAM, scope := {})
    resumed = cut_off = 0
    for folder in Path().glob("case*"):
        for run_id in ak.runs(folder).id:
            run = ak.load(run_id, driver=scope["team"], workspace=folder).finish()
            actions = [step for step in run if step.kind == "execute"]
            finished = [n for n, step in enumerate(actions) if step.ok]
            written = (folder / "log.txt").read_text()
            assert (run.status, len(actions), run.namespace["log"]) == ("done", 3, finished)
            assert list(written) == sorted(set(written))
            assert set(map(str, finished)) <= set(written)
            assert all("cut off" in step.content for step in actions if not step.ok)
            resumed, cut_off = resumed + 1, cut_off + (len(finished) < 3)
    assert resumed > 40
    assert cut_off > 3


def test_an_interrupt_during_a_model_call_loses_nothing():
    def interrupted(request):
        raise KeyboardInterrupt

    run = Script(answer=[interrupted, "Fine."]).team().start("Do it", namespace={})
    with pytest.raises(KeyboardInterrupt):
        run.finish()
    assert (run.status, len(run)) == ("ready", 5)
    assert run.finish().answer == "Fine."


def test_an_interrupt_during_the_snapshot_waits_for_the_step():
    class Slow:
        armed = False

        def __reduce__(self):
            if Slow.armed:
                Slow.armed = False
                signal.raise_signal(signal.SIGINT)
            return int, ()

    namespace = {"items": [1], "slow": Slow()}
    run = (
        program("items.append(2)\ntype(slow).armed = True\nprint(42)")
        .team()
        .start("Do it", namespace=namespace)
    )
    with pytest.raises(KeyboardInterrupt):
        run.finish()
    assert (run[-1].content, run.changes.name.tolist()) == ("42", ["items"])
