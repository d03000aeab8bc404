"""Connections in forks, rollbacks, undo and checkout."""

import datetime
import sqlite3
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pandas as pd
import pytest
import sqlalchemy as sa

from agentkernel.world.files import rules
from tests.support.databases import KINDS, connect, execute, go, rows

pytestmark = pytest.mark.filterwarnings("ignore:Run .* has no copy")
INSERT = "execute(con, 'INSERT INTO t VALUES (2)')"


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(params=[":memory:", "d.db"])
def con(request, kind):
    return connect(kind, request.param)


def test_a_write_needs_no_approval_and_is_undone_in_the_same_connection(con):
    namespace = {"con": con}
    run = go(namespace, INSERT)
    assert (run.status, rows(con)) == ("done", [1, 2])
    run.undo()
    assert namespace["con"] is con
    execute(con, "INSERT INTO t VALUES (3)")
    assert rows(con) == [1, 3]


def test_a_failed_block_is_rolled_back(con):
    assert go({"con": con}, f"{INSERT}\nnope").status == "done"
    assert rows(con) == [1]


def test_a_fork_has_its_own_copy_until_it_is_checked_out(con):
    namespace = {"con": con}
    fork = go(namespace, "x = 1", INSERT).fork(at=0)
    assert rows(fork.namespace["con"]) == [1]
    execute(fork.namespace["con"], "INSERT INTO t VALUES (9)")
    assert (rows(fork.namespace["con"]), rows(con)) == ([1, 9], [1, 2])


def test_a_checkout_fills_the_users_own_connection(con):
    namespace = {"con": con}
    fork = go(namespace, INSERT, finish=False).fork(at=0).finish()
    assert (fork.status, rows(con)) == ("done", [1])
    fork.checkout()
    assert namespace["con"] is con
    assert rows(con) == [1, 2]


def test_reading_is_no_change(con):
    run = go({"con": con}, "print(rows(con))")
    assert "[1]" in run.steps.content[3]
    assert not any(step.changes for step in run)


def test_undo_gives_a_rebound_name_its_data_and_leaves_the_other_database(kind):
    other = connect(kind, ":memory:")
    execute(other, "INSERT INTO t VALUES (7)")
    namespace = {"con": connect(kind, ":memory:"), "other": other}
    go(namespace, "rows(con)\ncon = other").undo()
    assert (rows(namespace["con"]), rows(other)) == ([1], [1, 7])


@pytest.mark.parametrize("place", ["outside", "large"])
def test_a_fork_reads_a_file_that_it_has_no_copy_of(kind, place, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(rules, "MAX_FILE_BYTES", 100)
    con = connect(kind, tmp_path_factory.mktemp("outside") / "d.db" if place == "outside" else "d.db")
    copy = go({"con": con}, "x = 1").fork(at=0).namespace["con"]
    assert rows(copy) == [1]
    if kind != "duckdb":  # it has one instance of a file in a process, and only approval guards that
        with pytest.raises(Exception, match="readonly"):
            execute(copy, "DELETE FROM t")


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_cursor_shares_its_connections_copy(kind):
    con = connect(kind, ":memory:")
    copy = go({"con": con, "app": SimpleNamespace(cur=con.cursor())}, "x = 1").fork(at=0).namespace
    copy["app"].cur.execute("INSERT INTO t VALUES (2)")
    assert (rows(copy["con"]), rows(con)) == ([1, 2], [1])


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_snapshots_leave_a_pending_result(kind):
    con = connect(kind, ":memory:")
    execute(con, "INSERT INTO t VALUES (2), (3)")
    result = con.execute("SELECT x FROM t")
    result.fetchone()
    go({"con": con, "result": result}, "x = 1")
    assert result.fetchall() == [(2,), (3,)]


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
@pytest.mark.parametrize("name", [":memory:", "d.db"])
def test_undo_takes_back_what_the_team_left_uncommitted(kind, name):
    con = connect(kind, name)
    run = go({"con": con}, "con.execute('BEGIN')\ncon.execute('DELETE FROM t')", "con.execute('SELECT 1')")
    assert (run.status, rows(con)) == ("done", [])
    run.undo()
    assert rows(con) == [1]


@pytest.mark.parametrize("name", [":memory:", "d.db"])
def test_a_fork_sees_uncommitted_rows(name):
    con = connect("sqlite", name)
    con.execute("INSERT INTO t VALUES (2)")
    assert rows(go({"con": con}, "x = 1").fork(at=0).namespace["con"]) == [1, 2]
    con.rollback()
    assert rows(con) == [1]


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_even_a_forced_undo_leaves_the_users_transaction(kind):
    con = connect(kind, ":memory:")
    run = go({"con": con}, INSERT)
    con.execute("BEGIN")
    con.execute("INSERT INTO t VALUES (3)")
    assert "transaction" in run.undo(force=True).set_index("name").problem["con"]
    assert rows(con) == [1, 2, 3]


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_connection_that_a_failed_block_closed_comes_back(kind):
    namespace = {"con": connect(kind, ":memory:")}
    go(namespace, "con.close()\nnope")
    assert rows(namespace["con"]) == [1]


def test_settings_temp_tables_and_attached_databases_are_kept(monkeypatch):
    monkeypatch.setitem(sqlite3.converters, "DAY", lambda text: datetime.date.fromisoformat(text.decode()))
    con = sqlite3.connect(":memory:", isolation_level=None, detect_types=sqlite3.PARSE_DECLTYPES)
    con.row_factory = sqlite3.Row
    con.executescript(
        "PRAGMA foreign_keys = 1; CREATE TEMP TABLE s(d day); INSERT INTO s VALUES ('2020-01-02');"
        "CREATE INDEX i ON s(d); ATTACH ':memory:' AS a; CREATE TABLE a.t(x); INSERT INTO a.t VALUES (1)"
    )
    run = go({"con": con}, "con.executescript('DROP TABLE s; DELETE FROM a.t')\ncon.row_factory = None")
    run.undo()
    for each in (con, run.fork(at=0).namespace["con"]):
        assert each.execute("SELECT d FROM s").fetchone()["d"] == datetime.date(2020, 1, 2)
        assert (rows(each), each.isolation_level) == ([1], None)
        assert each.execute("PRAGMA foreign_keys").fetchone()[0] == 1


def test_a_change_between_runs_is_noticed_in_an_idle_duckdb_database():
    namespace = {"con": (con := duckdb.connect())}
    con.execute("CREATE TABLE t(x INT); BEGIN; INSERT INTO t VALUES (1)")
    go(namespace, "x = 1")
    con.commit()
    assert rows(go(namespace, "y = 1").fork(at=0).namespace["con"]) == [1]


def test_an_engine_that_has_not_connected_yet():
    namespace = {"engine": (engine := sa.create_engine("sqlite://")), "df": pd.DataFrame({"x": [1]})}
    run = go(namespace, "df.to_sql('t', engine, index=False)")
    assert rows(engine) == [1]
    run.undo()
    assert not sa.inspect(namespace["engine"]).has_table("t")


def test_an_engine_keeps_its_file_when_the_working_directory_changes(monkeypatch):
    engine, workspace = connect("sqlalchemy", "d.db"), Path.cwd()
    (workspace / "sub").mkdir()
    monkeypatch.chdir("sub")
    assert rows(go({"con": engine}, "x = 1", workspace=workspace).fork(at=0).namespace["con"]) == [1]
