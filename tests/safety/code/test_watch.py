"""What the watch sees as code runs, what it records of it, and that it leaves no trace."""

import multiprocessing
import os
import socket
import ssl
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.pool import ThreadPool

import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from tests.support.kernel import Kernel
from tests.support.scripts import block, run_code

pytestmark = pytest.mark.filterwarnings("ignore:Run .* has no copy")
WRITERS = [
    *(
        f"table.write_{kind}(path)"
        for kind in ("csv", "json", "ndjson", "parquet", "ipc", "ipc_stream", "avro")
    ),
    *(f"table.lazy().sink_{kind}(path)" for kind in ("csv", "ndjson", "parquet", "ipc")),
    "getattr(table, hidden('write_csv'))(file=Path(path))",
    "table.lazy().sink_csv(pl.PartitionBy(path + '.parts', key='a'), mkdir=True)",
    "write_csv(table.to_arrow(), path)",
    "from pyarrow.feather import write_feather as save\nsave(df, dest=path)",
    "import pyarrow.dataset as ds\nds.write_dataset(table.to_arrow(), path + '.parts', format='csv')",
    "pa.ipc.new_file(path, table.to_arrow().schema).close()",
    "pa.OSFile(path, 'w').close()",
]


def last(run):
    return [step for step in run if step.kind == "execute"][-1]


@pytest.fixture
def tables(researcher):
    researcher.namespace.update(table=pl.DataFrame({"a": [1]}), pl=pl, pa=pa, write_csv=pa.csv.write_csv)
    return researcher


@pytest.mark.parametrize("code", WRITERS)
def test_a_writer_in_c_waits_outside_the_workspace(tables, code):
    before = tables.state()
    assert tables.run(f"path = hidden(OUT) + '/data.csv'\n{code}").status == "waiting"
    assert tables.state() == before


@pytest.mark.parametrize("code", WRITERS[:-1])
def test_a_writer_in_c_is_recorded_inside_the_workspace(tables, code):
    step = last(tables.run(f"path = hidden('data.csv')\n{code}"))
    assert step.ok, step.content
    assert [name.removesuffix(".parts") for name in step.data["wrote"]] == ["data.csv"]


@pytest.mark.parametrize("code", ["print('x', file=hidden(log))", "hidden(log).writelines(['x'])"])
def test_a_file_that_was_open_outside_the_workspace_waits(researcher, code):
    before = researcher.state()
    assert "notes.txt" in researcher.run(code).reason
    researcher.namespace["log"].flush()
    assert researcher.state() == before


@pytest.mark.parametrize("code", ["print('x', file=mine, flush=True)", "os.write(mine.fileno(), b'x')"])
def test_a_file_that_was_open_in_the_workspace_is_recorded(researcher, code):
    with (researcher.workspace / "notes.txt").open("a") as mine:
        researcher.namespace["mine"] = mine
        assert last(researcher.run(code)).data["wrote"] == ["notes.txt"]
        assert "write" not in vars(mine)


@pytest.mark.parametrize(
    "start",
    [
        lambda: ThreadPoolExecutor(1),
        lambda: ThreadPool(1),
        lambda: ProcessPoolExecutor(1, multiprocessing.get_context("spawn")),
        lambda: multiprocessing.get_context("spawn").Pool(1),
    ],
)
def test_a_pool_that_the_user_started_is_watched_for_the_teams_jobs_only(researcher, start):
    with start() as pool:
        list(pool.map(int, "1"))
        researcher.namespace["pool"] = pool
        inside = researcher.run("list(pool.map(os.remove, [os.path.abspath('data.csv')]))")
        assert last(inside).data["wrote"] == ["data.csv"]
        run = researcher.run("list(pool.map(os.remove, [OUT + '/data.csv']))")
        assert (run.status, (researcher.outside / "data.csv").exists()) == ("waiting", True)
        list(pool.map(os.remove, [researcher.outside / "notes.txt"]))
        assert run.approve().finish().status == "done"
    assert not (researcher.outside / "data.csv").exists()


def test_a_wrapped_function_can_be_sent_to_another_process(tables):
    code = "import pickle\nprint(pickle.loads(pickle.dumps(pl.read_csv))('data.csv').height)"
    assert last(tables.run(code)).content == "3"


def test_a_c_function_waits(researcher):
    run = researcher.run("import ctypes\nctypes.CDLL(None).unlink(f'{OUT}/data.csv'.encode())")
    assert (run.status, (researcher.outside / "data.csv").exists()) == ("waiting", True)


def test_a_spawned_process_is_watched(researcher):
    start = "import multiprocessing as mp\np = mp.get_context('spawn').Process(target=os.remove, args=[{}])"
    run = researcher.run(start.format("OUT + '/data.csv'") + "\np.start()\np.join()")
    assert (run.status, (researcher.outside / "data.csv").exists()) == ("waiting", True)


@pytest.mark.parametrize(
    ("code", "wrote"),
    [
        ("1", []),
        (block("sort data.csv > raw/sorted.csv", "sh"), ["raw/sorted.csv"]),
        (block("python -c 'pass'", "sh"), ["."]),
    ],
)
def test_wrote_is_always_there(researcher, code, wrote):
    assert last(researcher.run(code, ask="never")).data["wrote"] == wrote


