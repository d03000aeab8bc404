"""Which writes to databases wait for approval, and what the team's code leaves of the user's connections."""

import sqlite3
import subprocess
import sys
import threading
from types import ModuleType

import duckdb
import pandas as pd
import pytest
import sqlalchemy as sa
from sqlalchemy.orm import Session

from agentkernel.safety.code.watch.databases import DatabaseWatch, drivers, statements
from tests.support.databases import connect, execute, go, rows

pytestmark = pytest.mark.filterwarnings("ignore:Run .* has no copy")
FRAME = pd.DataFrame({"x": [5]})


@pytest.fixture
def outside(tmp_path_factory):
    return tmp_path_factory.mktemp("outside")


@pytest.fixture
def default():
    duckdb.execute("CREATE TABLE t AS SELECT 1 AS x")
    yield duckdb.default_connection()
    duckdb.execute("DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS u")


def printed(run):
    assert run.status == "done", run.reason
    return run.steps.query("kind == 'execute'").content.iloc[-1]


def in_module(con):
    module = ModuleType("store")
    module.con = con
    return module


WRITES = {
    "sqlite": [
        "for q in ['DELETE FROM t']:\n    con.execute(q)",
        "con.cursor().executescript('/* clean */ DROP TABLE {}'.format('t'))",
        "df.to_sql('t', con, if_exists='replace')",
        "con.execute('ALTER TABLE t ADD y')",
        "con.execute('CREATE INDEX i ON t(x)')",
        "import sqlite3\nsqlite3.connect(PATH).execute('UPDATE t SET x = 0')",
    ],
    "sqlalchemy": [
        "sa.Table('t', sa.MetaData(), autoload_with=con).drop(con)",
        "with Session(con) as s:\n    s.query(sa.Table('t', sa.MetaData(), autoload_with=con)).delete()",
        "df.to_sql('t', con, if_exists='append', index=False)",
        "con.raw_connection().cursor().execute('DELETE FROM t')",
    ],
    "duckdb": [
        "con.query('DELETE FROM t')",
        "con.execute(query='/* clean */ TRUNCATE {}'.format('t'))",
        "con.cursor().executemany('INSERT INTO \"T\" VALUES (?)', [[2]])",
        "con.sql('SELECT 1; WITH a AS (SELECT 1) UPDATE main.t SET x = 0')",
        "con.execute('EXPLAIN ANALYZE DELETE FROM t')",
        "con.execute('PREPARE p AS DELETE FROM t; EXECUTE p')",
        "con.execute('CREATE OR REPLACE TABLE t AS PIVOT df ON x')",
        "con.execute(con.extract_statements('DROP TABLE t')[0])",
        "df.to_csv('in.csv', index=False)\ncon.execute(\"COPY t FROM 'in.csv'\")",
        "con.append('t', df)",
        "con.sql('SELECT 2').insert_into('t')",
        "con.table('t').insert([2])",
        "con.table('t').update({'x': duckdb.ConstantExpression(0)})",
        "con.sql('SELECT 2').query('v', 'DELETE FROM t')",
        "duckdb.sql('DELETE FROM t', connection=con)",
        "run('DELETE FROM t')",
        "duckdb.connect(PATH).execute('DELETE FROM t')",
    ],
}


@pytest.mark.parametrize(("kind", "code"), [(kind, code) for kind in WRITES for code in WRITES[kind]])
def test_a_write_outside_the_workspace_waits_and_names_its_target(outside, kind, code):
    con = connect(kind, path := outside / "d.db")
    namespace = {"con": con, "df": FRAME, "sa": sa, "Session": Session, "duckdb": duckdb, "PATH": str(path)}
    run = go(namespace | ({"run": con.execute} if kind == "duckdb" else {}), code)
    assert (run.status, rows(con)) == ("waiting", [1])
    assert "table t," in run.pending.risk.reason
    assert str(path) in run.pending.risk.reason


@pytest.mark.parametrize(
    "code", ["reset(con)", "blank(target=con)", "[c.blobopen('t', 'x', 1) for c in [con]]"]
)
def test_a_write_that_passes_the_authorizer_by_waits(outside, code):
    con, empty = connect("sqlite", outside / "d.db"), sqlite3.connect(":memory:")
    run = go({"con": con, "reset": lambda target: empty.backup(target), "blank": empty.backup}, code)
    assert (run.status, rows(con)) == ("waiting", [1])


