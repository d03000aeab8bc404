import pytest

import agentkernel as ak
from agentkernel.evals.tasks.scoring import score_run
from tests.support.scripts import Script, run_code
from tests.support.trials import coding, evaluate


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_code("total = 6\nopen('out.txt', 'w').close()", workspace=tmp_path_factory.mktemp("run"))


def scored(run, **arguments):
    return score_run(ak.Task("t", "Do it", **arguments), run)


def judge(reply):
    return ak.Judge("It ran", ak.Scripted(lambda _: ak.Reply(reply, tokens_in=7, cost=0.5)))


def test_the_default_is_exact_match(run):
    assert [scored(run, expected=text).value for text in ("it ran", "ran")] == [1, 0]
    assert scored(run, expected="ran", scorer="Contains").value == 1


@pytest.mark.parametrize("scorer", [None, "gaia"])
def test_with_nothing_expected_the_score_is_missing(run, scorer):
    assert scored(run, scorer=scorer) == ak.Score(None, "The task has no expected answer to compare with.")


def test_a_run_with_no_answer_is_wrong_rather_than_missing(tmp_path):
    unfinished = Script().team().start("Do it", namespace={}, workspace=tmp_path)
    assert scored(unfinished, scorer=lambda answer: "x" in answer).value == 0


def test_a_scorer_reads_variables_and_files(run):
    def scorer(variables, folder, task, run):
        return variables["total"] == 6 and (folder / "out.txt").exists() and task.prompt == run.task

    assert scored(run, scorer=scorer).value == 1


@pytest.mark.parametrize(
    ("scorer", "cause"),
    [(lambda variables: variables["x"], "KeyError: 'x'"), (lambda: None, "not None"), (lambda: 7, "not 7")],
)
def test_a_scorers_fault_is_a_missing_score(run, scorer, cause):
    score = scored(run, scorer=scorer)
    assert score.value is None
    assert cause in score.error
    assert "task 't'" in score.error


def test_checkpoints_give_partial_credit(run):
    passing = judge('{"reason": "Yes.", "verdict": "pass"}')
    checkpoints = [
        ak.Checkpoint("model", lambda variables: variables["model"].fitted, 2),
        ak.Checkpoint("says so", passing, 1),
        ak.Checkpoint("again", passing, 5),
    ]
    score = scored(run, checkpoints=checkpoints)
    assert (score.value, score.details["judge_cost"]) == (0.75, 1)
    assert [row["earned"] for row in score.details["checkpoints"]] == [0, 1, 5]
    assert score.error == "Checkpoint 'model': KeyError: 'model'"
    both = scored(run, checkpoints=checkpoints, scorer=passing)
    assert (both.value, both.details["earned"], both.details["judge_cost"]) == (1, 6, 1.5)


def test_a_judge_spends_from_the_total_budget():
    tasks = [coding(n, scorer=judge('{"reason": "Yes.", "verdict": "pass"}')) for n in (1, 2)]
    df = evaluate(tasks, total_budget=ak.Budget(dollars=0.4)).df
    assert (df["status"].tolist(), df["judge_cost"][0]) == (["done", "skipped"], 0.5)


def test_a_judge_of_unknown_price_stops_a_budget_in_dollars():
    unpriced = ak.Scripted(lambda _: ak.Reply('{"reason": "Yes.", "verdict": "pass"}', tokens_in=7))
    tasks = [coding(n, scorer=ak.Judge("It ran", unpriced)) for n in (1, 2)]
    df = evaluate(tasks, total_budget=ak.Budget(dollars=100)).df
    assert df["status"].tolist() == ["done", "skipped"]
    assert "the judge's model is unknown" in df["error"][1]


def test_a_judges_failure_leaves_the_whole_score_missing(run):
    score = scored(run, checkpoints=[ak.Checkpoint("a", lambda: True), ak.Checkpoint("b", judge("Hmm"))])
    assert (score.value, score.details["earned"]) == (None, 1)
