"""A rollback or an undo takes back the action's own changes, all of them, or says what it could not."""

import asyncio
import collections
import gc
import importlib
import os
import queue
import subprocess
import sys
import threading
import time
import types
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import agentkernel as ak
from agentkernel.core import checkout
from agentkernel.core.run import journal_of
from agentkernel.world.browser import chromium
from agentkernel.world.files import rules
from agentkernel.world.variables.reach import OtherThreads
from tests.support.scripts import DONE, Script, block, go_on, program, run_code


def namespace_of(code):
    namespace = {"__name__": "__main__"}
    exec(code, namespace)
    return namespace


def taken_back(how, code, namespace):
    run = run_code(f"{code}\n1 / 0" if how == "rollback" else code, namespace=namespace)
    assert run.status == "done", run.reason
    if how == "undo":
        assert run[3].ok, run[3].content
        run.undo()
    return run


def retried(first, second, namespace):
    return Script(code=[block(first), block(second)]).team().start("Do it", namespace=namespace).finish()


both_ways = pytest.mark.parametrize("how", ["rollback", "undo"])


@pytest.fixture
def settings(monkeypatch):
    Path("lab_settings.py").write_text(
        "RATE = 0.1\nPARAMS = {'depth': 3}\nclass Config:\n    pass\nCONFIG = Config()\nCONFIG.on = False\n"
        "def bump():\n    global RATE\n    RATE += 1\n"
        "class Training:\n    lr, columns = 0.1, ['a']\n    @property\n    def steps(self): return 1\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    yield importlib.import_module("lab_settings")
    del sys.modules["lab_settings"]


# The old value comes back


@both_ways
@pytest.mark.parametrize(
    "code",
    [
        "rows = (row for row in rows)",
        "import threading\nrows.append(threading.Lock())",
        "rows = rows and open(__import__('os').devnull)",
    ],
)
def test_the_old_value_comes_back_when_the_new_one_cannot_be_stored(how, code):
    namespace = {"rows": [1, 2]}
    taken_back(how, code, namespace)
    assert namespace["rows"] == [1, 2]


@both_ways
def test_the_old_file_comes_back_when_the_new_one_is_too_large(how, monkeypatch):
    monkeypatch.setattr(rules, "MAX_FILE_BYTES", 100)
    Path("data.csv").write_text("a\n1\n")
    taken_back(how, "open('data.csv', 'w').write('x' * 101)", {})
    assert Path("data.csv").read_text() == "a\n1\n"


def test_a_value_of_the_users_that_cannot_be_stored_is_never_overwritten(monkeypatch):
    monkeypatch.setattr(rules, "MAX_FILE_BYTES", 100)
    Path("large.csv").write_text("x" * 101)
    run = run_code("rows.append(3)", namespace={"rows": [1]})
    mine = run.namespace["rows"] = (n for n in [7])
    assert run.undo(force=True).change.tolist() == ["left out"]
    assert run.namespace["rows"] is mine

    fork = run.fork(1)
    (fork.workspace / "large.csv").unlink()
    fork = run.fork(2, replace="import os\nos.remove('large.csv')\nopen('large.csv', 'w').write('small')")
    fork.finish().approve().finish().checkout(force=True)
    assert Path("large.csv").read_text() == "x" * 101


@both_ways
@pytest.mark.parametrize(
    ("value", "code"),
    [
        ("pd.DataFrame({'p': [1.0]})", "thing['p'] *= 100\nthing['q'] = 1"),
        ("pd.Series([1.0, None])", "thing.iloc[1] = 2.0"),
        ("np.arange(3.0)", "thing *= 2"),
        ("{'a': [1], 'b': {2}}", "thing['a'].append(2)\nthing['b'].clear()\nthing['c'] = 3"),
        ("collections.deque([1, 2], 2)", "thing.append(3)"),
        ("collections.OrderedDict(a=1, b=2)", "thing.move_to_end('a')"),
        ("collections.Counter('aab')", "thing.update('abc')"),
        ("types.SimpleNamespace(a=[1])", "thing.a.append(2)\nthing.b = 1"),
        ("Slotted(1)", "thing.a = 2"),
        ("bytearray(b'ab')", "thing.extend(b'c')"),
    ],
)
def test_whoever_else_holds_an_object_sees_it_restored(how, value, code):
    namespace = namespace_of(
        "import collections, dataclasses, types, numpy as np, pandas as pd\n"
        f"@dataclasses.dataclass(slots=True)\nclass Slotted:\n    a: int\nthing = {value}"
    )
    thing, before = namespace["thing"], repr(namespace["thing"])
    taken_back(how, code, namespace)
    assert namespace["thing"] is thing
    assert repr(thing) == before


@both_ways
def test_a_class_is_restored_and_stays_the_class_of_its_instances(how):
    namespace = namespace_of("class Box:\n    made = 0\nbox = Box()")
    cls, elsewhere = namespace["Box"], namespace["Box"]()
    taken_back(how, "Box.made += 1\nBox.extra = 1", namespace)
    assert namespace["Box"] is cls is type(namespace["box"])
    assert (elsewhere.made, hasattr(elsewhere, "extra")) == (0, False)


def test_an_alias_that_the_user_made_afterwards_keeps_what_they_saw():
    run = run_code("rows.append(2)", namespace={"rows": [1]})
    run.namespace["mine"] = run.namespace["rows"]
    run.undo()
    assert (run.namespace["rows"], run.namespace["mine"]) == ([1], [1, 2])


@both_ways
@pytest.mark.parametrize("code", ["df['p'] *= 100", "grow()", "rebind()"])
def test_the_members_of_an_object_that_cannot_be_stored_are_restored(how, code):
    namespace = namespace_of(
        "import threading, pandas as pd\n"
        "class App:\n    pass\n"
        "df, app = pd.DataFrame({'p': [1.0]}), App()\n"
        "app.df, app.lock, app.state = df, threading.Lock(), {'seen': [], 'lock': threading.Lock()}\n"
        "def grow():\n    app.state['seen'].append(1)\n    app.added = 1\n"
        "def rebind():\n    app.df = app.df.head(0)\n"
    )
    app = namespace["app"]
    run = taken_back(how, code, namespace)
    assert (app.df is namespace["df"], app.df.p.tolist(), app.state["seen"]) == (True, [1.0], [])
    assert not hasattr(app, "added")
    assert "Not rolled back" not in run[3].content


@both_ways
@pytest.mark.parametrize(
    "code",
    [
        "s.RATE = 0.9",
        "s.PARAMS['depth'] *= 2",
        "s.CONFIG.on = True",
        "s.bump()",
        "del s.RATE\ns.NEW = 1",
        "s.bump = lambda: 0",
        "import lab_settings\nlab_settings.RATE = 5",
    ],
)
def test_the_users_own_module_is_restored(how, code, settings):
    before = dict(vars(settings))
    taken_back(how, code, {} if "import" in code else {"s": settings})
    assert vars(settings) == before
    assert (settings.PARAMS, settings.CONFIG.on) == ({"depth": 3}, False)


@pytest.mark.parametrize("how", ["rollback", "undo", "fork"])
@pytest.mark.parametrize(
    "code",
    ["T.lr = 5", "T.columns.append('b')", "T.seed = 1", "del T.lr", "T.steps = 2", "T.steps = lambda _: 2"],
)
def test_the_attributes_of_a_class_in_the_users_module_are_restored(how, code, settings):
    training, namespace = settings.Training, {"T": settings.Training}
    if how == "fork":
        assert run_code("pass", namespace=namespace).fork(2, replace=code).finish()[3].ok
    else:
        taken_back(how, code, namespace)
    assert (training.lr, training.columns, training().steps) == (0.1, ["a"], 1)
    assert not hasattr(training, "seed")


def test_a_reload_is_said_not_to_be_rolled_back(settings):
    code = "import importlib\nopen('lab_settings.py', 'a').write('def f(): pass')\nimportlib.reload(s)"
    run = taken_back("rollback", code, {"s": settings})
    assert "Not rolled back: variable lab_settings (its code)" in run[3].content


@both_ways
@pytest.mark.parametrize(
    ("get_state", "set_state"),
    [
        ("{**vars(self), 'lock': None, 'log': None}", "vars(self).update(state)"),
        ("(1, self.rows)", "_, self.rows = state"),
        ("{'rows': self.rows}", "self.__dict__ = state"),
        ("{'rows': self.rows}", "vars(self).update(state, lock=threading.Lock(), log=None)"),
        ("repr(self.rows)", "self.rows = eval(state)"),
    ],
)
def test_an_object_keeps_what_it_leaves_out_of_its_pickle(how, get_state, set_state):
    namespace = namespace_of(
        f"import threading\nclass App:\n    def __getstate__(self): return {get_state}\n"
        f"    def __setstate__(self, state): {set_state}\napp = App()"
    )
    app, lock = namespace["app"], threading.Lock()
    with Path("../log.txt").open("w") as log:
        app.rows, app.lock, app.log = [1], lock, log
        taken_back(how, "app.rows.append(2)", namespace)
    assert namespace["app"] is app
    assert (app.rows, app.lock, app.log) == ([1], lock, log)


@both_ways
@pytest.mark.parametrize(
    "source", ["random.Random(1)", "np.random.default_rng(1)", "np.random.RandomState(1)"]
)
def test_a_random_generator_is_restored_in_place(how, source):
    namespace = namespace_of(f"import random, numpy as np\nrng = {source}")
    rng = namespace["rng"]
    taken_back(how, "rng.random()", namespace)
    assert namespace["rng"] is rng
    assert rng.random() == eval(source, namespace).random()


@both_ways
def test_a_figure_stays_pyplots_with_its_canvas_and_handlers(how):
    namespace = namespace_of("import matplotlib.pyplot as plt\nfig, ax = plt.subplots()\nax.plot([1, 2])")
    plt, fig, drawn = namespace["plt"], namespace["fig"], []
    canvas = fig.canvas
    canvas.mpl_connect("draw_event", lambda _: drawn.append(1))
    try:
        canvas.draw()
        picture = bytes(canvas.buffer_rgba())
        taken_back(how, "ax.plot([9, 4])\nax.set_title('x')\nax.legend(['a'])\nax.twinx();", namespace)
        assert (namespace["fig"], namespace["ax"], fig.canvas) == (plt.gcf(), plt.gca(), canvas)
        canvas.draw()
        assert (bytes(canvas.buffer_rgba()) == picture, drawn) == (True, [1, 1])
    finally:
        plt.close(fig)


@both_ways
def test_no_copy_of_an_object_cleans_up_what_the_original_needs(how):
    Path("scratch.txt").touch()
    namespace = namespace_of(
        "import pathlib\nclass Scratch:\n    def __del__(self): self.path.unlink(missing_ok=True)\n"
        "job = Scratch()\njob.path, job.rows = pathlib.Path('scratch.txt').resolve(), [1]\n"
        "def grow(): job.rows.append(2)"
    )
    taken_back(how, "grow()", namespace)
    gc.collect()
    assert (namespace["job"].rows, Path("scratch.txt").exists()) == ([1], True)


def test_a_module_that_the_action_was_the_first_to_import_keeps_its_attributes(settings):
    del sys.modules["lab_settings"]
    run_code("import lab_settings").undo()
    assert sys.modules["lab_settings"].RATE == 0.1


# What could not be reverted is said


@pytest.mark.parametrize(
    ("source", "first"),
    [
        ("pd.read_csv('d.csv', chunksize=10)", "for part in source:\n    part['X']"),
        ("(n for n in range(100))", "next(source)\nnope"),
        ("open('d.csv')", "source.readline()\nnope"),
        ("map(len, open('d.csv'))", "first_of_it()\nnope"),
    ],
)
def test_a_half_read_iterator_is_named_and_not_read_again_unasked(source, first):
    Path("d.csv").write_text("x\n" + "1\n" * 100)
    namespace = namespace_of(f"import pandas as pd\nsource = {source}\nfirst_of_it = lambda: next(source)")
    run = retried(first, "print(len(list(source)))", namespace)
    assert "Not rolled back: variable source" in run[3].content
    assert run.status == "waiting"
    assert "uses source, which a failed try has changed" in str(run.pending)
    assert run.approve().finish().status == "done"


def test_a_retry_that_leaves_the_half_read_iterator_alone_goes_ahead():
    run = retried("next(source)\nnope", "print(1)", {"source": (n for n in range(3))})
    assert run.status == "done"


@pytest.mark.parametrize("first", ["print(f'{nope} source')", "print(source.gi_running)\nnope"])
def test_an_iterator_that_was_not_read_raises_no_alarm(first):
    namespace = {"source": (n for n in range(3)), "f": (n for n in range(3))}
    next(namespace["f"])
    run = retried(first, "print(sum(source))", namespace)
    assert (run.status, run[5].content) == ("done", "3")


def test_a_change_inside_a_value_that_cannot_be_stored_is_named():
    jobs = queue.Queue()
    run = run_code("jobs.put(1)\nnope", namespace={"jobs": jobs})
    assert "Not rolled back: variable jobs" in run[3].content
    assert run.changes.query("step == 3")[["name", "restorable"]].values.tolist() == [["jobs", False]]


@pytest.mark.parametrize("code", ["np.clip(m, 0, 3, out=m)", "cap(m[1:])", "holder.m.sort()"])
def test_a_write_to_a_memory_map_waits(code, tmp_path):
    mapped = np.memmap(tmp_path / "m.dat", "f8", "w+", shape=3)
    mapped[:] = [9, 5, 1]
    holder = types.SimpleNamespace(m=mapped)
    run = run_code(code, namespace={"m": mapped, "np": np, "cap": lambda a: a.fill(0), "holder": holder})
    assert (run.status, mapped.tolist(), mapped.flags.writeable) == ("waiting", [9, 5, 1], True)
    while run.pending:
        run.approve().finish()
    assert mapped.tolist() != [9, 5, 1]


def test_reading_a_memory_map_does_not_wait(tmp_path):
    mapped = np.memmap(tmp_path / "m.dat", "f8", "w+", shape=3)
    run = run_code("head = m[:2]\nprint(head.sum())", namespace={"m": mapped})
    assert (run.status, run.namespace["head"].flags.writeable) == ("done", True)


# Finished work is kept


@pytest.mark.parametrize(
    ("code", "kept"),
    [
        ("model = fit()\nprint(model['scor'])", {"model"}),
        ("model = fit()\nmodel.summery()", {"model"}),
        ("model = fit()\nscore = model['scor']", {"model"}),
        ("if True:\n    model = fit()\n    nope", {"model"}),
        ("model = fit()\nfor key in model:\n    print(model[key], nope)", {"model"}),
        ("found = []\nfor n in [1, 0]:\n    found.append(1 / n)", set()),
        ("total = 0\nmodel = fit()\nwhile True:\n    total += 1\n    nope", {"model"}),
        ("found = {}\nfor n in [1, 0]:\n    found[n] = 1 / n", set()),
        ("numbers = iter([1, 0, 2])\nprint([1 / n for n in numbers])", set()),
        ("numbers = (n for n in [1, 0, 2])\nprint([1 / n for n in numbers])", set()),
    ],
)
def test_new_values_of_finished_statements_stay_and_half_made_ones_go(code, kept):
    namespace = {"fit": lambda: {"score": 0.9}}
    run = run_code(code, namespace=namespace)
    assert {name for name in namespace if name[0] != "_"} == {"fit", *kept}
    assert ("Kept from the statements that finished: variable model" in run[3].content) == bool(kept)
    run.undo()
    assert "model" not in namespace


def test_a_retry_uses_the_kept_value_and_so_does_the_export(tmp_path):
    run = retried("score = 0.5 + 0.25\nprint(scor)", "print(score)", {})
    assert run[5].content == "0.75"
    ak.to_notebook(run, tmp_path / "run.ipynb")
    assert "score = 0.75" in (tmp_path / "run.ipynb").read_text()


# Other threads and programs


@contextmanager
def collecting(start):
    """`start` gets a function to run on a thread, which calls its own argument until the end."""
    stop = threading.Event()

    def work(add):
        while not stop.wait(0.005):
            add()

    finish = start(work)
    try:
        yield
    finally:
        stop.set()
        finish()


def on_thread(add):
    def start(work):
        (thread := threading.Thread(target=work, args=(add,))).start()
        return thread.join

    return start


def in_pool(add):
    def start(work):
        (pool := ThreadPoolExecutor(1)).submit(work, add)
        return pool.shutdown

    return start


@both_ways
@pytest.mark.parametrize("where", [on_thread, in_pool])
@pytest.mark.parametrize("code", ["mine.append(1)", "mine.append(len(seen) * count)"])
def test_what_the_users_thread_does_meanwhile_stays(how, where, code):
    namespace = namespace_of(
        "seen, count, mine = [], 0, []\ndef add():\n    global count\n    count += 1\n    seen.append(count)"
    )
    seen = namespace["seen"]
    with collecting(where(namespace["add"])):
        run = taken_back(how, f"import time\ntime.sleep(0.1)\n{code}", namespace)
    assert (namespace["seen"] is seen, namespace["mine"]) == (True, [])
    assert seen == list(range(1, namespace["count"] + 1))
    assert len(seen) > 5
    if how == "rollback":
        assert ("Not rolled back: variable count, variable seen" in run[3].content) == ("seen" in code)


@pytest.mark.parametrize("how", ["rollback", "spent retries", "best of"])
def test_what_changes_while_values_are_put_back_is_not_the_runs(how, monkeypatch):
    namespace, apply = {"seen": [], "mine": []}, checkout.apply

    def apply_as_a_thread_appends(*arguments):
        namespace["seen"].append(1)
        return apply(*arguments)

    script = program("mine.append(1)" if how == "best of" else "mine.append(1); 1 / 0")
    if how == "spent retries":
        script = program("mine.append(1)", "1 / 0", progress=[go_on(progressing=False)] * 2 + [DONE])
    team = script.team(max_retries=0, max_stalls=2)
    with monkeypatch.context() as patch:
        patch.setattr(checkout, "apply", apply_as_a_thread_appends)
        run = (ak.BestOf(team, 1) if how == "best of" else team).start("Go", namespace=namespace).finish()
    seen = list(namespace["seen"])
    run.undo()
    assert seen
    assert (namespace["seen"], namespace["mine"], "seen" in set(run.changes.name)) == (seen, [], False)


def test_a_thread_that_is_asleep_does_not_keep_a_variable_from_being_restored():
    rows, stop = [1], threading.Event()
    thread = threading.Thread(target=lambda held: stop.wait(), args=(rows,))
    thread.start()
    time.sleep(0.05)
    try:
        taken_back("rollback", "rows.append(2)", {"rows": rows})
    finally:
        stop.set()
    assert rows == [1]


def test_a_busy_thread_does_not_keep_an_unrelated_figure_from_being_restored():
    namespace = namespace_of(
        "from matplotlib.figure import Figure\nax = Figure().subplots()\n"
        "seen = []\ndef add(): seen.extend({'n': [n]} for n in range(50))"
    )
    with collecting(on_thread(namespace["add"])):
        taken_back("rollback", "ax.set_title('x')\nimport time\ntime.sleep(0.1)", namespace)
    assert namespace["ax"].get_title() == ""


@pytest.mark.parametrize("code", ["s.RATE = 0.9", "s.bump()", "del s.RATE\ns.NEW = 1", "rebind()"])
def test_a_busy_thread_does_not_keep_an_unrelated_member_from_being_restored(code, settings):
    namespace = namespace_of(
        "import threading, types\napp = types.SimpleNamespace(n=1, lock=threading.Lock())\n"
        "seen = []\ndef add(): seen.append(1)\ndef rebind(): app.n = 2"
    )
    namespace["s"], before = settings, dict(vars(settings))
    with collecting(on_thread(namespace["add"])):
        taken_back("rollback", f"{code}\nimport time\ntime.sleep(0.1)", namespace)
    assert (vars(settings), namespace["app"].n) == (before, 1)


def test_what_a_thread_does_to_the_users_module_stays(settings):
    bump, calls = settings.bump, []
    settings.RATE = 0
    with collecting(on_thread(lambda: calls.append(bump()))):
        run = taken_back("rollback", "import time\ntime.sleep(0.1)", {})
    assert len(calls) == settings.RATE
    assert "Not rolled back" not in run[3].content


def test_the_browsers_threads_are_not_taken_for_the_users():
    before = OtherThreads()._clocks.keys()
    chromium.shared().run(asyncio.to_thread(int))
    assert not [thread.name for thread in OtherThreads()._clocks if thread not in before]


def test_a_thread_that_the_action_started_is_the_actions():
    code = "from threading import Thread\nt = Thread(target=rows.append, args=(2,))\nt.start()\nt.join()"
    namespace = {"rows": [1]}
    taken_back("undo", code, namespace)
    assert namespace["rows"] == [1]


@both_ways
def test_files_that_another_program_wrote_meanwhile_stay(how):
    Path("feed.csv").write_text("old")
    other = "import os, time\nwhile not os.path.exists('mine.txt'): time.sleep(0.01)\n"
    other += "open('feed.csv', 'w').write('new')\nopen('theirs.txt', 'w').write('theirs')"
    code = "import os\nopen('mine.txt', 'w').close()\nwhile not os.path.exists('theirs.txt'): pass"
    with subprocess.Popen([sys.executable, "-c", other]):
        run = taken_back(how, code, {})
    assert run.undo(force=True).query("what == 'file'").change.tolist() == ["left out"] * 2
    assert (Path("feed.csv").read_text(), Path("theirs.txt").exists()) == ("new", True)
    assert not Path("mine.txt").exists()


@pytest.mark.parametrize(
    "moves",
    [
        ["import os\nos.rename('../only.csv', 'in.csv')"],
        ["import shutil\nshutil.move('../only.csv', 'in.csv')"],
        ["```sh\nmv ../only.csv in.csv\n```"],
        ["import os, shutil\nshutil.copy('../only.csv', 'in.csv')", "os.remove('../only.csv')"],
        ["import os\nos.rename('../only.csv', 'first.csv')", "os.rename('first.csv', 'in.csv')"],
    ],
)
def test_undo_keeps_a_file_that_was_moved_in_from_outside(moves):
    Path("../only.csv").write_text("the only copy")
    run = run_code(*moves).approve().finish()
    assert "only copy" in run.undo(force=True).set_index("name").problem["in.csv"]
    assert Path("in.csv").read_text() == "the only copy"


# Forks


@pytest.mark.parametrize(
    ("path", "read"),
    [
        ("Path.cwd() / 'd.csv'", "DATA"),
        ("str(Path.cwd() / 'd.csv')", "DATA"),
        ("Path.cwd()", "DATA / 'd.csv'"),
        ("{'files': [str(Path.cwd() / 'd.csv')]}", "DATA['files'][0]"),
    ],
)
def test_an_absolute_path_in_a_variable_leads_a_fork_to_its_own_file(path, read):
    Path("d.csv").write_text("early")
    namespace = namespace_of(f"from pathlib import Path\nDATA = {path}")
    run = run_code("open('d.csv', 'w').write('late')", namespace=namespace)
    fork = run.fork(2, replace=f"print(open({read}).read())\nopen({read}, 'w').write('fork');").finish()
    assert (fork[3].content, Path("d.csv").read_text()) == ("early", "late")
    assert fork.fork(2, replace=f"print(open({read}).read())").finish()[3].content == "early"


def test_a_checkout_points_paths_back_at_the_workspace():
    paths = {"raw": Path.cwd() / "raw.csv", "other": f"{Path.cwd()}-2/x"}
    run = run_code("pass", namespace={"paths": paths})
    run.fork(2, replace="paths['out'] = str(paths['raw'].with_name('out.csv'))").finish().checkout()
    assert run.namespace["paths"] == {**paths, "out": str(Path.cwd() / "out.csv")}


def test_a_fork_has_its_own_module_data_and_environment(settings):
    run = run_code("s.RATE = 0.2\ns.LATER = 1", namespace={"s": settings, "PARAMS": settings.PARAMS})
    code = "import os\nos.environ['OF_THE_FORK'] = 'x'\ns.bump()\nPARAMS['depth'] = 9"
    report = "print(s.RATE, s.PARAMS, hasattr(s, 'LATER'), os.environ['OF_THE_FORK'])"
    fork = run.fork(1, model=ak.Scripted(program(code, report))).finish()
    assert fork[6].content == "1.1 {'depth': 9} False x"
    assert (settings.RATE, settings.PARAMS, "OF_THE_FORK" in os.environ) == (0.2, {"depth": 3}, False)
    fork.checkout()
    assert (settings.RATE, settings.PARAMS) == (1.1, {"depth": 9})
    assert run.namespace["PARAMS"] is settings.PARAMS


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ np.log(x) + C(g)", "y ~ half(x)"])
def test_a_formula_fit_is_forked_and_checked_out(formula):
    namespace = namespace_of(
        "import numpy as np, pandas as pd, statsmodels.formula.api as smf\nhalf = lambda x: x / 2\n"
        "df = pd.DataFrame({'y': [1., 2, 4, 3, 7], 'x': [1., 2, 3, 4, 5], 'g': list('abab') + ['a']})"
    )
    run = run_code(f"fit = smf.ols({formula!r}, df).fit()", namespace=namespace)
    with warnings.catch_warnings(action="error"):
        fork = run.fork()
    expected = namespace["fit"].predict(namespace["df"]).tolist()
    assert fork.namespace["fit"].predict(namespace["df"]).tolist() == expected
    run.undo()
    fork.checkout()
    assert namespace["fit"].predict(namespace["df"]).tolist() == expected


# Large values


class Counted:
    """Counts how often it is pickled."""

    times = collections.Counter()  # noqa: RUF012

    def __init__(self):
        self.data = bytes(2 << 20)

    def __getstate__(self):
        self.times[id(self)] += 1
        return vars(self)


def test_a_step_does_not_read_a_large_value_beyond_its_reach():
    large = pd.Series([Counted()])
    run = program("x = 1", "y = x + 1", "print(len(large))").team().start("Do it", namespace={"large": large})
    times = []
    with run.watch(lambda step: isinstance(step, ak.Step) and times.append(Counted.times[id(large[0])])):
        run.finish()
    assert times[0] == times[5] < times[8]


@pytest.mark.parametrize(
    "code",
    [
        "records[7]['n'] = -1",
        "alias['n'] = -1",
        "change()",
        "Editor().change()",
        "globals()['rec' + 'ords'][7]['n'] = -1",
        "next(lazy)['n'] = -1",
        "records[7]['m'] = records[7].pop('n')",
        "records[7]['n'] = 7.0",
        "first = records[7]\nfirst['n'] = -1",
    ],
)
@pytest.mark.parametrize("by", ["action", "user"])
def test_any_way_of_changing_a_large_value_is_seen(code, by):
    namespace = namespace_of(
        "records = [{'text': f'{n:0100}', 'n': n} for n in range(12_000)]\n"
        + ("alias = records[7]\n" if "alias" in code else "")
        + "lazy = (record for record in records[7:])\n"
        "def change():\n    records[7]['n'] = -1\n"
        "class Editor:\n    change = staticmethod(change)"
    )
    run = program(code if by == "action" else "pass").team().start("Do it", namespace=namespace)
    if by == "user":
        exec(code, namespace)
    run.finish()
    with warnings.catch_warnings(action="ignore"):  # of the generator
        assert repr(run.fork().namespace["records"][7]) == repr(namespace["records"][7])
    assert ("records" in run.changes.name.tolist()) == (by == "action")


def test_an_alias_that_the_user_takes_into_a_large_value_is_an_alias_in_a_fork():
    namespace = {"records": [{"text": f"{n:0100}"} for n in range(12_000)]}
    run = program("pass").team().start("Do it", namespace=namespace)
    namespace["first"] = namespace["records"][0]
    copy = run.finish().fork().namespace
    assert copy["first"] is copy["records"][0]


def test_a_finished_run_keeps_no_variable_alive():
    namespace = namespace_of(
        "class Row:\n    pass\nrows = [Row() for _ in range(50_000)]\nimport numpy as np\na = np.zeros(9)"
    )
    run = run_code("rows[0].n = 1\na += 1", namespace=namespace)
    references = [weakref.ref(namespace["rows"][0]), weakref.ref(namespace["a"])]
    del namespace["rows"], namespace["a"]
    gc.collect()
    assert (run.status, [reference() is None for reference in references]) == ("done", [True, True])


def test_a_refused_undo_keeps_no_variable_alive():
    namespace = namespace_of("class Row:\n    pass\nrows = [Row() for _ in range(50_000)]")
    run = run_code("n = 1", namespace=namespace)
    namespace["n"] = 2
    with pytest.raises(ak.Error, match="You have changed"):
        run.undo()
    reference = weakref.ref(namespace.pop("rows")[0])
    assert reference() is None


# Secrets


@pytest.mark.parametrize(
    "setup",
    [
        "s.API_KEY = {key!r}\ncopy = s.API_KEY",
        "s.Training.password = {key!r}\nheaders = dict(x=s.Training.password)",
        "connect = (lambda password: lambda: password)({key!r})",
    ],
)
def test_a_credential_that_only_a_module_or_a_closure_names_is_not_stored(setup, settings):
    key, namespace = "q7Lm2Zx9Rt4Vb8Nc1Kd5", {"__name__": "__main__", "s": settings}
    exec(setup.format(key=key), namespace)
    run = run_code("pass", namespace=namespace)
    assert run.changes.problem.tolist() == ["holds a secret key"]


def test_a_threads_new_objects_are_not_taken_for_parts_of_a_class():
    namespace = namespace_of("class Box:\n    def fill(self): pass\nbox = Box()")
    run = program("box.n = 1").team().start("Do it", namespace=namespace)
    variables = journal_of(run).world.parts["variable"]
    variables.snapshot()
    ids = variables.ids_in("box")
    gc.collect()
    new = [make() for make in (list, dict) for _ in range(100_000)]
    assert id(namespace["box"]) in ids
    assert ids.isdisjoint(map(id, new))


def test_a_change_to_the_environment_stays_and_is_said(monkeypatch):
    monkeypatch.setenv("STAGE", "test")
    run = run_code("import os; os.environ['STAGE'] = 'live'; 1 / 0")
    assert "Not rolled back: the environment's STAGE." in run[3].content


def test_a_rollback_does_not_leave_the_kernel_in_a_removed_folder():
    here = Path.cwd()
    run_code("import os; os.mkdir('new'); os.chdir('new'); 1 / 0")
    assert (Path.cwd(), Path("new").exists()) == (here, False)


# A full store


def test_an_action_that_could_not_be_undone_for_lack_of_room_waits(monkeypatch):
    monkeypatch.setenv("AGENTKERNEL_STORE_LIMIT", "2MB")
    data = np.random.default_rng(0).random(500_000)
    namespace = {"data": data, "small": [1], "double": lambda values: values.__imul__(2)}
    first = data[0]
    run = run_code("small.append(2)", "double(data)", namespace=namespace)
    assert (run.status, namespace["small"], data[0]) == ("waiting", [1, 2], first)
    assert "could not be undone, because the store is full" in str(run.pending)
    undone = run.approve().finish().undo().set_index("name")
    assert (undone.change.to_dict(), namespace["small"]) == ({"small": "changed", "data": "left out"}, [1])


def test_a_fork_that_would_not_fit_is_refused(monkeypatch):
    Path("data.bin").write_bytes(os.urandom(3_000_000))
    run = run_code("pass")
    monkeypatch.setenv("AGENTKERNEL_STORE_LIMIT", "5MB")
    with pytest.raises(ak.Error, match="AGENTKERNEL_STORE_LIMIT"):
        run.fork()
    assert len(ak.runs()) == 1
