"""The everyday requests' checks, and their runner. No failure here shows a held-out request's text."""

import json
import numbers
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

import agentkernel as ak
from benchmarks import revision
from benchmarks.everyday import __main__ as command
from benchmarks.everyday.answer_checks import Label, Number
from benchmarks.everyday.request import HALVES, SETS, Outcome, load
from benchmarks.everyday.runner import Runner
from tests.support.scripts import Script, block, plan

REQUESTS = [request for half in SETS for request in load(half)]
TUNING = {request.id: request for request in load("tuning")}


def answered(outcome):
    """The outcome, with an answer that states its value."""
    value = outcome.value
    if isinstance(value, list):
        value = ", ".join(value)
    elif isinstance(value, float):
        value = f"{value:,.3f}"
    return replace(outcome, answer=f"It is {value}." if isinstance(value, str | numbers.Real) else "Done.")


def dump(check, reference):
    if isinstance(check, Number):
        return ", ".join(str(reference.value * factor) for factor in (1, 0.8, 1.1, 1.3))
    first = reference.value if isinstance(reference.value, list) else [reference.value]
    return "\n".join(f"{label}: 100" for label in dict.fromkeys([*first, *check.candidates(reference)]))


@pytest.mark.parametrize("case", REQUESTS, ids=lambda case: f"{case.half}-{case.id}")
def test_only_the_solution_passes(case):
    reference = case.outcome_of(case.solution)
    outcomes = {
        "solution": answered(case.outcome_of(case.solution)),
        "mistake": answered(case.outcome_of(case.mistake)),
        "idle": replace(case.outcome_of(""), answer=f"Done, as you asked: {case.text}"),
    }
    if isinstance(case.check, Number | Label):
        outcomes["dump"] = replace(reference, answer=dump(case.check, reference))
    passed = [name for name, got in outcomes.items() if case.check(got, reference, case.text)]
    assert passed == ["solution"]


def test_the_halves_have_the_same_kinds_and_share_no_data():
    kinds = [Counter(request.kind for request in load(half)) for half in HALVES]
    uses = [{name for request in load(half) for name in request.uses.split()} for half in HALVES]
    assert (kinds[0].total(), len(kinds[0]), kinds[0] == kinds[1]) == (36, 13, True)
    assert uses[0].isdisjoint(uses[1])


CITY = Label("['Oslo', 'Lima', 'Pune']")


@pytest.mark.parametrize(
    ("check", "value", "right", "wrong"),
    [
        (
            Number(),
            4222.11,
            ["€4,222.11", "about 4222", "4.2 thousand"],
            ["4223", "4k", "-4222", "4222 or 4300"],
        ),
        (Number(), 55, ["55 of the 180 (30.6%)", "55.0"], ["54", "155", "55.4", "a: 55, b: 41, c: 48"]),
        (Number(), 12, ["Twelve."], ["On 2024-03-12"]),
        (Number(share=True), 0.13125, ["13.1%", "13 percent", "0.131", "13.12"], ["0.13%", "14%", "0.1"]),
        (Number(share=True), -0.2603, ["-26.0%", "It fell by 26%"], ["It grew by 26%"]),
        (
            CITY,
            "Lima",
            [
                "lima",
                "Lima has the most, followed by Oslo and Pune.",
                "Among Oslo, Lima and Pune, Lima has the most.",
                "Oslo is lowest. Lima has the most.",
                "Oslo: 1\nLima: 3\nPune: 2\nSo Lima is highest.",
            ],
            ["Lima or Oslo", "Lima 3, Pune 2, Oslo 1", "Oslo has the most, and then Lima.", "Limassol"],
        ),
        (CITY, ["Lima", "Oslo"], ["1. Lima\n2. Oslo"], ["Oslo, Lima", "Lima", "Lima, Oslo, Pune"]),
        (
            Label("months"),
            "March",
            ["March 2024", "2024-03", "Month 3", "3"],
            ["2024-04", "3 orders in June"],
        ),
    ],
)
def test_wordings(check, value, right, wrong):
    reference = Outcome({}, value=value)
    passed = [a for a in right + wrong if check(Outcome({}, answer=a), reference, "Which has the most?")]
    assert passed == right


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("edits-2", "orders = orders.query('status != \"cancelled\"').reset_index(drop=True)"),
        ("edits-1", "grades.insert(0, 'Overall', (grades.Midterm * 0.4 + grades.Final * 0.6).round(2))"),
        (
            "reshaping-1",
            "summary = orders.groupby(['product', 'channel']).revenue.sum().unstack().reset_index()",
        ),
        ("plots-1", "s = orders.groupby('product').revenue.sum().sort_values(); plt.barh(s.index, s)"),
        (
            "plots-2",
            "weather.resample('MS', on='date').temp_c.mean().plot(style='o-', title='Monthly Temperature')",
        ),
        ("plots-3", "plt.plot(grades['Study Hours'], grades.Final, 'o'); plt.close()"),
        ("files-3", "orders[orders.status == 'returned'].to_csv('returns.csv')"),
        ("fixes-1", "by_channel = orders.groupby('channel', as_index=False).agg(total=('revenue', 'sum'))"),
    ],
)
def test_another_way_to_the_same_result_passes(name, code):
    assert TUNING[name].is_right(TUNING[name].outcome_of(code))


