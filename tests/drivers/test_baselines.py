"""Solo, RoundRobin and Debate."""

import ast
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import agentkernel as ak
from agentkernel import drivers
from agentkernel.core.text import tokens
from tests.support.scripts import Script, block, text_of


def solo(*replies, context=8192, **options):
    script = Script(code=list(replies))
    return script, ak.Solo(ak.Scripted(script, context), **options)


def turns(run):
    return [(step.kind, step.agent) for step in run][1:]


def test_solo_runs_a_block_and_answers_without_one():
    script, driver = solo(block("n = len(df)\nprint(n * 6)"), "It is 42.")
    run = driver.start("Six times the rows of df?", namespace={"df": pd.DataFrame({"mass": range(7)})})
    assert (run.finish().status, run.answer, run.namespace["n"]) == ("done", "It is 42.", 7)
    assert [kind for kind, _ in turns(run)] == ["code", "execute", "code", "answer"]
    assert {request.purpose for request in script.requests} == {"code"}
    first, second = script.asked("code")
    assert "mass" in first and "Six times" in first and "Output:\n42" in second


def test_solo_is_asked_again_for_a_block_that_is_not_closed():
    _, driver = solo("```python\nprint(1)", block("print(2)"), "Two.")
    run = driver.start("Count", namespace={}).finish()
    assert (run.answer, run[2].content.strip()) == ("Two.", "2")


def test_solo_drops_a_reply_that_the_user_has_overtaken_and_takes_a_follow_up():
    script, driver = solo(block("n = 1"), "In French.", "Encore.")
    run = driver.start("Count", namespace={})
    run.step()
    assert run.say("No code, please").finish().answer == "In French."
    assert "n" not in run.namespace and "No code, please" in script.asked("code")[1]
    assert run.say("Again").finish().answer == "Encore."
    assert "Task: Again" in script.asked("code")[2] and "In French." in script.asked("code")[2]


def test_solo_fits_a_long_conversation_in_the_window_and_gives_up_at_its_limit():
    script, driver = solo(*[block("print('word ' * 400)")] * 31, "Done.", context=4096, max_rounds=30)
    run = driver.start("Talk", namespace={}).finish()
    assert (run.status, len(script.requests)) == ("gave_up", 30)
    assert "limit of rounds (30)" in run.reason
    assert max(tokens(text) for text in script.asked("code")) < 4096
    assert run.extend(rounds=1).finish().status == "gave_up"
    assert run.extend(rounds=5).finish().answer == "Done."
    assert run.fork(at=len(run) - 2).finish().answer == "Done."


def test_a_follow_up_after_giving_up_starts_afresh():
    script, driver = solo(block("1"), "Fresh.", max_rounds=1)
    run = driver.start("Talk", namespace={}).finish()
    assert run.say("Something else").finish().answer == "Fresh."
    assert "Task: Something else" in script.asked("code")[-1]
    assert run.fork(at=len(run) - 2).finish().answer == "Fresh."


def test_solo_calls_tools():
    def convert(amount: int) -> str:
        """Convert dollars to euros."""
        return f"{amount * 0.9:g} euros"

    script, driver = solo({"action": "convert", "amount": 20}, block("print(1)"), "18.", tools=[convert])
    run = driver.start("Convert 20 dollars", namespace={}).finish()
    assert [kind for kind, _ in turns(run)] == ["code", "tool", "code", "execute", "code", "answer"]
    assert "convert(amount: integer)" in script.asked("code")[0] and "18 euros" in script.asked("code")[1]


class Counter:
    description = "Counts."

    def __init__(self, name, fails=False):
        self.name, self.fails = name, fails

    def act(self, turn):
        return ak.Report(f"{self.name} at {len(turn.steps)}", ok=not self.fails)


def test_round_robin_gives_each_agent_every_turn():
    run = ak.RoundRobin([Counter("A"), Counter("B")], 12, model=ak.Scripted(text_of)).start("Go").finish()
    assert [agent for _, agent in turns(run)] == ["A", "B"] * 12 + ["round_robin"]
    assert (run.status, run.answer) == ("done", "B at 24")


def test_round_robin_takes_built_in_agents_and_speakers():
    script = Script(code=block("print(6 * 7)"), ask="It holds.")
    driver = ak.RoundRobin(["Coder", "ComputerTerminal", "Critic", "Human"], 1, model=ak.Scripted(script))
    run = driver.start("Multiply", namespace={}).finish()
    assert [agent for _, agent in turns(run)] == ["Coder", "ComputerTerminal", "Critic", "Human"]
    assert "42" in script.asked("ask")[0]
    assert run.say("Fine").finish().answer == "Fine"


