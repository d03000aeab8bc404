from pathlib import Path

import pandas as pd
import pytest

import agentkernel as ak
from tests.support.scripts import DONE, Script, block, go_on, plan, program, run_code, text_of


def test_a_failed_action_is_rolled_back_before_the_retry():
    Path("notes.txt").write_text("mine")
    kept = []
    namespace = {"items": [1], "kept": kept}
    broken = (
        "items.append(2)\nhalf = 1\nopen('notes.txt', 'a').write('x')\nopen('new.txt', 'w').close()\n1 / 0"
    )
    script = Script(code=[block(broken), block("items.append(3)")])
    run = script.team().start("Do it", namespace=namespace).finish()
    assert run.steps.kind.tolist() == [
        "task",
        "plan",
        "code",
        "execute",
        "code",
        "execute",
        "progress",
        "answer",
    ]
    assert namespace["items"] == [1, 3]
    assert namespace["kept"] is kept
    assert (Path("notes.txt").read_text(), Path("new.txt").exists()) == ("mine", False)
    assert "ZeroDivisionError" in script.asked("code")[1]
    assert "Rolled back: file new.txt, file notes.txt, variable items." in script.asked("code")[1]
    assert "Kept from the statements that finished: variable half." in script.asked("code")[1]
    assert run.changes[["step", "name"]].values.tolist() == [[3, "half"], [5, "items"]]


def test_what_a_rollback_overwrote_can_be_got_back():
    run = run_code("slow += 41\n1 / 0", namespace={"slow": 1})
    assert run.namespace["slow"] == 1
    run.recover()
    assert run.namespace["slow"] == 42


def test_rollback_leaves_what_the_user_did_between_steps():
    namespace = {"items": [1]}
    run = program("items.append(3)\n1 / 0").team().start("Do it", namespace=namespace)
    run.step(2)
    namespace["items"].append(2)
    namespace["mine"] = True
    run.step()
    assert (namespace["items"], namespace["mine"]) == ([1, 2], True)


def test_rollback_only_names_a_file_that_something_else_wrote():
    class Slow:
        name, description = "Slow", "Fails while the user saves a file"

        def act(self, turn):
            Path("saved.txt").write_text("from the editor")
            raise OSError("no luck")

    run = Script(plan=plan("Slow")).team(agents=[Slow()], max_retries=0).start("Do it", namespace={}).finish()
    assert Path("saved.txt").read_text() == "from the editor"
    assert "Not rolled back: file saved.txt" in run[2].content


def test_without_healing_a_failure_stays_as_it_fell():
    run = run_code("half = 1\n1 / 0", heal=False, max_retries=2)
    assert run.namespace["half"] == 1
    assert run[4].kind == "progress"


def test_spent_retries_roll_back_to_the_last_verified_round_and_replan():
    snippets = ["good = 1", "doubtful = 2", "1 / 0", "[][0]", "{}['k']", "fresh = 3"]
    script = Script(
        code=list(map(block, snippets)),
        progress=[go_on("b"), go_on("c", progressing=False), go_on("d"), DONE],
    )
    run = script.team().start("Do it", namespace={}).finish()
    assert "Earlier tries failed with: ZeroDivisionError" in script.asked("code")[4]
    assert "Rolled back: variable doubtful" in script.asked("plan")[1]
    assert {"good", "doubtful", "fresh"} & run.namespace.keys() == {"good", "fresh"}
    assert run.status == "done"


def test_an_agent_that_keeps_failing_is_no_longer_called():
    calls = []

    class Flaky:
        name, description = "Flaky", "Down"

        def act(self, turn):
            calls.append(turn.instruction)
            raise ConnectionError("down")

    script = Script(plan=plan("Flaky"), progress=[go_on(agent="Flaky")] * 4 + [DONE])
    team = script.team(agents=[Flaky(), "Coder"], max_retries=0, max_replans=9)
    run = team.start("Do it", namespace={}).finish()
    assert len(calls) == 3
    assert run.steps.content.str.contains("Flaky was not called").any()
    assert "Flaky keeps failing" in script.asked("progress")[3]


def test_verify_sends_its_text_back_until_the_outcome_is_right():
    def verify(run):
        assert run.answer == "It ran."
        return run.namespace["x"] == 2 or "x must be 2"

    script = Script(code=lambda request: block("x = 2" if "x must be 2" in text_of(request) else "x = 1"))
    run = script.team(verify=verify).start("Do it", namespace={}).finish()
    assert run.steps.query("kind == 'answer'").ok.tolist() == [False, True]
    assert run.status == "done"


def test_a_check_that_never_passes_is_never_done():
    assert Script().team(verify=lambda run: False, max_rounds=3).start("Do it").finish().status == "gave_up"
    assert "KeyError" in Script().team(verify=lambda run: {}["k"]).start("Do it").finish().reason


class Priced:
    name, context = "priced", 100_000

    def __init__(self, cost):
        self.cost, self.scripted = cost, ak.Scripted(Script())

    def complete(self, request):
        return ak.Reply(self.scripted.complete(request).text, tokens_in=1000, tokens_out=0, cost=self.cost)


@pytest.mark.parametrize(("unit", "amount"), [("tokens", 2000), ("dollars", 0.02)])
def test_a_budget_stops_the_next_call_and_can_be_raised(unit, amount):
    run = ak.Team(Priced(0.01), budget=ak.Budget(**{unit: amount})).start("Do it").finish()
    assert (run.status, len(run.calls)) == ("gave_up", 2)
    assert unit in run.reason
    assert run.answer.endswith("ran")
    assert run.extend(budget=ak.Budget(**{unit: amount * 2})).finish().status == "done"
    assert run.steps.kind.tolist().count("execute") == 1


def test_a_budget_of_seconds_and_an_unknown_price():
    assert run_code("import time; time.sleep(0.3)", budget=ak.Budget(seconds=0.3)).status == "gave_up"
    run = ak.Team(Priced(None), budget=ak.Budget(dollars=1)).start("Do it").finish()
    assert "price of priced is unknown" in run.reason


def test_a_turn_that_a_model_error_cuts_short_is_not_done_twice():
    class Adder:
        name, description = "Adder", "Adds a row"

        def act(self, turn):
            turn.namespace["rows"].append(1)
            return turn.ask("Fine?")

    script = Script(plan=plan("Adder"), tool=[None, None, None, "Fine."])
    run = script.team(agents=[Adder()]).start("Do it", namespace={"rows": []})
    assert (run.finish().status, run.namespace["rows"]) == ("failed", [])
    assert (run.finish().status, run.namespace["rows"]) == ("done", [1])


@pytest.mark.parametrize(
    ("argument", "function", "cause"),
    [
        ("verify", lambda run: pd.Series([True, True]), "a.all()"),
        ("ask", lambda action: action.arguments["path"], "KeyError"),
        ("ask", lambda action: pd.Series(["allow", "deny"]), 'not "allow"'),
    ],
)
def test_a_fault_in_the_users_function_fails_the_run_and_keeps_its_calls(argument, function, cause):
    script = Script()
    run = script.team(**{argument: function}).start("Do it", namespace={}).finish()
    assert run.status == "failed"
    assert f"given as {argument}" in run.reason
    assert cause in run.reason
    assert len(run.calls) == len(script.requests)
