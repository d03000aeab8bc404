"""Files and databases that are open while they are snapshotted and restored."""

import fcntl
import mmap
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pytest

import agentkernel as ak
from agentkernel.core.errors import StoreFull
from agentkernel.core.parts import Entry
from agentkernel.core.store.chunks import digest
from agentkernel.world.files import edit, handles, rules
from tests.support.databases import go
from tests.support.files import changed, files_in

JOURNALS = ["delete", "truncate", "persist", "memory", "off", "wal"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.fixture
def files(home):
    return files_in(home)


def undo(files, before):
    return files.restore(before, changed(before, files.snapshot()))


def is_locked(name):
    code = f"import fcntl; fcntl.lockf(open({name!r}, 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    return b"BlockingIOError" in subprocess.run([sys.executable, "-Sc", code], capture_output=True).stderr


@contextmanager
def another_process(code):
    script = f"{code}\nprint(flush=True)\ninput()"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        try:
            yield
        finally:
            child.communicate(b"\n")


def connect(kind):
    if kind == "duckdb":
        con = duckdb.connect("d.db", config={"threads": 1})
    else:
        con = sqlite3.connect("d.db", isolation_level=None)
        con.execute(f"PRAGMA journal_mode = {kind}")
    con.execute("CREATE TABLE t(x INT)")
    con.execute("INSERT INTO t VALUES (1)")
    return con


def rows(con):
    return [x for (x,) in con.execute("SELECT x FROM t").fetchall()]


def rows_on_disk(kind, path="d.db"):
    with closing((duckdb if kind == "duckdb" else sqlite3).connect(str(path))) as con:
        return rows(con)


def stored(files, manifest, tmp_path):
    (tmp_path / "copy").mkdir()
    assert edit.apply(tmp_path / "copy", manifest, files._chunks, manifest) == {}
    return tmp_path / "copy" / "d.db"


@pytest.mark.parametrize("mode", ["w", "r+", "a"])
def test_a_lock_outlives_snapshots_reads_and_restores(home, files, mode):
    Path("held.txt").write_text("one")
    with Path("held.txt").open(mode) as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        before = files.snapshot()
        file.write("more")
        file.flush()
        ak.read("held.txt")
        assert undo(files, before) == {}
        assert is_locked("held.txt")
        count = len(list(Path("/dev/fd").iterdir()))
        for _ in range(5):
            handles.read_bytes(home / "held.txt")
        assert len(list(Path("/dev/fd").iterdir())) <= count
    assert not is_locked("held.txt")


@pytest.mark.parametrize("kind", [*JOURNALS, "duckdb"])
def test_a_snapshot_holds_what_is_committed_and_leaves_the_transaction(files, tmp_path, kind):
    con = connect(kind)
    con.execute("BEGIN")
    con.execute("INSERT INTO t VALUES (2)")
    manifest = files.snapshot()
    assert list(manifest) == ["d.db"]
    assert is_locked("d.db")
    assert kind != "wal" or is_locked("d.db-shm")
    con.execute("COMMIT")
    assert rows(con) == [1, 2]
    assert rows_on_disk(kind, stored(files, manifest, tmp_path)) == [1]


@pytest.mark.parametrize("kind", JOURNALS)
def test_uncommitted_pages_that_reached_the_disk_are_never_stored(files, tmp_path, kind):
    con = connect(kind)
    con.executescript("PRAGMA cache_size = 2; BEGIN; UPDATE t SET x = 5")
    con.executemany("INSERT INTO t VALUES (?)", [(n,) for n in range(20_000)])
    manifest = files.snapshot()
    if kind in ("memory", "off"):
        assert manifest["d.db"].problem == rules.BEING_WRITTEN
    else:
        assert rows_on_disk(kind, stored(files, manifest, tmp_path)) == [1]
    con.commit()
    assert files.snapshot()["d.db"].problem is None


def test_a_steady_writer_gives_a_consistent_snapshot(files, tmp_path):
    connect("wal").close()
    started, stop = threading.Event(), threading.Event()

    def write():
        with closing(sqlite3.connect("d.db")) as con:
            while not stop.is_set():
                with con:
                    con.execute("INSERT INTO t VALUES (7), (-7)")
                started.set()

    writer = threading.Thread(target=write)
    writer.start()
    started.wait(30)
    manifest = files.snapshot()
    stop.set()
    writer.join()
    found = rows_on_disk("wal", stored(files, manifest, tmp_path))
    assert (sum(found), len(found) > 1) == (1, True)


@pytest.mark.parametrize("kind", ["wal", "duckdb"])
def test_reading_checkpointing_and_closing_are_no_change(files, kind):
    con = connect(kind)
    before = files.snapshot()
    rows(con)
    con.execute("CHECKPOINT" if kind == "duckdb" else "PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    assert not changed(before, files.snapshot())
    con.close()
    assert not changed(before, files.snapshot())


@pytest.mark.parametrize("kind", [*JOURNALS, "duckdb", "delete; PRAGMA locking_mode = exclusive"])
def test_a_live_connection_sees_the_old_rows_and_can_write(files, kind):
    kind, _, pragma = kind.partition("; ")
    con = connect(kind)
    con.execute(pragma or "SELECT 1").fetchall()
    before = files.snapshot()
    for statement in ("INSERT INTO t VALUES (2)", "ALTER TABLE t ADD y INT", "CREATE TABLE u(z INT)"):
        con.execute(statement)
    assert undo(files, before) == {}
    assert not changed(before, files.snapshot())
    con.execute("INSERT INTO t VALUES (3)")
    con.close()
    assert rows_on_disk(kind) == [1, 3]


def test_all_that_a_duckdb_database_defines_comes_back(files):
    con = connect("duckdb")
    con.execute(
        "CREATE TYPE mood AS ENUM ('a'); CREATE SEQUENCE s; CREATE SCHEMA x; CREATE MACRO m(a) AS a + 1;"
        "CREATE TABLE x.p(i INT PRIMARY KEY DEFAULT nextval('s'), m mood); CREATE INDEX ix ON t(x);"
        "CREATE TABLE x.f(j INT REFERENCES x.p(i)); INSERT INTO x.p(m) VALUES ('a');"
        "INSERT INTO x.f VALUES (1); CREATE VIEW v AS FROM x.p"
    )
    before = files.snapshot()
    con.execute("DROP VIEW v; DROP MACRO m; INSERT INTO x.p(m) VALUES ('a')")
    assert undo(files, before) == {}
    assert not changed(before, files.snapshot())
    assert con.execute("SELECT m(i), nextval('s') FROM v").fetchall() == [(2, 2)]


def test_an_empty_database_comes_back_empty(files):
    con = sqlite3.connect("d.db")
    before = files.snapshot()
    con.execute("CREATE TABLE t(x)")
    assert undo(files, before) == {}
    assert not changed(before, files.snapshot())
    assert con.execute("SELECT * FROM sqlite_master").fetchall() == []


@pytest.mark.parametrize("kind", ["delete", "wal", "duckdb"])
def test_an_open_transaction_refuses_a_restore(files, kind):
    con = connect(kind)
    before = files.snapshot()
    con.execute("INSERT INTO t VALUES (2)")
    con.execute("BEGIN")
    con.execute("INSERT INTO t VALUES (3)")
    assert undo(files, before) == {"d.db": "has an open transaction"}
    con.execute("COMMIT")
    assert rows(con) == [1, 2, 3]


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("wal", "import sqlite3; c = sqlite3.connect('d.db'); c.execute('DELETE FROM t')"),
        ("duckdb", "import duckdb; c = duckdb.connect('d.db', read_only=True)"),
    ],
)
def test_another_process_with_a_lock_refuses_a_restore(files, kind, code):
    con = connect(kind)
    before = files.snapshot()
    con.execute("INSERT INTO t VALUES (2)")
    con.close()
    with another_process(code):
        assert "locked" in undo(files, before)["d.db"]
    assert rows_on_disk(kind) == [1, 2]


