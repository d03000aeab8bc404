import math
import random
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.evals.diagnosis.changepoint import ChangePoint
from agentkernel.evals.diagnosis.findings import SURE
from tests.support import gambler
from tests.support.scripts import Script, block, program, run_code


def fork_folders():
    return list(Path(".agentkernel/forks").glob("*"))


def test_blame_finds_a_planted_step_in_nine_of_ten_seeded_runs():
    found = forks = 0
    for seed in range(10):
        run = gambler.failed_run(parts=4, bad_part=seed % 4 + 1)
        blame = ak.blame(run, gambler.adds_up_to(4), seed=seed)
        found += blame.step == gambler.bad_step(run)
        forks += len(blame.forks)
    assert found >= 9
    assert forks / 10 < 2 * len(run)


@pytest.mark.parametrize(("steps", "before", "after"), [(14, 0.5, 0.0), (14, 0.9, 0.2), (200, 0.8, 0.02)])
def test_the_search_is_seldom_wrong_when_it_is_sure(steps, before, after):
    rng = random.Random(0)
    verdicts = []
    for _ in range(50):
        search, bad = ChangePoint([1] * steps), rng.randrange(1, steps)
        for _ in range(60):
            at = search.best_probe()
            search.add(at, rng.random() < (before if at < bad else after))
            if max(search.probabilities) >= SURE:
                verdicts.append(search.probabilities[bad] >= SURE)
                break
    assert len(verdicts) >= 40 and sum(verdicts) >= 0.9 * len(verdicts)


def test_blame_shows_its_evidence():
    run = gambler.failed_run(parts=2, bad_part=2)
    blame = ak.blame(run, gambler.adds_up_to(2))
    assert f"Success collapses at step {gambler.bad_step(run)}" in repr(blame)
    assert "total -= 1" in blame._repr_html_() and "mechanics" in repr(blame)
    assert blame.df["forks"].sum() == len(blame.forks)
    bars = [bar.get_height() for bar in blame.plot().axes[1].patches[: len(run)]]
    assert bars == blame.df["probability"].tolist() and bars[blame.step] == blame.probability >= SURE


def test_with_too_few_forks_blame_says_that_it_is_not_settled():
    blame = ak.blame(gambler.failed_run(parts=2, bad_part=2, risk=0), gambler.adds_up_to(2), n=3)
    assert len(blame.forks) == 3 and "Not settled" in repr(blame)


def test_a_run_that_could_never_pass_has_no_step_to_blame():
    blame = ak.blame(run_code("x = 1"), lambda run: "It is wrong.")
    assert blame.step is None and "No collapse was found: 0 of" in repr(blame)
    assert len(blame.forks) < 30 and blame.plot()._repr_png_()


def test_a_run_that_passed_is_not_blamed_for_what_the_user_did_later():
    run = run_code("x = 1")
    run.namespace["x"] = 2
    blame = ak.blame(run, lambda run: run.namespace["x"] == 1)
    assert blame.step is None and blame.forks.empty and "the run passes" in repr(blame)
    assert blame.plot()._repr_png_()


def test_resample_gives_a_rate_with_an_interval_and_repeats_with_its_seed():
    run, check = gambler.failed_run(parts=1, bad_part=1, risk=0.5), gambler.adds_up_to(1)
    before, after = ak.resample(run, 1, 12, check), ak.resample(run, 2, 4, check)
    assert 0 < before.low < before.rate < before.high < 1 and before.low < 0.5 < before.high
    assert before.forks["seed"].nunique() == 12
    assert (after.rate, after.low) == (0, 0) and "0 of 4 forks passed: 0% (95% interval 0% to 60%)" in repr(
        after
    )
    assert ak.resample(run, 1, 3, check).forks.equals(before.forks[:3])
    assert not set(ak.resample(run, 1, 3, check, seed=1).forks["seed"]) & set(before.forks["seed"])


def test_nothing_of_the_users_changes_and_no_fork_is_left():
    Path("notes.txt").write_text("mine")
    namespace = {"items": []}
    code = "import os\nitems.append(1)\nnoise = os.urandom(300_000)\nopen('made.txt', 'a').write('x')"
    run = run_code(code, namespace=namespace)
    steps, size = run.steps, ak.store_size()

    def meddling(fork):
        fork.namespace["items"].clear()
        Path("notes.txt").write_text("the check's")
        return Path("made.txt").read_text() == "x"

    assert ak.resample(run, 0, 4, meddling).rate == 1
    assert ak.blame(run, meddling).step is None
    assert namespace["items"] == [1] and Path("notes.txt").read_text() == "mine"
    assert ak.last() is run and run.steps.equals(steps)
    assert ak.runs()["id"].tolist() == [run.id] and not fork_folders()
    assert ak.store_size() < size + 300_000
    run.undo()
    assert namespace["items"] == [] and not Path("made.txt").exists()


