"""The package as a user installs it, away from the checkout."""

import json
import secrets
import shutil
import socket
import subprocess
import urllib.request
from contextlib import closing, contextmanager
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement

from tests.installation.environments import KernelIn
from tests.support.chat_server import ChatServer
from tests.support.command_line import team_replies
from tests.support.front_end import FrontEnd
from tests.support.kernel import ROOT
from tests.support.servers import serving

# A few tests of each dependency.
SLICE = """
agents/tools/test_functions.py::test_a_function_is_described_called_and_recorded
agents/tools/test_functions.py::test_nested_types_arrive_as_objects_and_the_reply_schema_stands_alone
core/test_tracing.py::test_spans_mirror_the_steps
evals/test_results.py::test_pairing_finds_a_steady_gain_that_separate_intervals_hide
evals/test_results.py::test_score_is_plotted_against_dollars_or_else_tokens
models/local/test_model.py::test_even_random_weights_follow_the_schema
models/test_parsing.py
network/test_picture.py::test_nodes_are_coloured_by_answer_and_conflicts_are_marked
notebook/test_magics.py::test_fix_the_error_above
notebook/test_widget.py::test_queued_cells_wait_for_the_decision_and_keep_their_order
safety/code/test_git.py::test_git_that_could_reach_anything_else_still_waits
workplace/company/test_code.py
workplace/company/test_intranet.py::test_the_forms_do_what_they_say
workplace/tasks/test_spreadsheets.py::test_a_table_reads_the_same_however_it_was_made
world/documents/test_reading.py::test_each_format_is_read_without_the_network
world/sandbox/test_runs.py::test_only_named_variables_go_in
world/variables/test_data.py
""".split()  # noqa: SIM905

SET_UP = """
%load_ext agentkernel
import agentkernel, pandas
df = pandas.DataFrame({"x": [1, 2, 9]})

@get_ipython().display_pub.register_hook  # as Colab does, which cannot draw the widget otherwise
def mark(message):
    message["content"]["metadata"]["marked"] = True
    return message
"""
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
FORK = "alt = run.fork(at=2, replace='total = int(df.x.max())')\nalt.step()"

both = pytest.mark.parametrize("installed", ["lowest", "from_git"], indirect=True)
pytestmark = pytest.mark.timeout(900)  # with nothing cached, an environment takes minutes to download


@pytest.fixture
def installed(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def suite(sources, tmp_path_factory):
    """The tests and lessons, with no package beside them."""
    folder = tmp_path_factory.mktemp("suite")
    for name in ("tests", "notebooks"):
        shutil.copytree(sources / name, folder / name)
    shutil.copy(sources / "pyproject.toml", folder)
    (folder / "tests/__init__.py").touch()  # or else IPython 7's own `tests` is found first
    return folder


@contextmanager
def jupyter_server(environment):
    token = secrets.token_hex(16)
    with socket.create_server(("127.0.0.1", 0)) as free:  # an old server does not say what it made of port 0
        port = free.getsockname()[1]
    command = [environment.bin / "jupyter-server", f"--port={port}"]
    variables = environment.variables | {"JUPYTER_TOKEN": token}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        request = urllib.request.Request(url + path, headers={"Authorization": f"token {token}"})
        with opener.open(request) as response:
            return response.read().decode()

    with serving(command, variables, cwd=environment.work) as url:
        yield get


def package_files(folder, base):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(base).as_posix() for path in paths}


def our_files():
    server = ROOT / "extensions/server"
    return package_files(ROOT / "agentkernel", ROOT) | package_files(server / "agentkernel_server", server)


def test_the_wheel_that_the_sdist_builds_holds_the_packages_and_no_more(wheel):
    with ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if not name.startswith("agentkernel_jupyter-")}
    assert names == our_files()


def test_the_lowest_environment_has_every_floor(lowest, floors):
    versions = lowest.versions()
    for floor in map(Requirement, floors):
        assert floor.specifier and versions[floor.name] in floor.specifier, floor
    assert versions["pandas"].startswith("2.") and versions["ipykernel"].startswith("6.")


