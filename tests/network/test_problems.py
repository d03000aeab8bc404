import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import agentkernel as ak
from agentkernel.network import Problem, Verdict, generate, score, vote
from agentkernel.network.problems import PROBLEMS
from tests.support.networks import PATH, asked, chatty

CASES = Path(__file__).parents[3] / "shared/data/agentsnet/score_cases.jsonl"
DEBATE = Problem("debate", "Debate the claim.", "Is it true?", ["Yes", "No"], settle=vote)


@pytest.mark.skipif(not CASES.exists(), reason="the reference cases are not here")
def test_both_scores_agree_with_every_reference_case():
    cases = [json.loads(line) for line in CASES.read_text().splitlines()]
    assert len(cases) == 110
    for case in cases:
        graph = nx.Graph(case["edges"])
        graph.add_nodes_from(case["names"])
        verdict = score(case["task"], graph, case["answers"])
        assert verdict.published == pytest.approx(case["expected_score"], abs=1e-9), case
        assert verdict.valid is case["strictly_valid"], case


@pytest.mark.parametrize(
    ("task", "answers", "published", "conflicts"),
    [
        ("coloring", ["Group 1", "Group 1", "Group 2", "Group 3"], 2 / 3, [("Ada", "Bo")]),
        ("coloring", ["Group 1", "Group 2", "Group 1", "Group 4"], 0, [("Di",)]),
        ("vertex_cover", ["No"] * 4, 0, list(PATH.edges)),
        ("vertex_cover", ["Yes", "Yes", "Yes", "No"], 1 / 3, [("Ada",), ("Bo",)]),
        ("vertex_cover", [None, "Yes", "Yes", "No"], 1, [("Ada",)]),
        ("matching", ["Bo", "Ada", "None", "None"], 0.5, [("Cy",), ("Di",)]),
        ("matching", ["None", "Cy", "Bo", "None"], 1, []),
        ("leader_election", ["Yes", "No", "Yes", "No"], 0, [("Ada",), ("Cy",)]),
        ("consensus", [1, 1, 1, 1], 1, []),
        ("consensus", [None] * 4, 0, [(name,) for name in PATH]),
    ],
)
def test_a_verdict_says_what_is_wrong(task, answers, published, conflicts):
    verdict = score(task, PATH, dict(zip(PATH, answers, strict=True)))
    assert (verdict.published, verdict.valid) == (pytest.approx(published), not conflicts)
    assert list(verdict.conflicts) == conflicts


def test_nodes_need_not_be_texts_nor_have_links():
    assert score("matching", nx.path_graph(2), {0: 1, 1: 0}).valid
    assert score("coloring", nx.empty_graph(2), {0: "Group 1", 1: "Group 1"}).published == 1
    assert ak.Network(nx.grid_2d_graph(2, 3), "matching", "classical").start().finish().score.valid
    assert (
        ak.Network(nx.MultiGraph([(0, 1), (0, 1), (2, 3)]), "coloring", "classical")
        .start()
        .finish()
        .score.valid
    )
    assert ak.Network(nx.empty_graph(1), "leader_election", "classical").start().finish().answers == {
        "0": "Yes"
    }


@pytest.mark.parametrize(
    ("family", "shapes"),
    [
        ("ws", [(32, 4, 6), (32, 3, 6), (32, 3, 5)]),
        ("ba", [(28, 4, 9), (28, 3, 7), (28, 4, 7)]),
        ("dt", [(37, 5, 7), (37, 4, 8), (39, 4, 7)]),
    ],
)
def test_the_families_have_the_published_shapes(family, shapes):
    graphs = [generate(family, 16, seed) for seed in (1825, 410, 4507)]
    assert [(len(g.edges), nx.diameter(g), max(dict(g.degree).values())) for g in graphs] == shapes


def test_there_are_names_for_a_thousand_nodes():
    assert len({name.casefold() for name in generate("ba", 1000)}) == 1000


def test_a_network_that_cannot_start_can_still_be_shown():
    network = ak.Network(task="consensus", model="random")
    assert repr(network) == "<Network for consensus on random>"
    assert repr(network.with_inputs(nx.empty_graph(3))) == "<Network of 3 nodes for consensus on random>"


def test_the_published_rounds():
    rounds = [PROBLEMS["coloring"].rounds_on(nx.path_graph(size)) for size in (4, 8, 16, 20)]
    assert rounds == [4, 5, 6, 39]
    assert PROBLEMS["consensus"].rounds_on(PATH) == 7
    assert ak.Network(PATH, "coloring", chatty()).count_calls() == 4 * (4 + 1)