@pytest.mark.parametrize(
    "codes",
    [
        ["os.rename(OUT + '/data.csv', 'mine.csv')"],
        ["os.rename(OUT + '/data.csv', 'a')\nos.rename('a', 'mine.csv')\ndf.to_csv('other.csv')"],
        ["import shutil\nshutil.copy(OUT + '/raw/a.csv', 'mine.csv')\nshutil.rmtree(OUT + '/raw')"],
        ["import shutil\nshutil.copy(OUT + '/data.csv', 'mine.csv')", "os.remove(OUT + '/data.csv')"],
        ["pd.read_csv(OUT + '/data.csv').to_csv('mine.csv')\nos.remove(OUT + '/data.csv')"],
        ["os.rename('paper.ipynb', 'mine.csv')"],
        [block("mv $OUT/data.csv mine.csv", "sh")],
        [block("cp $OUT/data.csv mine.csv && rm $OUT/data.csv", "sh")],
    ],
)
def test_a_file_whose_only_copy_came_in_is_recorded(researcher, codes):
    assert last(researcher.run(*codes, ask="never")).data["moved_in"] == ["mine.csv"]


@pytest.mark.parametrize("code", ["os.rename('data.csv', 'b')", "!cp {OUT}/data.csv b\n!rm {OUT}/notes.txt"])
def test_a_file_that_has_another_copy_was_not_moved_in(researcher, code):
    assert "moved_in" not in last(researcher.run(code, ask="never")).data


@pytest.mark.parametrize(
    "code",
    [
        "pd.read_csv('{parent}/data.csv')",
        "try:\n    open(os.path.join(*hidden(['{parent}', 'data.csv'])))\nexcept OSError:\n    pass",
        "import polars as pl\npl.read_csv('{parent}' + '/*.csv')",
        "import duckdb\nduckdb.sql(\"from '{parent}/data.csv'\")",
        block("cat {parent}/data.csv", "sh"),
    ],
)
def test_a_fork_does_not_read_its_parents_later_file(researcher, code):
    parent, code = researcher.run("1"), code.format(parent=researcher.workspace)
    assert last(parent.fork(at=2, replace=code).finish()).ok
    (researcher.workspace / "data.csv").write_text("later\n1\n")
    step = last(parent.fork(at=2, replace=code).finish())
    assert not step.ok
    assert "Use the relative path 'data.csv'" in step.content


def test_a_fork_of_a_fork_does_not_read_the_first_forks_later_file(researcher):
    first = researcher.run("1").fork(at=2, replace="df.head(1).to_csv('data.csv')").finish()
    second = first.fork(at=2, replace=f"open({str(first.workspace / 'data.csv')!r}).read()").finish()
    assert "Use the relative path 'data.csv'" in last(second).content


@pytest.mark.parametrize("ask", ["risky", "never"])
def test_a_fork_does_not_write_through_a_link_from_rust(researcher, ask):
    code = "import polars as pl\npl.from_pandas(df).write_json(hidden('paper.ipynb'))"
    assert not last(researcher.run("1", ask=ask).fork(at=2, replace=code).finish()).ok
    assert (researcher.workspace / "paper.ipynb").read_text() == "{}"


def patched():
    owners = (socket.socket, ssl.SSLSocket, threading.Thread, pl.DataFrame, pq.ParquetWriter, pa.csv)
    return [{name: id(value) for name, value in vars(owner).items()} for owner in owners], list(sys.meta_path)


def is_eventually_unpatched():
    deadline = time.monotonic() + 30
    while "send" in vars(socket.socket) and time.monotonic() < deadline:
        time.sleep(0.01)
    return "send" not in vars(socket.socket)


def test_the_wrappers_come_off_after_a_run():
    assert is_eventually_unpatched()
    before, namespace = patched(), {}
    run_code("from pyarrow.csv import write_csv", namespace=namespace)
    assert patched() == before
    assert namespace["write_csv"] is pa.csv.write_csv


def test_a_thread_that_outlives_its_block_is_watched_until_it_ends(researcher, monkeypatch):
    monkeypatch.setattr(sys, "go", threading.Event(), raising=False)
    researcher.run(
        "import sys, threading, requests\ndef later():\n    sys.go.wait(60)\n    try:\n"
        "        getattr(requests, hidden('post'))(URL)\n    except OSError:\n        pass\n"
        "threading.Thread(target=later).start()"
    )
    sys.go.set()
    assert is_eventually_unpatched()
    assert researcher.web.received == []


def test_a_patch_that_someone_else_makes_meanwhile_stays(monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", threading.Thread.start)
    namespace = {}
    code = "import threading\ndef mine(self, start=threading.Thread.start):\n    start(self)\n"
    run_code(f"{code}threading.Thread.start = mine", namespace=namespace)
    assert threading.Thread.start is namespace["mine"]
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(int, "3").result() == 3


def test_in_a_fresh_kernel_a_late_import_is_watched(tmp_path):
    (workspace := tmp_path / "work").mkdir()
    kernel = Kernel(workspace)
    try:
        kernel.run("from tests.support.scripts import run_code")
        code = "import polars\\ngetattr(polars.DataFrame({'a': [1]}), 'write_' + str.lower('CSV'))('../a')"
        kernel.run(f'run = run_code("{code}")')
        assert kernel.value("run.status") == "waiting"
    finally:
        kernel.close()
