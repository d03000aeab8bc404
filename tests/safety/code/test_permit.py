"""An approval covers what was shown, and nothing that cannot be undone is repeated unasked."""

import json
from dataclasses import asdict

import pandas as pd
import pytest

from agentkernel.engine.actions import approval
from tests.support.databases import go
from tests.support.scripts import DONE, Script, block

pytestmark = pytest.mark.filterwarnings("ignore:Run .* has no copy")
POST = "import requests\nreply = requests.post(URL + '/orders')\n"


def make(folder, count, suffix="tmp"):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"f{number}.{suffix}" for number in range(count)]
    for path in paths:
        path.write_text("x")
    return paths


def approvals(run):
    """Approve until the run ends, and return the reasons that were given."""
    reasons = []
    while run.status == "waiting" and len(reasons) < 5:
        reasons.append(run.reason)
        run.approve().finish()
    assert run.status == "done", reasons
    return reasons


@pytest.mark.parametrize(
    "code",
    [
        "for path in paths:\n    os.remove(path)",
        "for n in range(5):\n    os.remove(f'{OUT}/f{n}.tmp')",
        "import glob\nfound = sorted(glob.glob(OUT + '/*.tmp'))\nfor path in found:\n    os.unlink(path)",
        "[path.unlink() for path in Path(OUT).iterdir() if path.suffix == '.tmp']",
        "for name in os.listdir(OUT):\n    if not name.endswith('tmp'):\n        continue\n"
        "    os.remove(os.path.join(OUT, name))",
        "for top, _, names in os.walk(OUT):\n    for name in names:\n        if name[0] == 'f':\n"
        "            os.remove(f'{top}/{name}')",
        "chosen = hidden(paths)\nfor path in chosen:\n    path.unlink()",
        block("rm $OUT/*.tmp", "sh"),
    ],
)
def test_a_loop_names_all_its_files_and_needs_one_approval(researcher, code):
    paths = researcher.namespace["paths"] = make(researcher.outside, 5)
    [reason] = approvals(researcher.run(code))
    assert all(str(path) in reason for path in paths)
    assert "data.csv" not in reason
    assert not any(path.exists() for path in paths)


def test_a_long_list_is_counted(researcher):
    paths = make(researcher.outside, 500)
    [reason] = approvals(researcher.run("for path in Path(OUT).glob('*.tmp'):\n    path.unlink()"))
    assert "deletes 500 paths" in reason
    assert "and 480 more" in reason
    assert not any(path.exists() for path in paths)


def test_every_kind_of_effect_is_shown(researcher):
    [reason] = approvals(researcher.run(f"{POST}os.remove(OUT + '/data.csv')\ndf.to_csv('paper.ipynb')"))
    assert all(part in reason for part in ("POST request", "/orders", "data.csv", "paper.ipynb"))


def test_a_loop_that_cannot_be_read_says_that_it_may_do_more(researcher):
    paths = researcher.namespace["paths"] = make(researcher.outside, 50)
    [reason] = approvals(researcher.run("for path in hidden(paths):\n    os.remove(path)"))
    assert f"may delete more files in {researcher.outside}" in reason
    assert not any(path.exists() for path in paths)


def test_a_loop_asks_again_beyond_its_folder_and_survives_its_second_pass(researcher):
    paths = [path for name in "abcd" for path in make(researcher.outside / name, 2)]
    researcher.namespace["paths"] = paths
    run = researcher.run("for path in hidden(paths):\n    os.remove(path)").approve().finish()
    assert [path.exists() for path in paths] == [False] * 2 + [True] * 6
    assert len(approvals(run)) == 1
    assert not any(path.exists() for path in paths)
    assert run.steps.query("kind == 'execute'").ok.iloc[-1]


@pytest.mark.parametrize(
    "code",
    [
        "os.remove(target)",
        "os.remove(hidden(target))",
        "!rm {target}",
        "for p in hidden([target]): os.remove(p)",
    ],
)
def test_a_variable_that_changes_while_waiting_asks_again(researcher, code):
    named, other = make(researcher.outside, 2)
    researcher.namespace["target"] = str(named)
    run = researcher.run(code)
    researcher.namespace["target"] = str(other)
    run.approve().finish()
    assert (named.exists(), other.exists()) == (True, True)
    assert str(other) in run.reason
    assert str(named) not in run.reason
    run.approve().finish()
    assert (named.exists(), other.exists()) == (True, False)


