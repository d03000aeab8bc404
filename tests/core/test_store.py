import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.core.run import journal_of
from agentkernel.core.store.chunks import digest
from tests.support.scripts import Script, block, program, run_code, text_of

KEY = "an-unusual-credential-value"


def stored_bytes():
    return b"".join(path.read_bytes() for path in Path(".agentkernel").rglob("*") if path.is_file())


def test_a_run_reads_back_whole_without_unpickling():
    class Bomb:
        def __reduce__(self):
            return Path("unpickled").touch, ()

    figure = "from matplotlib.figure import Figure\nf = Figure()\nf.subplots()\ndisplay(f)\ndel f"
    run = run_code("x = 'é\\udcff'\nprint(x)", figure, namespace={"bomb": Bomb()})
    loaded = ak.load(run.id)
    for table in ("steps", "calls", "changes", "task_ledger", "progress_ledger"):
        assert getattr(loaded, table).equals(getattr(run, table))
    assert (loaded.answer, loaded[6].outputs) == (run.answer, run[6].outputs)
    ak.compare(run, loaded)
    assert not Path("unpickled").exists()
    assert loaded.namespace["x"] == "é\udcff"
    assert loaded.namespace is not run.namespace


def test_a_loaded_run_says_what_it_needs_to_go_on():
    script = program("x = 1", "x += 1")
    run = script.team().start("Do it", namespace={})
    run.step(4)
    with pytest.raises(ak.Error, match=r"the model scripted.*driver=team"):
        ak.load(run.id).finish()
    assert ak.load(run.id, driver=script.team()).finish().namespace["x"] == 2
    assert run.namespace["x"] == 1
    with pytest.raises(ak.Error, match="gone on elsewhere"):
        run.step()


def test_a_run_can_be_read_when_an_agent_can_no_longer_be_made(tmp_path):
    run = run_code("x = 1", agents=["Coder", "ComputerTerminal", ak.WebSurfer(search=tmp_path)])
    tmp_path.rmdir()
    assert ak.load(run.id).answer == "It ran."


def test_a_loaded_fork_keeps_its_folder():
    fork = run_code("pass").fork(2, replace="open('made.txt', 'w').close()").finish()
    assert ak.load(fork.id).workspace == fork.workspace
    shutil.rmtree(fork.workspace)
    assert (ak.load(fork.id).workspace / "made.txt").exists()


def test_a_store_from_elsewhere_needs_trust_for_its_variables(tmp_path):
    run = run_code("x = 1")
    ak.store_size()
    shutil.copytree(".agentkernel", tmp_path / ".agentkernel")
    foreign = ak.load(run.id, workspace=tmp_path)
    assert foreign.answer == "It ran."
    for use in (lambda: foreign.namespace, foreign.fork, foreign.checkout, lambda: foreign.say("More")):
        with pytest.raises(ak.Error, match="trust=True"):
            use()
    trusted = ak.load(run.id, workspace=tmp_path, trust=True)
    assert (trusted.namespace["x"], trusted.workspace) == (1, tmp_path)


def test_listing_makes_no_store_and_the_home_can_be_moved(tmp_path, monkeypatch):
    assert list(ak.runs().columns[:1]) == ["id"]
    with pytest.raises(ak.Error, match="no store"):
        ak.load("abc")
    monkeypatch.setenv("AGENTKERNEL_HOME", str(tmp_path))
    run = run_code("pass")
    assert ak.runs()[["id", "task", "status"]].to_numpy().tolist() == [[run.id, "Do it", "done"]]
    assert not Path(".agentkernel").exists()
    assert (tmp_path / ".gitignore").read_text() == "*\n"
    with pytest.raises(ak.Error, match="no run"):
        ak.load("'; DROP TABLE runs")


def test_deleting_frees_space_and_leaves_forks_whole():
    run = run_code("import os\nkept = os.urandom(10**6)", "dropped = os.urandom(5 * 10**6)")
    fork = run.fork(3)
    size = ak.store_size()
    ak.delete(run)
    assert ak.store_size() < size - 4.9e6
    loaded = ak.load(fork.id)
    assert loaded.namespace["kept"] == run.namespace["kept"]
    assert loaded.calls.equals(fork.calls)
    with pytest.raises(ak.Error, match="deleted"):
        run.fork()
    ak.delete(fork.id)
    assert ak.store_size() < 100_000
    assert not fork.workspace.exists()


def test_nothing_is_collected_while_a_run_is_at_work():
    run = run_code("import agentkernel\nagentkernel.collect()")
    assert "at work" in run[3].content


