import networkx as nx
import pytest

import agentkernel as ak
from agentkernel.network import NetworkRun
from tests.support.networks import PATH, asked, chatty, replies, text_of


def network(model=None, **options):
    return ak.Network(PATH, "consensus", model or chatty(), **{"rounds": 3, **options})


@pytest.fixture
def run():
    return network(chatty(answer=lambda request: str(int("ONE" in text_of(request))))).start().finish()


def test_an_edited_message_is_what_both_ends_remember(run):
    before = run.messages
    fork = run.fork(round=2, edit={("Bo", "Cy"): "ONE", ("Bo", "Ada"): None}).finish()
    assert fork.answers == {"Ada": "0", "Bo": "1", "Cy": "1", "Di": "0"}
    assert fork.messages.query("round == 2 and sender == 'Bo'")["text"].tolist() == ["ONE"]
    assert "from Bo in 2" not in asked(fork, "Ada", 3)
    assert run.messages.equals(before)
    assert fork.fork(round=2).finish().answers == fork.answers
    assert ak.load(fork.id).messages.equals(fork.messages)
    comparison = ak.compare(run, fork)
    assert (comparison.part_at, comparison.summary.loc["valid"].tolist()) == (9, [True, False])


def test_a_removed_node_is_gone_from_talk_and_score(run):
    fork = run.fork(round=1, remove="Bo").finish()
    assert (list(fork.graph), list(fork.answers)) == (["Ada", "Cy", "Di"],) * 2
    assert "Bo has left" in asked(fork, "Cy", 2) and "Bo" not in asked(fork, "Di", 2)
    assert "Bo" in run.graph


@pytest.mark.parametrize(
    ("options", "removed", "reasons"),
    [
        ({}, "Bo", {"Bo was removed"}),
        ({"crashed": {"Di": 2}}, None, {"Di crashed"}),
        ({"delay": 3}, None, {"too late"}),
        ({"loss": 0.5}, None, {"in transit"}),
        ({"delay": 2, "loss": 0.2}, "Cy", {"in transit", "too late", "Cy was removed"}),
    ],
)
def test_the_table_says_which_messages_were_never_read_and_why(options, removed, reasons):
    run = network(**options).start(seed=1).finish().fork(round=2, remove=removed).finish()
    table = run.messages
    assert set(table["lost"].dropna()) == reasons
    assert table["arrives"].isna().equals(table["lost"].notna())
    for sent in table.itertuples():
        seen = "".join(text_of(step.calls[0]) for step in run if step.agent == sent.receiver)
        assert (sent.text in seen) == (sent.lost is None)


def test_a_message_is_not_too_late_while_the_run_can_be_extended():
    run = network(delay=3).start(seed=1)
    run.step(3)
    assert run.messages["arrives"].max() > 4 and run.messages["lost"].isna().all()


def test_a_reply_can_be_replaced(run):
    assert run.fork(1, replace={"Bo": "ONE"}).finish().answers["Bo"] == "1"
    last = run.fork(len(run) - 1, replace="1")
    assert (last.status, last.score.valid) == ("done", False)


def test_a_hint_reaches_every_node_in_the_next_whole_round(run):
    assert set(run.fork(round=3, hint="ONE").finish().answers.values()) == {"1"}
    late = run.fork(2, hint="ONE").finish()
    assert ["ONE" in asked(late, "Di", round) for round in (1, 2)] == [False, True]


def test_more_rounds_and_another_model(run):
    assert run.fork(round=3).extend(rounds=2).finish().round == 5
    assert run.fork(round=0, model="classical").finish().calls.empty


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"round": 4}, "from 0 to 3"),
        ({"round": 1, "at": 2}, "not both"),
        ({"round": 0, "edit": {("Ada", "Bo"): "x"}}, "round 1 or later"),
        ({"round": 1, "edit": {("Ada", "Di"): "x"}}, "not a neighbour"),
        ({"round": 1, "edit": {"Ada": "x"}}, "edit maps"),
        ({"at": 2, "remove": "Bo"}, "between two rounds"),
        ({"round": 1, "remove": "Zed"}, "no node 'Zed'"),
        ({"round": 1, "remove": list(PATH)}, "no node would be left"),
        ({"at": 1, "replace": {"Di": "x"}}, "not among your neighbours"),
        ({"at": 0, "replace": "coloring"}, "not a node's reply"),
        ({"hint": "Too late"}, "given their answers"),
    ],
)
def test_a_bad_fork_leaves_nothing_behind(run, options, complaint):
    with pytest.raises(ak.Error, match=complaint):
        run.fork(**options)
    assert len(ak.runs()) == 1