def test_setting_up_a_database_asks_only_if_that_changes_it(outside):
    (con := connect("sqlite", outside / "d.db")).execute("PRAGMA journal_mode = WAL")
    same = "con.execute('PRAGMA journal_mode=wal')\ncon.execute('CREATE TABLE IF NOT EXISTS T(x)')\nprint(1)"
    assert printed(go({"con": con}, same)) == "1"
    for sql in ("PRAGMA journal_mode=delete", "CREATE TABLE IF NOT EXISTS u(x)", "PRAGMA user_version=3"):
        assert go({"con": con}, f"con.execute({sql!r})").status == "waiting"


def test_approving_a_loop_over_databases_covers_no_other_file(outside):
    cons, notes = [connect("sqlite", outside / name) for name in ("a.db", "b.db")], outside / "notes.txt"
    notes.write_text("precious")
    code = "for con in cons:\n    execute(con, 'DELETE FROM t')\nelse:\n    note('done')"
    run = go({"cons": cons, "note": notes.write_text}, code)
    assert "more databases" in run.pending.risk.reason
    run.approve().finish()
    assert (list(map(rows, cons)), notes.read_text()) == ([[], []], "precious")


@pytest.mark.parametrize("kind", WRITES)
def test_an_approved_write_is_made_once(outside, kind):
    con = connect(kind, outside / "d.db")
    run = go({"con": con}, "execute(con, 'INSERT INTO t VALUES (2)')").approve().finish()
    assert (run.status, rows(con)) == ("done", [1, 2])


@pytest.mark.parametrize("kind", WRITES)
def test_memory_that_no_snapshot_holds_is_guarded_and_can_be_read(kind):
    module = in_module(connect(kind, ":memory:"))
    assert printed(go({"store": module}, "print(rows(store.con))")) == "[1]"
    run = go({"store": module}, "execute(store.con, 'DELETE FROM t')")
    assert (run.status, rows(module.con)) == ("waiting", [1])
    assert "table t in an in-memory database" in run.pending.risk.reason


@pytest.mark.parametrize(
    "code",
    [
        "duckdb.sql(f\"COPY (SELECT 'to' FROM range(1)) TO '{KEEP}'\")",
        "duckdb.execute('COPY (SELECT 1) TO ?', [KEEP])",
        "duckdb.sql('SELECT 1').write_csv(KEEP)",
        "duckdb.sql('SELECT 1').to_parquet(file_name=KEEP)",
        "duckdb.write_csv(df, KEEP)",
        "duckdb.connect().execute(f\"EXPORT DATABASE '{KEEP}.dump'\")",
        "duckdb.connect().execute(f\"ATTACH '{KEEP}.db'\")",
        "duckdb.connect(KEEP + '.db')",
        "duckdb.connect().execute(f\"ATTACH '{OTHER}' AS o; USE o; DELETE FROM t\")",
        "duckdb.connect().execute(f\"ATTACH '{OTHER}'; DELETE FROM other.t\")",
    ],
)
def test_duckdb_changes_no_file_outside_unasked(outside, code):
    (outside / "keep").write_text("precious")
    connect("duckdb", outside / "other.db").close()
    before = {path: path.read_bytes() for path in outside.iterdir()}
    names = {"KEEP": str(outside / "keep"), "OTHER": str(outside / "other.db")}
    assert go({"duckdb": duckdb, "df": FRAME, **names}, code).status == "waiting"
    assert {path: path.read_bytes() for path in outside.iterdir()} == before


@pytest.mark.parametrize(
    "code",
    [
        "con.sql('SELECT x FROM df').fetchall()[0][0]",
        "(lambda local: con.execute('SELECT x FROM local').fetchall()[0][0])(df)",
        "duckdb.sql(\"SELECT x FROM df WHERE 'delete from t' <> ''\").fetchall()[0][0]",
        "[con.execute(q).fetchall() for q in ('DESCRIBE t', 'PRAGMA version', 'PIVOT t ON x')] and 5",
        "con.execute('EXPLAIN DELETE FROM t').fetchall() and 5",
        "con.execute('CREATE TEMP TABLE s AS FROM df; UPDATE s SET x = 5; FROM s').fetchall()[0][0]",
        "con.execute(\"COPY t TO 'out.csv'\") and 5",
        "duckdb.connect().cursor().execute('CREATE TABLE t AS FROM df; DELETE FROM t') and 5",
        "con.sql('FROM df').query('v', 'FROM v').fetchall()[0][0]",
    ],
)
def test_ordinary_duckdb_work_does_not_ask(outside, code):
    namespace = {"con": connect("duckdb", outside / "d.db"), "duckdb": duckdb, "df": FRAME}
    assert printed(go(namespace, f"print({code})")) == "5"


