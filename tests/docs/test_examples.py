"""The manual's examples run. The model is a script, so this says nothing about quality."""

import json
import os
import subprocess
import sys

import pytest

from tests.docs.pages import PAGES, ROOT, Page, name_of
from tests.support.lessons import OFFLINE


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    home = tmp_path_factory.mktemp("reader")
    settings = ("_API_KEY", "_BASE_URL", "AGENTKERNEL_MODEL", "AGENTKERNEL_HOME")
    environment = {name: value for name, value in os.environ.items() if not name.endswith(settings)}
    environment |= {
        name: str(home / name) for name in ("XDG_CONFIG_HOME", "IPYTHONDIR", "AGENTKERNEL_MODELS")
    }
    environment |= {"HF_HUB_OFFLINE": "1", "MPLBACKEND": "Agg", "PYTHONPATH": str(ROOT)}
    command = [*OFFLINE, sys.executable, "-m", "tests.docs.reader"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=home, env=environment, text=True, **pipes) as process:
        yield process


@pytest.fixture
def read(reader, tmp_path):
    """Gives the exit code and the end of the output."""

    def read(path):
        print(json.dumps([str(path), str(tmp_path)]), file=reader.stdin, flush=True)
        return int(reader.stdout.readline()), (tmp_path / "log").read_text("utf-8")[-4000:]

    return read


@pytest.mark.parametrize("path", [path for path in PAGES if Page(path).examples], ids=name_of)
def test_a_pages_examples_run_in_order(read, path):
    code, output = read(path)
    assert code == 0, output


@pytest.mark.parametrize(
    ("markdown", "complaint"),
    [
        ("```python\nx = 1\n```\n```python\nx.y\n```", "line 4: it raised AttributeError"),
        ("```\n%load_ext agentkernel\n%agent dance\n```", "it raised UsageError"),
        ("```python\nprint(1)\n```\n```output\n2\n```", "it printed this instead"),
        ("```sh\nagentkernel export last run.ipynb\n```", "export ended with code 2"),
        ("```\n%pip --version\n```", "it starts a program"),
        ("<!-- not run: -->\n```python\n1 / 0\n```", "it raised ZeroDivisionError"),
        (
            "```python\nimport agentkernel as ak\n"
            "ak.Team(ak.Scripted(lambda request: 'No')).start('Add').finish()\n```",
            "a run ended as failed",
        ),
        (
            "```python\nimport agentkernel as ak\ndel df\n"
            "ak.Team(heal=False).start('Find the heaviest females').finish()\n```",
            "a step went wrong",
        ),
    ],
)
def test_a_broken_example_fails(read, tmp_path, markdown, complaint):
    (tmp_path / "page.md").write_text(markdown + "\n")
    code, output = read(tmp_path / "page.md")
    assert code == 1
    assert complaint in output
