import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import agentkernel as ak
from tests.support.scripts import run_code

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return Path(path).stat().st_mode & 0o777


def open_to_others(folder):
    """What is open in a store, apart from the contents of forks."""
    paths = [*Path(folder).glob("*"), *Path(folder).glob("chunks/**/*")]
    return {str(path.relative_to(folder)) for path in paths if mode(path) & 0o077}


def test_a_new_store_is_private_and_files_keep_their_modes():
    Path("data.bin").write_bytes(os.urandom(100_000))
    run = run_code("open('data.bin', 'ab').write(b'!')")
    ak.Memory().add("Prices are in cents.")
    fork = run.fork()
    run.undo()
    assert (mode(".agentkernel"), open_to_others(".agentkernel")) == (0o700, set())
    assert mode("data.bin") == mode(fork.workspace / "data.bin") == 0o644


@pytest.mark.parametrize("use", [ak.runs, lambda: ak.Memory().df])
def test_an_old_store_is_closed_when_it_is_opened(use):
    shutil.unpack_archive(ROOT / "tests/compatibility/format-1.zip")
    assert {"store.db", "memory.db", "chunks"} <= open_to_others(".agentkernel")
    use()
    assert (mode(".agentkernel"), open_to_others(".agentkernel")) == (0o700, {".gitignore"})


def test_a_home_that_is_also_the_users_keeps_its_modes(tmp_path, monkeypatch):
    home = tmp_path / "home"
    (home / "forks/repo").mkdir(parents=True)
    (home / "notes.txt").write_text("mine")
    Path("salaries.csv").write_text("Ann,91234")
    monkeypatch.setenv("AGENTKERNEL_HOME", str(home))
    fork = run_code("import os; data = os.urandom(100_000)").fork()
    ak.Memory().add("Prices are in cents.")
    assert (mode(home), mode(home / "forks/repo")) == (0o755, 0o755)
    assert open_to_others(home) == {"forks", "notes.txt"}
    assert mode(home / fork.workspace.relative_to(home).parents[-4]) == 0o700


@pytest.mark.parametrize("version", [1, 2])
def test_a_store_on_a_read_only_disk_can_be_read(version):
    shutil.unpack_archive(ROOT / f"tests/compatibility/format-{version}.zip")
    box = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", Path.cwd(), Path.cwd(), "--chdir", Path.cwd()]
    if not shutil.which("bwrap") or subprocess.run([*box, "true"], check=False).returncode:
        pytest.skip("needs bubblewrap")
    code = """import agentkernel as ak
run = ak.load(ak.runs().id[0], trust=True)
print(ak.store_size() > 0, run.status, len(run.namespace["large"]))"""
    done = subprocess.run([*box, sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["True", "done", "20000"], done.stderr
