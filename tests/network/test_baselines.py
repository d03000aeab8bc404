import itertools

import pytest

import agentkernel as ak
from agentkernel.network import generate, score
from agentkernel.network.problems import PROBLEMS
from tests.support.networks import PATH, asked, chatty


@pytest.mark.parametrize("task", PROBLEMS)
def test_the_classical_algorithms_solve_every_family_and_size(task):
    for family, size in itertools.product(("ws", "ba", "dt"), (4, 8, 16, 100)):
        graph = generate(family, size, 1825)
        run = ak.Network(graph, task, "classical").start().finish()
        assert score(task, graph, run.answers).valid, (family, size)
        assert run.calls.empty and all(
            graph.has_edge(*pair) for pair in run.messages[["sender", "receiver"]].values
        )


@pytest.mark.parametrize("task", PROBLEMS)
def test_they_need_their_messages_but_can_wait_for_them(task):
    def solves(seed, **options):
        return (
            ak.Network(generate("dt", 16, seed), task, "classical", **options)
            .start(seed=seed)
            .finish()
            .score.valid
        )

    assert all(solves(seed, delay=3) for seed in range(3))
    assert not solves(0, loss=1.0)
    assert not solves(0, rounds=0)


@pytest.mark.parametrize("task", PROBLEMS)
def test_liars_mislead_three_of_them(task):
    def solves(seed):
        return (
            ak.Network(generate("dt", 16, seed), task, "classical", liars=4)
            .start(seed=seed)
            .finish()
            .score.valid
        )

    # Honest neighbours still avoid each other's groups, and all agree on a liar's value.
    assert all(map(solves, range(4))) == (task in ("coloring", "consensus"))


def test_random_answers_follow_the_seed():
    network = ak.Network(generate("ba", 16), "coloring", "random", rounds=1)
    first, again, other = (network.start(seed=seed).finish().answers for seed in (1, 1, 2))
    assert first == again != other and None not in first.values()


def test_a_message_is_read_when_it_arrives_and_a_lost_one_never():
    run = ak.Network(PATH, "consensus", chatty(), rounds=6, delay=2, loss=0.3).start(seed=5).finish()
    table = run.messages
    assert set((table["arrives"] - table["round"]).dropna()) == {1, 2, 3} and table["arrives"].isna().any()
    for sent in table.fillna({"arrives": 99}).itertuples():
        read = [round for round in range(1, 8) if sent.text in asked(run, sent.receiver, round)]
        assert read == list(range(sent.arrives, 8))
    reseeded = run.fork(round=3, seed=6).finish().messages
    assert reseeded.query("round <= 3").equals(table.query("round <= 3")) and not reseeded.equals(table)


def test_crashed_and_lying_nodes_are_left_out_of_the_score():
    model = chatty(answer=lambda request: "1" if request.agent == "Ada" else "0")
    network = ak.Network(PATH, "consensus", model, rounds=3, crashed={"Di": 2}, liars=["Ada"])
    run = network.start().finish()
    assert run.messages.query("sender == 'Di'")["round"].tolist() == [1]
    assert (run.answers, run.score.valid) == ({"Ada": "1", "Bo": "0", "Cy": "0"}, True)
    assert ["In secret" in asked(run, name, 1) for name in PATH] == [True, False, False, False]
    assert len(run.calls) == network.count_calls() == 13