def test_a_newer_format_is_refused_untouched():
    Path(".agentkernel").mkdir()
    with closing(sqlite3.connect(".agentkernel/store.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = stored_bytes()
    with pytest.raises(ak.Error, match=r"format 99.*Upgrade"):
        run_code("pass")
    assert stored_bytes() == before


def test_a_damaged_or_unwritable_store_says_what_to_do():
    Path(".agentkernel").write_text("a file in the way")
    with pytest.raises(ak.Error, match="AGENTKERNEL_HOME"):
        run_code("pass")
    Path(".agentkernel").unlink()
    Path(".agentkernel").mkdir()
    Path(".agentkernel/store.db").write_text("not a database" * 100)
    with pytest.raises(ak.Error, match="not a database"):
        ak.runs()


def test_a_full_disk_stops_the_run_and_it_goes_on_later():
    namespace = {"items": []}
    run = program("import os\nitems.append(os.urandom(40_000))").team().start("Do it", namespace=namespace)
    run.step(2)
    database = journal_of(run).store.database
    database.query("PRAGMA max_page_count = 1")  # SQLite's own "disk is full"
    with pytest.raises(ak.Error, match="disk is full"):
        run.finish()
    database.query("PRAGMA max_page_count = 100000")
    assert run.finish().status == "done"
    assert (run[3].data, len(namespace["items"])) == ({"cut_off": True}, 1)
    assert ak.load(run.id).calls.equals(run.calls)


def test_a_file_that_forges_a_pickles_fast_digest_is_not_unpickled():
    first = journal_of(run_code("x = 1"))
    pickled = first.store.chunks.get(first.snapshot["variable"]["x"].detail["pickle"][0])
    ak.delete(first.record.id)
    first.store.chunks.put(b"not the pickle", digest(pickled))
    assert run_code("x = 1").fork().namespace["x"] == 1


def test_requests_are_not_stored_again_in_full():
    run = run_code(*(f"print({n}, 'filler ' * 50)" for n in range(100)))
    sent = sum(len(str(messages)) for messages in run.calls.messages)
    assert ak.store_size() < sent / 3


def test_keys_reach_no_prompt_store_or_recording(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    shaped = "sk-proj-" + "a1" * 20
    Path("settings.txt").write_text(KEY)
    Path("other.yaml").write_text(f"key: sk-{'c3' * 20}")
    own = "Zq81xT0pLm44vB"
    script = Script(code=block("import os\ncopy = os.environ['SOME_API_KEY']\nprint(copy, config, db)"))
    namespace = {
        "config": {"model": {"api_key": own, "other": shaped}},
        "db_password": "hunter2",
        "db": "postgres://me:hunter2@localhost/db",
    }
    run = script.team().start(f"Use {KEY} or {own} on {namespace['db']}", namespace=namespace).finish()
    ak.record(run, "run.json")
    sent = "".join(map(text_of, script.requests))
    for secret in (KEY, own, shaped, "c3" * 20, "hunter2"):
        assert secret not in sent + Path("run.json").read_text()
        assert secret.encode() not in stored_bytes()
    assert set(run.changes.query("not restorable").name) == {
        "config",
        "db_password",
        "db",
        "copy",
        "settings.txt",
        "other.yaml",
    }


def test_a_home_that_holds_the_users_files_loses_none(tmp_path, monkeypatch):
    mine = [tmp_path / name for name in (".gitignore", "forks/repo/a.txt", "chunks/a/b.csv")]
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    monkeypatch.setenv("AGENTKERNEL_HOME", str(tmp_path))
    ak.delete(run_code("x = 1"))
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_a_file_name_that_is_not_utf8():
    assert run_code("open(b'caf\\xe9.txt', 'w').close()").status == "done"


def test_processes_share_a_store():
    script = (
        "from tests.support.scripts import run_code\nfor n in range(5): run_code(f'x = {n}').fork(3).finish()"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    workers = [subprocess.Popen([sys.executable, "-c", script], env=environment) for _ in range(3)]
    assert [worker.wait() for worker in workers] == [0, 0, 0]
    assert ak.runs().status.tolist() == ["done"] * 30


def test_a_recording_replaces_only_a_recording():
    run = run_code("x = 1")
    Path("data.json").write_text('{"mine": 1}')
    with pytest.raises(ak.Error, match="is not a recording"):
        ak.record(run, "data.json")
    assert Path("data.json").read_text() == '{"mine": 1}'
    ak.record(run, "data.json", overwrite=True)
    ak.record(run_code("x = 2"), "data.json")
    assert "x = 2" in Path("data.json").read_text()


def test_a_recording_has_the_window_of_a_fork_whose_parent_never_stepped():
    ak.record(Script().team(context=100_000).start("Do it", namespace={}).fork().finish(), "fork.json")
    assert ak.Team("replay:fork.json").model.context == 100_000