def test_a_debate_is_settled_by_vote():
    debate = Problem(
        "debate",
        "Debate whether 91 is prime.",
        "Is 91 prime?",
        ["Yes", "No"],
        private={"Ada": "7 times 13 is 91."},
        settle=vote,
        check=lambda graph, answers: vote(answers) == "No",
    )
    run = ak.Network(PATH, debate, chatty(answer=lambda r: "Yes" if r.agent == "Di" else "No"), rounds=1)
    run = run.start().finish()
    assert (run.answer, run.score.valid) == ("No", True)
    assert ["7 times 13" in asked(run, name, 2) for name in PATH] == [True, False, False, False]
    assert ak.load(run.id).score == run.score


def test_a_text_joins_the_goal_of_your_own_problem_and_a_tie_settles_nothing():
    model = chatty(answer=lambda request: "Yes" if request.agent < "C" else "No")
    run = ak.Network(PATH, DEBATE, model, rounds=0).start("Bats are birds.").finish()
    assert "Debate the claim.\nBats are birds." in asked(run, "Ada", 1)
    assert (run.status, run.answer, run.score) == ("done", None, None)


def test_a_check_that_raises_costs_no_answers():
    broken = Problem("broken", "Pick.", "Which?", [0, 1], check=lambda graph, answers: answers["Zed"])
    run = ak.Network(PATH, broken, chatty(), rounds=0).start().finish()
    assert (run.status, len(run.answers), run.score) == ("done", 4, None)
    assert "KeyError('Zed')" in run.reason


def test_a_verdict_of_numpy_values_is_the_same_once_stored():
    verdict = Verdict(np.float32(0.5), np.False_, ["Ada", np.array(["Bo", "Cy"])])
    problem = Problem("own", "Pick.", "Which?", map(str, range(2)), check=lambda graph, answers: verdict)
    run = ak.Network(PATH, problem, "random", rounds=0).start().finish()
    assert ak.load(run.id).score == run.score == Verdict(0.5, False, (("Ada",), ("Bo", "Cy")))


@pytest.mark.parametrize("crashed", [{"Di": 1}.keys(), iter(["Di"]), np.array(["Di"]), "Di"])
def test_nodes_are_named_in_any_collection(crashed):
    network = ak.Network(PATH, "consensus", "random", rounds=0, crashed=crashed, liars=None)
    assert list(network.start().finish().answers) == ["Ada", "Bo", "Cy"]


def test_half_an_emoji_from_anyone_stops_nothing():
    half = "half \ud83d"
    problem = Problem("own", half, half, ["0"], private={"Ada": half})
    model = chatty(
        before=lambda r: json.dumps(dict.fromkeys(PATH[r.agent], half)) if r.agent == "Bo" else None
    )
    run = ak.Network(PATH, problem, model, rounds=1).start().finish()
    fork = run.fork(round=1, edit={("Ada", "Bo"): half}, hint=half).finish()
    assert (run.status, fork.status, fork.messages["text"][0]) == ("done", "done", "half ?")


def test_a_fork_cannot_take_an_algorithm_that_does_not_exist():
    run = ak.Network(PATH, DEBATE, "random").start()
    with pytest.raises(ak.Error, match="no classical algorithm for debate"):
        run.fork(model="classical")
    with pytest.raises(ak.Error, match="no classical algorithm for debate"):
        ak.load(run.id, driver=ak.Network(task=DEBATE, model="classical")).step()
    assert len(ak.runs()) == 1


@pytest.mark.parametrize(
    ("graph", "task", "options", "complaint"),
    [
        (nx.Graph(), "coloring", {}, "empty"),
        (nx.DiGraph(PATH), "coloring", {}, "directed"),
        (nx.Graph([(0, 1), (2, 3)]), "consensus", {}, "disconnected"),
        (nx.Graph([(0, 0)]), "coloring", {}, "linked to itself"),
        (nx.Graph([(1, "1")]), "coloring", {}, "name of its own"),
        (nx.Graph([("None", "Bo")]), "matching", {}, "Rename"),
        ([("Ada", "Bo")], "coloring", {}, "networkx graph"),
        (None, "coloring", {}, "needs a graph"),
        (PATH, "colouring", {}, "one of coloring"),
        (PATH, DEBATE, {"model": "classical"}, "no classical algorithm"),
        (PATH, "coloring", {"models": {"Zed": "random"}}, "'Zed', which is not a node"),
        (PATH, "coloring", {"crashed": {"Ada": 0}}, "round of a crash"),
        (PATH, "coloring", {"crashed": 2, "liars": 2}, "At least one"),
        (PATH, "coloring", {"liars": 9}, "from 0 to 4"),
        (PATH, "coloring", {"loss": 2}, "from 0 to 1"),
        (PATH, "coloring", {"rounds": -1}, "rounds must be"),
        (PATH, "coloring", {"concurrency": 0}, "concurrency must be"),
    ],
)
def test_bad_input_is_named(graph, task, options, complaint):
    with pytest.raises(ak.Error, match=complaint):
        ak.Network(graph, task, **{"model": "random", **options}).start()
    assert ak.runs().empty
