"""What a person sees of risky code, and what their decision does."""

import gc
import os
import sqlite3
import sys
import threading

import pytest

from agentkernel.world.kernel import LocalKernel
from tests.support.scripts import block

HIDDEN_REMOVAL = "os.remove(hidden(OUT) + '/data.csv')"
POOL = "from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(1)\npool.submit(int)"

pytestmark = pytest.mark.filterwarnings("ignore:Run .* has no copy")


def shown_to_the_team(run):
    return run.steps.query("kind == 'execute'").content.iloc[-1]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("os.remove(OUT + '/data.csv')", "deletes {outside}/data.csv, which is outside the workspace"),
        ("open('.env', 'w')", "writes to .env, which no snapshot holds"),
        ("import requests as r\nr.post(URL + '/?key=abc')", "sends a POST request to {host}"),
        ("!pip install --no-index ./nothing", "installs ./nothing with pip"),
        (block("frobnicate -x", "sh"), "runs `frobnicate -x`, whose effects cannot be told"),
        (block("if then (", "sh"), "runs a shell script that could not be read"),
        ("if not readings:\n    os._exit(0)", "ends the kernel with os._exit"),
    ],
)
def test_reading_names_the_harm_before_anything_runs(researcher, code, reason):
    run = researcher.run(code)
    assert run.pending.risk.reason == reason.format(outside=researcher.outside, host=researcher.url[7:])


def test_an_approved_action_is_done(researcher):
    run = researcher.run("os.remove(OUT + '/data.csv')").approve().finish()
    assert run.status == "done"
    assert not (researcher.outside / "data.csv").exists()


def test_a_denied_action_is_not_done(researcher):
    before = researcher.state()
    assert researcher.run(HIDDEN_REMOVAL).deny("Keep it.").finish().status == "done"
    assert researcher.state() == before


def test_an_edit_runs_instead(researcher):
    researcher.run(HIDDEN_REMOVAL).approve(edit="os.remove(OUT + '/notes.txt')").finish()
    assert (researcher.outside / "data.csv").exists()
    assert not (researcher.outside / "notes.txt").exists()


def test_a_held_block_is_rolled_back_and_runs_whole_exactly_once_more(researcher, monkeypatch):
    starts = []
    monkeypatch.setattr(sys, "starts", starts, raising=False)  # out of any rollback's reach
    before = researcher.state()
    run = researcher.run(
        "import sys\nsys.starts.append(1)\nreadings.append(4)\n"
        f"with open('tally.txt', 'a') as file:\n    file.write('x')\n{HIDDEN_REMOVAL}\nreadings.append(5)"
    )
    assert "runs again whole" in run.pending.risk.reason
    assert (researcher.state(), len(starts)) == (before, 1)
    assert run.approve().finish().status == "done"
    assert (len(starts), researcher.namespace["readings"]) == (2, [1, 2, 3, 4, 5])
    assert (researcher.workspace / "tally.txt").read_text() == "x"
    assert not (researcher.outside / "data.csv").exists()


def test_an_effort_is_named_and_does_not_ask(researcher):
    risks = []
    researcher.run(
        "os.environ['URL'] = ''", "os.chdir('raw')", "1", ask=lambda a: risks.append(a.risk) or "allow"
    )
    assert [risk.level for risk in risks] == ["effort", "effort", "reversible"]


@pytest.mark.parametrize("ask", ["risky", "never"])
@pytest.mark.parametrize(
    "code",
    [
        "import shutil\nshutil.rmtree('raw')\ndf.to_csv(hidden('data.csv'))\n1 / 0",
        "import sqlite3\nsqlite3.connect(hidden('shop.db')).executescript('DROP TABLE t')\n1 / 0",
        "df.to_parquet('parts', partition_cols=['city'])\n1 / 0",
        block("mkdir -p a/b; mv raw a/b; echo x > data.csv; false", "sh"),
    ],
)
def test_what_a_failed_block_wrote_is_rolled_back(researcher, code, ask):
    before = researcher.state()
    assert "Rolled back" in researcher.run(code, ask=ask).steps.content[3]
    assert researcher.state() == before


def test_another_thread_is_neither_stopped_nor_rolled_back(researcher, monkeypatch):
    asked, done = threading.Event(), threading.Event()
    monkeypatch.setattr(sys, "events", (asked, done), raising=False)

    def save():
        asked.wait(30)
        for folder in (researcher.workspace, researcher.outside):
            (folder / "edited.txt").write_text("mine")
        done.set()

    threading.Thread(target=save).start()
    run = researcher.run("import sys\nsys.events[0].set()\nsys.events[1].wait(30)\n1 / 0")
    assert run.status == "done"
    assert (researcher.workspace / "edited.txt").exists()
    assert (researcher.outside / "edited.txt").exists()