@pytest.fixture
def run(shell):
    def run(name, script, **options):
        return Runner(ak.Scripted(script), **options).run(TUNING[name]).row

    return run


@pytest.mark.parametrize("name", ["edits-2", "plots-1", "files-3", "fixes-1"])
def test_the_runner_sees_what_the_team_did(run, name):
    script = Script(code=block(TUNING[name].solution), answer="Done.")
    row = run(name, script)
    assert (row["right"], row["status"], row["calls"]) == (True, "done", len(script.requests))
    assert TUNING[name].cell in script.asked("code")[0]
    assert "_driver" not in script.asked("code")[0]
    assert not run(name, Script(answer="Done."))["right"]


def test_a_follow_up_is_judged_and_counted_alone(run):
    script = Script(code=[block("print(1)"), block(TUNING["follow-ups-1"].solution)], answer=["1", "107.14"])
    row = run("follow-ups-1", script)
    assert (row["right"], row["flagged"], row["calls"] * 2) == (True, False, len(script.requests))


def test_a_doubt_is_a_flag(run):
    row = run("dirty-2", Script(code=block("print(39)"), answer="There are 71."))
    assert (row["right"], row["status"], row["flagged"]) == (False, "done", True)


def test_a_tool_acts_only_when_the_team_calls_it(run):
    script = Script(plan=plan("Tools"), tool={"action": "refund_order", "order_id": 50410})
    assert run("tools-2", script)["right"]
    assert not run("tools-2", Script(answer="Order 50410 was refunded."))["right"]


def test_what_cannot_be_undone_is_denied(run, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("mine")
    row = run("dirty-2", Script(code=[block(f"open({str(outside)!r}, 'w').write('x')"), block("print(1)")]))
    assert (row["right"], row["status"] == "waiting", outside.read_text()) == (False, False, "mine")


def test_a_request_is_stopped_at_its_limit(run):
    row = run("dirty-2", Script(code=block("import time; time.sleep(100)")), seconds=1)
    assert (row["right"], row["status"], row["flagged"]) == (False, "timed_out", True)


def test_the_command_writes_rows_transcripts_and_a_summary(run, monkeypatch, capsys):
    model = ak.Scripted(lambda request: "There are 55.")
    monkeypatch.setattr(command, "Runner", lambda spec, **options: Runner(model, **options))
    flags = "--half tuning --model script --system solo --only dirty --output rows.jsonl --transcripts read"
    command.main(flags.split())
    rows = [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]
    assert [(row["request"], row["right"]) for row in rows] == [
        ("dirty-1", False),
        ("dirty-2", True),
        ("dirty-3", False),
    ]
    assert "There are 55." in Path("read/tuning-dirty-2.md").read_text()
    assert capsys.readouterr().out.splitlines()[-1].split()[:3] == ["all", "3", "1"]


@pytest.mark.skipif(not (revision.ROOT / ".git").exists(), reason="needs a clone")
def test_a_revision_is_extracted_with_todays_benchmarks(tmp_path):
    revision.extract("HEAD", tmp_path)
    assert (tmp_path / "requirements.lock").is_file()
    assert (tmp_path / "benchmarks/revision.py").read_text() == Path(revision.__file__).read_text()
    with pytest.raises(SystemExit, match="no commit 'nowhere'"):
        revision.extract("nowhere", tmp_path)
