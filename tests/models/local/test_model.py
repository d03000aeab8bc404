import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from agentkernel.core.errors import SetupError
from agentkernel.models.base import ContextOverflow, Request
from agentkernel.models.local import machine
from agentkernel.models.local.model import _clients
from agentkernel.models.local.server import _environment
from agentkernel.models.sampling import Sampling
from agentkernel.models.specs import resolve

REQUEST = Request("answer", "Orchestrator", [{"role": "user", "content": "Hello"}], max_tokens=20)
SCHEMA = {
    "type": "object",
    "properties": {"done": {"type": "boolean"}, "agent": {"enum": ["Coder"]}},
    "required": ["done", "agent"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module", autouse=True)
def one_thread(engine):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(machine, "cores", lambda: 1)
        yield
    while _clients:
        _clients.popitem()[1].server.stop()


@pytest.fixture
def model(tiny_gguf):
    model = resolve(f"local:{tiny_gguf}")
    model.prepare()
    return model


@pytest.fixture
def server(model, tiny_gguf):
    return _clients[tiny_gguf].server


def test_it_names_the_model_in_use_and_costs_nothing(model):
    reply = model.complete(REQUEST)
    assert (model.name, model.context) == ("tiny", 4096)
    assert (reply.cost, reply.tokens_out, reply.cut_off) == (0.0, 20, True)
    assert model.complete(REQUEST).cached_tokens >= reply.tokens_in - 1


@pytest.mark.parametrize(
    ("own", "spins"), [({}, "2000"), ({"GOMP_SPINCOUNT": "5"}, "5"), ({"OMP_WAIT_POLICY": "active"}, None)]
)
def test_its_threads_spin_briefly_unless_the_user_says_otherwise(own, spins, monkeypatch):
    for name in ("GOMP_SPINCOUNT", "OMP_WAIT_POLICY"):
        monkeypatch.setenv(name, own[name]) if name in own else monkeypatch.delenv(name, raising=False)
    assert _environment().get("GOMP_SPINCOUNT") == spins


def test_even_random_weights_follow_the_schema(model):
    text = model.complete(replace(REQUEST, schema=SCHEMA, max_tokens=100, prefill="```")).text
    assert text in [json.dumps({"done": done, "agent": "Coder"}) for done in (True, False)]


def test_greedy_without_a_seed_and_repeatable_with_one(model):
    hot = replace(REQUEST, max_tokens=60, sampling=Sampling(temperature=2))
    greedy = replace(REQUEST, max_tokens=60)
    requests = [greedy, greedy, *(replace(hot, seed=seed) for seed in (1, 1, -(2**70)))]
    texts = [model.complete(request).text for request in requests]
    assert texts[0] == texts[1] != texts[2] == texts[3] != texts[4]


def test_the_text_includes_the_prefill_and_the_stop_that_was_met(model):
    seen = []
    request = replace(REQUEST, prefill="```python\n", on_text=seen.append)
    whole = model.complete(request).text
    assert whole.startswith("```python\n") and whole.count("```") == 1 and seen[-1] == whole
    stop = whole[15:18]
    reply = model.complete(replace(request, stop=("```", stop)))
    assert reply.text == whole[: whole.index(stop, 10) + 3] and not reply.cut_off


def test_the_users_sampling_is_honoured(model):
    def text(**sampling):
        return model.complete(replace(REQUEST, max_tokens=60, seed=1, sampling=Sampling(**sampling))).text

    greedy = model.complete(replace(REQUEST, max_tokens=60)).text
    assert text(temperature=0) == text(temperature=2, top_p=0.001) == greedy != text(temperature=2)


def test_only_a_request_to_think_gets_room_for_it(model):
    thinking = replace(REQUEST, sampling=Sampling(reasoning="minimal"))
    requests = [
        thinking,
        replace(thinking, prefill="a"),
        replace(REQUEST, sampling=Sampling(reasoning="none")),
    ]
    assert [model.complete(request).tokens_out for request in requests] == [20 + 128, 20, 20]


def test_a_reply_that_runs_on_is_cut_off_unless_the_user_set_its_length(model, monkeypatch):
    whole = model.complete(request := replace(REQUEST, max_tokens=100, prefill="So ")).text
    monkeypatch.setattr("agentkernel.models.local.client.MAX_WRITING_SECONDS", -1)
    reply = model.complete(request)
    assert reply.cut_off and whole.startswith(reply.text) and len("So ") < len(reply.text) < len(whole) / 2
    assert model.complete(replace(request, sampling=Sampling(max_tokens=100))).text == whole


def test_overflow_names_the_window(model):
    with pytest.raises(ContextOverflow) as caught:
        model.complete(replace(REQUEST, messages=[{"role": "user", "content": "x" * 9000}]))
    assert caught.value.window == 4096


def test_one_server_serves_every_spec_of_a_file(server, tiny_gguf):
    resolve(f"local:{tiny_gguf.parent}").prepare()
    assert _clients[tiny_gguf.parent].server is server


def test_the_server_is_on_loopback_and_wants_its_key(server):
    url = server.endpoint().url
    assert url.startswith("http://127.0.0.1:")
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/chat/completions", b"{}")


def test_a_crash_in_the_middle_of_a_reply_is_survived(model, server):
    crashing = server.process
    reply = model.complete(replace(REQUEST, max_tokens=300, on_text=lambda _: crashing.kill()))
    assert reply.tokens_out > 300  # the part before the crash counts too
    assert reply.cut_off and reply.retries and server.process is not crashing


def test_an_abandoned_request_stops_generating(model, server):
    def interrupt(_):
        raise KeyboardInterrupt

    def work(request):
        process = psutil.Process(server.process.pid)
        before = sum(process.cpu_times()[:2])
        try:
            model.complete(request)
        except KeyboardInterrupt:
            model.complete(REQUEST)  # waits for the only slot
        return sum(process.cpu_times()[:2]) - before

    long = replace(REQUEST, max_tokens=3000)
    assert work(replace(long, on_text=interrupt)) < work(long) / 2


@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
def test_the_server_outlives_an_interrupt_but_not_its_parent(tiny_gguf):
    code = (
        "import pathlib, signal, sys; from agentkernel.models.local.server import Server\n"
        "server = Server(pathlib.Path(sys.argv[1])); server.endpoint()\n"
        "signal.signal(signal.SIGINT, lambda *_: None); print(server.process.pid, flush=True)\n"
        "input(); print(server.window(), server.process.pid, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", code, tiny_gguf], start_new_session=True, **pipes) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        os.killpg(parent.pid, signal.SIGINT)
        parent.stdin.write("\n")
        assert parent.stdout.readline().split() == ["4096", str(child.pid)]
        parent.kill()
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.mark.parametrize(("kept", "words"), [(0, "not a GGUF model"), (20_000, "could not load.*damaged")])
def test_a_damaged_file(tiny_gguf, tmp_path, kept, words):
    (path := tmp_path / "cut.gguf").write_bytes(tiny_gguf.read_bytes()[:kept])
    with pytest.raises(SetupError, match=words):
        resolve(f"local:{path}").prepare()


@pytest.mark.real_model
def test_a_converted_model_makes_sense(engine):
    model = resolve("local:HuggingFaceTB/SmolLM2-135M-Instruct")
    question = [{"role": "user", "content": "What is the capital of France?"}]
    assert "Paris" in model.complete(replace(REQUEST, messages=question)).text