def test_a_temporary_duckdb_table_is_its_makers():
    (con := duckdb.connect()).execute("CREATE TEMP TABLE t AS SELECT 1 AS x")
    make = "con.execute('CREATE OR REPLACE TEMP TABLE s AS FROM t')"
    assert go({"con": con}, make, make).status == "done"
    assert (go({"con": con}, "con.execute('DELETE FROM t')").status, rows(con)) == ("waiting", [1])


def test_the_default_connections_tables_are_the_users(default):
    namespace = {"duckdb": duckdb, "sql": duckdb.sql}
    assert (
        go(namespace, "duckdb.sql('CREATE TABLE u AS FROM t'); duckdb.sql('DELETE FROM u')").status == "done"
    )
    for code in ("duckdb.sql('DELETE FROM t')", "sql('CREATE OR REPLACE TABLE t AS SELECT 0 AS x')"):
        assert (go(namespace, code).status, rows(default)) == ("waiting", [1])


def test_duckdb_is_watched_from_its_import(outside):
    connect("duckdb", outside / "d.db").close()
    script = f"""
from agentkernel.safety.code.watch.databases import DatabaseWatch
with DatabaseWatch({{}}, lambda *effects: all(effect.verb == "creates" for effect in effects), bool):
    from duckdb import connect
    connect({str(outside / "d.db")!r}).execute("DELETE FROM t")
"""
    assert b"PermissionError" in subprocess.run([sys.executable, "-c", script], capture_output=True).stderr


def test_nothing_stays_patched():
    def state():
        kinds = (duckdb, duckdb.DuckDBPyConnection, duckdb.DuckDBPyRelation, sqlite3.Connection)
        listeners = list(sa.create_engine("sqlite://").dispatch.before_cursor_execute)
        return [dict(vars(kind)) for kind in kinds], list(sys.meta_path), sys.getprofile(), listeners

    go(namespace := {}, "1")
    before = state()
    go(namespace, "from duckdb import sql\nimport sqlite3\nsqlite3.connect(':memory:').close()")
    assert state() == before
    assert namespace["sql"] is duckdb.sql


def test_the_users_authorizer_holds_during_a_block_and_after_it():
    con = connect("sqlite", "d.db")
    con.set_trace_callback(str)
    con.set_authorizer(lambda action, *_: sqlite3.SQLITE_DENY * (action not in (20, 21)))  # only reads
    run = go({"con": con}, "execute(con, 'DELETE FROM t')")
    assert "not authorized" in run.steps.content[3]
    with pytest.raises(sqlite3.DatabaseError, match="not authorized"):
        con.execute("DELETE FROM t")
    assert rows(con) == [1]


@pytest.fixture(params=[":memory:", "d.db"])
def uncommitted(request):
    con = connect("sqlite", request.param)
    con.execute("INSERT INTO t VALUES (2)")
    return con


def assert_still_open(con):
    assert rows(con) == [1, 2]
    con.rollback()
    assert rows(con) == [1]


def test_a_mistyped_read_leaves_the_users_transaction(uncommitted):
    blocks = "pd.read_sql('SELECT nope FROM t', con)", "print(len(pd.read_sql('SELECT x FROM t', con)))"
    assert printed(go({"con": uncommitted, "pd": pd}, *blocks)) == "2"
    assert_still_open(uncommitted)


@pytest.mark.parametrize(
    "code",
    [
        "con.commit()",
        "con.rollback()",
        "con.close()",
        "from contextlib import closing\nwith closing(con):\n    pass",
        "[finish() for finish in [con.close]]",
        "con.executescript('SELECT 1')",
        "with con:\n    pass",
        "con.execute('DELETE FROM t')",
    ],
)
def test_ending_or_joining_the_users_transaction_asks(uncommitted, code):
    assert "your open transaction" in go({"con": uncommitted}, code).pending.risk.reason
    assert_still_open(uncommitted)


def test_a_failed_block_takes_only_its_own_rows_out_of_the_users_transaction(uncommitted):
    run = go({"con": uncommitted}, "con.execute('INSERT INTO t VALUES (3)')\nnope")
    assert run.approve().finish().status == "done"
    assert_still_open(uncommitted)


def test_an_engines_read_leaves_the_transaction_on_its_only_connection():
    engine = connect("sqlalchemy", ":memory:")
    with engine.connect() as mine:
        mine.exec_driver_sql("INSERT INTO t VALUES (2)")
        assert (
            printed(go({"engine": engine, "pd": pd}, "print(len(pd.read_sql('SELECT * FROM t', engine)))"))
            == "2"
        )
        mine.commit()
    assert rows(engine) == [1, 2]


