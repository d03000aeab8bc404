import shutil
from collections import Counter

import pytest

import agentkernel as ak
from agentkernel.models.openai.endpoint import Endpoint
from benchmarks.peers import results
from benchmarks.peers.__main__ import balanced, measure
from benchmarks.peers.meter import Limits, Meter
from benchmarks.peers.trials import bench
from benchmarks.question_sets import PRACTICE, SCORED, table
from tests.support.chat_server import ChatServer, Refuse, Say

USAGE = {"prompt_tokens": 900, "completion_tokens": 40, "prompt_tokens_details": {"cached_tokens": 700}}
HELLO = {"model": "any", "messages": [{"role": "user", "content": "Hello"}]}


@pytest.fixture
def server():
    with ChatServer(Say("Hello", usage=USAGE)) as server:
        yield server


@pytest.fixture
def meter(server, tmp_path):
    with Meter(tmp_path / "m", Endpoint(server.url, "key", 30)) as meter:
        meter.begin(Limits(calls=2, reply_tokens=100))
        yield meter


@pytest.mark.parametrize("stream", [False, True])
def test_a_call_counts_the_same_whether_or_not_it_streams(meter, stream):
    meter.answer(HELLO | {"stream": stream})
    [call] = meter.calls
    assert (call.reply, call.tokens_in, call.uncached, call.tokens_out) == ("Hello", 900, 200, 40)


def test_every_request_is_greedy_and_within_the_reply_limit(meter, server):
    meter.answer(HELLO | {"temperature": 1, "max_completion_tokens": 5000})
    meter.answer(HELLO | {"max_tokens": 10})
    assert server.requests == [HELLO | {"temperature": 0, "max_tokens": most} for most in (100, 10)]


def test_a_run_out_of_calls_or_seconds_does_not_reach_the_model(meter, server):
    assert [meter.answer(dict(HELLO))[0] for _ in range(3)] == [200, 200, 400]
    assert meter.refused == "calls"
    meter.begin(Limits(seconds=-1))
    assert meter.answer(dict(HELLO))[0] == 400
    assert (meter.refused, meter.calls, len(server.requests)) == ("seconds", [], 2)


def test_a_full_window_and_a_cut_reply_are_limits(meter, server):
    server.script(Refuse(400, {"error": {"type": "exceed_context_size_error"}}), Say("Hel", finish="length"))
    assert [meter.answer(dict(HELLO))[0] for _ in range(2)] == [400, 200]
    assert [call.limit for call in meter.calls] == ["window", "reply"]


def test_the_order_is_balanced_wherever_it_is_cut():
    order = balanced(SCORED)
    assert Counter(order) == Counter(SCORED)
    for end in range(1, len(order) + 1):
        counts = [sum(q.kind == kind for q in order[:end]) for kind in {q.kind for q in SCORED}]
        assert max(counts) - min(counts) <= 1


def row(system, question, result, seconds, cold=False, limit=None):
    facts = {"system": system, "version": "1", "question": question, "result": result, "limit": limit}
    return dict.fromkeys(results.COSTS, 1) | facts | {"seconds": seconds, "cold": cold, "answer": "12"}


def test_the_table_compares_only_what_all_have_done_and_keeps_cold_costs_apart(tmp_path):
    path = tmp_path / "results.jsonl"
    results.append(path, row("b", "q3", "right", 5))
    results.set_aside(path, "b")
    for each in (
        row("a", "q1", "right", 90, cold=True),
        row("b", "q1", "wrong", 70),
        row("a", "q2", "right", 10),
        row("b", "q2", "limit", 300, limit="seconds"),
        row("a", "q3", "error", 1),
    ):
        results.append(path, each)
    lines = results.table(results.read(path), ["a", "b"], ["q1", "q2", "q3"]).splitlines()
    assert {
        "| Right | 2 of 2 | 0 of 2 |",
        "| Wrong answer | 0 | 1 |",
        "| Stopped at a limit | 0 | 1 (seconds: 1) |",
        "| Error | 0 | 0 |",
        "| Seconds | 10.0 | 300.0 |",
        "| Cold question, seconds | 90.0 | - |",
    } <= set(lines)


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_our_team_is_measured_in_its_sandbox_and_no_trial_is_done_twice(server, tmp_path):
    path, questions = tmp_path / "results.jsonl", [q for q in PRACTICE if q.table == "orders"][:3]
    plan = {"facts": [], "plan": [{"agent": "Coder", "goal": "Count"}]}
    done = {"reason": "Counted.", "done": True, "looping": False, "progressing": True}
    returned = str(table("orders").Returned.sum())
    run = [plan, "print(df.Returned.sum())\n```", done | {"next_agent": "Coder", "instruction": ""}, returned]
    server.script(*run, *run, "no plan")
    with bench(Endpoint(server.url, "key", 30), "any", 8192, Limits(calls=4)) as on:
        measure(on, ["agentkernel"], questions[:1], path)
        measure(on, ["agentkernel"], questions[:2], path)
        on.limits = Limits(calls=1)
        stopped = on.trial("agentkernel", questions[2])
        with pytest.raises(ak.Error, match="was measured with"):
            measure(on, ["agentkernel"], questions, path)
    first, second = results.read(path)
    assert [(each["result"], each["cold"]) for each in (first, second)] == [("right", True), ("wrong", False)]
    assert (first["calls"], first["tokens_in"], first["tokens_out"]) == (4, 4000, 400)
    assert returned in first["transcript"][-1]["messages"][-1]["content"]
    assert (stopped["result"], stopped["limit"]) == ("limit", "calls")
