import errno
import json
import os
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from agentkernel.core import secrets
from agentkernel.core.errors import StoreError, UsageError
from agentkernel.core.parts import Entry
from agentkernel.world.files import Files, rules
from tests.support.files import changed, files_in, on_disk, write


@pytest.fixture
def home(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def files(home):
    return files_in(home)


def undo(files, before):
    return files.restore(before, changed(before, files.snapshot()))


def test_random_edits_are_undone_exactly(home, files):
    rng = random.Random(0)
    history = []
    for _ in range(120):
        path = home.joinpath(*rng.choices("abc", k=rng.randint(1, 3)))
        if path.parent.resolve() == path.parent and not any(p.is_file() for p in path.parents):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
            kind = rng.choice(["file", "file", "folder", "link", "nothing"])
            if kind == "file":
                path.write_bytes(rng.randbytes(rng.choice([0, 5, 5, 70_000])))
                path.chmod(rng.choice([0o644, 0o755, 0o400]))
            elif kind == "folder":
                path.mkdir(rng.choice([0o755, 0o700]))
            elif kind == "link":
                path.symlink_to("../nowhere")
        history.append((files.snapshot(), on_disk(home)))
    for manifest, expected in rng.sample(history, 40):
        assert undo(files, manifest) == {}
        assert on_disk(home) == expected


def test_the_digest_follows_content_and_mode_but_not_time(home, files):
    write(home, {"a": "1", "b": "1", "c": "1"})
    before = files.snapshot()
    status = (home / "a").stat()
    (home / "a").write_text("2")
    os.utime(home / "a", ns=(status.st_atime_ns, status.st_mtime_ns))
    os.utime(home / "b", (1, 1))
    (home / "c").chmod(0o700)
    assert changed(before, files.snapshot()) == {"a", "c"}
    assert all(json.loads(json.dumps(e.detail)) == e.detail for e in before.values())


def test_writes_within_one_clock_tick_are_seen(home, files):
    digests = set()
    for number in range(100, 300):
        (home / "a").write_text(str(number))
        digests.add(files.snapshot()["a"].digest)
    assert len(digests) == 200


def test_tools_folders_and_environments_are_left_alone(home, files):
    tools = [".git/HEAD", "a/__pycache__/x.pyc", "node_modules/x", ".ipynb_checkpoints/x", "env/lib/x.py"]
    write(home, dict.fromkeys([*tools, "env/pyvenv.cfg"], "old"))
    before = files.snapshot()
    write(home, dict.fromkeys([*tools, "env/new"], "new"))
    (home / "env/pyvenv.cfg").unlink()
    assert set(before) == {"a/", "env/"}
    assert changed(before, files.snapshot()) == set()
    assert set(files.restore(before, tools)) == set(tools)
    assert all((home / name).read_text() == "new" for name in tools)


def test_a_store_with_another_name_is_left_alone(home):
    files = files_in(home, home / "my/store")
    assert set(files.snapshot()) == {"my/"}
    assert not files.covers(home / "my/store/store.db")
    assert not files.covers(home / "my")
    with pytest.raises(UsageError, match="AGENTKERNEL_HOME"):
        files_in(home, home)


def test_a_home_folders_settings_are_left_alone(home, files, monkeypatch):
    monkeypatch.setenv("HOME", str(home))
    write(home, {".cache/x": "1", "thesis.tex": "1"})
    assert [name for name, entry in files.snapshot().items() if not entry.problem] == ["thesis.tex"]


def test_only_notebooks_that_an_action_made_and_nobody_opened_are_covered(home, files):
    write(home, {"open.ipynb": "1"})
    files.snapshot()
    write(home, {"users.ipynb": "1"})
    before = files.snapshot()
    with files.active():
        write(home, dict.fromkeys(["open.ipynb", "users.ipynb", "made.ipynb", "Untitled.ipynb"], "saved"))
        write(home, {".ipynb_checkpoints/Untitled-checkpoint.ipynb": "", ".~open.ipynb": ""})
    assert changed(before, files.snapshot()) == {"made.ipynb", "Untitled.ipynb"}
    assert set(undo(files, before)) == {"Untitled.ipynb"}
    assert not (home / "made.ipynb").exists()
    assert (home / "open.ipynb").read_text() == "saved"


def test_what_is_left_out_is_named_and_gives_way_only_to_what_was_there(home, files, monkeypatch):
    monkeypatch.setattr(rules, "MAX_FILE_BYTES", 100)
    monkeypatch.setattr(secrets, "_keys", {"a-key-that-is-known"})
    content = {
        "large": "x" * 101,
        "config.py": "KEY = 'a-key-that-is-known'",
        ".env.local": "A=1",
        "server.pem": "-----BEGIN RSA PRIVATE KEY-----",
    }
    write(home, dict.fromkeys(content, "") | {".env.example": ""})
    before = files.snapshot()
    write(home, content)
    os.mkfifo(home / "pipe")
    after = files.snapshot()
    assert {name for name, entry in after.items() if entry.problem and not entry.chunks} == {*content, "pipe"}
    assert set(undo(files, before)) == {".env.local", "pipe"}
    assert {name: (home / name).read_text() for name in content} == dict.fromkeys(content, "") | {
        ".env.local": "A=1"
    }


def test_the_total_favours_shallow_files_and_is_stable(home, files, monkeypatch):
    monkeypatch.setattr(rules, "MAX_TOTAL_BYTES", 25)
    write(home, {"z": "x" * 10, "a/1": "y" * 10, "a/b/2": "z" * 10})
    before = files.snapshot()
    assert [name for name, entry in before.items() if entry.problem] == ["a/b/2"]
    write(home, {"new": "n" * 10})
    assert changed(before, files.snapshot()) == {"new"}
    (home / "z").unlink()
    (home / "a/b/2").rename(home / "moved")
    assert set(undo(files, before)) == {"new", "moved", "a/b/2"}
    assert (home / "moved").exists()


def test_a_file_that_was_not_covered_never_looks_created(home, files, monkeypatch):
    monkeypatch.setattr(rules, "MAX_FOLDER_ENTRIES", 5)
    write(home, {f"many/{n}": "x" for n in range(6)})
    before = files.snapshot()
    assert "more than 5" in before["many/"].problem
    (home / "many/0").unlink()
    assert changed(before, files.snapshot()) <= {"many/"}
    (home / "many").rename(home / "renamed")
    assert changed(before, files.snapshot()) == {"many/", "renamed/"}
    (home / "renamed").rename(home / "many")
    undo(files_in(home), before)  # a new process does list the folder
    assert len(list((home / "many").iterdir())) == 5


def test_covered_files_stay_covered_when_their_folder_overflows(home, files, monkeypatch):
    monkeypatch.setattr(rules, "MAX_FOLDER_ENTRIES", 5)
    write(home, {"data.csv": "old", "other": "same"})
    before = files.snapshot()
    write(home, {str(n): "x" for n in range(9)} | {"data.csv": "new"})
    assert changed(before, files.snapshot()) == {"./", "data.csv"}
    assert files.covers(home / "data.csv")
    assert not files.covers(home / "1")
    assert set(undo(files, before)) == {"./"}
    assert (home / "data.csv").read_text() == "old"


def test_a_large_tree_is_not_crawled(home, files, monkeypatch):
    monkeypatch.setattr(rules, "MAX_ENTRIES", 30)
    monkeypatch.setattr(rules, "MAX_DEPTH", 2)
    write(home, {f"d{i}/{j}": "x" for i in range(9) for j in range(9)} | {"top": "x", "a/b/c/d": "x"})
    manifest = files.snapshot()
    assert len(manifest) <= 31
    assert not manifest["top"].problem
    assert "first 30" in manifest["d8/"].problem
    assert files.snapshot() == manifest


def test_covers(home, files, tmp_path):
    write(home, {"ok/a": "", "ok/__pycache__/a": "", "repo/.git/HEAD": "", "keys/.env": "", "n.ipynb": ""})
    (home / "out").symlink_to(tmp_path)
    assert not files.covers(home / "ok/a")
    files.snapshot()
    for name in ["ok", "ok/a", "new", "new/deeper/file", "repo/new", "new.ipynb", "out/work/ok"]:
        assert files.covers(home / name), name
    for name in [
        ".",
        "..",
        "out/x",
        "repo",
        "repo/.git/x",
        "keys",
        "keys/.env",
        ".env",
        "n.ipynb",
        "d/" * 20,
    ]:
        assert not files.covers(home / name), name


def test_restore_never_follows_a_link(home, files, tmp_path):
    write(tmp_path, {"outside/x": "theirs", "work/a/x": "ours", "work/b": "ours"})
    before = files.snapshot()
    shutil.rmtree(home / "a")
    (home / "a").symlink_to(tmp_path / "outside")
    (home / "b").unlink()
    (home / "b").symlink_to(tmp_path / "outside/x")
    assert "now a link" in files.restore(before, ["a/x"])["a/x"]
    assert files.restore({}, ["a/x"]) == {}
    assert undo(files, before) == {}
    assert on_disk(tmp_path / "outside").keys() == {"x"}
    assert [(tmp_path / n).read_text() for n in ("outside/x", "work/a/x", "work/b")] == [
        "theirs",
        "ours",
        "ours",
    ]


@pytest.mark.parametrize("name", ["../x", "a/../../x", "/x", "", "a//b", "a\0"])
def test_names_that_escape_are_refused(files, name):
    with pytest.raises(StoreError, match="not a path inside"):
        files.restore({name: Entry("d", detail={"mode": 0o644})}, [name])


def test_a_folder_that_is_not_empty_stays(home, files):
    write(home, {"out/made": "1", "out/users": "2"})
    assert files.restore({}, ["out/", "out/made"]) == {"out/": "is not empty"}
    assert on_disk(home).keys() == {"out", "out/users"}


def test_a_missing_chunk_changes_nothing(home, files):
    write(home, {"a": "1", "b": "2"})
    before = dict(files.snapshot())
    before["b"] = replace(before["b"], chunks=("0" * 32,))
    write(home, {"a": "3", "b": "4", "c": "5"})
    expected = on_disk(home)
    with pytest.raises(StoreError, match="missing"):
        undo(files, before)
    assert on_disk(home) == expected


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("failing_call", range(5))
def test_a_failure_at_any_point_changes_nothing(home, files, monkeypatch, failure, failing_call):
    write(home, {"a": "1", "b": "long", "gone/b": "2", "gone/c": "2", "gone/d": "2"})
    before = files.snapshot()
    shutil.rmtree(home / "gone")
    write(home, {"a": "longer", "b": "3", "new/c": "5"})
    expected, calls, rename = on_disk(home), iter(range(99)), Path.rename

    def flaky(path, target):
        if next(calls) == failing_call:
            raise failure
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", flaky)
    with pytest.raises(StoreError if isinstance(failure, OSError) else KeyboardInterrupt):
        undo(files, before)
    assert on_disk(home) == expected


@pytest.mark.skipif(os.name == "nt" or os.geteuid() == 0, reason="permissions do not bind this user")
def test_permissions(home, files):
    write(home, {"a": "1", "locked/b": "2", "private": "3", "closed/c": "4"})
    (home / "private").chmod(0)
    (home / "closed").chmod(0)
    before = files.snapshot()
    assert {name for name, entry in before.items() if entry.problem} == {"private", "closed/"}
    (home / "closed").chmod(0o755)
    write(home, {"a": "5", "locked/b": "6"})
    (home / "locked").chmod(0o555)
    with pytest.raises(StoreError, match="locked/b cannot be restored: Permission denied"):
        undo(files, before)
    assert (home / "a").read_text() == "5"
    (home / "locked").chmod(0o755)
    assert set(undo(files, before)) == {"closed/"}
    assert [(home / name).read_text() for name in ("a", "locked/b", "closed/c")] == ["1", "2", "4"]


def test_active_lets_a_change_of_folder_stick_only_in_the_notebook(home, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with files.active():
        assert Path.cwd() == home
    assert Path.cwd() == tmp_path
    os.chdir(home)
    with Files(home, None, store=tmp_path / "store", isolated=True).active():
        os.chdir(tmp_path)
    assert Path.cwd() == home
    with files.active():
        os.chdir(tmp_path)
    assert Path.cwd() == tmp_path