def test_round_robin_gives_up_without_its_closing_words_or_after_a_failed_turn():
    model = ak.Scripted(Script(ask=["Hm", "Hm", "AGREED: 4", "Too late"]))
    run = ak.RoundRobin(["Ada", "Bo"], 1, until="AGREED", model=model).start("2 + 2?").finish()
    assert (run.status, run.reason) == (
        "gave_up",
        "Stopped because the rounds ran out and no turn said 'AGREED'.",
    )
    assert run.extend(rounds=3).finish().answer == "AGREED: 4"
    assert ak.RoundRobin([Counter("A", fails=True)], model=model).start("Go").finish().status == "gave_up"


def test_debaters_read_the_last_round_and_the_judge_decides():
    script = Script(ask=lambda request: f"{request.agent} holds view {len(script.requests)}")
    run = ak.Debate(["Ada", "Bo"], rounds=2, model=ak.Scripted(script)).start("Is 91 prime?", namespace={})
    run.step()
    run.say("Try 7").finish()
    views = run.table("debate")
    assert views[["round", "speaker"]].values.tolist() == [[1, "Ada"], [1, "Bo"], [2, "Ada"], [2, "Bo"]]
    *_, second, judge = script.asked("ask")
    assert all(view in second for view in views.view[:2]) and views.view[2] not in second
    assert "Try 7" in second and all(view in judge for view in views.view)
    assert run.answer == "Judge holds view 5"


@pytest.mark.parametrize("call", ["Solo(", "RoundRobin(['Coder', 'Critic'], ", "Debate(['Ada', 'Bo'], "])
def test_a_stored_run_goes_on_in_a_new_process_with_no_driver(call, tmp_path):
    def start(model):
        return eval(f"ak.{call}model=model)", {"ak": ak, "model": model}).start("Go", namespace={})

    recording = ak.record(start(ak.Scripted(lambda request: "Yes.")).finish(), tmp_path / "replies.json")
    run = start(f"replay:{recording}")
    run.step()
    code = f"import agentkernel as ak; print(ak.load({run.id!r}).finish().answer)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert done.stdout.strip() == "Yes.", done.stderr


@pytest.mark.parametrize(
    "make",
    [
        lambda: ak.Solo(max_rounds=0),
        lambda: ak.Solo(rounds=3),
        lambda: ak.RoundRobin([]),
        lambda: ak.RoundRobin("Coder"),
        lambda: ak.RoundRobin([Counter]),
        lambda: ak.RoundRobin(["Coder"], rounds="3"),
        lambda: ak.Debate(["Ada", "Ada"]),
        lambda: ak.Debate(["Ada", "Bo"], rounds=0),
        lambda: ak.Debate(rounds=True),
        lambda: ak.Solo(max_rounds=2.0),
    ],
)
def test_bad_arguments_are_refused_at_once(make):
    with pytest.raises(ak.Error, match=r"must be|takes"):
        make()


@pytest.mark.parametrize(
    "make",
    [
        lambda rounds, model: ak.Solo(model, max_rounds=rounds),
        lambda rounds, model: ak.RoundRobin(["Ada"], rounds, model=model),
        lambda rounds, model: ak.Debate(rounds=rounds, model=model),
    ],
)
def test_rounds_may_come_from_a_numpy_sweep(make):
    model = ak.Scripted(lambda request: "Yes.")
    assert make(np.int64(2), model).settings() == make(2, model).settings()


@pytest.mark.parametrize("name", ["solo", "round_robin", "debate"])
def test_they_use_only_public_names(name):
    tree = ast.parse(Path(drivers.__file__).with_name(f"{name}.py").read_text())
    ours = [node for node in tree.body if isinstance(node, ast.ImportFrom) and "agentkernel" in node.module]
    assert {alias.name for node in ours for alias in node.names} <= set(dir(ak))


def test_a_role_gets_its_model_whatever_the_case_of_its_name():
    judge = ak.Scripted(lambda request: "The judge's own")
    debate = ak.Debate(model=ak.Scripted(lambda request: "Yes"), models={"judge": judge})
    assert debate.start("Is it?", namespace={}).finish().answer == "The judge's own"


def test_solo_is_led_into_code_until_some_has_run_and_then_asked_for_its_answer():
    replies, requests = iter([block("1 / 0"), block("print(2)"), "It is 2."]), []
    model = ak.Scripted(lambda request: requests.append(request) or next(replies))
    ak.Solo(model).start("Work it out", namespace={}).finish()
    assert [request.prefill for request in requests] == ["```python\n", "```python\n", ""]
    assert ["The code has run" in text_of(request) for request in requests] == [False, False, True]
