"""Tool calls, tool turns and reasoning blocks, over each provider's API."""

import json
from dataclasses import replace

import pytest

from agentkernel.core.errors import ModelError
from agentkernel.models.base import Request, ToolsRefused
from agentkernel.models.sampling import Sampling
from agentkernel.models.structured import object_schema
from tests.support.chat_server import Refuse, Say
from tests.support.providers.chat import SIGNATURE
from tests.support.providers.responses import ENCRYPTED

CITY = object_schema({"city": {"type": "string", "maxLength": 40}})
TOOLS = (
    {"type": "function", "function": {"name": "weather", "description": "The weather", "parameters": CITY}},
    {"type": "function", "function": {"name": "clock", "parameters": {"type": "object"}}},
)
QUESTION = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Oslo?\n\nAnd the time?"}]
ASK = Request("action", "Tools", QUESTION, tools=TOOLS)
CALLING = Say("I will look.", reasoning="Two things", calls=[("weather", {"city": "Tromsø"}), ("clock", "")])
SPECS = [
    *(
        "openai:gpt-4.1",
        "openai:gpt-6.2-sol",
        "openai:gpt-5.5-pro",
        "azure:gpt-5.5",
        "anthropic:claude-sonnet-5",
    ),
    *("gemini:gemini-3.5-flash", "openrouter:anthropic/claude-sonnet-5", "ollama:qwen3:8b", "vllm:qwen"),
]


def after(reply, request=ASK, blocks=True):
    """The request that follows `reply`, with a result for each call."""
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in reply.tool_calls
    ]
    turn = {"role": "assistant", "content": reply.text, "tool_calls": calls}
    if blocks:  # as they come out of the store
        turn["reasoning_blocks"] = json.loads(json.dumps(reply.reasoning_blocks))
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "Fine"} for call in calls]
    return replace(request, messages=[*request.messages, turn, *results])


@pytest.mark.parametrize("spec", SPECS)
def test_several_calls_go_out_and_their_results_come_back(hosted, spec):
    model, server = hosted(
        spec, CALLING, lambda body: f"{[m['role'] for m in body['messages']].count('tool')}"
    )
    seen = []
    reply = model.complete(replace(ASK, on_text=seen.append))
    calls = [(call.name, json.loads(call.arguments)) for call in reply.tool_calls]
    assert calls == [("weather", {"city": "Tromsø"}), ("clock", {})]
    assert seen == ["I will l", "I will look."]
    assert len({call.id for call in reply.tool_calls}) == 2
    assert model.complete(after(reply)).text == "2"
    assert [fault for fault in server.refusals if "v1/responses" not in fault] == []
    assert len(server.refusals) <= 1


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (
            "openai:gpt-6.2-sol",
            [f'"encrypted_content": "{ENCRYPTED}"', '"phase": "commentary"', '"store": false'],
        ),
        ("anthropic:claude-sonnet-5", ['[{"type": "thinking", "thinking": "Two things", "signature": "']),
        ("gemini:gemini-3.5-flash", [f'"thought_signature": "{SIGNATURE}"']),
        ("openrouter:a/b", [f'"text": "Two things", "signature": "{SIGNATURE}"']),
        ("ollama:qwen3:8b", ['"reasoning": "Two things"']),
        ("vllm:qwen", ['"reasoning_content": "Two things"']),
    ],
)
def test_reasoning_is_sent_back_as_the_provider_wants_it(hosted, spec, expected):
    model, server = hosted(spec, CALLING, "Done")
    model.complete(after(model.complete(ASK)))
    sent = json.dumps(server.requests[-1])
    assert [each for each in expected if each not in sent] == []


@pytest.mark.parametrize("spec", SPECS)
def test_turns_that_another_model_made_are_accepted(hosted, spec):
    other, _ = hosted("vllm:other", Say(None, calls=[("weather", '{"city": "Os'), ("clock", "[]")]))
    reply = other.complete(ASK)
    assert reply.tool_calls[0].arguments == '{"city": "Os'
    renamed = [replace(call, id=f"functions.{call.name}:0") for call in reply.tool_calls]
    model, _ = hosted(spec, "Done")
    assert model.complete(after(replace(reply, tool_calls=renamed), blocks=False)).text == "Done"


def test_a_thinking_block_whose_conversation_changed_is_left_out(hosted):
    model, server = hosted("anthropic:claude-fable-5-2", CALLING, CALLING, "Done")
    edited = replace(ASK, messages=[QUESTION[0], {"role": "user", "content": "Bergen?"}])
    second = after(model.complete(ASK), edited)
    assert model.complete(after(model.complete(second), second)).text == "Done"
    assert len(server.refusals) == 1
    assert json.dumps(server.requests[-1]).count('"signature"') == 1


