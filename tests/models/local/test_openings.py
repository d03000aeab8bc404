"""A new server is what a new kernel has."""

import pytest

import agentkernel as ak
from agentkernel.models.base import Request
from agentkernel.models.local import machine, openings
from agentkernel.models.local.model import _Client
from agentkernel.models.local.server import Server
from agentkernel.models.wire import Endpoint
from tests.support.scripts import Script


@pytest.fixture
def first_reply(tiny_gguf, tmp_path, monkeypatch):
    """Gives a new server's first reply, and the number of prompts that it was sent for it."""
    monkeypatch.setenv("AGENTKERNEL_MODELS", str(tmp_path / "models"))
    monkeypatch.setattr(machine, "cores", lambda: 1)
    sent, chat = [], Endpoint.chat
    monkeypatch.setattr(Endpoint, "chat", lambda *given: sent.append(given) or chat(*given))

    def ask(task="Hello", example="An example. " * 20):
        turns = {"system": "Be brief.", "user": example, "assistant": "Yes."}
        messages = [{"role": role, "content": text} for role, text in [*turns.items(), ("user", task)]]
        sent.clear()
        server = Server(tiny_gguf)
        try:
            return _Client(server).complete(Request("plan", "A", messages, max_tokens=8, opening=3)), len(
                sent
            )
        finally:
            server.stop()

    return ask


def test_the_next_kernel_does_not_read_the_opening_again(first_reply):
    first, prompts = first_reply()
    assert prompts == 2
    second, prompts = first_reply()
    assert (second.text, prompts) == (first.text, 1)
    assert second.cached_tokens == first.cached_tokens > 240


def test_nothing_of_the_task_is_kept(first_reply):
    first_reply("Short")
    [kept] = openings.folder().iterdir()
    content = kept.read_bytes()
    kept.unlink()
    first_reply("Another task, and a longer one")
    assert kept.read_bytes() == content


def test_a_damaged_file_is_replaced(first_reply):
    reply, _ = first_reply()
    [kept] = openings.folder().iterdir()
    kept.write_bytes(kept.read_bytes()[:2000])
    assert first_reply() == (reply, 2)
    assert first_reply() == (reply, 1)


def test_only_the_latest_are_kept(first_reply, monkeypatch):
    monkeypatch.setattr(openings, "KEPT", 1)
    first_reply(example="One")
    first_reply(example="Two")
    assert len(list(openings.folder().iterdir())) == 1
    assert first_reply(example="Two")[1] == 1


def test_it_works_with_nowhere_to_keep_them(first_reply, tmp_path):
    (tmp_path / "models").write_text("not a folder")
    reply, prompts = first_reply()
    assert (reply.tokens_out, prompts) == (8, 1)


def test_a_teams_opening_ends_before_the_task():
    script = Script()
    model = ak.Scripted(script)
    model.small = True
    ak.Team(model).start("Count the zebras", namespace={}).step()
    [request] = script.requests
    assert request.opening == len(request.messages) - 1 > 1
    assert "zebras" not in str(request.messages[: request.opening])
