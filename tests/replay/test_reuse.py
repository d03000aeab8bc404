import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import agentkernel as ak
from tests.support.scripts import Script, block, text_of


class Paid(ak.Scripted):
    """Unlike a scripted model's, its replies are worth keeping."""

    name, reusable = "paid", True


def table(*values):
    return {"df": pd.DataFrame({"x": values or [1, 2, 9]})}


def asked(script, task="Sum df", namespace=None, **options):
    """The purposes for which the model is really called."""
    script.requests.clear()
    run = (
        ak.Team(Paid(script))
        .start(task, namespace=namespace or table(), **{"reuse": True} | options)
        .finish()
    )
    assert run.status == "done"
    return [request.purpose for request in script.requests]


ALL = ["plan", "code", "progress", "answer"]


def test_an_unchanged_run_is_free_and_its_code_really_runs():
    script = Script(code=block("total = df.x.sum()"))
    assert asked(script) == ALL
    namespace = table() | {"scratch": 1}
    assert asked(script, namespace=namespace) == []
    assert namespace["total"] == 12
    assert ak.last().calls.reused.all()
    assert ak.last().steps.tokens_in.sum() == 0


@pytest.mark.parametrize(
    "change",
    [{"reuse": False}, {"seed": 1}, {"name": "other"}, {"task": "Sum df up"}, {"namespace": table(5)}],
)
def test_anything_that_matters_asks_anew(change):
    script = Script()
    asked(script)
    assert asked(script, **change) == ALL


def test_asks_from_the_first_output_that_differs():
    script = Script(code=block("open('in.txt').read()"))
    Path("in.txt").write_text("2024-03-01 10:00:00, 83.2 seconds")
    asked(script)
    for data in (
        "2024-03-01 11:00:00, 83.2 seconds",
        "2024-03-01 11:00:00, 84.1 seconds",
        "/data/north/a.csv",
        "/data/south/a.csv",
    ):
        Path("in.txt").write_text(data)
        assert asked(script) == ["progress", "answer"]


def test_a_task_that_names_no_variable_matches_on_what_its_code_read():
    script = Script(code=block("len(df)"))
    asked(script, "How many?", table() | {"other": 1})
    assert asked(script, "How many?", table() | {"other": 2}) == []
    assert asked(script, "How many?", table(4, 5, 6)) == ALL


def test_a_cell_that_made_a_word_of_its_task_is_free_again_and_still_notices_its_data():
    script, task = Script(code=block("total = df.x.sum()")), "What is the total?"
    namespace = table()
    assert [asked(script, task, namespace) for _ in range(3)] == [ALL, [], []]
    namespace |= table(5, 7)  # the same total, and the code prints nothing
    assert [asked(script, task, namespace) for _ in range(2)] == [ALL, []]


@pytest.mark.parametrize("editor", ["the user", "another task"])
def test_a_result_that_has_been_changed_since_is_protected(editor):
    team, namespace = Script(code=block("total = df.x.sum()")).team(), table()
    team.start("What is the total?", namespace=namespace).finish()
    if editor == "the user":
        namespace["total"] = 13
    else:
        Script(code=block("total += 1")).team().start("Add 1 to total", namespace=namespace).finish()
    assert team.start("What is the total?", namespace=namespace).finish().status == "waiting"
    assert namespace["total"] == 13


def test_another_task_s_result_is_an_input():
    maker, script = Script(code=block("total = df.x.sum()")), Script(code=block("half = total / 2"))
    namespace, calls = {}, []
    for values in ([1], [1], [2]):
        namespace |= table(*values)
        asked(maker, "What is the total?", namespace)
        calls.append(asked(script, "Halve total", namespace))
    assert calls == [ALL, [], ALL]
    assert maker.team().start("Describe total", namespace=namespace).finish().status == "waiting"


def test_an_edited_function_or_object_asks_anew():
    script = Script()
    functions = [eval(f"lambda x: x * {rate}", {"__name__": "__main__"}) for rate in (0.2, 0.5)]
    for value in (*functions, SimpleNamespace(rate=1), SimpleNamespace(rate=2)):
        assert asked(script, "Speed up tax", {"tax": value}) == ALL


def test_only_the_same_fork_shares_replies():
    script = Script()
    run = ak.Team(Paid(script)).start("Do it", namespace={}).finish()

    def calls(**options):
        script.requests.clear()
        run.fork(1, **{"reuse": True} | options).finish()
        return len(script.requests)

    assert [calls(name="a"), calls(name="a"), calls(name="b"), calls(name="a", seed=1)] == [3, 0, 3, 3]


def test_a_scripted_model_is_never_cached():
    script = Script()
    for _ in range(2):
        script.team().start("Do it", namespace={}, reuse=True).finish()
    assert len(script.requests) == 8


NOISY = """import datetime, os, tempfile, time, uuid
started = time.time()
print(object(), datetime.datetime.now(), started, os.getcwd(), uuid.uuid4(), version)
print(f'took {time.time() - started:.6f} s', tempfile.mktemp())
"""


@pytest.fixture
def recording(tmp_path):
    script = Script(
        code=lambda r: block(NOISY + f"df.x.{'median' if 'median' in text_of(r) else 'mean'}()"),
        answer=lambda request: "It is 2." if "median" in text_of(request) else "It is 4.",
    )
    run = script.team().start("Summarise df", namespace=table() | {"version": "2.2.3"}).finish()
    run.fork(1, hint="Use the median").finish()
    return ak.record(run, tmp_path / "run.json")


def replayed(recording, namespace):
    elsewhere = recording.parent / "elsewhere"
    elsewhere.mkdir()
    team = ak.Team(f"replay:{recording}")
    return team.start(
        "Summarise df", namespace=namespace | {"version": "3.0.1"}, workspace=elsewhere
    ).finish()


def test_a_recording_replays_elsewhere_with_its_forks(recording):
    run = replayed(recording, table())
    assert (run.status, run.answer) == ("done", "It is 4.")
    assert run.fork(1, hint="Use the median").finish().answer == "It is 2."
    assert recording.stat().st_size < 8000
    lost = run.fork(1, hint="Use the mode").finish()
    assert 'never told "Use the mode" at step 2' in lost.reason
    assert lost.fork(model=ak.Scripted(Script())).finish().status == "done"


def test_a_real_divergence_says_where_and_what_to_do(recording):
    run = replayed(recording, table(7))
    assert run.status == "failed"
    assert "df is not what it was when the recording was made" in run.reason
    assert '.fork(at=0, model="manual")' in run.reason


def test_a_recording_saved_on_windows_reads_the_same(recording):
    recording.write_bytes(recording.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert replayed(recording, table()).status == "done"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("{", "not JSON"),
        ('{"format": 1}', "window"),
        (json.dumps({"format": 9}), "newer"),
    ],
)
def test_a_bad_recording_names_the_cause(content, cause):
    if content:
        Path("bad.json").write_text(content)
    with pytest.raises(ak.Error, match=cause):
        ak.Team("replay:bad.json")
