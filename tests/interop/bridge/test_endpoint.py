"""What a bridged agent can ask, and what its model is sent."""

import json
import time

import openai
import pytest

import agentkernel as ak
from agentkernel.interop.bridge import server
from tests.support.bridged import adder, chat, post, tool_loop
from tests.support.chat_server import ChatServer, Say
from tests.support.provider_server import ProviderServer

HELLO = [{"role": "user", "content": "Hello"}]
TOOLS = [{"type": "function", "function": {"name": "add", "parameters": {"properties": {"n": {}}}}}]


def finished(agent, model, **options):
    run = ak.Bridge(lambda task, endpoint: agent(endpoint), model, **options).start("Go").finish()
    assert run.status == "done", run[-1].content
    return run


@pytest.mark.parametrize("stream", [False, True])
def test_an_openai_client_gets_text_calls_and_the_servers_tokens(stream):
    got = []

    def agent(endpoint):
        with openai.OpenAI(base_url=endpoint.base_url, api_key=endpoint.api_key) as client:
            asked = {"model": client.models.list().data[0].id, "messages": HELLO, "tools": TOOLS}
            if not stream:
                return got.append(client.chat.completions.create(**asked))
            with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as events:
                return got.append(events.get_final_completion())

    with ChatServer(Say("Two:", calls=[("add", {"n": 1}), ("add", "{bad")])) as upstream:
        run = finished(agent, ak.OpenAI("m", base_url=upstream.url))
    [choice], usage = got[0].choices, got[0].usage
    assert (choice.message.content, choice.finish_reason) == ("Two:", "tool_calls")
    assert [call.function.arguments for call in choice.message.tool_calls] == ['{"n": 1}', "{bad"]
    assert (
        (usage.prompt_tokens, usage.completion_tokens) == (run[1].tokens_in, run[1].tokens_out) == (1000, 100)
    )


def test_a_model_without_native_tools_gets_them_and_their_results_as_text():
    replies = iter(
        ['I add.\n{"calls": [{"action": "add", "n": 1}, {"action": "add", "n": 2}]}', '{"action": "x"}']
    )
    run = finished(
        lambda endpoint: tool_loop("Add", endpoint, lambda n: n * 7), ak.Scripted(lambda _: next(replies))
    )
    system, _, said, results = run[2].calls[0].messages
    assert '"name": "add"' in system["content"]
    assert 'For example: {"action": "add", "n": "..."}' in system["content"]
    assert said["content"].startswith('I add.\n{"calls"')
    assert results == {"role": "user", "content": "The result of add:\n7\n\nThe result of add:\n14"}
    assert run.answer == '{"action": "x"}'


def test_a_required_call_is_held_to_a_schema():
    model = ak.Scripted(lambda request: {"reply": {"action": "add", "n": 1}})
    run = finished(lambda endpoint: chat(endpoint, "Add", tools=TOOLS, tool_choice="required"), model)
    assert run[1].calls[0].schema["properties"]["reply"]["anyOf"][0]["properties"]["action"]["enum"] == [
        "add"
    ]
    assert (run[1].content, "tool_calls" in run.answer) == ('{"action": "add", "n": 1}', True)


def test_results_in_any_order_reach_their_own_calls():
    calls = [{"id": id, "function": {"name": "add", "arguments": "{}"}} for id in "ab"]
    results = [{"role": "tool", "tool_call_id": id, "content": id.upper()} for id in "bza"]
    messages = [*HELLO, {"role": "assistant", "tool_calls": calls}, *results]
    run = finished(lambda endpoint: chat(endpoint, messages, tools=TOOLS), adder())
    sent = [(each.get("tool_call_id"), each["content"]) for each in run[1].calls[0].messages[2:]]
    assert sent == [("a", "A"), ("b", "B"), (None, "The result of a tool:\nZ")]