def test_the_git_environment_has_the_newest_versions_and_no_extras(from_git):
    versions = from_git.versions()
    assert versions["pandas"].startswith("3.") and versions["ipykernel"].startswith("7.")
    assert not {"dask", "jupyterlab", "mcp", "opentelemetry-api", "xllamacpp"} & set(versions)


@both
def test_every_prompt_template_and_asset_is_installed(installed):
    (packages,) = (path.parent for path in installed.prefix.glob("[lL]ib/**/site-packages/agentkernel"))
    assert {name for name in our_files() if not (packages / name).is_file()} == set()


@both
def test_a_cell_does_its_job_and_the_command_and_the_server_show_its_run(installed):
    replies = team_replies("total = int(df.x.sum())\nprint(total)", "The total is 12.")
    with ChatServer(*replies) as provider:
        settings = {"OPENAI_API_KEY": "not-a-real-key", "OPENAI_BASE_URL": provider.url}
        with closing(KernelIn(installed, **settings)) as kernel:
            assert kernel.run(SET_UP).error is None
            assert kernel.value("agentkernel.__file__").startswith(str(installed.prefix))
            front = FrontEnd(kernel)
            cell = front.show("%%agent --as run --model openai:any\nWhat is the total of df?")
            assert front.until_ended(cell) == "ok"
            widget = front.until(lambda _, content: "_esm" in content.get("data", {}).get("state", ()))
            assert "function mount" in widget["data"]["state"]["_esm"]
            assert ".ak-timeline" in widget["data"]["state"]["_css"]
            view = front.until(lambda _, content: WIDGET_VIEW in content.get("data", {}))
            assert view["metadata"] == {"marked": True}
            assert kernel.value("run.answer") == "The total is 12."
            assert kernel.run(FORK).error is None
            assert kernel.value("[run.status, total, alt.namespace['total']]") == ["done", 12, 9]
            run_id = kernel.value("run.id")

    listed = json.loads(installed.run("agentkernel", "runs", "--json"))
    assert run_id in [run["id"] for run in listed["runs"]]
    with jupyter_server(installed) as get:
        assert "function mount" in get("agentkernel/")
        assert run_id in [run["id"] for run in json.loads(get("agentkernel/api/runs"))["runs"]]
        assert "The total is 12." in get(f"agentkernel/api/runs/{run_id}/export?format=html")


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["run", "Go", "--model=local"], "pip install xllamacpp"),
        (["run", "Go", "--team=with_mcp.py:team"], 'pip install "mcp'),
        (["eval", "tasks.csv", "--model=manual", "--scheduler=inproc://none"], 'pip install "dask'),
    ],
    ids=["local", "mcp", "cluster"],
)
def test_a_missing_extra_is_named(from_git, words, advice):
    (from_git.work / "with_mcp.py").write_text(
        "import agentkernel as ak\nteam = ak.Team('manual', tools=[ak.MCP(['python', 'server.py'])])"
    )
    (from_git.work / "tasks.csv").write_text("id,prompt,expected\nsum,Add 1 and 1,2\n")
    command = [from_git.bin / "agentkernel", *words]
    done = subprocess.run(command, cwd=from_git.work, env=from_git.variables, capture_output=True, text=True)
    assert done.returncode and advice in done.stderr and "Traceback" not in done.stderr, done.stderr


def test_a_slice_of_the_suite_passes_on_the_lowest_versions(lowest, suite, tmp_path):
    tests = [f"tests/{test}" for test in SLICE]
    lowest.run(
        "pytest",
        "-q",
        "--tb=short",
        "--disable-warnings",
        f"--basetemp={tmp_path / 'inner'}",
        *tests,
        cwd=suite,
    )


def test_the_first_lesson_plays_on_the_lowest_versions(lowest, suite, tmp_path):
    executed = tmp_path / "executed.ipynb"
    lowest.run("python", "-m", "course.playing", "01-quickstart", executed, cwd=suite / "notebooks")
    cells = json.loads(executed.read_text("utf-8"))["cells"]
    solved = [cell for cell in cells if "solved" in cell["metadata"].get("tags", ())]
    assert solved and all("Right." in json.dumps(cell["outputs"]) for cell in solved)