def test_reasoning_from_another_account_is_left_out(hosted):
    model, server = hosted("openai:gpt-5.5", CALLING, "Done")
    following = after(model.complete(ASK))
    following.messages[2]["reasoning_blocks"][0]["data"]["encrypted_content"] = "of another account"
    assert model.complete(following).text == "Done"
    assert "encrypted content" in server.refusals[-1]


def test_only_tools_with_reasoning_take_the_responses_api(hosted):
    model, server = hosted("openai:gpt-5.4-mini")
    thinking = replace(ASK, sampling=Sampling(reasoning="high"))
    for request in (ASK, replace(thinking, tools=()), thinking):
        model.complete(request)
    assert server.paths == ["/v1/chat/completions", "/v1/chat/completions", "/v1/responses"]
    assert (server.requests[-1]["reasoning"], server.refusals) == ({"effort": "high"}, [])


@pytest.mark.parametrize("spec", ["openai:o3", "anthropic:claude-sonnet-5"])
def test_a_gateway_with_only_the_chat_api_still_works(hosted, spec):
    model, server = hosted(spec, CALLING)
    server.chat_paths = ("/chat/completions",)
    request = replace(ASK, sampling=Sampling(reasoning="low" if spec == "openai:o3" else None))
    assert len(model.complete(request).tool_calls) == 2


def test_anthropics_own_404_is_about_the_model(hosted):
    error = {"type": "error", "error": {"type": "not_found_error", "message": "model: claude-typo"}}
    model, server = hosted("anthropic:claude-typo", Refuse(404, error))
    with pytest.raises(ModelError, match="did not find 'claude-typo'"):
        model.complete(ASK)
    assert server.paths == ["/v1/messages"]


@pytest.mark.parametrize("spec", ["openai:gpt-4.1", "openai:gpt-5.5", "anthropic:claude-sonnet-5"])
def test_a_reply_that_ends_inside_a_call_is_cut_off(hosted, spec):
    model, _ = hosted(spec, Say(None, finish="length", calls=[("weather", '{"city": "Os')]))
    assert model.complete(ASK).cut_off


@pytest.mark.parametrize("spec", ["openai:gpt-4.1", "openai:gpt-5.5", "anthropic:claude-sonnet-5"])
def test_calls_of_a_stream_that_broke_off_are_not_kept(hosted, spec):
    model, _ = hosted(spec, replace(CALLING, finish=None), Say(None, calls=[("clock", {})]))
    reply = model.complete(ASK)
    assert ([call.name for call in reply.tool_calls], reply.retries) == (["clock"], 1)


def delta(**call):
    return {"choices": [{"delta": {"tool_calls": [call]}}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [delta(index=0, id=id, function={"name": "f", "arguments": f'{{"n": {id}}}'}) for id in "12"],
        [delta(id="", function={"name": "f", "arguments": {"n": n}}) for n in (1, 2)],
        [
            *(delta(index=n, id=f"c{n}", function={"name": "f", "arguments": '{"n": '}) for n in (1, 2)),
            *(delta(index=n, id=f"c{n}", function={"name": "f", "arguments": f"{n}}}"}) for n in (1, 2)),
        ],
    ],
    ids=["one index for all", "no index or id", "interleaved, with names repeated"],
)
def test_servers_ways_of_streaming_calls(hosted, deltas):
    model, _ = hosted("vllm:any", [*deltas, {"choices": [{"delta": {}, "finish_reason": "stop"}]}])
    calls = model.complete(ASK).tool_calls
    assert [(call.name, call.arguments) for call in calls] == [("f", '{"n": 1}'), ("f", '{"n": 2}')]


@pytest.mark.parametrize(
    ("refusal", "is_lasting"),
    [
        (Refuse(400, "library/gemma3:4b does not support tools"), True),
        (Refuse(404, "No endpoints found that support tool use."), True),
        (Refuse(500, "tools param requires --jinja flag"), True),
        (Refuse(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'), True),
        (Refuse(400, "Invalid schema for function 'weather': too deep"), False),
        (Refuse(500, "Failed to parse tool call arguments as JSON"), False),
    ],
)
def test_refused_tools_are_reported_so_that_they_go_as_text(hosted, refusal, is_lasting):
    model, server = hosted("vllm:any", refusal)
    with pytest.raises(ToolsRefused):
        model.complete(ASK)
    assert (model.native_tools, len(server.requests)) == (not is_lasting, 1)


def test_a_call_is_forced_only_where_the_model_allows_it(hosted):
    forced = replace(ASK, tool_choice="required")
    for name, reasoning, expected in [
        ("claude-sonnet-5", None, ["any", "any"]),
        ("claude-haiku-4-5", "low", ["auto", "auto", "auto"]),
        ("claude-fable-5", None, ["any", "auto", "auto"]),
    ]:
        model, server = hosted(f"anthropic:{name}", CALLING)
        for _ in range(2):
            model.complete(replace(forced, sampling=Sampling(reasoning=reasoning)))
        assert [body["tool_choice"]["type"] for body in server.requests] == expected
