"""The store's limit, and what it does on a small or a full disk."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import agentkernel as ak
from agentkernel.core.errors import StoreFull
from agentkernel.core.store import cleanup, database
from agentkernel.core.store.chunks import digest
from agentkernel.core.store.database import is_on_network
from agentkernel.core.store.store import Store
from tests.support.scripts import run_code

PRELUDE = """
import contextlib, os, shutil
from pathlib import Path
import pytest
import agentkernel as ak
from agentkernel.core.errors import StoreFull
from agentkernel.core.store.store import Store
from tests.support.scripts import run_code

def free():
    return shutil.disk_usage(".").free

def fill(leaving=0):
    with open("../filler", "ab", buffering=0) as file, contextlib.suppress(OSError):
        while not leaving or free() > leaving:
            file.write(b"x" * 4096)

os.mkdir("work")
os.chdir("work")
"""


def pieces(count):
    return {digest(data): data for data in (os.urandom(1_000_000) for _ in range(count))}


@pytest.fixture
def on_small_disk(tmp_path):
    """Runs code in a process whose folder is on a disk of 32 MB."""
    box = ["bwrap", "--dev-bind", "/", "/", "--size", str(32 << 20), "--tmpfs", tmp_path, "--chdir", tmp_path]
    if not shutil.which("bwrap") or subprocess.run([*box, "true"], check=False).returncode:
        pytest.skip("needs bubblewrap")

    def run(code):
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
        command = [*box, sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr

    return run


def test_a_value_over_the_limit_leaves_nothing_and_smaller_ones_still_fit(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTKERNEL_STORE_LIMIT", "5 MB")
    store, large = Store(tmp_path), pieces(6)
    for _ in range(2):
        with pytest.raises(StoreFull, match=r"limit is 5 MB\. Raise AGENTKERNEL_STORE_LIMIT"):
            store.chunks.put_all(large)
    assert cleanup.size(store) < 100_000
    store.chunks.put_all(kept := pieces(4))
    assert not store.chunks.has_room(1_000_000)
    data = next(iter(kept.values()))
    for fits in (data, data[1:], b"small"):  # it is there already; it is a delta; it is small
        assert store.chunks.get(store.chunks.put(fits)) == fits
    assert store.chunks.put(os.urandom(2_000_000), essential=True)
    monkeypatch.setenv("AGENTKERNEL_STORE_LIMIT", "0.02gb")
    store.chunks.put_all(large)


def test_forks_count_and_the_users_files_in_the_home_do_not(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTKERNEL_STORE_LIMIT", "5MB")
    monkeypatch.setenv("AGENTKERNEL_HOME", str(tmp_path))
    (tmp_path / "mine").write_bytes(bytes(9_000_000))
    fork = run_code("pass").fork()
    assert Store(tmp_path).chunks.has_room(2_000_000)
    (fork.workspace / "made").write_bytes(bytes(4_000_000))
    assert not Store(tmp_path).chunks.has_room(2_000_000)


def test_a_limit_that_is_no_size_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTKERNEL_STORE_LIMIT", "plenty")
    with pytest.raises(ak.Error, match="such as 500MB"):
        Store(tmp_path).chunks.put(b"x")


def test_values_leave_room_on_the_disk(on_small_disk):
    on_small_disk("""
        chunks = Store(Path("store").resolve()).chunks
        for size, left in [(1 << 20, 4 << 20), (30_000, 1_800_000)]:
            with pytest.raises(StoreFull, match="MB free"):
                while True:
                    chunks.put(os.urandom(size))
            assert left <= free() < left + 1_200_000, free()
        chunks.put(os.urandom(100_000), essential=True)
    """)


def test_a_run_stops_before_its_steps_fill_the_disk_and_goes_on_later(on_small_disk):
    on_small_disk("""
        run = run_code("x = 1")
        fill(leaving=900_000)
        with pytest.raises(StoreFull, match="Free some space"):
            run.say("Again").finish()
        os.remove("../filler")
        assert run.say("Again").finish().status == "done"
    """)


@pytest.mark.parametrize("is_open", [True, False])
def test_runs_are_listed_collected_and_deleted_on_a_full_disk(on_small_disk, is_open):
    on_small_disk(f"""
        import gc
        from agentkernel.core.store import store
        kept = run_code("x = 1").id
        small = {{f"v{{n}}": os.urandom(50_000) for n in range(200)}}  # rows of the database, not files
        gone = run_code("pass", namespace=small).id
        if not {is_open}:
            run_code("pass", workspace=os.environ["XDG_CONFIG_HOME"])  # so that ak.last() lets go
            gc.collect()
            assert not os.path.exists(".agentkernel/store.db-shm")
        fill()
        assert list(ak.runs().id) == [kept, gone]
        ak.collect()
        ak.delete(gone)
        assert free() > 9_000_000, free()
        assert ak.load(kept).namespace["x"] == 1
        assert os.path.exists(".agentkernel/store.reserve")
    """)


def test_an_old_store_with_no_reserve_is_read_and_cleared_on_a_full_disk(on_small_disk):
    on_small_disk(f"""
        shutil.unpack_archive({str(Path(__file__).parents[1] / "compatibility/format-1.zip")!r})
        fill()
        runs = ak.runs().set_index("name").id
        assert ak.load(runs["everything"]).status == "done"
        with pytest.raises(StoreFull):
            run_code("pass")
        ak.delete([runs["everything"], runs["fork"]])
        assert len(ak.runs()) == len(runs) - 2
        assert ak.load(runs["workday"], trust=True).completion == 1
    """)


def test_undo_works_on_a_full_disk(on_small_disk):
    on_small_disk("""
        import numpy as np
        Path("notes.txt").write_text("mine")
        first = np.random.rand(500_000)
        values = {"data": first.copy()}
        run = run_code("data *= 2; open('notes.txt', 'a').write('!')", namespace=values)
        fill()
        run.undo()
        assert (values["data"] == first).all() and Path("notes.txt").read_text() == "mine"
    """)


@pytest.mark.parametrize(
    ("folder", "expected"),
    [("/home/me/store", True), ("/home/me/scratch/store", False), ("/homework", False), ("/far/store", True)],
)
def test_network_file_systems_are_recognised(folder, expected):
    kinds = {"/": "ext4", "/home": "nfs4", "/home/me/scratch": "xfs", "/far": "fuse.sshfs"}
    mounts = [SimpleNamespace(mountpoint=point, fstype=kind, opts="rw") for point, kind in kinds.items()]
    assert is_on_network(Path(folder), mounts) == expected


@pytest.mark.parametrize("existed", [True, False])
def test_a_store_on_a_network_has_no_write_ahead_log(monkeypatch, existed):
    if existed:
        shutil.unpack_archive(Path(__file__).parents[1] / "compatibility/format-1.zip")
    every_kind = {mount.fstype for mount in psutil.disk_partitions(all=True)}
    monkeypatch.setattr(database, "_NETWORK_FILE_SYSTEMS", every_kind)
    run = run_code("x = 1")
    assert run.fork().namespace["x"] == 1
    assert [path.name for path in Path(".agentkernel").glob("store.db*")] == ["store.db"]
    ak.delete(run)


def test_a_run_goes_on_when_a_value_does_not_fit_and_can_be_undone(monkeypatch):
    monkeypatch.setenv("AGENTKERNEL_STORE_LIMIT", "5MB")
    values = {"data": (first := os.urandom(3_000_000))}
    run = run_code("data = data[::-1]", namespace=values)
    assert run.status == "done"
    assert values["data"] != first
    assert ak.store_size() < 3_500_000
    run.undo()
    assert values["data"] == first
