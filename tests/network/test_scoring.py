"""AgentsNet's partial score and strict validity, with values worked out from the published rules."""

import networkx as nx
import pytest

from agentkernel.network import score

# A triangle with a tail: five nodes, five links and a largest degree of 3.
KITE = nx.Graph([("A", "B"), ("A", "C"), ("B", "C"), ("C", "D"), ("D", "E")])


def scores(task, answers, graph=KITE):
    verdict = score(task, graph, dict(zip(graph, answers, strict=True)))
    return pytest.approx(verdict.published), verdict.valid


@pytest.mark.parametrize(
    ("groups", "published", "valid"),
    [
        ("12312", 1, True),
        ("43243", 1, True),
        ("11212", 4 / 5, False),
        ("11122", 1 / 5, False),
        ("22222", 0, False),
        ("12315", 0, False),  # there are four groups
    ],
)
def test_coloring_is_the_share_of_links_whose_ends_differ(groups, published, valid):
    assert scores("coloring", [f"Group {number}" for number in groups]) == (published, valid)


@pytest.mark.parametrize("last", [None, "group 2", "2"])
def test_one_invalid_answer_costs_a_coloring_everything(last):
    assert scores("coloring", ["Group 1", "Group 2", "Group 3", "Group 1", last]) == (0, False)


@pytest.mark.parametrize(
    ("cover", "published", "valid"),
    [
        ("ABD", 1, True),
        ("ACE", 1, True),
        # A complete cover scores the share of its members that are needed.
        ("ACDE", 2 / 4, False),
        ("ABCD", 1 / 4, False),
        ("ABCDE", 0, False),
        # A broken one scores the share of the links that it covers.
        ("C", 3 / 5, False),
        ("DE", 2 / 5, False),
        ("", 0, False),
    ],
)
def test_vertex_cover(cover, published, valid):
    assert scores("vertex_cover", ["Yes" if name in cover else "No" for name in KITE]) == (published, valid)


def test_a_cover_need_not_be_the_smallest_and_an_invalid_answer_acts_as_no():
    assert scores("vertex_cover", ["No", "Yes", "Yes", "Yes"], nx.star_graph(3)) == (1, True)
    assert scores("vertex_cover", ["No", "No"], nx.path_graph(2)) == (0, False)
    assert scores("vertex_cover", ["Yes", "Perhaps", "Yes", "Yes", None]) == (1, False)
    assert scores("vertex_cover", ["Yes", "No", "Yes", "yes", "No"]) == (4 / 5, False)


@pytest.mark.parametrize(
    ("partners", "published", "valid"),
    [
        (["B", "A", "D", "C", "None"], 1, True),
        (["C", "None", "A", "E", "D"], 1, True),
        (["B", "A", "None", "None", "None"], 2 / 5, False),  # D has two free neighbours, and counts once
        (["B", "C", "A", "E", "D"], 2 / 5, False),  # A, B and C are not named back
        (["B", "None", "D", "C", "None"], 4 / 5, False),  # only A is at fault
        (["E", "C", "B", "None", "A"], 3 / 5, False),  # A and E are not neighbours
        (["B", "A", "D", "C", "E"], 4 / 5, False),
        (["B", "A", "None", None, "None"], 4 / 5, False),  # a missing answer is not the answer None
        (["None"] * 5, 0, False),
    ],
)
def test_matching_is_the_share_of_consistent_nodes(partners, published, valid):
    assert scores("matching", partners) == (published, valid)


@pytest.mark.parametrize(
    ("task", "answers", "solved"),
    [
        ("leader_election", ["No", "No", "No", "Yes", "No"], True),
        ("leader_election", ["Yes", "No", "No", "No", "Yes"], False),
        ("leader_election", ["No"] * 5, False),
        ("leader_election", ["No", None, "No", "Yes", "No"], False),
        ("leader_election", ["No", "no", "No", "Yes", "No"], False),
        ("consensus", "00000", True),
        ("consensus", "11111", True),
        ("consensus", "11110", False),
        ("consensus", "22222", False),
        ("consensus", [*"0000", None], False),
    ],
)
def test_global_tasks_score_all_or_nothing(task, answers, solved):
    assert scores(task, answers) == (solved, solved)
