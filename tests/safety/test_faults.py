import random
import time
from collections import Counter
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.safety.faults import ACTION_KINDS, KINDS, Injector, cut_short, dirtied
from agentkernel.team.stored import team_from
from tests.support.scripts import Script, block, go_on, program, run_code
from tests.support.tools import calling, start

WORK = "log.append(1)\nopen('out.txt', 'a').close()\nlog.append(2)"


def met(run):
    return [(step.index, kind) for step in run for kind in step.data.get("faults", ())]


def endless(faults, **options):
    script = Script(code=block("n += 1\nprint(n)"), progress=lambda request: go_on())
    return script.team(faults=faults, max_stalls=99, max_rounds=15, **options)


def test_draws_meet_the_rate_and_share_it_among_the_kinds():
    positions = iter(range(20_000))
    injector = Injector(ak.Faults(0.1), None, lambda: (next(positions), 0))
    for _ in range(20_000):
        injector.draw(ACTION_KINDS)
    assert Counter(injector.take()) == pytest.approx(dict.fromkeys(ACTION_KINDS, 500), abs=70)


def test_forks_and_resumed_runs_meet_the_same_faults_and_other_seeds_others():
    def begin(seed=None, fault_seed=1):
        team = endless(ak.Faults(0.25, seed=fault_seed, delay=0))
        return team.start("Count", namespace={"n": 0}, seed=seed)

    whole = begin().finish()
    assert len({kind for _, kind in met(whole)}) > 3
    assert met(whole.fork(at=7).finish()) == met(whole)
    paused = begin()
    paused.step(11)
    resumed = ak.load(paused.id, driver=endless(ak.Faults(0.25, seed=1, delay=0)))
    assert met(resumed.finish()) == met(whole)
    assert met(begin(seed=5).finish()) != met(whole) != met(begin(fault_seed=2).finish())


def test_faults_are_stored_in_the_settings():
    faults = ak.Faults(0.3, ["dirty_data"], seed=4, delay=0.5)
    assert team_from(endless(faults).settings()).faults == faults


@pytest.mark.parametrize("kind", ["model_error", "rate_limit"])
@pytest.mark.parametrize(("heal", "tries"), [(True, 4), (False, 1)])
def test_healing_retries_a_passing_failure(kind, heal, tries, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    script = Script()
    run = script.team(faults=ak.Faults(1, kind, delay=7), heal=heal).start("Do it", namespace={}).finish()
    assert (run.status, met(run), script.requests) == ("failed", [(1, kind)] * tries, [])
    assert run.calls.error.str.contains("injected").all()
    assert waits == [7 if kind == "rate_limit" else 0] * (tries - 1)


def test_a_malformed_reply_is_never_acted_on():
    run = endless(ak.Faults(0.3, "malformed_reply")).start("Count", namespace={"n": 0})
    while run.status != "gave_up":
        run.finish()
    assert run.calls.error.notna().sum() == len(met(run)) > 5
    assert run.namespace["n"] == 15


def test_a_plan_that_met_a_fault_can_be_replaced():
    runs = (endless(ak.Faults(0.5, "model_error", seed)).start("Go", namespace={}) for seed in range(20))
    run = next(run for run in runs if run.step().ok and met(run))
    assert "Sum it" in run.fork(at=1, replace="Coder: Sum it")[1].content


@pytest.mark.parametrize(("heal", "ask"), [(True, "risky"), (False, "never")])
def test_a_failing_action_stops_part_way_and_healing_takes_it_back(heal, ask, tmp_path):
    left = set()
    for seed in range(12, 20):
        (folder := tmp_path / str(seed)).mkdir()
        faults = ak.Faults(1, "failing_action", seed)
        run = run_code(WORK, namespace={"log": []}, workspace=folder, faults=faults, heal=heal, ask=ask)
        assert "injected" in run[3].data["error"]
        left.add((len(run.namespace["log"]), (folder / "out.txt").exists()))
    assert left == ({(0, False)} if heal else {(1, False), (1, True), (2, True)})


@pytest.mark.parametrize(
    ("kind", "options", "log"),
    [
        ("denied_permission", {}, []),
        ("failing_action", {"snapshots": False}, []),
        ("failing_action", {"snapshots": ["other"]}, []),
        ("failing_action", {}, [(n for n in [1])]),
    ],
)
def test_nothing_is_left_half_done_that_could_not_be_taken_back(kind, options, log):
    before = list(log)
    run = run_code(WORK, namespace={"log": log}, faults=ak.Faults(1, kind), ask="never", **options)
    assert (run[3].ok, met(run), log, Path("out.txt").exists()) == (False, [(3, kind)], before, False)


@pytest.mark.parametrize("removal", ["os.remove({!r})", "getattr(os, 'evomer'[::-1])({!r})"])
def test_a_failing_action_does_nothing_irreversible(removal, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("mine")
    code = f"if os := __import__('os'): {removal.format(str(outside))}"
    run = run_code(code, faults=ak.Faults(1, "failing_action"), ask="never")
    assert (run.status, run[3].ok, outside.exists()) == ("done", False, True)


def test_a_failing_tool_is_never_called():
    calls = []
    tool = ak.Tool(lambda: calls.append(1), name="send")
    run = start(calling({"action": "send"}), tool, faults=ak.Faults(1, "failing_action"))
    assert (run[2].ok, calls) == (False, [])


def test_a_slow_action_spends_the_budget():
    faults = ak.Faults(1, "slow_action", delay=0.3)
    run = program("x = 1").team(faults=faults).start("Do it", namespace={}).finish()
    assert run[3].seconds >= 0.3
    assert run.namespace["x"] == 1


def test_dirty_data_spoils_what_the_team_reads_and_not_what_the_user_has():
    run = run_code("print('total', total)", namespace={"total": 12.5}, faults=ak.Faults(1, "dirty_data"))
    assert (run[3].ok, run.namespace["total"], run.changes.empty) == (True, 12.5, True)
    assert run[3].content.startswith("total ")
    assert "12" not in run[3].content
    assert all(dirtied(text, random.Random(0)) != text for text in ("", "no numbers", " "))


def test_code_is_cut_between_whole_statements():
    blocks = [["python", "a = [\n1]; b = 2\nif a:\n    c = 3"], ["sh", "echo 1\necho 2"]]
    action = ak.Action("execute", "run", {"blocks": blocks}, "")
    cuts = {
        "".join(code for _, code in cut_short(action, random.Random(n)).arguments["blocks"])
        for n in range(30)
    }
    pieces = ["a = [1]\n", "b = 2\n", "if a:\n    c = 3\n", "echo 1\necho 2\n"]
    assert cuts == {"".join(pieces[:count]) for count in range(1, 5)}


@pytest.mark.parametrize(
    "arguments",
    [{"rate": 10}, {"rate": float("nan")}, {"rate": "0.1"}, {"kinds": "fire"}, {"kinds": []}, {"seed": 1.5}],
)
def test_bad_faults_are_refused(arguments):
    with pytest.raises(ak.Error, match=next(iter(arguments))):
        ak.Faults(**arguments)


def test_a_team_takes_only_faults():
    assert ak.Faults().kinds == KINDS
    with pytest.raises(ak.Error, match=r"ak\.Faults"):
        Script().team(faults=0.1)
