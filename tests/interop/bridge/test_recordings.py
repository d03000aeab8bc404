"""A bridged run that is played back from a recording."""

import uuid
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.replay.divergence import has_left
from tests.support.bridged import adder, tool_loop


def run_with(add, model):
    return ak.Bridge(lambda task, endpoint: tool_loop(task, endpoint, add), model).start("Add").finish()


def played_back(recorded_tool, tool):
    path = ak.record(run_with(recorded_tool, adder(1, 2)), "adding.json")
    return run_with(tool, f"replay:{path}")


@pytest.mark.parametrize(
    ("tool", "steps"), [(lambda n: n + 1, 2), (lambda n: 1, 3)], ids=["first result", "second result"]
)
def test_it_leaves_the_recording_when_a_tools_result_has_changed(tool, steps):
    run = played_back(lambda n: n, tool)
    assert has_left(run) and "a tool's result" in run.reason
    assert run[-1].index == steps


def test_ids_and_the_folder_in_a_tools_result_may_differ():
    def add(n):
        return f"{n} was saved in {Path.cwd()} as {uuid.uuid4()}"

    run = played_back(add, add)
    assert run.status == "done" and run.answer.startswith("2 was saved")
