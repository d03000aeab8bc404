import cloudpickle
import pytest

import agentkernel as ak
from agentkernel.core.run import journal_of
from tests.support.scripts import Script


def test_by_default_the_ledgers_and_each_agent_go_in_turn():
    team = Script().team(max_rounds=7)
    before = team.settings()
    teams = ak.ablations(team)
    assert list(teams) == ["full", "no ledgers", "no Coder", "no FileSurfer", "no WebSurfer"]
    assert teams["full"] is team and team.settings() == before
    assert teams["no ledgers"].settings() == Script().team(max_rounds=7, ledgers=False).settings()
    assert list(teams["no Coder"].agents) == ["FileSurfer", "WebSurfer"]


def test_a_dropped_agent_is_gone_from_the_prompts_and_from_the_world():
    script = Script()
    teams = ak.ablations(script.team(), "websurfer")
    run = teams["no WebSurfer"].start("Do it", namespace={}).finish()
    assert run.status == "done" and "WebSurfer" not in script.asked("plan")[0]
    full = teams["full"].start("Do it", namespace={})
    assert set(journal_of(run).world.parts) < set(journal_of(full).world.parts)


def test_a_swapped_model_plays_only_its_role():
    usual, other = Script(), Script()
    teams = ak.ablations(usual.team(), models={"coder": ak.Scripted(other)})
    assert list(teams) == ["full", "Coder on scripted"]
    teams["Coder on scripted"].start("Do it", namespace={}).finish()
    assert [request.purpose for request in other.requests] == ["code"]
    assert [request.purpose for request in usual.requests] == ["plan", "progress", "answer"]


def test_tools_can_be_dropped_and_variants_can_travel():
    def double(number: int) -> int:
        """Double a number."""
        return number * 2

    teams = cloudpickle.loads(
        cloudpickle.dumps(ak.ablations(Script().team(agents=["Coder"], tools=[double])))
    )
    assert list(teams["no Tools"].agents) == ["Coder"]
    assert list(teams["no Coder"].agents) == ["Tools"]


def test_what_cannot_be_dropped_is_skipped_by_default_and_refused_by_name():
    team = Script().team(agents=["Coder", "ComputerTerminal"], ledgers=False)
    assert list(ak.ablations(team)) == ["full"]
    for drop, message in [("Coder", "no agent"), ("ledgers", "It has: Coder"), (["Chef"], "no 'Chef'")]:
        with pytest.raises(ak.Error, match=message):
            ak.ablations(team, drop)
    with pytest.raises(ak.Error, match="no role named 'Chef'"):
        ak.ablations(team, models={"Chef": team.model})
    with pytest.raises(ak.Error, match=r"takes an ak\.Team"):
        ak.ablations({"team": team})
