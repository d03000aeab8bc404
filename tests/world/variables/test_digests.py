import gc
import json
import os
import subprocess
import sys
import weakref

import pytest

from tests.support.namespaces import changed

IMPORTS = """
import collections, dataclasses, datetime, decimal, enum, functools, io, pathlib, re, types
import numpy as np, pandas as pd
"""
FRAME = """pd.DataFrame({
    "n": [1.0, 2.0, 3.0], "s": ["a", None, "a"], "o": pd.Series(["x", "y", None], dtype=object),
    "t": pd.date_range("2020", periods=3), "z": pd.date_range("2020", periods=3, tz="Europe/Paris"),
    "c": pd.Categorical(["u", "v", "u"]), "i": pd.array([1, None, 3]),
    "p": pd.period_range("2020", periods=3, freq="M"), "cut": pd.cut([1, 2, 3], 2)})"""
EDITS = [
    ("1", "x = 1.0"),
    ("1", "x = True"),
    ("'a'", "x = b'a'"),
    ("[1]", "x = (1,)"),
    ("[[[[[[[1]]]]]]]", "x[0][0][0][0][0][0].append(2)"),
    ("[[], []]", "x[1] = x[0]"),
    ("{'a': 1, 'b': 2}", "x['a'] = x.pop('a')"),
    ("{'a', 'b', 'c', ('d', 1), frozenset('efg')}", "x.remove('a')"),
    ("bytearray(b'ab')", "x[0] = 0"),
    ("iter([1, 2])", "next(x)"),
    ("io.StringIO('text')", "x.read(1)"),
    ("collections.deque([1], 3)", "x.append(2)"),
    ("collections.defaultdict(lambda: 1)", "x['new']"),
    ("types.SimpleNamespace(a=[1])", "x.a[0] = 2"),
    ("[decimal.Decimal(1), pathlib.Path('a'), re.compile('a'), datetime.date(2020, 1, 1)]", "x.pop()"),
    ("lambda: 1", "x = lambda: 2"),
    ("lambda seen=[]: seen.append(1)", "x()"),
    ("type('A', (), {'n': 1})", "x.n = 2"),
    ("np.zeros(300_000)", "x[-1] = 1"),
    ("np.zeros(4)", "x = x.reshape(2, 2)"),
    ("np.zeros(4)", "x = x.view('i8')"),
    ("np.zeros((2, 3), order='F')", "x[1, 2] = 1"),
    ("np.zeros((4, 4))[::2, ::-1]", "x[0, 0] = 1"),
    ("np.zeros((0, 3))", "x = x.T"),
    ("np.array(1)", "x[()] = 2"),
    ("np.array(['a', 'bc'])", "x[0] = 'z'"),
    ("np.array([[1], None], object)", "x[0].append(2)"),
    ("np.zeros(2, np.dtype([('a', 'i1'), ('b', 'f8')], align=True))", "x['b'] = 1"),
    ("np.zeros(2, [('a', 'O'), ('b', 'f8')])", "x['a'] = 'z'"),
    ("np.ma.array([1, 2], mask=[0, 1])", "x[0] = np.ma.masked"),
    ("np.random.default_rng(0)", "x.random()"),
    ("pd.Series([1, 2], pd.date_range('2020', periods=2))", "x.name = 'n'"),
    ("pd.DataFrame({'lists': [[1], [2]]})", "x.lists[0].append(3)"),
    ("pd.DataFrame()", "x['a'] = []"),
    (f"{FRAME}.set_index(['s', 'c'])", "x.index.names = ['a', 'b']"),
    *((FRAME, f"x.loc[0, '{column}'] = None") for column in ("n", "s", "o", "t", "z", "c", "i", "p", "cut")),
    (FRAME, "x.columns = x.columns[::-1]"),
    (FRAME, "x.attrs['unit'] = 'm'"),
    (FRAME, "x['c'] = x.c.cat.as_ordered()"),
]


@pytest.mark.parametrize(("value", "edit"), EDITS, ids=[edit for _, edit in EDITS])
def test_a_digest_follows_the_value_through_an_edit_and_a_fork(world, value, edit):
    parent = world(f"{IMPORTS}\nx = {value}")
    manifest = parent.snapshot()
    fork = parent.fork(manifest)
    assert fork.problems == {}
    assert changed(manifest, fork.snapshot()) == set()
    assert fork.changed_by(edit) == {"x"}
    assert parent.changed_by("repr(x)") == set()
    assert changed(manifest, parent.snapshot()) == set()
    parent.run(edit)
    assert parent.snapshot()["x"].digest == fork.snapshot()["x"].digest


def test_reading_a_frame_changes_nothing(world):
    live = world(f"{IMPORTS}\ndf = {FRAME}\ndf['m'] = 2.0\ndf['k'] = 3.0\nby = df.set_index(['s', 't'])")
    reads = """
        df.groupby("c", observed=True).n.mean(), df.describe(include="all"), df["n"], df.values, repr(df)
        df.t.dt.year, df.index.is_unique, by.sort_index().loc["a"], df.columns.get_loc("n"), df.to_csv()
        blocks = len(df._mgr.blocks)
        df._consolidate_inplace()
        assert len(df._mgr.blocks) < blocks
        del blocks
    """
    assert live.changed_by(reads) == set()


