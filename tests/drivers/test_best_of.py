"""`ak.BestOf`: which try is kept, what reaches the user's world, and what the run says of it."""

from pathlib import Path

import pytest

import agentkernel as ak
from tests.support.scripts import Script, block


def tries(*values, answers=None):
    """Try n sets `total` to the nth value, leaves a variable and a file of its own, and answers the value."""
    code = [
        block(f"total = base + {value}; by_{n} = 1; open('{n}.txt', 'w').close(); print(total)")
        for n, value in enumerate(values, 1)
    ]
    return Script(code=code, answer=answers or [str(value) for value in values])


def finished(script, n, **options):
    return ak.BestOf(script.team(), n, **options).start("Add up", namespace={"base": 0}).finish()


def test_the_commonest_answer_wins_and_only_its_work_is_kept():
    script = tries(41, 42, 42, answers=["It is 41.", "It is 42.", "it is **42**"])
    run = finished(script, 3)
    assert (run.status, run.answer, run.reason) == ("done", "It is 42.", "2 of 3 tries gave this answer.")
    assert run.table("tries")[["agrees", "kept"]].values.tolist() == [[0, 0], [1, 1], [1, 0]]
    assert (run.namespace["total"], [name for name in run.namespace if "by_" in name]) == (42, ["by_2"])
    assert [path.name for path in Path().glob("*.txt")] == ["2.txt"]
    assert len({request.seed for request in script.requests if request.purpose == "plan"} - {None}) == 3
    assert len(run.calls) == 12
    run.undo()
    assert ("total" in run.namespace, list(Path().glob("*.txt"))) == (False, [])


def test_a_check_overrules_the_majority_and_is_not_repeated_by_a_fork():
    checked = []

    def check(run):
        checked.append(run.answer)
        return run.namespace["by_3"] and (run.workspace / "3.txt").exists()

    run = finished(tries(1, 1, 2), 3, check=check)
    assert (run.answer, run.reason) == ("2", "1 of 3 tries gave this answer, and 1 passed the check.")
    assert "KeyError" in run.table("tries")["fault"][0]
    assert run.fork(at=len(run) - 2).finish().answer == "2"
    assert checked == ["1", "1", "2"]


def test_if_no_try_passes_it_gives_up_keeps_nothing_and_can_go_on():
    run = finished(tries(1, 2, 3, 4), 2, check=lambda run: run.answer == "4")
    assert (run.status, run.reason) == ("gave_up", "Stopped because no try of 2 passed the check.")
    assert ("total" in run.namespace, len(run.table("tries"))) == (False, 2)
    more = run.fork(model=tries(4).team().model).extend(rounds=1).finish()
    assert (more.answer, more.table("tries")["kept"].tolist()) == ("4", [False, False, True])
    assert run.say("Try again").finish().answer == "4"
    assert run.fork(at=len(run) - 2).finish().answer == "4"


def test_the_runs_seed_decides_the_seeds_of_the_tries():
    def seeds(seed):
        script = Script()
        ak.BestOf(script.team(), 2).start("Go", namespace={}, seed=seed).finish()
        return [request.seed for request in script.requests]

    assert seeds(1) == seeds(1) != seeds(2)


def test_it_is_evaluated_like_any_driver():
    driver = ak.BestOf(Script(code=block("total = 42"), answer="Done").team(), 2)
    task = ak.Task("total", "Set total", scorer=lambda run: run.namespace["total"] == 42)
    assert ak.evaluate([task], driver, sandbox=False).df["score"].tolist() == [1]


@pytest.mark.parametrize("arguments", [("team", 2), (None, 0), (None, 2.5), (None, True), (None, 2, "yes")])
def test_bad_arguments_are_refused_at_once(arguments):
    with pytest.raises(ak.Error):
        ak.BestOf(arguments[0] or Script().team(), *arguments[1:])


def test_the_tries_ask_and_share_as_best_of_is_told_to():
    requests = []
    solo = ak.Solo(ak.Scripted(lambda request: requests.append(request) or "```python\nx = 1\n```"))
    best = ak.BestOf(solo, 2, ask="always", share=False)
    run = best.start("Add up salaries", namespace={"salaries": [123456]}).finish()
    assert (run.status, solo.ask) == ("waiting", "risky")
    assert "123456" not in str(requests[0].messages)


def test_no_option_is_passed_over_in_silence():
    solo = ak.Solo(ak.Scripted(lambda request: "old"))
    best = ak.BestOf(solo, 1, model=ak.Scripted(lambda request: "new"))
    assert best.start("Which?", namespace={}).finish().answer == "new"
    with pytest.raises(ak.Error, match="Give before_call to the driver"):
        ak.BestOf(solo, 1, before_call=print)
