"""Choosing a driver in the magic and on the command line."""

from pathlib import Path

import pytest

import agentkernel as ak
from tests.support.chat_server import ChatServer
from tests.support.command_line import called
from tests.support.kernel import Kernel
from tests.support.scripts import block

SET_UP = """
%load_ext agentkernel
import agentkernel as ak
from agentkernel.models.specs import set_default
from tests.support.drivers import panel, reply
from tests.support.scripts import block, text_of

requests = []

def solve(request):
    requests.append(request)
    if request.purpose != "code":
        return reply(request)
    has_run = "Output:" in text_of(request).rpartition("Task:")[2]
    return "It is 60." if has_run else block("total = sum(prices)")

class Paid(ak.Scripted):
    name, reusable = "paid", True

set_default(Paid(solve))
prices = [10, 20, 30]
"""
OWN = """
import agentkernel as ak

@ak.driver
def mine(ctx):
    return (yield ctx.ask("Ada", ctx.task))
"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    kernel = Kernel(tmp_path_factory.mktemp("notebook"))
    assert kernel.run(SET_UP).error is None
    yield kernel
    kernel.close()


@pytest.fixture
def server(monkeypatch):
    with ChatServer() as server:
        monkeypatch.setenv("VLLM_BASE_URL", server.url)
        monkeypatch.setenv("AGENTKERNEL_MODEL", "vllm:test")
        yield server


def test_solo_works_on_the_notebook_and_its_cell_is_free_to_run_again(kernel):
    cell = "%%agent --solo --as run\nWhat do the prices come to?"
    assert "It is 60." in kernel.run(cell).text
    assert kernel.value("[total, list(run.steps.agent)[1], len(requests)]") == [60, "Solo", 2]
    assert "Reused 2 of 2" in kernel.run(cell).text
    assert kernel.run("%%agent --continue\nAre you sure?").error is None
    assert kernel.value("len(requests)") == 3


def test_solo_gives_up_at_max_rounds_and_is_extended(kernel):
    assert "%agent extend" in kernel.run("%%agent --solo --max-rounds 1\nAdd the prices").text
    assert "It is 60." in kernel.run("%agent extend 1").text


def test_best_of_brings_the_kept_try_into_the_notebook_and_its_code_can_be_pasted(kernel):
    kernel.run("globals().pop('total', None)")
    assert "2 of 2 tries" in kernel.run("%%agent --solo --best-of 2 --as best\nTotal the prices").text
    assert kernel.value("[total, best.answer]") == [60, "It is 60."]
    assert kernel.run("%agent paste best").error is None


@pytest.mark.parametrize("name", ["panel", "trio"])
def test_team_takes_a_users_driver_called_or_not(kernel, name):
    kernel.run("trio = panel(speakers=['Ada', 'Bo', 'Cy'])")
    assert kernel.run(f"%%agent --team {name} --as judged\nAdd them").error is None
    assert kernel.value("[judged.answer, len(judged.table('views'))]") == ["60", 2 + (name == "trio")]


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        ("--solo --agents Coder", "--agents does not go with --solo"),
        ("--solo --team panel", "--solo does not go with --team"),
        ("--solo --continue", "--solo does not go with --continue"),
        ("--best-of 0", "--best-of must be"),
        ("--best-of 2 --continue", "--best-of does not go with --continue"),
        ("--team prices", "@ak.driver, and prices is a list"),
        ("--team nothing", "nothing is not defined"),
    ],
)
def test_flags_that_do_not_fit_are_refused(kernel, flags, error):
    assert error in kernel.run(f"%%agent {flags}\nGo").error


def test_a_solo_run_is_continued_from_the_command_line(server):
    server.script(block("print(6 * 7)"), "It is 42.")
    stopped = called("run", "Multiply", "--solo", "--max-rounds", "1", "--tokens", "90000")
    assert stopped["status"] == "gave_up" and "--extend" in stopped["continue"]
    assert called("run", "--continue", stopped["id"], "--extend", "1")["answer"] == "It is 42."
    assert ak.load(stopped["id"])[0].data["budget"]["tokens"] == 90000


def test_best_of_is_continued_from_the_command_line(server):
    server.script(block("print(6 * 7)"), "It is 42.", "It is 42.")
    waiting = called("run", "Multiply", "--solo", "--best-of", "2", "--ask", "always")
    assert waiting["status"] == "waiting"
    assert called("run", "--continue", waiting["id"], "--approve")["answer"] == "It is 42."


def test_a_users_driver_is_run_and_evaluated_from_the_command_line(server):
    Path("own.py").write_text(OWN)
    Path("tasks.csv").write_text("prompt,expected\nSix sevens?,42\n")
    server.script(*["42"] * 6)
    assert called("run", "Six sevens?", "--team", "own.py:mine")["answer"] == "42"
    assert "2 of 2" in called("run", "Six sevens?", "--team", "own.py:mine", "--best-of", "2")["reason"]
    for flags in (["--team", "own.py:mine", "--model", "vllm:test"], ["--solo", "--best-of", "2"]):
        assert called("eval", "tasks.csv", "--no-sandbox", "--quiet", *flags)["trials"][0]["score"] == 1