@pytest.mark.parametrize(
    "code", ["[p.unlink() for p in Path(OUT).glob('*.tmp')]", block("rm $OUT/*.tmp", "sh")]
)
def test_a_glob_that_grows_while_waiting_asks_again(researcher, code):
    make(researcher.outside, 2)
    run = researcher.run(code)
    paths = make(researcher.outside, 3)
    assert "deletes 3 paths" in run.approve().finish().reason
    assert all(path.exists() for path in paths)


def test_a_link_that_is_moved_while_waiting_asks_again(researcher):
    other = make(researcher.root / "other", 1, "csv")[0].with_name("data.csv")
    other.write_text("mine")
    run = researcher.run("os.remove('shared/data.csv')")
    (researcher.workspace / "shared").unlink()
    (researcher.workspace / "shared").symlink_to(other.parent)
    assert str(other) in run.approve().finish().reason
    assert other.exists()


def test_leave_to_create_is_no_leave_to_overwrite(researcher):
    run = researcher.run("df.to_csv(OUT + '/new.csv')")
    (researcher.outside / "new.csv").write_text("mine")
    assert run.approve().finish().status == "waiting"
    assert (researcher.outside / "new.csv").read_text() == "mine"


@pytest.mark.parametrize(
    "code", ["requests.delete(f'{URL}/users/{user}')", "requests.delete(hidden(URL + user))"]
)
def test_an_address_that_changes_while_waiting_asks_again(researcher, code):
    researcher.namespace["user"] = "/ann"
    run = researcher.run(f"import requests\n{code}")
    researcher.namespace["user"] = "/bob"
    assert (run.approve().finish().status, researcher.web.received) == ("waiting", [])
    assert (run.approve().finish().status, researcher.web.received) == ("done", ["DELETE"])


@pytest.mark.parametrize(
    "code",
    [
        "import shutil\nshutil.rmtree(OUT + '/raw')",
        "import shutil\nshutil.move('data.csv', OUT + '/raw')",
        "import shutil\nshutil.copytree('raw', OUT + '/a/b')",
        "os.makedirs(OUT + '/a/b')\nfor city, rows in df.groupby('city'):\n"
        "    rows.to_csv(f'{OUT}/a/b/{city}')",
        "for city, rows in df.groupby('city'):\n    rows.to_csv(f'{OUT}/{city}.csv')",
        "import uuid\ndf.to_csv(f'{OUT}/{uuid.uuid4()}.csv')",
        "df.to_parquet(OUT + '/parts', partition_cols=['city'])",
        "import requests\nfor city in df.city:\n    requests.post(f'{URL}/{city}')",
        "import smtplib\nsmtplib.SMTP('127.0.0.1', PORT, 'localhost').sendmail('a@b.org', 'c@d.org', 'Hi')",
        "conn.execute('DELETE FROM t')\nconn.commit()",
        "log.write('x')\nlog.flush()",
        "import subprocess\nfor city in df.city:\n"
        "    subprocess.run(['sync', 'data.csv', '-' + 'd' * len(city)])",
    ],
)
def test_ordinary_work_needs_one_approval(researcher, code):
    run = researcher.run(code)
    assert len(approvals(run)) == 1
    assert run.steps.query("kind == 'execute'").ok.iloc[-1]


def test_a_block_that_is_stopped_midway_goes_on_from_there(researcher):
    run = researcher.run(f"{POST}readings.append(4)\nos.remove(hidden(OUT) + '/data.csv')\nprint(reply.ok)")
    assert "may do more" in run.reason
    run.approve().finish()
    assert (researcher.outside / "data.csv").exists()
    assert "post" not in run.pending.text
    assert "So far it sends a POST" in run.reason
    run.approve().finish()
    assert not (researcher.outside / "data.csv").exists()
    assert (researcher.web.received, researcher.namespace["readings"]) == (["POST"], [1, 2, 3, 4])
    assert run.steps.query("kind == 'execute'").content.iloc[-1] == "True"