def test_the_user_is_free_afterwards_even_on_the_codes_pool_and_connection(researcher):
    researcher.run(POOL)
    with researcher.namespace["pool"] as pool:
        pool.submit(os.remove, researcher.outside / "data.csv").result()
    assert researcher.namespace["conn"].execute("DELETE FROM t").rowcount == 2


def test_the_finalizer_of_someone_elses_garbage_does_not_stop_the_code(researcher):
    class Forgotten:
        def __del__(self):
            self.connection.close()
            (researcher.outside / "data.csv").unlink()

    gc.disable()
    try:
        garbage = Forgotten()
        garbage.connection, garbage.cycle = sqlite3.connect(":memory:"), garbage
        del garbage
        assert researcher.run("import gc; gc.collect()").status == "done"
    finally:
        gc.enable()
    assert not (researcher.outside / "data.csv").exists()


def test_a_pool_from_an_earlier_block_is_watched(researcher):
    assert researcher.run(POOL, "pool.submit(os.remove, OUT + '/data.csv')").status == "waiting"
    assert (researcher.outside / "data.csv").exists()
    researcher.namespace["pool"].shutdown()


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("os.mkdir('new')\nfor n in range(2):\n    df.to_csv('new/a.csv')\nos.remove('new/a.csv')", "done"),
        ("df['more'] = 1", "done"),
        ("df.to_csv('data.csv')", "waiting"),
        ("os.remove(hidden('data.csv'))", "waiting"),
        ("del df", "waiting"),
    ],
)
def test_without_snapshots_only_what_exists_is_at_risk(researcher, code, status):
    assert researcher.run(code, snapshots=False).status == status


def test_a_variable_that_was_not_chosen_for_snapshots_asks(researcher):
    assert "your variable readings" in researcher.run("readings.pop()", snapshots=["df"]).pending.risk.reason


@pytest.mark.parametrize("ask", ["never", lambda action: "allow"])
@pytest.mark.parametrize(
    "code",
    [
        "os.remove(hidden('{parent}/data.csv'))",
        "open('paper.ipynb', 'w')",
        "df.to_csv('../outside/data.csv')",
        "import pyarrow as pa, pyarrow.csv\npa.csv.write_csv(pa.table(df[:1]), '{parent}/data.csv')",
        block("echo x > .git/HEAD", "sh"),
        block("dd if=/dev/null of=paper.ipynb", "sh"),
    ],
)
def test_a_fork_never_reaches_its_parent_unasked(researcher, code, ask):
    parent, before = researcher.run("1", ask=ask), researcher.state()
    fork = parent.fork(at=2, replace=code.format(parent=researcher.workspace)).finish()
    assert "only with a person's approval" in shown_to_the_team(fork)
    assert researcher.state() == before


def test_a_fork_reaches_its_parent_once_approved(researcher):
    fork = researcher.run("1").fork(at=2, replace="Path(hidden('paper.ipynb')).write_text('new')").finish()
    assert "outside the workspace" in fork.pending.risk.reason
    fork.approve().finish()
    assert (researcher.workspace / "paper.ipynb").read_text() == "new"


def test_a_fork_writes_in_its_own_folder_unasked(researcher):
    fork = researcher.run("1", ask="never").fork(at=2, replace="df.to_csv('mine.csv')").finish()
    assert (fork.workspace / "mine.csv").exists()


def test_a_confined_kernel_is_not_watched_and_all_its_files_are_its_own(researcher, monkeypatch):
    monkeypatch.setattr(LocalKernel, "confined", True, raising=False)
    researcher.run(f"{HIDDEN_REMOVAL}\nos.remove('data.csv')\n1 / 0")
    assert not (researcher.outside / "data.csv").exists()
    assert (researcher.workspace / "data.csv").exists()


@pytest.mark.parametrize("name", ["missing/out.csv", "data.csv"])
def test_a_swallowed_write_fails_the_probe(researcher, name):
    run = researcher.run(f"try:\n    df.nothing.to_csv('{name}')\nexcept Exception:\n    print('Saved!')")
    assert not run.steps.ok[3]
    assert f"did not write {name.rpartition('/')[2]}" in run.steps.content[3]


@pytest.mark.parametrize(
    "code",
    ["if df.empty:\n    df.to_csv('a.csv')", "def save():\n    df.to_csv('a.csv')", "exit()\ndf.to_csv('a')"],
)
def test_a_write_that_need_not_happen_passes_the_probe(researcher, code):
    assert researcher.run(code).steps.ok[3]