def test_kept_forks_can_be_opened():
    forks = ak.resample(run_code("x = 1"), 1, 2, lambda run: True, keep=True).forks
    assert [ak.load(run_id).namespace["x"] for run_id in forks["run_id"]] == [1, 1]


def test_a_task_is_a_check_and_partial_credit_is_no_pass():
    run = run_code("x = 1")
    assert ak.resample(run, 1, 1, ak.Task("t", "Do it", expected="It ran.")).rate == 1
    assert ak.resample(run, 1, 1, ak.Task("t", "Do it", scorer=lambda answer: 0.5)).rate == 0
    assert ak.resample(run, 1, 1, lambda run: 0.5).rate == 0
    unscored = ak.Task("t", "Do it")
    assert math.isnan(ak.resample(run, 1, 1, unscored).rate)
    with pytest.raises(ak.Error, match="no score"):
        ak.blame(run, unscored)


def test_a_fork_that_waits_is_never_approved_and_has_no_outcome():
    run = program("x = 1").team(ask="always").start("Do it", namespace={}).finish()
    with pytest.raises(ak.Error, match="has not ended"):
        ak.blame(run, lambda run: False)
    run.approve().finish()
    sampled = ak.resample(run, 1, 2, lambda run: True)
    assert math.isnan(sampled.rate) and sampled.forks["status"].tolist() == ["waiting"] * 2
    assert "2 of 2 forks had no outcome" in repr(sampled)
    blame = ak.blame(run, lambda run: False, n=12)
    assert blame.step is None and "waited for a person" in repr(blame)
    assert blame.forks["passed"].notna().any()


def test_with_a_task_forks_run_unattended_as_trials_do():
    run = program("x = 1").team(ask="always").start("Do it", namespace={}).finish()
    sampled = ak.resample(run, 1, 1, ak.Task("t", "Do it", scorer=lambda variables: "x" in variables))
    assert sampled.forks.loc[0, ["status", "passed"]].tolist() == ["done", False]


def test_forks_that_fail_and_checks_that_raise_are_failures_that_are_named():
    def outage(request):
        raise ConnectionError("no network")

    run = Script(code=[block("x = 1"), outage]).team().start("Do it", namespace={}).finish()
    sampled = ak.resample(run, 1, 2, lambda run: run.namespace["x"] == 1)
    assert (
        sampled.rate == 0 and "2 of 2 forks met an error" in repr(sampled) and "no network" in repr(sampled)
    )
    assert "KeyError: 'y'" in repr(ak.resample(run, 3, 1, lambda run: run.namespace["y"]))


def test_kept_forks_replay_and_those_beyond_the_recording_have_no_outcome():
    run, check = gambler.failed_run(parts=1, bad_part=1, risk=0.5), gambler.adds_up_to(1)
    recorded = ak.resample(run, 1, 8, check, keep=True)
    team = ak.Team(f"replay:{ak.record(run, 'run.json')}", ["Coder", "ComputerTerminal"])
    again = team.start("Add up", namespace={"total": 0}, seed=gambler.UNLUCKY).finish()
    sampled = ak.resample(again, 1, 10, check)
    assert 0 < sampled.rate == recorded.rate < 1
    assert "2 of 10 forks had no outcome" in repr(sampled) and "left the recording" in repr(sampled)


def test_what_forks_lack_is_said_once_and_not_warned_of(recwarn):
    run = run_code("x = 1", namespace={"stream": (n for n in range(3))})
    assert "no copy of variable stream" in repr(ak.resample(run, 1, 2, lambda run: True))
    assert not [warning for warning in recwarn if "no copy" in str(warning.message)]


def test_an_interrupt_reaches_the_user_with_what_was_found_and_leaves_no_fork():
    def interrupt(request):
        raise KeyboardInterrupt

    run = Script(answer=["It ran."] * 3 + [interrupt]).team().start("Do it", namespace={}).finish()
    with pytest.raises(KeyboardInterrupt) as caught:
        ak.resample(run, 1, 10, lambda run: True)
    assert "2 of 2 forks passed" in caught.value.__notes__[0]
    assert len(ak.runs()) == 1 and not fork_folders()


@pytest.mark.parametrize(
    ("at", "n", "check", "message"),
    [
        (99, 1, lambda run: True, "out of range"),
        (1, 0, lambda run: True, "n must be a whole number"),
        (1, 1, "42", "function of the run"),
        (1, 1, lambda answer, expected: True, "function of the run"),
        (1, 1, lambda run: misspelt, "NameError"),  # noqa: F821
        (1, 1, lambda run: run.steps["ok"], "True or False"),
    ],
)
def test_bad_arguments_are_refused(at, n, check, message):
    with pytest.raises(ak.Error, match=message):
        ak.resample(run_code("x = 1"), at, n, check)
    assert len(ak.runs()) == 1
