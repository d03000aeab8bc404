"""A fork at step k is a fresh execution of steps 0 to k, and so is a rollback or an undo of what followed.

All the while the user has a thread at work, a file open and connections to databases, which stay as they are.
"""

import contextlib
import itertools
import sqlite3
import tempfile
import threading
from pathlib import Path

import duckdb
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import agentkernel as ak
from agentkernel.core.run import journal_of
from tests.support.programs import describe, programs, random_states
from tests.support.scripts import Script, program, run_code

FILES = [
    "__import__('pathlib').Path('f{a}.txt').write_text(str(random.random()))",
    "with open('f{a}.txt', 'a') as file: file.write('{n}')\ndel file",
    "__import__('pathlib').Path('f{a}.txt').unlink(missing_ok=True)",
    "__import__('os').makedirs('d{a}/e{b}', exist_ok=True)",
    "__import__('shutil').rmtree('d{a}', ignore_errors=True)",
    "__import__('os').path.exists('f{a}.txt') and __import__('os').replace('f{a}.txt', 'f{b}.txt')",
]


DATABASES = [
    "memory.execute('INSERT INTO t VALUES ({n})'); memory.commit()",
    "memory.execute('DELETE FROM t WHERE x = {n}'); memory.commit()",
    "on_disk.execute('INSERT INTO t VALUES ({n})'); on_disk.commit()",
    "on_disk.execute('UPDATE t SET x = x + {n}'); on_disk.commit()",
    "duck.execute('INSERT INTO t VALUES ({n})')",
    "list{a}.append(on_disk.execute('SELECT count(*) FROM t').fetchone()[0])",
]
OPEN_FILE = ["with open('log.txt', 'a') as file: file.write('{n}')\ndel file"]
THREADS = [
    "worker = __import__('threading').Thread(target=list{a}.append, args=({n},))\n"
    "worker.start(); worker.join()\ndel worker"
]
CONNECTIONS = ("memory", "on_disk", "duck")
PROGRAMS = programs([*FILES, *DATABASES * 2, *OPEN_FILE * 3, *THREADS * 3], max_cells=5)


@contextlib.contextmanager
def users_kernel():
    """A namespace, and a folder that is the working directory. At the end, all of it still works."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), Path("log.txt").open("a") as log:
        namespace = {"__name__": "__main__", "_ticks": (ticks := [])}
        namespace |= {"memory": sqlite3.connect(":memory:"), "on_disk": sqlite3.connect("lab.db")}
        namespace["duck"] = duckdb.connect()
        namespace["on_disk"].execute("PRAGMA journal_mode = WAL")
        connections = [namespace[name] for name in CONNECTIONS]
        for connection in connections:
            connection.execute("CREATE TABLE t (x INTEGER)")
        stop = threading.Event()
        thread = threading.Thread(target=tick, args=(ticks, stop))
        thread.start()
        try:
            yield namespace
        finally:
            stop.set()
            thread.join()
        assert namespace["_ticks"] is ticks
        assert ticks == list(range(len(ticks)))
        print("end", file=log, flush=True)
        assert Path("log.txt").read_text().endswith("end\n")
        for name, connection in zip(CONNECTIONS, connections, strict=True):
            assert namespace[name] is connection
            connection.execute("INSERT INTO t VALUES (0)")
            connection.close()


def tick(ticks, stop):
    for number in itertools.count():
        if stop.wait(0.005):
            return
        ticks.append(number)


def state_of(namespace, folder):
    paths = {path.relative_to(folder): path for path in folder.rglob("*")}
    files = {
        name: path.is_file() and path.read_text()
        for name, path in paths.items()
        if not name.parts[0].startswith((".agentkernel", "lab.db"))
    }
    rows = [namespace[name].execute("SELECT x FROM t ORDER BY x").fetchall() for name in CONNECTIONS]
    return describe({name: namespace[name] for name in namespace if name not in CONNECTIONS}), files, rows


def world_of(run):
    with journal_of(run).world.active():
        return state_of(run.namespace, run.workspace), random_states()


def executed(cells):
    """With nothing of ours involved."""
    with users_kernel() as namespace:
        for cell in cells:
            exec(cell, namespace)
        return state_of(namespace, Path.cwd()), random_states()


seeded = settings(
    phases=[Phase.generate],
    max_examples=12,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@seeded
@given(cells=PROGRAMS, data=st.data())
def test_a_fork_equals_a_fresh_execution(cells, data):
    k = data.draw(st.integers(1, len(cells) - 1))
    at_k, at_end = executed(cells[:k]), executed(cells)
    with users_kernel() as namespace:
        run = run_code(*cells, namespace=namespace, max_stalls=99)
        assert run.steps.ok.all()
        assert world_of(run) == at_end

        rest = Script(
            code=program(*cells[k:]).replies["code"], progress=program(*cells[k - 1 :]).replies["progress"]
        )
        fork = run.fork(3 * k, model=ak.Scripted(rest))
        assert world_of(fork) == at_k
        assert world_of(fork.finish()) == at_end
        assert world_of(run.fork(3 * k)) == at_k
        assert world_of(run) == at_end


@seeded
@given(cells=PROGRAMS, fails=st.booleans())
def test_a_rollback_or_an_undo_leaves_the_world_as_it_was(cells, fails):
    with users_kernel() as namespace:
        exec(cells[0] + "extra0 = extra1 = extra2 = 0", namespace)
        before = state_of(namespace, Path.cwd())
        blocks = ["\n".join([*cells[1:], "1 / 0"])] if fails else cells[1:]
        run = run_code(*blocks, namespace=namespace, max_stalls=99)
        while run.status == "waiting":  # to replace a variable of the user's
            run.approve().finish()
        if not fails:
            run.undo()
        assert state_of(namespace, Path.cwd()) == before
