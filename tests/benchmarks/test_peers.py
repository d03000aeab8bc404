"""The model is a script, so these test the set-up and say nothing of any system's quality."""

import json

import pandas as pd
import pytest

import agentkernel as ak
from benchmarks.everyday.request import load
from benchmarks.everyday.runner import Runner
from benchmarks.peers.__main__ import table
from benchmarks.peers.systems import _execute

TUNING = {request.id: request for request in load("tuning")}


def by_smolagents(request, code):
    seen = []

    def script(asked):
        seen.append(str(asked.messages))
        return json.dumps({"thought": "Done.", "code": code})

    return Runner(ak.Scripted(script, 16_000), system="smolagents").run(request).row, seen


@pytest.mark.parametrize("name", ["shares-1", "edits-2", "plots-1", "tools-2"])
def test_a_peer_is_judged_on_what_its_code_did_to_the_notebook(shell, name):
    request = TUNING[name]
    for code, is_right in [(request.solution, True), (request.mistake, False)]:
        ending = f"final_answer({code})" if request.kind == "shares" else f"{code}\nfinal_answer('Done')"
        row, _ = by_smolagents(request, f"import matplotlib.pyplot as plt\n{ending}")
        assert (row["right"], row["status"], row["calls"]) == (is_right, "done", 1)


def test_a_peer_is_told_of_the_tables_and_of_the_cell_that_failed(shell):
    request = TUNING["fixes-1"]
    _, [seen] = by_smolagents(request, "final_answer('No')")
    assert "orders: pandas DataFrame, 640 rows" in seen
    assert request.cell in seen and "KeyError: 'Channel'" in seen


def test_autogens_code_runs_on_the_notebook_and_its_errors_come_back():
    namespace = {"x": 2}
    assert _execute(["y = x + 1", "print(y)"], namespace) == (0, "3\n")
    code, output = _execute(["print(y)", "z"], namespace)
    assert (code, output[:2], output.splitlines()[-1]) == (1, "3\n", "NameError: name 'z' is not defined")


def test_the_table_counts_a_request_that_ran_out_of_time():
    rows = pd.DataFrame(
        [(True, False, "done", 10), (False, False, "done", 20), (False, True, "timed_out", 180)],
        columns=["right", "flagged", "status", "seconds"],
    ).assign(calls=2, tokens_in=1500, tokens_out=40)
    column = table({"a": rows})["a"]
    wanted = ["Right", "Wrong and not flagged", "Out of time", "Median seconds", "Median tokens sent"]
    assert list(column[wanted]) == ["1 of 3", "1", "1", "20.0", "1,500.0"]
