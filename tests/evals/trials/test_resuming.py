import os
import signal
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import agentkernel as ak
from agentkernel.evals.trials.config_digest import config_digest
from tests.support.trials import coding, evaluate, eventually, has_ended, obedient

pytestmark = pytest.mark.usefixtures("warm_templates")
NOTHING_NEW = ak.Budget(seconds=0)

# It has no guard, and its scorer and class are defined in __main__.
SCRIPT = """
import dataclasses, os, sys
import pandas as pd
import agentkernel as ak
from tests.support.trials import coding, obedient

@dataclasses.dataclass
class Wanted:
    words: set

wanted, here = Wanted({"ok", "fine", "good"}), os.getcwd()
log = f"import os, time; print(os.getpid(), os.getcwd(), file=open({here!r} + '/log', 'a'), flush=True)"
wait = f"\\nwhile not os.path.exists({here!r} + '/free'): time.sleep(0.05)"
options = {"scorer": lambda answer: answer in wanted.words, "inputs": {"df": pd.DataFrame({"a": ["x"]})}}
tasks = [coding("a", log, **options), coding("b", log + wait, **options)]
results = ak.evaluate(tasks, obedient(), sandbox=False)
print(list(results.df.score))
"""


def logged():
    return [line.split() for line in Path("log").read_text().splitlines()] if Path("log").exists() else []


@pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")
def test_a_script_resumes_after_an_interrupt_and_after_a_kill_and_leaves_nothing_running():
    Path("script.py").write_text(SCRIPT)
    options = {"env": os.environ | {"PYTHONPATH": str(Path(ak.__file__).parents[1])}, "text": True}
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    for started, ending in ((2, signal.SIGINT), (3, signal.SIGKILL)):
        # A test runner in the background has interrupts switched off, and its children inherit that.
        with subprocess.Popen(
            [sys.executable, "script.py"],
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        ) as script:
            eventually(lambda: len(logged()) == started or script.poll() is not None)  # noqa: B023
            script.send_signal(ending)
            complaint = script.communicate()[1]
        assert ending == signal.SIGKILL or "The store has the 1 finished trial" in complaint
        pid, folder = logged()[-1]
        eventually(lambda: has_ended(pid) and not Path(folder).exists())  # noqa: B023
    Path("free").touch()
    ended = subprocess.run([sys.executable, "script.py"], **options)
    assert ended.stdout == "[1.0, 1.0]\n" and "2/2" in ended.stderr and "1 from before" in ended.stderr
    assert len(logged()) == 4 and len(ak.runs(trials=True)) == 2


def test_only_what_is_new_or_has_changed_is_run():
    def kept(tasks=None, team=None, **options):
        df = evaluate(tasks or [task], team, total_budget=NOTHING_NEW, **options).df
        return list(df.status != "skipped")

    Path("data").write_text("1")
    task = coding("a", files=["data"])
    first = evaluate([task]).df
    pd.testing.assert_frame_equal(evaluate([task]).df, first)
    assert kept(repeats=2) == [True, False]
    assert kept([coding("b"), coding("a", files=["data"], tags={"new": 1})]) == [False, True]
    assert kept(workers=3, timeout=500, requests_per_minute=5) == [True]
    changes = [{"seed": 1}, {"name": "other"}, {"team": obedient(max_rounds=3)}, {"faults": ak.Faults()}]
    changes += [{"budget": ak.Budget(tokens=9)}, {"tasks": [coding("a", files=["data"], expected="no")]}]
    assert [kept(**change) for change in changes] == [[False]] * 6
    Path("data").write_text("2")
    assert kept() == [False]
    Path("data").write_text("1")
    assert kept(redo="errors") == [True]
    ak.delete(first.run_id[0])
    assert kept() == [False]


def test_redo_and_false_starts(tmp_path):
    def scorer(answer):
        return (tmp_path / "key").read_text() == answer

    def down(request):
        raise ConnectionError

    tasks, teams = (
        [coding("a"), coding("b", scorer=scorer)],
        {"up": obedient(), "down": ak.Team(ak.Scripted(down))},
    )
    first = evaluate(tasks, teams).df
    assert list(first.status) == ["done", "failed"] * 2
    assert list(evaluate(tasks, teams, total_budget=NOTHING_NEW).df.status) == ["done", "skipped"] * 2
    (tmp_path / "key").write_text("ok")
    second = evaluate(tasks, {"up": teams["up"]}, redo="errors").df
    assert list(second.score) == [1, 1] and second.run_id[0] == first.run_id[0]
    assert set(evaluate(tasks, teams, redo=True, total_budget=NOTHING_NEW).df.status) == {"skipped"}


def cell(source, name="cell"):
    namespace = {"__name__": "__main__"}
    exec(compile(source, name, "exec"), namespace)
    return config_digest(namespace["f"])


@pytest.mark.parametrize(
    "source",
    [
        "def f(): return 1",
        "def f(x=1): return x",
        "limit = 1\ndef f(): return [limit for _ in 'a']",
        "def g(): return 1\ndef f(): return g() + f()",
        "f = (lambda n: lambda: n)(1)",
        "import functools\n@functools.cache\ndef f(): return 1",
        "import functools\nf = functools.partial(max, 1)",
        "class A:\n    @property\n    def p(self): return 1\nf = A()",
        "import pydantic\nclass A(pydantic.BaseModel):\n    n: int = 1\nf = A()",
        "import numpy\nf = numpy.array([1, 5])",
        "import pandas\nf = pandas.DataFrame({'a': [1]})",
        "import agentkernel as ak\nf = ak.Team(ak.Scripted(lambda r: '1'))",
        "import agentkernel as ak\ndef t() -> int: return 1\nf = ak.Team(ak.Scripted(str), tools=[t])",
    ],
)
def test_identity_follows_the_code_and_not_its_place(source):
    assert cell(source) == cell(f"\n\n# A note\n{source}", "another cell") != cell(source.replace("1", "2"))


def test_identity_is_kept_through_use_and_a_new_key():
    graph = nx.path_graph(5000)
    before = config_digest(graph)
    assert len(graph.edges) and graph.degree[0] and config_digest(graph) == before
    models = [ak.OpenAI("any", "http://127.0.0.1:1/v1", f"a-long-enough-key-{n}") for n in (1, 2)]
    assert config_digest(models[0]) == config_digest(models[1])