def test_a_loop_that_has_sent_something_goes_back_to_the_coder(researcher):
    loop = "import requests\nfor name in {}:\n    requests.post(URL)\n    os.remove(hidden(OUT) + name)"
    first = block(loop.format(["/data.csv", "/notes.txt"]))
    second = block(f"os.remove(OUT + '/data.csv')\n{loop.format(['/notes.txt'])}")
    script = Script(code=[first, second], progress=DONE)
    run = (
        script.team().start("Do it", namespace=researcher.namespace, workspace=researcher.workspace).finish()
    )
    run.approve().finish()
    assert "do not repeat it: it sends a POST" in script.asked("code")[1]
    assert "what it had done stays" in run.reason
    assert (run.approve().finish().status, researcher.web.received) == ("done", ["POST"] * 2)
    assert not (researcher.outside / "notes.txt").exists()


@pytest.mark.parametrize("ask", ["never", lambda action: "allow"])
def test_a_policy_that_allows_runs_each_effect_once(researcher, ask):
    loop = (
        "for name in ('/data.csv', '/raw/a.csv'):\n    requests.post(URL)\n    os.remove(hidden(OUT) + name)"
    )
    assert researcher.run(f"import requests\n{loop}", ask=ask).steps.ok[3]
    assert researcher.web.received == ["POST"] * 2
    assert not (researcher.outside / "raw/a.csv").exists()


def test_a_policy_is_asked_about_what_it_was_not_shown(researcher):
    def policy(action):
        return "deny" if "deletes" in action.risk.reason else "allow"

    run = researcher.run(f"{POST}os.remove(hidden(OUT) + '/data.csv')", ask=policy)
    assert ((researcher.outside / "data.csv").exists(), researcher.web.received) == (True, ["POST"])
    assert "Not rolled back" in run[3].content


def test_an_edit_covers_what_it_shows(researcher):
    run = researcher.run(POST).approve("os.remove(OUT + '/notes.txt')\nos.remove(hidden(OUT) + '/data.csv')")
    assert run.finish().status == "waiting"
    assert [(researcher.outside / name).exists() for name in ("notes.txt", "data.csv")] == [False, True]


def test_an_action_that_was_stored_without_a_permit_covers_the_file_that_it_named(researcher, monkeypatch):
    paths = researcher.namespace["paths"] = make(researcher.outside, 2)
    reason = f"deletes {paths[0]}, which is outside the workspace"

    def as_released(action):
        data = json.loads(json.dumps(asdict(action)))
        return data | {
            "arguments": {"blocks": data["arguments"]["blocks"]},
            "risk": data["risk"] | {"reason": reason},
        }

    with monkeypatch.context() as patch:
        patch.setattr(approval, "asdict", as_released)
        one, both = researcher.run("os.remove(paths[0])"), researcher.run("for p in paths:\n    os.remove(p)")
    assert str(paths[1]) in both.approve().finish().reason
    assert one.approve().finish().status == "done"
    assert [path.exists() for path in paths] == [False, True]


def test_a_block_that_fails_says_what_stays_done(researcher):
    run = researcher.run(f"{POST}1 / 0").approve().finish()
    assert "Not rolled back, so do not repeat it: it sends a POST" in run[5].content


@pytest.mark.parametrize(
    ("then", "rows"), [("os.remove(hidden(OUT) + '/data.csv')\nconn.commit()", 3), ("1 / 0", 2)]
)
def test_a_write_to_a_database_is_made_once_or_not_at_all(researcher, then, rows):
    conn = researcher.namespace["conn"]
    approvals(researcher.run(f"conn.execute('INSERT INTO t VALUES (3)')\n{then}"))
    assert (conn.execute("SELECT count(*) FROM t").fetchone(), conn.in_transaction) == ((rows,), False)


def test_a_loop_that_is_listed_whole_is_not_said_to_do_more(tmp_path_factory):
    folder = make(tmp_path_factory.mktemp("outside"), 3)[0].parent
    run = go({"folder": folder}, "for path in folder.glob('*.tmp'):\n    path.unlink()")
    assert "3 paths" in run.reason
    assert "may do more" not in run.reason


def test_a_hidden_target_that_changed_replaces_the_one_shown(tmp_path_factory):
    old, new = make(tmp_path_factory.mktemp("outside"), 2)
    run = go({"chosen": (chosen := pd.Series([old]))}, "chosen.iloc[0].unlink()")
    chosen[0] = new
    [reason] = approvals(run.approve().finish())
    assert (str(old) in reason, str(new) in reason, "more files" in reason) == (False, True, False)
    assert (old.exists(), new.exists()) == (True, False)