def test_any_query_in_the_users_duckdb_transaction_asks():
    con = connect("duckdb", ":memory:")
    con.execute("BEGIN; INSERT INTO t VALUES (2)")
    assert (
        "open DuckDB transaction" in go({"con": con}, "con.sql(\"SELECT 'a'::INT\").df()").pending.risk.reason
    )
    assert_still_open(con)


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_failed_block_leaves_no_transaction_open(kind):
    con = connect(kind, "d.db")
    go({"con": con}, "con.execute('BEGIN')\ncon.execute('DELETE FROM t')\nnope")
    con.execute("BEGIN")
    assert rows(con) == [1]


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_watch_can_roll_back_a_connection_that_no_variable_holds(kind):
    con = connect(kind, "d.db")
    with (watch := DatabaseWatch({}, lambda *effects: True, bool)):
        con.execute("BEGIN")
        con.execute("DELETE FROM t")
    watch.roll_back()
    assert rows(con) == [1]


def test_a_thread_that_shares_a_connection_goes_on_writing(outside):
    con, stop, count = sqlite3.connect(outside / "d.db", check_same_thread=False), threading.Event(), []
    con.executescript("PRAGMA synchronous = OFF; CREATE TABLE t(x)")

    def write():
        while not stop.is_set():
            execute(con, "INSERT INTO t VALUES (1)")
            count.append(1)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        statuses = {go({"con": con}, "import time\ntime.sleep(0.01)", "x = 1").status for _ in range(3)}
    finally:
        stop.set()
        writer.join()
    assert (statuses, len(rows(con)), con.in_transaction) == ({"done"}, len(count), False)


class Proxy:
    """Makes SQLite look like another driver."""

    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return (lambda: Proxy(self.inner.cursor())) if name == "cursor" else getattr(self.inner, name)


def test_sqlalchemy_on_another_driver_is_judged_by_its_statements():
    inner = connect("sqlite", "d.db")  # whose own watch lets a write to the workspace go ahead
    namespace = {"con": sa.create_engine("sqlite://", creator=lambda: Proxy(inner))}
    assert printed(go(namespace, "print(rows(con))")) == "[1]"
    run = go(namespace, "execute(con, 'DELETE FROM t')")
    assert "runs DELETE on table t in the sqlite database" in run.pending.risk.reason
    assert rows(inner) == [1]


DRIVER = """
import socket

apilevel, paramstyle, sent = "2.0", "qmark", []

class Cursor:
    def execute(self, sql, parameters=()):
        with socket.create_server(("127.0.0.1", 0)) as server:
            with socket.create_connection(server.getsockname()) as client:
                client.sendall(sql.encode())
        sent.append(sql)
"""


def test_another_drivers_writes_ask_and_its_reads_do_not(monkeypatch):
    monkeypatch.setitem(sys.modules, "warehouse", driver := ModuleType("warehouse"))
    exec(DRIVER, vars(driver))
    original = driver.Cursor.execute
    code = "import warehouse\nfor q in ['SELECT 1', 'DELETE FROM t']:\n    warehouse.Cursor().execute(q)"
    assert "runs DELETE on table t in a warehouse database" in go({}, code).pending.risk.reason
    assert (driver.sent, driver.Cursor.execute) == (["SELECT 1"], original)


def test_a_driver_in_c_is_judged_by_the_statement_that_it_is_given(monkeypatch):
    # sqlite3's cursor stands in for one, on a connection whose own watch lets a write go ahead.
    monkeypatch.setattr(drivers, "_WATCHED_ELSEWHERE", ("duckdb", "_duckdb", "sqlalchemy"))
    con = connect("sqlite", "d.db")
    code = "unused = 'DROP TABLE t'\nprint(con.cursor().execute(' '.join(words)).fetchall())"
    assert printed(go({"con": con, "words": ["SELECT x", "FROM t"]}, code)) == "[(1,)]"
    run = go({"con": con, "words": ["DELETE", "FROM t"]}, code)
    assert "runs DELETE on table t" in run.pending.risk.reason
    assert rows(con) == [1]


@pytest.mark.parametrize(
    ("sql", "found"),
    [
        ("select replace(a, 'x', 'insert into t') -- ; drop table t\nfrom t for update", []),
        ("(SELECT 1) UNION (SELECT 2); SHOW TABLES; SET x = 1; CREATE TEMP TABLE s(x INT);", []),
        ("with gone as (delete from a.t returning *) select * from gone", [("WITH", "a.t")]),
        ("select 1; /* now */ UPDATE `t` SET x = ';'", [("UPDATE", "`t`")]),
        ("DROP TABLE IF EXISTS [dbo].[t]", [("DROP", "[dbo].[t]")]),
        ("select * into u from t", [("SELECT", None)]),
        ("call tidy()", [("CALL", None)]),
    ],
)
def test_sql_of_any_dialect_is_classified(sql, found):
    assert statements.writes(sql) == found
