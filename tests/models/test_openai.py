import random
import socket
import time
from dataclasses import replace
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from agentkernel.core.errors import ModelError, SetupError
from agentkernel.core.secrets import known_keys
from agentkernel.models.base import ContextOverflow, Request
from agentkernel.models.openai.model import OpenAI
from tests.support.chat_server import ChatServer, Refuse, Say

SCHEMA = {
    "type": "object",
    "properties": {"done": {"type": "boolean"}},
    "required": ["done"],
    "additionalProperties": False,
}
TEXT = Request("answer", "Orchestrator", [{"role": "user", "content": "Hi"}], max_tokens=100)
LEDGER = replace(TEXT, purpose="progress", schema=SCHEMA)


@pytest.fixture
def server():
    with ChatServer() as server:
        yield server


@pytest.fixture
def model(server, monkeypatch):
    monkeypatch.setattr("agentkernel.models.openai.model._dialects", {})
    return OpenAI("unfamiliar", base_url=server.url, context=32_000)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr("agentkernel.models.openai.model.time", SimpleNamespace(sleep=pauses.append))
    return pauses


def test_a_reply_streams_in(server, model):
    server.script("0123456789")
    seen = []
    reply = model.complete(replace(TEXT, on_text=seen.append, prefill="x", stop=("5",)))
    assert seen == ["01234567", "0123456789"]
    assert (reply.text, reply.tokens_in, reply.tokens_out, reply.cut_off) == ("0123456789", 1000, 100, False)
    assert "stop" not in server.requests[0]


def test_a_server_that_ignores_streaming_and_counts_nothing(server, model):
    server.script(Say("Hello", never_stream=True, usage=None))
    reply = model.complete(TEXT)
    assert (reply.text, reply.tokens_in, reply.cost) == ("Hello", None, None)


def test_null_and_cut_off_replies_say_so(server, model):
    server.script(Say(None), Say("```python\nx =", finish="length"))
    assert model.complete(TEXT).text is None
    assert model.complete(TEXT).cut_off


@pytest.mark.parametrize(
    "say", [Say("42", reasoning="hmm"), Say("<think>hmm, hmm</think>\n42"), Say("hmm\n</think>\n\n42")]
)
def test_reasoning_stays_out_of_the_text(server, model, say):
    server.script(say)
    assert model.complete(TEXT).text == "42"


def test_code_that_mentions_the_tag_is_left_alone(server, model):
    server.script(code := 'text.split("</think>")')
    assert model.complete(TEXT).text == code


def test_a_model_that_thinks_past_its_limit_gets_room_and_both_tries_count(server, model):
    server.script(lambda body: "42" if body["max_tokens"] > 2000 else Say("<think>hmm", finish="length"))
    reply = model.complete(TEXT)
    assert (reply.text, reply.tokens_out) == ("42", 200)
    assert model.complete(TEXT).tokens_out == 100


def test_text_that_utf8_cannot_carry_is_still_sent(server, model):
    model.complete(replace(TEXT, messages=[{"role": "user", "content": "caf\udce9 é"}]))
    assert server.requests[0]["messages"][0]["content"] == "caf? é"


def test_names_with_spaces_yield_a_valid_request(server, model):
    messages = [{"role": "user", "name": "Data Analyst", "content": "Hi"}]
    model.complete(Request("my purpose", "Data Analyst", messages, SCHEMA))
    assert server.requests[0]["messages"] == [{"role": "user", "content": "Hi"}]
    assert server.requests[0]["response_format"]["json_schema"]["name"] == "my_purpose"


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        (SCHEMA, True),
        (SCHEMA | {"required": []}, False),
        (SCHEMA | {"properties": {"done": {"type": "array", "items": {"type": "object"}}}}, False),
        (SCHEMA | {"properties": {"done": {}}}, False),
    ],
)
def test_strict_mode_only_where_the_schema_qualifies(server, model, schema, strict):
    model.complete(replace(LEDGER, schema=schema))
    expected = {"name": "progress", "schema": schema} | ({"strict": True} if strict else {})
    assert server.requests[0]["response_format"]["json_schema"] == expected


def test_missing_json_modes_are_remembered(server, model):
    server.script(lambda body: Refuse(400, "No response_format here") if "response_format" in body else "{}")
    assert model.complete(LEDGER).text == "{}"
    OpenAI("unfamiliar", base_url=server.url).complete(replace(LEDGER, purpose="plan"))
    kinds = [body.get("response_format", {}).get("type") for body in server.requests]
    assert kinds == ["json_schema", "json_object", None, None]


def test_one_disliked_schema_does_not_cost_the_others_theirs(server, model):
    server.script(Refuse(400, "Invalid schema for response_format 'progress'"), "{}")
    model.complete(LEDGER)
    model.complete(replace(LEDGER, purpose="plan"))
    assert ["strict" in body["response_format"]["json_schema"] for body in server.requests] == [
        True,
        False,
        True,
    ]


def test_a_reasoning_model_teaches_its_parameters(server, model):
    advice = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    server.script(lambda body: Refuse(400, advice) if "max_tokens" in body else "Hello")
    model.complete(TEXT)
    model.complete(TEXT)
    assert len(server.requests) == 3
    assert server.requests[-1]["max_completion_tokens"] > 4000


