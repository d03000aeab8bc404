"""Small databases of each kind, and a team that runs given blocks on them."""

import sqlite3

import duckdb
import sqlalchemy as sa

import agentkernel as ak

KINDS = ["sqlite", "duckdb", "sqlalchemy"]


def connect(kind, name):
    """A connection to a database whose table `t` holds 1."""
    if kind == "sqlalchemy":
        con = sa.create_engine(f"sqlite:///{name}")
    else:
        con = (duckdb if kind == "duckdb" else sqlite3).connect(str(name))
    execute(con, "CREATE TABLE t(x INT)")
    execute(con, "INSERT INTO t VALUES (1)")
    return con


def execute(con, sql):
    if isinstance(con, sa.Engine):
        with con.begin() as connection:
            connection.exec_driver_sql(sql)
    else:
        con.execute(sql)
        con.commit()


def rows(con):
    if isinstance(con, sa.Engine):
        with con.connect() as connection:
            return list(connection.exec_driver_sql("SELECT x FROM t").scalars())
    return [row[0] for row in con.execute("SELECT x FROM t").fetchall()]


def go(namespace, *blocks, finish=True, **options):
    """Run the blocks in turn with default settings. They can call `execute` and `rows`."""
    left = list(blocks)

    def reply(request):
        if request.purpose == "plan":
            return {"facts": [], "plan": [{"agent": "Coder", "goal": "do the task"}]}
        if request.purpose == "code":
            return f"```python\n{left.pop(0) if left else 'pass'}\n```"
        if request.purpose == "progress":
            going = {"looping": False, "progressing": True, "next_agent": "Coder"}
            return {"reason": "see output", "done": not left, "instruction": f"{len(left)} to go", **going}
        return "It is finished."

    namespace.update(execute=execute, rows=rows)
    run = ak.Team(model=ak.Scripted(reply)).start("Do the task.", namespace=namespace, **options)
    return run.finish() if finish else run