def test_claude_gets_its_thinking_back_and_the_call_has_its_price(monkeypatch):
    def answer(body):
        return "Done" if len(body["messages"]) > 1 else Say(None, reasoning="Hm", calls=[("add", {"n": 1})])

    with ProviderServer("anthropic", answer) as upstream:
        for name, value in upstream.environment.items():
            monkeypatch.setenv(name, value)
        run = finished(lambda endpoint: tool_loop("Add", endpoint, lambda n: n), "anthropic:claude-sonnet-5")
    assert upstream.requests[-1]["messages"][1]["content"][0]["type"] == "thinking"
    assert (run.answer, run[1].cost > 0) == ("Done", True)


def test_the_agents_settings_hold_where_the_driver_has_none_and_replies_come_as_they_are():
    seen, schema = [], {"type": "object", "properties": {"a": {"type": "integer"}}}
    replies = iter(["one END two", ak.Reply("cut", cut_off=True), None])

    def agent(endpoint):
        shape = {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}
        asked = [{"stop": " END", "temperature": 1, "max_tokens": 7}, {"response_format": shape}, {}]
        choices = [json.loads(post(endpoint, {"messages": HELLO, **each})[1])["choices"][0] for each in asked]
        return [(each["message"]["content"], each["finish_reason"]) for each in choices]

    model = ak.Scripted(lambda request: seen.append(request) or next(replies))
    run = finished(agent, model, sampling=ak.Sampling(temperature=0.2))
    assert run.answer == str([("one", "stop"), ("cut", "length"), ("", "stop")])
    assert (seen[0].sampling, seen[1].schema) == (ak.Sampling(0.2, max_tokens=7), schema)


def test_a_bad_request_is_refused_with_its_cause_and_is_no_step():
    def agent(endpoint):
        return json.dumps(
            [
                post(endpoint, {"messages": HELLO}, key="another"),
                post(endpoint, {"input": "Hello"}, path="/responses"),
                post(endpoint, "{not json"),
                post(endpoint, {}),
                post(endpoint, {"messages": [7]}),
                post(endpoint, {"messages": HELLO, "n": 2}),
                post(endpoint, {"messages": HELLO, "temperature": "hot"}),
            ]
        )

    run = finished(agent, adder())
    statuses, texts = zip(*json.loads(run.answer), strict=True)
    assert (statuses, len(run.calls)) == ((401, 404, 400, 400, 400, 400, 400), 0)
    causes = [
        "api_key",
        "OpenAIChatCompletionsModel",
        "not a chat",
        "'messages'",
        "not a chat",
        "n must",
        "hot",
    ]
    assert all(cause in text for cause, text in zip(causes, texts, strict=True))


def test_keys_are_new_for_each_run_and_are_neither_sent_nor_stored():
    keys = []

    def agent(endpoint):
        keys.append(endpoint.api_key)
        return chat(endpoint, f"My key is {endpoint.api_key}") and endpoint.api_key

    runs = [finished(agent, ak.Scripted(lambda request: "Hi")) for _ in range(2)]
    assert keys[0] != keys[1]
    assert keys[0] not in f"{runs[0].answer} {runs[0][1].calls[0].messages}"


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_is_held_does_not_time_out(monkeypatch, stream):
    monkeypatch.setattr(server, "HEARTBEAT_SECONDS", 0.02)

    def agent(task, endpoint):
        with openai.OpenAI(base_url=endpoint.base_url, api_key=endpoint.api_key, max_retries=0) as client:
            reply = client.chat.completions.create(model="m", messages=HELLO, stream=stream, timeout=1)
            if stream:
                return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
            return reply.choices[0].message.content

    run = ak.Bridge(agent, ak.Scripted(lambda request: "Hi")).start("Go")
    run.step()
    time.sleep(1.2)
    assert run.finish().answer == "Hi"


@pytest.mark.parametrize("function", ["agent", lambda task: "", lambda task, endpoint: (yield)])
def test_only_a_function_of_the_task_and_the_endpoint_is_taken(function):
    with pytest.raises(ak.Error, match=r"function\(task, endpoint\)"):
        ak.Bridge(function, adder())