@pytest.mark.parametrize("kind", ["delete", "wal", "duckdb"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.rename("moved.db")])
def test_a_connection_survives_the_loss_of_its_file(files, kind, harm):
    con = connect(kind)
    before = files.snapshot()
    harm(Path("d.db"))
    assert undo(files, before) == {}
    con.execute("INSERT INTO t VALUES (3)")
    con.close()
    assert rows_on_disk(kind) == [1, 3]


@pytest.mark.parametrize("kind", ["wal", "duckdb"])
def test_a_new_database_goes_with_its_sidecars(home, files, kind):
    before = files.snapshot()
    con = connect(kind)
    assert undo(files, before) == {}
    assert [path for path in home.iterdir() if "d.db" in path.name] == []
    with pytest.raises((sqlite3.Error, duckdb.Error), match="closed"):
        con.execute("INSERT INTO t VALUES (2)")


def test_an_older_snapshot_with_a_log_is_restored_as_one_database(home, files):
    con = connect("wal")
    old = {
        name: Entry(name, (files._chunks.put(handles.read_bytes(home / name)),), {"mode": 0o644})
        for name in ("d.db", "d.db-wal", "d.db-shm")
    }
    con.execute("INSERT INTO t VALUES (2)")
    assert edit.apply(home, {"d.db-wal": old["d.db-wal"]}, files._chunks, old) == {}
    assert rows(con) == [1]


