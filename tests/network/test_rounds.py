import random
import signal
import threading
import time
from collections import Counter

import networkx as nx
import pytest

import agentkernel as ak
from agentkernel.core.text import tokens
from agentkernel.network import generate
from tests.support.chat_server import ChatServer
from tests.support.networks import PATH, asked, chatty, replies, round_of, text_of

PATIENCE = 60


def network(model=None, **options):
    return ak.Network(PATH, "consensus", model or chatty(), **{"rounds": 2, **options})


def test_a_step_is_a_round_with_one_step_for_each_node():
    run = network().start()
    assert list(run.messages.columns) == ["round", "sender", "receiver", "text"]
    assert (run.round, run.answers, run.score, len(run.calls)) == (0, {}, None, 0)
    run.step()
    assert run.messages.values.tolist()[:2] == [
        [1, "Ada", "Bo", "from Ada in 1"],
        [1, "Bo", "Ada", "from Bo in 1"],
    ]
    assert (run.round, len(run.messages)) == (1, 6)
    run.step(5)
    assert run.steps["round"].tolist() == [0, *[1] * 4, *[2] * 4, *[3] * 4]
    assert run.steps["agent"].tolist()[1:] == [*PATH] * 3
    assert run.calls["purpose"].tolist() == ["message"] * 8 + ["decide"] * 4
    assert (run.status, run.answers, run.score.valid) == ("done", dict.fromkeys(PATH, "0"), True)


@pytest.mark.parametrize("small", [False, True])
def test_a_node_sees_only_its_neighbours_and_only_a_round_later(small):
    model = chatty()
    model.small = small
    run = network(model, concurrency=1).start(namespace={"secret_plan": "xyzzy"}).finish()
    for step in list(run)[1:]:
        shown, round = text_of(step.calls[0]), step.data["round"]
        assert {name for name in PATH if name in shown} == {step.agent, *PATH[step.agent]}
        for other in PATH[step.agent]:
            assert [f"from {other} in {r}" in shown for r in (1, 2)] == [round > 1, round > 2]
        assert "xyzzy" not in shown


def test_a_small_model_gets_a_short_growing_chat_and_tight_schemas():
    model = chatty()
    model.small = True
    run = network(model).start(seed=1).finish()
    first, second, last = (step.calls[0] for step in run if step.agent == "Bo")
    assert second.messages[:2] == first.messages and last.messages[:4] == second.messages
    assert first.schema["properties"] == {name: {"type": "string", "maxLength": 48} for name in ("Ada", "Cy")}
    assert last.schema["properties"]["answer"]["enum"] == ["0", "1"]
    assert len(text_of(first).split()) < 60
    assert len({asked(run, name, 1).partition("Your name")[0] for name in PATH}) == 1


def test_context_stays_within_the_window():
    requests = []

    def flood(request):
        requests.append(request)
        return dict.fromkeys(PATH[request.agent], "word " * 3000) if request.purpose == "message" else None

    run = network(chatty(before=flood, context=2048), rounds=12).start().finish()
    assert run.score.valid
    assert max(tokens(text_of(request)) + request.max_tokens for request in requests) <= 2048
    assert run.messages["text"].str.len().min() > 14_000


def test_a_hub_that_cannot_fit_fails_clearly():
    star = nx.star_graph(400)
    run = (
        ak.Network(star, "consensus", ak.Scripted(lambda _: {}, context=1024), concurrency=1).start().finish()
    )
    assert run.status == "failed" and "400 neighbours" in run.reason


def test_calls_overlap_up_to_the_limit():
    graph, together, lock = generate("ws", 9), threading.Barrier(3), threading.Lock()
    now, seen = set(), []

    def meet(request):
        with lock:
            now.add(request.agent)
            seen.append(len(now))
        together.wait(PATIENCE)
        with lock:
            now.remove(request.agent)

    run = ak.Network(graph, "consensus", chatty(graph, before=meet), rounds=1, concurrency=3).start().finish()
    assert (run.status, max(seen)) == ("done", 3)


def test_the_embedded_model_is_asked_one_node_at_a_time():
    threads = set()
    model = chatty(before=lambda _: threads.add(threading.current_thread()))
    model.spec = "local"
    network(model).start().finish()
    assert threads == {threading.current_thread()}


def test_results_do_not_depend_on_the_order_of_replies():
    def outcome(concurrency):
        model = chatty(before=lambda _: time.sleep(random.random() / 100), answer=lambda r: str(r.seed % 2))
        run = network(model, concurrency=concurrency, delay=1, loss=0.3).start(seed=3).finish()
        return replies(run), run.messages.to_csv(), [text_of(step.calls[0]) for step in list(run)[1:]]

    assert outcome(1) == outcome(4)


@pytest.mark.parametrize(
    ("purpose", "bad", "problem", "sent"),
    [
        ("message", "{oops", "malformed", []),
        ("message", {"Di": "psst", "Bo": "hi"}, "not a neighbour", ["Bo"]),
        ("decide", "Maybe", "invalid answer", ["Bo"]),
    ],
)
def test_a_bad_reply_gets_one_retry_and_stops_nobody(purpose, bad, problem, sent):
    model = chatty(before=lambda r: bad if (r.agent, r.purpose) == ("Ada", purpose) else None)
    run = network(model, rounds=1).start().finish()
    [step] = [step for step in run if not step.ok]
    assert (run.status, len(step.calls), run.steps["problem"][step.index]) == ("done", 2, problem)
    assert step.calls[0].error in step.calls[1].messages[-1]["content"]
    assert run.messages.query("sender == 'Ada'")["receiver"].tolist() == sent
    assert run.answers["Ada"] == (None if purpose == "decide" else "0")