@pytest.mark.parametrize("name", ["seed", "stream_options", "stream"])
def test_a_refused_parameter_is_dropped(server, model, name):
    refusal = Refuse(400, [{"error": {"message": f'Unknown name "{name}": Cannot find field.'}}])
    server.script(lambda body: refusal if name in body else "Hello")
    assert model.complete(replace(TEXT, seed=1)).text == "Hello"
    assert len(server.requests) == 2


def test_learning_ends_when_everything_is_refused(server, model):
    server.script(Refuse(400, "Bad response_format, max_tokens, max_completion_tokens, seed and stream"))
    with pytest.raises(ModelError, match="HTTP 400"):
        model.complete(replace(LEDGER, seed=1))
    assert len(server.requests) < 10


@pytest.mark.parametrize(
    "fault",
    [
        Refuse(429, "Slow down"),
        Refuse(502, b"<h1>Bad gateway</h1>"),
        Refuse(529, "Overloaded"),
        Refuse(429, "You exceeded your current quota. Please retry in 3.5s."),
        Say("half a rep", finish=None),
        Say("half a rep", error={"code": 502, "message": "Provider disconnected"}),
    ],
)
def test_transient_faults_are_retried(server, model, fault):
    server.script(fault, fault, "Hello")
    state = random.getstate()
    reply = model.complete(TEXT)
    assert (reply.text, reply.retries) == ("Hello", 2)
    assert random.getstate() == state


def test_retry_after_is_honoured(server, model, pauses):
    date = formatdate(time.time() + 100, usegmt=True)
    headers = [
        {"Retry-After": "7"},
        {"retry-after-ms": "250"},
        {"Retry-After": date},
        {"Retry-After": "soon"},
    ]
    server.script(*[Refuse(429, "Slow down", each) for each in headers], "Hello")
    model.complete(TEXT)
    assert pauses[:2] == [7, 0.25] and 60 < pauses[2] <= 100 and 4 <= pauses[3] <= 5


def test_backoff_grows_and_ends(server, model, pauses):
    server.script(Refuse(503, "Down for repairs"))
    with pytest.raises(ModelError, match="Down for repairs"):
        model.complete(TEXT)
    assert len(pauses) == 5 and pauses == sorted(pauses)


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        (
            Refuse(429, {"error": {"message": "Pay up", "code": "insufficient_quota"}}),
            ModelError,
            "credit.*Pay up",
        ),
        (Refuse(402, "Pay up"), ModelError, "credit.*Pay up"),
        (Refuse(400, "Your credit balance is too low"), ModelError, "out of credit"),
        (Refuse(401, "Who are you?"), SetupError, "rejected the key"),
        (Refuse(400, [{"error": {"message": "API key not valid."}}]), SetupError, "rejected the key"),
        (Refuse(404, "No such model"), ModelError, "did not find 'unfamiliar'"),
        (Refuse(429, "Daily limit", {"Retry-After": "3600"}), ModelError, "in 3,600 s"),
        (Refuse(200, b"<h1>Sign in</h1>"), ModelError, "not a chat completion"),
        (Refuse(200, {"choices": [7]}), ModelError, "not a chat completion"),
        (Say("half", finish="content_filter"), ModelError, "content filter"),
    ],
)
def test_lasting_faults_stop_at_once(server, model, answer, error, words):
    server.script(answer)
    with pytest.raises(error, match=words):
        model.complete(LEDGER)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("message", "window"),
    [
        ("This model's maximum context length is 16384 tokens. However, you requested 122946 tokens", 16384),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200_000),
        (
            "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
            1_048_576,
        ),
        ("request (6031 tokens) exceeds the available context size (2048 tokens)", 2048),
        ("Request too large for m on tokens per min (TPM): Limit 30000, Requested 50000.", 30_000),
        ("Your input exceeds the context window of this model.", None),
    ],
)
def test_overflow_names_the_window(server, model, message, window):
    server.script(Refuse(400, message))
    with pytest.raises(ContextOverflow) as caught:
        model.complete(TEXT)
    assert caught.value.window == window
    assert model.context == min(32_000, window or 32_000)


def test_a_silent_server_times_out(server):
    server.script(Say("late", delay=60))
    with pytest.raises(ModelError, match="timed out"):
        OpenAI("any", base_url=server.url, timeout=0.1).complete(TEXT)


def test_an_unreachable_server_is_named_without_its_password():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unanswered.getsockname()[1]}/v1"
        model = OpenAI("any", base_url=f"http://me:hunter2@{host}")
        with pytest.raises(ModelError, match=f"{host}.*server is running") as caught:
            model.complete(TEXT)
    assert "hunter2" not in f"{caught.value} {model!r}"


@pytest.mark.parametrize("key", ["short1", "a-much-longer-test-key"])
def test_a_key_that_the_server_quotes_is_hidden(server, key):
    server.script(Refuse(401, f"Bad key {key}."))
    model = OpenAI("any", base_url=server.url, api_key=key)
    with pytest.raises(SetupError) as caught:
        model.complete(TEXT)
    assert key not in f"{caught.value} {model!r}"
    assert (key in known_keys()) == (key != "short1")


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_the_callers_own_errors_pass_through(server, model, error):
    def on_text(_):
        raise error

    with pytest.raises(error):
        model.complete(replace(TEXT, on_text=on_text))
    assert len(server.requests) == 1