def replace_it(file):
    Path("new").write_text("other")
    Path("new").replace("log")


@pytest.mark.parametrize("mode", ["w", "a", "w+"])
@pytest.mark.parametrize(
    "action",
    [
        lambda file: print("agent", file=file, flush=True),
        lambda file: (file.seek(0), file.truncate(), print("x", file=file, flush=True)),
        lambda file: Path("log").write_text(""),
        lambda file: Path("log").unlink(),
        lambda file: Path("log").rename("log.1"),
        replace_it,
    ],
)
def test_an_open_handle_goes_on_writing_to_the_restored_file(files, mode, action):
    with Path("log").open(mode) as file:
        print("before", file=file, flush=True)
        before = files.snapshot()
        action(file)
        assert undo(files, before) == {}
        print("after", file=file)
    assert Path("log").read_text() == "before\nafter\n"


def test_a_mapping_sees_the_old_bytes(files):
    Path("data").write_bytes(b"old")
    with Path("data").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        before = files.snapshot()
        Path("data").write_bytes(b"newer")
        assert undo(files, before) == {}
        assert mapped[:] == b"old"


def test_old_content_comes_back_over_a_file_too_large_to_store(home, files):
    Path("data").write_text("old")
    before = files.snapshot()
    os.truncate("data", rules.MAX_FILE_BYTES + 1)
    assert edit.apply(home, before, files._chunks, before) == {}
    assert Path("data").read_text() == "old"


def test_on_a_full_disk_space_is_freed_before_it_is_needed(home, files, monkeypatch):
    Path("lost").write_bytes(b"x" * 50_000)
    before = files.snapshot()
    Path("lost").unlink()
    Path("filler").write_bytes(bytes(60_000))
    real, write = shutil.disk_usage, Path.write_bytes

    def usage(path):
        used = sum(file.stat().st_size for file in home.iterdir() if file.is_file())
        return real(path)._replace(free=61_000 - used) if path == home else real(path)

    def write_if_room(path, data):
        if len(data) > usage(path.parent).free:
            raise OSError(28, "No space left on device")
        return write(path, data)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    monkeypatch.setattr(Path, "write_bytes", write_if_room)
    assert undo(files, before) == {}
    assert Path("lost").read_bytes() == b"x" * 50_000


def test_a_file_that_does_not_fit_in_the_store_keeps_its_digest_and_is_tried_again(files, monkeypatch):
    def full(*arguments):
        raise StoreFull("full")

    Path("data").write_bytes(b"abc")
    Path("data").chmod(0o644)
    with monkeypatch.context() as patch:
        patch.setattr(files._chunks, "put_all", full)
        left_out = files.snapshot()["data"]
    kept = files.snapshot()["data"]
    assert (left_out.problem, kept.problem) == ("does not fit in the store", None)
    assert left_out.digest == kept.digest == digest(f"{0o644} {[digest(b'abc')]}".encode())


@pytest.mark.filterwarnings("ignore:Run .* has no copy")
@pytest.mark.parametrize("code", ["f.write('team')", "print('team', file=f, flush=True)"])
def test_a_rollback_keeps_what_the_user_had_not_flushed(code):
    with Path("notes.txt").open("w") as file:
        file.write("mine ")
        assert go({"f": file}, f"{code}\nnope").status == "done"
        file.write("more")
    assert Path("notes.txt").read_text() == "mine more"
