import json
from pathlib import Path

import numpy as np
import pytest

import agentkernel as ak
from agentkernel.workplace import score
from agentkernel.workplace.scoring import ANY, ANY_OF_GIVEN, FINAL, SUM, final_points

DATA = Path(__file__).parents[3] / "shared" / "data" / "company"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="The reference data is absent.")


def records(name):
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


@pytest.mark.parametrize(
    ("result", "total", "full", "partial"),
    [(0, 4, 0, 0), (3, 4, 0, 0.375), (4, 4, 1, 1), (True, 1, 1, 1), (np.int64(1), 2.0, 0, 0.25)],
)
def test_full_and_partial(result, total, full, partial):
    assert (score(result, total).full, score(result, total).partial) == (full, partial)


@pytest.mark.parametrize(
    "points", [(0, 0), (5, 4), (-1, 4), (1.5, 4), ("1", 4), (None, 4), (1, float("inf"))]
)
def test_impossible_points_are_refused(points):
    with pytest.raises(ak.Error, match=r"(?i)points"):
        score(*points)


@pytest.mark.parametrize(
    ("strategy", "given", "results", "final"),
    [
        (SUM, (), [1, 0, 3], 4),
        (SUM, (), [2, 1, 3], 6),
        # Full marks if the last checkpoint is complete
        (FINAL, (), [0, 0, 3], 6),
        (FINAL, (), [2, 1, 2], 5),
        (FINAL, (), [0, 1, 0], 1),
        # The first checkpoint counts as complete if any is
        (ANY, (), [1, 1, 0], 3),
        (ANY, (), [0, 0, 3], 5),
        (ANY, (), [2, 0, 1], 3),
        (ANY, (), [1, 0, 2], 3),
        # The same, if any of the given ones is, counted from 1
        (ANY_OF_GIVEN, [3], [0, 1, 0], 1),
        (ANY_OF_GIVEN, [3], [0, 0, 3], 5),
        (ANY_OF_GIVEN, [2], [0, 0, 3], 3),
        (ANY_OF_GIVEN, [2, 3], [1, 1, 2], 5),
        (ANY_OF_GIVEN, [2, 3], [1, 0, 3], 5),
        (ANY_OF_GIVEN, [2, 3], [1, 0, 2], 3),
    ],
)
def test_strategies(strategy, given, results, final):
    assert final_points(zip(results, [2, 1, 3], strict=True), strategy, given) == (final, 6)
    assert final_points([], strategy, given) == (0, 0)


@pytest.mark.parametrize(
    ("strategy", "given", "words"),
    [
        ("best", (), "one of sum"),
        (SUM, [1], "goes with"),
        (ANY_OF_GIVEN, (), "goes with"),
        (ANY_OF_GIVEN, [0], "1 to 1"),
    ],
)
def test_a_mistaken_strategy_is_refused(strategy, given, words):
    with pytest.raises(ak.Error, match=words):
        final_points([(1, 1)], strategy, given)


@needs_data
def test_the_published_strategy_cases_agree():
    cases = records("strategy_cases.jsonl")
    assert len(cases) == 30
    for case in cases:
        assert final_points(case["checkpoints"], case["strategy"], case.get("given", ())) == tuple(
            case["final"]
        )


@needs_data
def test_the_published_run_reproduces_its_aggregate():
    scores = [score(*task["final"]) for task in records("published_run.jsonl")]
    published = json.loads((DATA / "published_run_aggregate.json").read_text())
    assert round(100 * np.mean([each.full for each in scores]), 2) == published["full_completion_percent"]
    assert round(100 * np.mean([each.partial for each in scores]), 2) == published["score_percent"]
