"""Settings, refusals, the magic, and kernelspecs."""

import json
import os
import sys
import sysconfig
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.core.errors import SetupError, UsageError
from tests.support.scripts import Script

# Only the packages, without the .pth files through which agentkernel is installed for development.
WITHOUT_AGENTKERNEL = {
    "argv": [sys.executable, "-S", "-P", "-m", "ipykernel_launcher", "-f", "{connection_file}"],
    "env": {"PYTHONPATH": sysconfig.get_path("purelib")},
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))

    def install(name, **spec):
        (folder := tmp_path / "kernels" / name).mkdir(parents=True)
        (folder / "kernel.json").write_text(json.dumps({"display_name": name, "language": "python"} | spec))
        return ak.Sandbox(kernel=name)

    return install


@pytest.mark.parametrize(
    "options",
    [
        {"megabytes": 1},
        {"network": "no"},
        {"variables": [1]},
        {"kernel": ""},
        {"kernel": "k", "network": True},
    ],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(UsageError):
        ak.Sandbox(**options)


def test_what_cannot_work_is_refused_at_once(install, open_session):
    for options, message in [
        ({"sandbox": "yes"}, "True, False"),
        ({"sandbox": True, "snapshots": False}, "snapshots=True"),
        ({"sandbox": ak.Sandbox(read="nowhere")}, "does not exist"),
        ({"sandbox": ak.Sandbox(kernel="nothing")}, "No kernelspec"),
        ({"sandbox": install("r", argv=["R"], language="R")}, "Name a Python kernel"),
    ]:
        with pytest.raises(ak.Error, match=message):
            Script().team(**options)
    with pytest.raises(UsageError, match="no such variable"):
        open_session(sandbox=ak.Sandbox(variables=["typo"]))


def test_without_a_working_bubblewrap_nothing_runs_but_runs_can_be_read(open_session, tmp_path, monkeypatch):
    session = open_session()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match="apt install bubblewrap"):
        Script().team(sandbox=True)
    assert ak.load(session.run.id, workspace=session.workspace).task == "Do it"
    assert session.run.finish().status == "failed"
    assert "apt install" in session.run.reason
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(SetupError, match=r"No permissions.*user namespaces"):
        Script().team(sandbox=True)


def test_a_kernelspec_needs_no_agentkernel(install, open_session, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "a-made-up-key-0123456789")
    session = open_session(namespace={"n": 1}, task="Use n", sandbox=install("bare", **WITHOUT_AGENTKERNEL))
    seen = session.output(
        "import agentkernel, os\nn += 1; open('a.txt', 'w').close(); f = lambda: n\n"
        f"print('.zip' in agentkernel.__file__, os.getpid() == {os.getpid()}, 'SOME_TOKEN' in os.environ)"
    )
    assert (seen, session.namespace["n"]) == ("True False False", 2)
    assert (session.workspace / "a.txt").exists()
    assert "crashed" in session.do("os._exit(1)").content
    assert session.output("print(f())") == "2"


def test_a_kernelspec_that_cannot_start_says_what_to_install(install, open_session):
    session = open_session(sandbox=install("empty", argv=WITHOUT_AGENTKERNEL["argv"]))
    assert session.run.finish().status == "failed"
    assert "No module named ipykernel_launcher" in session.run.reason
    assert "pip install ipykernel cloudpickle xxhash" in session.run.reason


def test_the_magic_works_inside_a_real_kernel(open_session, tmp_path):
    from nbclient import execute
    from nbformat import v4

    open_session()
    setup = f"""%load_ext agentkernel
import sys; sys.path.insert(0, {str(Path(__file__).parents[3])!r})
import agentkernel as ak
from agentkernel.models.specs import set_default
from tests.support.scripts import program
set_default(ak.Scripted(program("import os; total = sum(rows); home = os.environ['HOME']")))
rows = [1, 2]"""
    cells = [setup, "%%agent --sandbox\nAdd up rows", "print(total, home)"]
    notebook = execute(v4.new_notebook(cells=list(map(v4.new_code_cell, cells))), cwd=str(tmp_path))
    assert notebook.cells[-1].outputs[0].text == "3 /tmp/home\n"
