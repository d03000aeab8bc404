"""The data of a user's report is theirs: the engine acts on no key of it."""

import pytest

import agentkernel as ak
from tests.support.scripts import DONE, Script, go_on, plan

KEYS = "held waiting error question interrupted next handoff wrote made rows verb ledger asked recalled tool"


class Counter:
    name, description = "Counter", "Counts."

    def __init__(self, **report):
        self.report, self.seen = report, []

    def act(self, turn):
        self.seen = [step.data for step in turn.steps if step.agent == self.name]
        turn.namespace["n"] += 1
        return ak.Report("Counted.", **self.report)


def run_with(agent):
    script = Script(
        plan=plan("Counter"), progress=[go_on("Again", "Counter"), DONE | {"next_agent": "Counter"}]
    )
    team = script.team(agents=[agent])
    return team, team.start("Count", namespace={"n": 0}).finish()


@pytest.mark.parametrize("value", [["a"], 3])
def test_no_key_steers_the_run(value):
    data = dict.fromkeys(KEYS.split(), value)
    team, run = run_with(counter := Counter(data=data))
    assert (run.status, run.namespace["n"], run.pending) == ("done", 2, None)
    assert data.items() <= counter.seen[0].items()
    assert run[2].user_data == ak.load(run.id, driver=team)[2].user_data == data


def test_an_agent_cannot_pass_for_the_orchestrator():
    _, run = run_with(Counter(kind="progress"))
    assert (run.status, run[2].kind) == ("done", "tool")


def test_data_that_is_no_dict_is_refused():
    _, run = run_with(Counter(data=[1, 2]))
    assert "must be a dict of JSON values" in run.reason