def test_caches_that_fill_change_nothing_but_are_kept(world):
    live = world(f"""{IMPORTS}
Access = enum.Flag("Access", "READ WRITE")
square = functools.cache(lambda n: n * n)
class Report:
    @functools.cached_property
    def rows(self):
        return [size]
report, size = Report(), 1
""")
    assert (
        live.changed_by("square(3), report.rows, ~(Access.READ | Access.WRITE), Report.__annotations__")
        == set()
    )
    live.run("size = 2")
    assert live.fork()["report.rows"] == [1]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("['word'] * 2", "['word', ''.join(['wo', 'rd'])]"),
        ("[(1, 2.5)] * 2", "[tuple([1, 2.5]) for _ in 'ab']"),
        ("[pd.Timestamp('2020')] * 2", "[pd.Timestamp('2020'), pd.Timestamp('2020')]"),
        ("set([0, 8, 16])", "set([16, 8, 0])"),
        ("np.arange(10)[::2]", "np.arange(0, 10, 2)"),
        ("pd.Series(['ab'] * 2, dtype=object)", "pd.Series(['ab', ''.join('ab')], dtype=object)"),
        ("pd.Series(['a', None])", "pd.Series(['z', 'a', None])[1:].reset_index(drop=True)"),
        ("pd.Series(['a', 'b'])", "pd.concat([pd.Series(['a']), pd.Series(['b'])], ignore_index=True)"),
        ("pd.array([1, None])", "pd.arrays.IntegerArray(np.array([1, 99]), np.array([False, True]))"),
    ],
)
def test_how_a_value_was_made_does_not_count(world, one, other):
    manifest = world(f"{IMPORTS}\none, other = {one}, {other}").snapshot()
    assert manifest["one"].digest == manifest["other"].digest


def test_a_digest_ignores_the_rest_of_its_group(world):
    live = world(f"{IMPORTS}\nitems = [1]\nbase = np.zeros(9)\nhead = base[:3]")
    assert live.changed_by("a_holder = {'items': items}") == {"a_holder"}
    assert live.changed_by("a_holder['more'] = 1; base[8] = 1") == {"a_holder", "base"}
    assert live.changed_by("del a_holder, base") == {"a_holder", "base"}


SESSION = f"""{IMPORTS}
import xml.dom.minidom
@dataclasses.dataclass(frozen=True)
class Word:
    text: str
df = {FRAME}
words = {{Word(text) for text in "abcdefgh"}}
letters = set("abcdefgh")
def is_vowel(letter):
    return letter in {{"a", "e", "i", "o", "u"}}
"""
OTHER_PROCESS = """
import json, pathlib, sys
from agentkernel.core.store.chunks import Chunks
from agentkernel.core.store.database import Database
from agentkernel.core.parts import Entry
from tests.support.namespaces import VariablesWorld, changed

folder, code, entries = json.load(sys.stdin)
manifest = {name: Entry(**entry) for name, entry in entries.items()}
empty = VariablesWorld(Chunks(Database(pathlib.Path(folder))))
empty.snapshot()
assert not {"numpy", "pandas", "xml.dom.minidom"} & sys.modules.keys()
restored = empty.fork(manifest)
assert restored["xml.dom.minidom.parseString('<a/>').firstChild.tagName"] == "a"
assert changed(manifest, restored.snapshot()) == set()
recomputed = VariablesWorld(empty.chunks, "\\n\\n" + code)
assert changed(manifest, recomputed.snapshot()) == {"<random>", "<numpy.random>"}
"""


def test_another_process_restores_and_recomputes_the_same_digests(world, tmp_path, request):
    entries = {name: vars(entry) for name, entry in world(SESSION).snapshot().items()}
    subprocess.run(
        [sys.executable, "-c", OTHER_PROCESS],
        input=json.dumps([str(tmp_path / "store"), SESSION, entries]).encode(),
        env={**os.environ, "PYTHONHASHSEED": "7"},
        cwd=request.config.rootpath,
        check=True,
    )


def test_summaries_are_short_and_run_no_code_of_the_value(world):
    live = world(f"""{IMPORTS}
class Slow:
    def __repr__(self):
        raise SystemExit
df, pi, slow, huge, text = pd.DataFrame(np.zeros((344, 8))), 3.14, Slow(), 10**9999, "x" * 999
password, url = "hunter2", "postgres://me:hunter2@db/sales"
""")
    lines = {name: entry.detail["summary"] for name, entry in live.snapshot().items()}
    assert [lines[name] for name in ("df", "pi", "slow", "huge")] == [
        "DataFrame 344 x 8",
        "3.14",
        "Slow",
        "int",
    ]
    assert len(lines["text"]) == 60
    assert "hunter2" not in str(lines)


def test_a_snapshot_keeps_no_value_alive(world):
    live = world(f"{IMPORTS}\ndf = {FRAME}\narray = np.zeros(100_000)\nlazy = (n for n in [1])")
    live.snapshot()  # imports made on first use leave garbage of their own
    gc.collect()
    refs = [weakref.ref(live[name]) for name in ("df", "array", "lazy")]
    gc.disable()
    try:
        live.snapshot()
        live.run("del df, array, lazy")
        assert [ref() for ref in refs] == [None] * 3
    finally:
        gc.enable()
