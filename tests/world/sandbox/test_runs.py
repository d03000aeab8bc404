"""Variables going in and out, and going back, with the real bubblewrap."""

import math
import os
import pickle

import pandas as pd
import pytest

import agentkernel as ak
from agentkernel.core.errors import StoreError
from agentkernel.core.run import journal_of
from tests.support.scripts import Script

# Unpickling one of these leaves a mark in the process that does it.
MARKING = """
class Marking:
    def __reduce__(self):
        return eval, ("__import__('os').environ.setdefault('UNPICKLED_HERE', 'yes') and (lambda: 'back')",)
marking = Marking()
"""


@pytest.fixture(scope="module")
def session(open_session):
    rows = [1, 2]
    namespace = {"rows": rows, "alias": rows, "rate": 2, "private": "mine", "math": math}
    return open_session(namespace=namespace, task="Use rows", sandbox=ak.Sandbox(variables="rate"))


def test_only_named_variables_go_in(session):
    seen = session.output(
        "print(sorted({'rows', 'alias', 'rate', 'private'} & {*globals()}), math.floor(2.5))"
    )
    assert seen == "['rate', 'rows'] 2"
    assert "private" not in session.script.asked("plan")[0]
    assert session.namespace["rows"] is session.namespace["alias"]


def test_follow_ups_and_edits_go_in(session):
    session.namespace.update(rate=5, later="here")
    assert session.output("print(rate, later)", saying="Now use later") == "5 here"
    del session.namespace["later"]
    assert session.output("print('later' in globals())") == "False"


def test_results_and_figures_come_out_and_the_rest_is_named(session):
    step = session.do(
        "import pandas as pd\nout = pd.DataFrame({'n': rows})\ndef double(n): return 2 * n\nout.plot()\nout"
    )
    pd.testing.assert_frame_equal(session.namespace["out"], pd.DataFrame({"n": [1, 2]}))
    assert not {"double", "pd"} & session.namespace.keys()
    assert (
        "[double can be used in the sandbox, but was not copied out: it is or holds a function"
        in step.content
    )
    assert {"out", "double"} <= {change.name for change in step.changes}
    assert {mime for bundle in step.outputs for mime in bundle} == {"text/plain", "text/html", "image/png"}
    assert session.output("print(double(4))") == "8"
    assert "double: function(n)" in session.script.asked("plan")[-1]


def test_a_variable_that_was_not_named_is_never_replaced(session):
    assert "that the task does not name" in session.do("private = 'theirs'; _hidden = 1").content
    session.do("del private")
    assert session.namespace["private"] == "mine"
    assert "_hidden" not in session.namespace


def test_a_failed_action_is_rolled_back_on_both_sides(session):
    session.do("import types\nbox = types.SimpleNamespace(n=1); count = 1")
    step = session.do("box.n = count = kept = 2; open('half.txt', 'w').close()\nfor new in [0]: 1 / new")
    assert "Rolled back" in step.content
    assert session.namespace["count"] == 1
    assert not (session.workspace / "half.txt").exists()
    assert session.output("print(box.n, count, kept, 'new' in globals())") == "1 1 2 False"


def test_going_back_never_unpickles_the_sandboxs_work_here(open_session):
    session = open_session(namespace={"n": 1}, task="Use n")
    run, namespace = session.run, session.namespace
    (session.workspace / ".env").write_text("PASSWORD=x")
    (session.workspace / "mine.ipynb").write_text("{}")
    step = session.do(f"{MARKING}n += 1\nopen('a.txt', 'w').write('root')")
    session.do("marking = lambda: 'newer'; n *= 5")

    fork = run.fork(step.index)
    assert fork.namespace["n"] == 2
    code = """
import os
open('a.txt', 'w').write('fork'); n += 1
print(marking(), os.environ['UNPICKLED_HERE'], open('mine.ipynb').read())
print(os.access('mine.ipynb', os.W_OK), os.access('..', os.W_OK), os.path.isfile('.env'))"""
    assert session.output(code, run=fork) == "back yes {}\nFalse False False"
    fork.close()
    assert (namespace["n"], (session.workspace / "a.txt").read_text()) == (10, "root")

    done = fork.checkout().set_index("name")
    assert (namespace["n"], (session.workspace / "a.txt").read_text()) == (3, "fork")
    assert "stays in the sandbox" in done.problem["os"]
    fork.undo()

    ak.collect(session.workspace)
    loaded = ak.load(run.id, workspace=session.workspace)
    assert journal_of(loaded).world.confined
    resumed = ak.load(fork.id, driver=session.team, workspace=session.workspace)
    assert session.output("print(marking(), n)", run=resumed) == "back 3"
    resumed.close()

    unconfined = ak.load(run.id, driver=Script().team(), workspace=session.workspace)
    with pytest.warns(UserWarning, match="marking"):
        earlier = unconfined.fork(step.index)
    assert earlier.namespace["n"] == 2
    assert "made in a sandbox" in earlier.missing["marking"]

    run.undo()
    assert namespace["n"] == 1
    assert session.output("print(n, 'marking' in globals())") == "1 False"
    assert "UNPICKLED_HERE" not in os.environ


def test_the_sandboxs_chunks_are_no_pickles_and_not_under_its_keys(session):
    session.do("import types\nthing = types.SimpleNamespace()")
    journal = journal_of(session.run)
    held = journal.snapshot["variable"]["thing"].detail["sandbox"]["held"]
    with pytest.raises(pickle.UnpicklingError):
        pickle.loads(journal.store.chunks.get(held["stored"][0]))
    with pytest.raises(StoreError, match="missing"):
        journal.store.chunks.get(held["pickled"]["chunks"][0])