def test_progress_is_asked_on_forks_and_only_once():
    run = ak.Network(PATH, "leader_election", "classical").start().finish()
    steps, progress = len(run), run.progress()
    assert progress["valid"].tolist()[:2] == [False, True]
    assert set(progress["answers"][0].values()) == {"Yes"}
    assert run.progress().equals(progress)
    assert (len(run), len(ak.runs()), ak.last()) == (steps, 1 + run.round, run)


def test_a_stored_run_goes_on_by_itself_or_names_what_it_lacks():
    run = ak.Network(PATH, "matching", "classical", delay=1).start(seed=2)
    run.step()
    whole = run.fork().finish()
    loaded = ak.load(run.id)
    assert isinstance(loaded, NetworkRun) and replies(loaded.finish()) == replies(whole)

    scripted = network().start()
    with pytest.raises(ak.Error, match="without the model scripted"):
        ak.load(scripted.id).step()
    with pytest.raises(ak.Error, match=f"without the model scripted.*{scripted.id}"):
        ak.load(scripted.id).progress()
    assert ak.load(scripted.id, driver=ak.Network(model=chatty())).finish().round == 3


def test_a_recording_plays_back_forks_but_no_other_graph(run):
    edit = {("Bo", "Cy"): "ONE"}
    fork = run.fork(round=1, edit=edit).finish()
    spec = f"replay:{ak.record(run, 'net.json')}"
    again = network(spec).start().finish()
    assert replies(again) == replies(run) and again.calls["reused"].all()
    assert again.fork(round=1, edit=edit).finish().answers == fork.answers
    other = ak.Network(nx.path_graph(["Bo", "Ada", "Cy", "Di"]), "consensus", spec, rounds=3).start().finish()
    assert other.status == "failed" and "the network is not what it was" in other.reason


def test_progress_on_a_recording_gives_the_rounds_that_it_holds(run):
    recorded = run.progress([1])
    again = network(f"replay:{ak.record(run, 'net.json')}").start().finish()
    with pytest.warns(UserWarning, match="no answers after round 0, 2,"):
        progress = again.progress()
    assert progress["answers"].tolist() == [None, recorded["answers"][1], None, run.answers]
    assert progress["valid"].isna().tolist() == [True, False, True, False]
    assert again.fork(model=chatty()).progress()["valid"].all()


def test_progress_just_before_the_answers_plays_the_recorded_ones(run):
    again = network(f"replay:{ak.record(run, 'net.json')}").start()
    again.step(3)
    assert again.progress([3])["answers"][3] == run.answers and again.answers == {}


def test_a_run_reuses_an_earlier_one_as_far_as_that_went():
    model = chatty()
    model.reusable = True
    network(model).start(reuse=True).step(2)
    assert network(model).start(reuse=True).finish().calls["reused"].tolist() == [True] * 8 + [False] * 8


def test_a_run_reuses_nothing_from_a_model_that_samples_otherwise():
    model = chatty()
    model.reusable = True
    network(model).start(reuse=True).finish()
    model.temperature = 1.0
    assert not network(model).start(reuse=True).finish().calls["reused"].any()


def test_the_users_variables_and_files_are_left_alone(tmp_path):
    (tmp_path / "big.txt").write_text("data")
    variables = {"x": 1}
    fork = network().start(namespace=variables, workspace=tmp_path).finish().fork(round=1)
    assert variables == {"x": 1} and fork.checkout().empty
    assert not list(tmp_path.glob(".agentkernel/**/big.txt"))


def test_forks_are_resampled_with_new_seeds():
    run = ak.Network(nx.path_graph(2), "consensus", "random", rounds=0).start(seed=0).finish()
    seen = []
    ak.resample(run, 0, 12, lambda run: seen.append(run.score.valid) or run.score.valid)
    assert set(seen) == {True, False}


def test_each_reply_is_traced(monkeypatch):
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    network().start().step()
    names = [span.name for span in exporter.get_finished_spans()]
    assert [name for name in names if "agent" in name] == [f"invoke_agent {name}" for name in PATH]
    assert (names.count("chat scripted"), names[-1]) == (4, "invoke_workflow network")
