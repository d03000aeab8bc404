import asyncio
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from importlib import metadata
from pathlib import Path

import psutil
import pytest

import agentkernel as ak
from agentkernel.agents.tools.schemas import inlined
from tests.support.mcp_server import COMMAND, PIXEL
from tests.support.scripts import Script, plan
from tests.support.tools import call, calling, result, start

pytest.importorskip("mcp")

KEY = "shop-key-made-up-for-this-test"


@contextmanager
def listening(port=0):
    with subprocess.Popen([*COMMAND, str(port)], stdout=subprocess.PIPE) as process:
        try:
            yield int(process.stdout.readline())
        finally:
            process.kill()


def at(port, **options):
    return closing(ak.MCP(url=f"http://127.0.0.1:{port}/mcp", **options))


@pytest.fixture(scope="module")
def port():
    with listening() as port:
        yield port


@pytest.fixture(scope="module")
def stdio():
    with closing(ak.MCP(COMMAND, env={"SHOP_KEY": KEY})) as server:
        yield server


@pytest.fixture(scope="module", params=["stdio", "http"])
def server(request, stdio, port):
    with at(port, headers={"Authorization": f"Bearer {KEY}-2"}) as http:
        yield stdio if request.param == "stdio" else http


def test_a_read_only_tool_runs_unasked_once_its_arguments_are_right(server):
    right = {"action": "total", "lines": [{"price": 2.5, "count": 2}, {"price": 1}], "action_": "all"}
    wrong = {"action": "total", "lines": [{"count": 2}], "colour": "red"}
    script = Script(plan=plan("Tools"), tool=[wrong, right])

    async def cell():
        return start(script, server)

    assert result(asyncio.run(cell())[2]) == "all 6.0"
    assert "total (Add up an order.)" in script.asked("plan")[0]
    assert "lines.0: 'price' is a required property; colour:" in script.asked("tool")[1]


def test_any_other_tool_waits(server, tmp_path):
    target = tmp_path / "note.txt"
    run = start(calling({"action": "save", "path": str(target), "text": "theirs"}), server)
    assert (run.status, target.exists()) == ("waiting", False)
    assert "not marked read-only" in run.reason
    with pytest.raises(ak.Error, match="not of type 'string'"):
        run.approve({"text": 3})
    run.approve({"text": "mine"}).finish()
    assert target.read_text() == "mine"


def test_images_errors_and_floods(server):
    assert call(server, "picture").outputs[0]["image/png"] == PIXEL
    assert "out of stock" in call(server, "refuse").data["error"]
    assert 10_000 < len(call(server, "flood").content) < 21_000


def test_keys_reach_the_server_and_nothing_else(server):
    script = calling({"action": "whoami"})
    run = start(script, server)
    assert "[secret]" in run[2].content
    assert any(f"has {size} characters" in run[2].content for size in (len(KEY), len(f"Bearer {KEY}-2")))
    assert KEY not in repr((script.requests, server))
    stored = [path.read_bytes() for path in Path(".agentkernel").rglob("*") if path.is_file()]
    assert any(b"whoami" in data for data in stored)
    assert not any(KEY.encode() in data for data in stored)


def test_the_user_chooses_tools_names_and_risks(port, tmp_path):
    with at(
        port, only=["save", "pid"], prefix="shop_", risk={"save": "effort", "pid": "irreversible"}
    ) as mcp:
        assert call(mcp, "shop_save", path=str(tmp_path / "a"), text="").ok
        assert call(mcp, "shop_pid").status == "waiting"
        assert "must be one of: shop_save, shop_pid" in call(mcp, "shop_flood").reason
    with at(port, only="sav") as mcp:
        assert "no tool named sav. It has: total, save" in start(calling(), mcp).reason


def test_a_slow_call_is_given_up_and_the_next_works(port):
    with at(port, timeout=2) as mcp:
        assert "time limit of 2 s" in call(mcp, "dawdle").data["error"]
        assert call(mcp, "pid").ok


def test_a_program_that_dies_is_started_again(stdio, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-the-server")
    step = call(stdio, "crash")
    assert "may or may not have acted" in step.data["error"]
    assert "the disk is on fire" in step.content
    idle = psutil.Process(int(result(call(stdio, "pid"))))
    idle.kill()
    assert "provider's key is None" in call(stdio, "whoami").content


def test_a_web_server_that_comes_back_is_found_again():
    with listening() as port, at(port) as mcp:
        assert "ConnectionError" in call(mcp, "crash").data["error"]
        assert "ConnectionError" in call(mcp, "pid").data["error"]
        with listening(port):
            assert call(mcp, "pid").ok


def test_a_program_is_ended_at_exit():
    code = """
import agentkernel as ak
from tests.support import mcp_server, tools
server = ak.MCP(mcp_server.COMMAND)
print(tools.result(tools.call(server, "pid")))
"""
    root = str(Path(__file__).parents[3])
    done = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path.insert(0, {root!r})\n{code}"], capture_output=True
    )
    assert not done.stderr
    assert not psutil.pid_exists(int(done.stdout))


def test_a_server_that_cannot_be_reached_fails_the_run_with_the_cause(port):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        causes = {
            "No such file": ak.MCP(["./no-such-program"]),
            "It printed: set the key": ak.MCP([sys.executable, "-c", "exit('set the key')"]),
            "connection attempts failed": ak.MCP(url=f"http://127.0.0.1:{unused.getsockname()[1]}/mcp"),
            "Not Found": ak.MCP(url=f"http://127.0.0.1:{port}/elsewhere"),
        }
        for cause, mcp in causes.items():
            team = calling().team(tools=[mcp])
            run = team.start("Do it", namespace={})
            assert run.status == "ready"  # nothing has connected yet
            assert run.finish().status == "failed"
            assert cause in run.reason


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"command": "python server.py"},
        {"command": ["a"], "url": "http://127.0.0.1"},
        {"command": ["a"], "env": {"KEY": None}},
        {"command": ["a"], "risk": {"save": "low"}},
        {"command": ["a"], "only": True},
        {"url": "localhost:8000"},
        {"url": "http://[oops"},
    ],
)
def test_bad_arguments(arguments):
    with pytest.raises(ak.Error):
        ak.MCP(**arguments)


def test_a_missing_extra_is_named(monkeypatch):
    def version(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", version)
    with pytest.raises(ak.Error, match="`mcp` extra"):
        ak.MCP(COMMAND)


def test_references_are_written_out_within_bounds():
    properties = {"title": {"type": "string"}, "same": {"$ref": "#/properties/title"}, "all": {"$ref": "#"}}
    expected = {"title": {"type": "string"}, "same": {"type": "string"}, "all": {}}
    assert inlined({"properties": properties}) == {"properties": expected}
    doubling = {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 9} for n in range(50)}
    assert len(str(inlined({"$defs": doubling, "$ref": "#/$defs/0"}))) < 20_000
