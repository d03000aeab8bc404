import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from agentkernel.core import secrets
from agentkernel.core.errors import Error
from agentkernel.world.variables import definitions, recipe

KEY = "not-a-real-key-0123456789"


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        ("threading.Lock()", "cannot be pickled"),
        ("(n for n in [1])", "cannot be pickled"),
        ("[shared, threading.Lock()]", "cannot be pickled"),
        ("[io.TextIOWrapper(io.BytesIO())]", "file"),
        ("memoryview(b'a')", "memory"),
        ("[globals()]", "namespace itself"),
        ("functools.reduce(lambda inner, _: [inner, shared], range(5000), [])", "nested too deeply"),
    ],
)
def test_what_cannot_be_pickled_is_named_and_spoils_nothing_else(world, value, problem):
    live = world(f"import functools, io, threading\nshared = [1]\nalias = shared\nbad = {value}")
    manifest, bad = live.snapshot(), live["bad"]
    assert problem in manifest["bad"].problem
    assert live.restore(manifest, ["bad"]) == {"bad": manifest["bad"].problem}
    assert live["bad"] is bad
    fork = live.fork()
    assert list(fork.problems) == ["bad"]
    assert fork["alias is shared"]
    assert fork.snapshot()["bad"] == manifest["bad"]
    assert live.changed_by(f"bad = {value}") == {"bad"}


@pytest.mark.parametrize("value", ["(n for n in [1])", "[threading.Lock()]"])
def test_a_new_object_at_the_old_address_is_a_change(world, value):
    live = world(f"import threading\nbad = {value}")
    assert live.changed_by("") == set()
    assert live.changed_by(f"del bad\nbad = {value}") == {"bad"}


@pytest.mark.parametrize(
    "use", ["rows.send", "next(rows)", "rows[0]", "1 + rows", "rows()", "if rows: pass", "f'{rows}'"]
)
def test_a_placeholder_explains_itself(world, use):
    fork = world("rows = (n for n in [1])").fork()
    assert "generator" in repr(fork["rows"])
    with pytest.raises(Error, match=r"`rows` was not restored.*generator.*Create it again"):
        fork.run(use)


def test_a_snapshot_uses_nothing_up_and_an_open_file_stays_a_file(world, tmp_path):
    (tmp_path / "lines").write_text("a\nb\n")
    with (tmp_path / "lines").open() as file:
        live = world("next(file); numbers = iter([1, 2]); lazy = (n for n in [3])", {"file": file})
        fork = live.fork()
        assert live["next(file), next(numbers), next(lazy)"] == ("b\n", 1, 3)
    assert fork.problems["file"] == "is or holds a file"
    assert fork["list(numbers)"] == [1, 2]


def test_widgets_are_never_pickled(world):
    pytest.importorskip("ipywidgets")
    fork = world("import ipywidgets; slider = ipywidgets.IntSlider(); panel = {'slider': slider}").fork()
    assert fork.problems == dict.fromkeys(["slider", "panel"], "is or holds a widget")


def test_the_size_limit(world, monkeypatch):
    monkeypatch.setattr(recipe, "MAX_BYTES", 1 << 20)
    live = world("""
        import numpy as np, pandas as pd
        array, text, parts = np.zeros(200_000), "x" * 2_000_000, [np.zeros(100_000), np.ones(100_000)]
        df, few, huge = pd.DataFrame({"a": array}), array[:3], np.broadcast_to(0.0, 10**13)
    """)
    fork = live.fork()
    assert fork.problems.keys() == {"array", "text", "parts", "df", "huge"}
    assert all(problem.startswith("is larger than") for problem in fork.problems.values())


@pytest.mark.parametrize(
    "value",
    [
        "KEY",
        "{'headers': [('Authorization', 'Bearer ' + KEY)], 'shared': shared}",
        "types.SimpleNamespace(key=KEY.encode())",
        "eval(f'lambda: {KEY!r}')",
        "pd.DataFrame({'key': ['a', KEY]})",
        "pd.Series([KEY], dtype=object)",
        "np.array([KEY])",
        "np.frombuffer((bytes(2**20 - 9) + KEY.encode()).ljust(2**21), 'f8')",
    ],
)
def test_a_known_key_never_reaches_the_store(world, monkeypatch, tmp_path, value):
    monkeypatch.setattr(secrets, "_keys", {KEY})
    live = world(f"import types, numpy as np, pandas as pd\nshared = [1]\nbad = {value}", {"KEY": KEY})
    manifest = live.snapshot()
    assert {name: entry.problem for name, entry in manifest.items() if entry.problem} == dict.fromkeys(
        ["KEY", "bad"], "holds a secret key"
    )
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not any(KEY[9:].encode(encoding) in stored for encoding in ("utf-8", "utf-32-le"))
    assert KEY not in repr(manifest)


def test_a_key_in_the_unseen_part_of_a_base_stays_out_too(world, monkeypatch, tmp_path):
    monkeypatch.setattr(secrets, "_keys", {KEY})
    live = world(f"import numpy as np; a = np.array([b'a', b'b', {KEY.encode()}]); a, b = a[:1], a[1:2]")
    assert live.fork().problems.keys() == {"a", "b"}
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_only_the_chosen_variables_are_stored(world):
    live = world("kept, other = [1], [2]", only=["kept"])
    assert list(live.fork().problems) == ["other"]
    assert live.roll_back("kept.append(0); other = [3]").keys() == {"other"}
    assert live["kept, other"] == ([1], [3])


def test_what_fails_to_unpickle_is_named_and_not_lost(world, monkeypatch):
    live = world("f = lambda: 1; n = 2")
    manifest, function = live.snapshot(), live["f"]
    with monkeypatch.context() as patch:
        patch.setattr(definitions, "MAGIC_NUMBER", b"next")
        fork = live.fork(manifest)
        assert live.restore(manifest, ["f"]).keys() == {"f"}
    assert live["f"] is function
    assert "another version of Python" in fork.problems["f"]
    fork.run("alias = f")
    again = fork.fork()
    assert again["f(), n"] == (1, 2)
    assert list(again.problems) == ["alias"]


def test_our_own_objects_are_skipped_and_never_dragged_in(world, chunks):
    manifest = world(namespace={"store": chunks, "stores": {"a": [chunks]}}).snapshot()
    assert "store" not in manifest
    assert manifest["stores"].problem == "holds agentkernel's own Chunks"


def test_only_the_users_variables_are_taken_from_ipython(world, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}))
    for cell in ("class A: pass", "_mine = A()", "_mine"):
        shell.run_cell(cell, store_history=True)
    live = world(namespace=shell.user_ns, isolated=False)
    assert {name for name in live.snapshot() if name[0] != "<"} == {"A", "_mine"}
    assert live.fork()["isinstance(_mine, A)"]
    assert live.changed_by("open = 101.5") == {"open"}