def test_a_corrected_reply_counts():
    model = chatty(before=lambda r: None if "again" in r.messages[-1]["content"] else "Hm.")
    run = network(model, rounds=1).start().finish()
    assert run.score.valid and run.steps["ok"].all() and len(run.calls) == 16


def test_an_interrupt_keeps_replies_that_came_out_of_order(tmp_path):
    counts, others_done, over = Counter(), threading.Event(), threading.Event()

    def slow_ada(request):
        counts[request.agent, round_of(request)] += 1
        if request.agent == "Di":  # with two at a time, Bo's and Cy's replies are in
            others_done.set()
            over.wait(PATIENCE)
        if request.agent == "Ada" and not over.is_set():
            others_done.wait(PATIENCE)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            over.wait(PATIENCE)

    driver = network(chatty(before=slow_ada), concurrency=2)
    run = driver.start()
    with pytest.raises(KeyboardInterrupt):
        run.finish()
    over.set()
    assert (run.status, run[-1].kind) == ("ready", "halt")
    resumed = ak.load(run.id, driver=driver).finish()
    assert (counts["Bo", 1], counts["Cy", 1], len(resumed.calls)) == (1, 1, 12)
    assert replies(resumed) == replies(network().start().finish())

    recording = ak.record(resumed, tmp_path / "net.json")
    assert replies(network(f"replay:{recording}").start().finish()) == replies(resumed)


def test_an_interrupt_between_two_steps_keeps_the_rest():
    together, counts = threading.Barrier(2), Counter()

    def meet(request):
        counts[request.agent] += 1
        if request.agent in ("Ada", "Di") and counts[request.agent] == 1:
            together.wait(PATIENCE)

    def interrupt(news):
        if isinstance(news, ak.Step) and news.agent == "Ada":
            raise KeyboardInterrupt

    run = network(chatty(before=meet), concurrency=2).start()
    with run.watch(interrupt), pytest.raises(KeyboardInterrupt):
        run.step()
    run.step()
    assert (run.round, counts["Ada"], counts["Bo"], counts["Cy"]) == (1, 1, 1, 1)


def test_a_failed_call_keeps_the_others_and_is_tried_again():
    counts, together = Counter(), threading.Barrier(4)

    def flaky(request):
        counts[request.agent] += 1
        if counts[request.agent] == 1:
            together.wait(PATIENCE)
            if request.agent == "Bo":
                raise ConnectionError("down")

    run = network(chatty(before=flaky)).start().finish()
    assert run.status == "failed" and "down" in run.reason
    assert run.finish().score.valid
    assert counts == {"Ada": 3, "Bo": 4, "Cy": 3, "Di": 3}
    assert len(run.calls) == 13


def test_a_pause_ends_the_wait():
    release = threading.Event()
    run = network(chatty(before=lambda _: release.wait(PATIENCE) and None)).start()
    with run.watch(lambda _: run.pause()):
        run.finish()
    release.set()
    assert (run.status, run.round) == ("ready", 0)
    assert run.finish().score.valid


def test_a_budget_holds_with_calls_under_way_and_can_be_extended():
    run = network(budget=ak.Budget(tokens=2500)).start().finish()
    assert run.status == "gave_up" and "2,500 tokens" in run.reason
    assert 0 < run.steps["tokens_in"].sum() <= 2500
    run.extend(budget=ak.Budget(tokens=100_000)).finish()
    assert replies(run) == replies(network().start().finish())
    assert len(run.calls) == 12


def test_a_large_paid_run_says_how_many_calls_before_any():
    with ChatServer("0") as server:
        paid = ak.Network(generate("ws", 50), "consensus", ak.OpenAI("any", base_url=server.url), rounds=4)
        with pytest.warns(UserWarning, match="250 model calls"):
            paid.start()
        assert not server.requests and "250 model calls" in repr(paid)


def test_so_do_provisional_answers_and_a_fork_to_a_paid_model(monkeypatch):
    monkeypatch.setattr("agentkernel.network.node_models.MANY_CALLS", 5)
    free = network(crashed={"Di": 3}).start().finish()
    with ChatServer("0") as server:
        paid = ak.OpenAI("any", base_url=server.url)
        with pytest.warns(UserWarning, match="takes 6 model calls"):
            free.fork(5, model=paid)
        with pytest.warns(UserWarning, match="takes 8 model calls"):
            ak.load(free.id, driver=ak.Network(model=paid)).progress()


def test_nodes_can_have_different_models():
    with ChatServer({"answer": "1"}) as server:
        models = {"Bo": ak.OpenAI("other", base_url=server.url), "Cy": "random"}
        run = network(models=models, rounds=0).start().finish()
    assert run.calls[["agent", "model"]].values.tolist() == [
        ["Ada", "scripted"],
        ["Bo", "other"],
        ["Di", "scripted"],
    ]
    assert (run.answers["Bo"], len(run.answers)) == ("1", 4)


def test_injected_faults_are_met_and_marked():
    run = network(faults=ak.Faults(0.3, "model_error")).start(seed=0).finish()
    assert run.score.valid and any(step.data.get("faults") for step in run)
    again = network(f"replay:{ak.record(run, 'net.json')}", faults=ak.Faults(0.3, "model_error"))
    assert replies(again.start(seed=0).finish()) == replies(run)
    assert replies(again.start(seed=0).finish()) == replies(run)


@pytest.mark.parametrize(("tokens", "status"), [(None, "done"), (1, "gave_up")])
def test_a_network_can_be_another_drivers_child(tokens, status):
    @ak.driver
    def outer(ctx):
        return (yield ctx.child(network(budget=ak.Budget(tokens=tokens)), "consensus")).status

    run = outer(model=chatty()).start("Go", namespace={})
    run.step(30)
    assert run.answer == status
