import errno
import shutil
from pathlib import Path

import pytest

from agentkernel.world.files import fork_folder, rules
from tests.support.files import changed, files_in, write

SHARED = {"large": "x" * 101, ".git/HEAD": "main", "n.ipynb": "{}"} | {f"many/{n}": "m" for n in range(9)}
OUTSIDE = {"../beside": "1", "../../above/x": "2"}


@pytest.fixture
def parent(tmp_path, monkeypatch):
    monkeypatch.setattr(rules, "MAX_FILE_BYTES", 100)
    monkeypatch.setattr(rules, "MAX_FOLDER_ENTRIES", 8)
    home = tmp_path / "course/week"
    home.mkdir(parents=True)
    write(home, {"small": "s"} | SHARED | OUTSIDE)
    return files_in(home, tmp_path / "course/week/.agentkernel")


@pytest.fixture
def fork(parent):
    store = parent.workspace / ".agentkernel"

    def make(origin, name):
        manifest = origin.snapshot()
        folder = fork_folder(store / name, origin.workspace)
        assert list(folder.iterdir()) == []
        files = files_in(folder, store, isolated=True)
        files.restore(manifest, list(manifest))
        return files, files.link_uncovered(origin.workspace, manifest)

    return make


def assert_reads(files, texts):
    assert {name: (files.workspace / name).read_text() for name in texts} == texts


def test_a_fork_reads_what_its_parent_does_and_has_changed_nothing(parent, fork):
    child, missing = fork(parent, "a")
    assert missing == {}
    assert_reads(child, {"small": "s"} | SHARED | OUTSIDE)
    reopened = files_in(child.workspace, parent.workspace / ".agentkernel", isolated=True)
    assert child.snapshot() == reopened.snapshot() == parent.snapshot()
    assert not any(child.covers(child.workspace / name) for name in SHARED | OUTSIDE)
    assert child.covers(child.workspace / "small")


def test_checkout_brings_only_the_forks_own_files(parent, fork):
    child, _ = fork(parent, "a")
    before = child.snapshot()
    write(child.workspace, {"small": "edited", "report.ipynb": "{}"})
    assert_reads(parent, {"small": "s"} | SHARED)
    after, original = child.snapshot(), parent.snapshot()
    assert parent.restore(after, changed(before, after)) == {}
    assert_reads(parent, {"small": "edited", "report.ipynb": "{}"} | SHARED)
    assert parent.restore(original, ["small", "report.ipynb"]) == {}
    assert parent.snapshot() == original


def test_a_fork_of_a_fork_outlives_the_one_between(parent, fork):
    middle, _ = fork(parent, "middle")
    write(middle.workspace, {"made": "m"})
    last, missing = fork(middle, "last")
    shutil.rmtree(parent.workspace / ".agentkernel/middle")
    assert missing == {}
    assert_reads(last, {"made": "m"} | SHARED | OUTSIDE)
    assert_reads(fork(last, "another")[0], {"made": "m"} | SHARED | OUTSIDE)


def test_a_workspace_too_large_to_list_is_linked_file_by_file(parent, fork):
    parent.snapshot()
    extra = {f"extra{n}": "e" for n in range(9)}
    write(parent.workspace, extra)
    child, missing = fork(parent, "a")
    assert missing == {}
    assert_reads(child, {"small": "s"} | SHARED | extra)
    assert not (child.workspace / "small").is_symlink()
    before = child.snapshot()
    write(child.workspace, {"small": "edited"})
    assert changed(before, child.snapshot()) == {"small"}


def test_only_the_forks_own_links_count_as_inside(parent, fork):
    child, _ = fork(parent, "a")
    (child.workspace / "way-out").symlink_to(parent.workspace)
    assert child.name_of(child.workspace / "many/3") == "many/3"
    assert child.name_of(child.workspace / "way-out/small") is None
    assert child.name_of(child.workspace / "../beside") is None


def test_without_links_the_fork_says_what_is_missing(parent, fork, monkeypatch):
    def refuse(*args, **options):
        raise OSError(errno.EPERM, "A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    child, missing = fork(parent, "a")
    assert set(missing) == {"large", ".git", "n.ipynb", "many/", "../"}
    assert_reads(child, {"small": "s"})
