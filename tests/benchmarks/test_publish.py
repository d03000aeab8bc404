import subprocess

import pytest

from benchmarks.publish import publish


@pytest.fixture
def clone(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (tmp_path / "benchmarks/results").mkdir(parents=True)
    (tmp_path / "benchmarks/tiny.py").write_text("import sys\nprint(6 / int(sys.argv[1]))\n")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Add"]):
        subprocess.run(["git", *words], cwd=tmp_path, check=True, capture_output=True)
    return tmp_path


def test_the_output_is_kept_with_its_command_and_a_failure_says_so(clone):
    publish("tiny", ["2"], "tiny", clone)
    publish("tiny", ["3"], "tiny", clone)
    publish("tiny", ["0"], "zero", clone)
    assert "It ended with code 1" in (clone / "benchmarks/results/zero.txt").read_text()
    command, _, _, output = (clone / "benchmarks/results/tiny.txt").read_text().splitlines()
    assert (command, output) == ("# python -m benchmarks.tiny 3", "2.0")


def test_code_that_is_not_committed_is_refused(clone):
    (clone / "benchmarks/tiny.py").write_text("print(1)\n")
    with pytest.raises(SystemExit, match=r"(?s)Commit these first.*tiny\.py"):
        publish("tiny", [], "tiny", clone)
