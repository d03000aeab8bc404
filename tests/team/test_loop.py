import pandas as pd
import pytest

import agentkernel as ak
from tests.support.scripts import DONE, Script, block, go_on, plan, program, text_of


def start(script, task="Do it", namespace=None, **options):
    return script.team(**options).start(task, namespace=namespace or {})


def counting(request, counter=iter(range(10**6))):  # noqa: B008
    return block(f"print({next(counter)})")


def test_the_smallest_task_takes_four_calls():
    script = Script(code=block("total = df.x.sum()\ntotal"), answer="The total is 6.")
    run = start(script, namespace={"df": pd.DataFrame({"x": [1, 2, 3]})})
    assert (run.status, len(run), script.requests) == ("ready", 1, [])
    run.finish()
    assert run.calls.purpose.tolist() == ["plan", "code", "progress", "answer"]
    assert run.steps.kind.tolist() == ["task", "plan", "code", "execute", "progress", "answer"]
    assert (run.status, run.answer, run.namespace["total"]) == ("done", "The total is 6.", 6)
    assert run.reason == DONE["reason"]
    assert run.task_ledger.to_dict("records") == [
        {"version": 1, "step": 1, "kind": "given", "agent": None, "text": "There is data"},
        {"version": 1, "step": 1, "kind": "plan", "agent": "Coder", "text": "Work it out"},
    ]
    assert run.progress_ledger[["round", "step", "done", "stalls"]].to_numpy().tolist() == [[1, 4, True, 0]]
    assert run.calls.messages.tolist() == [request.messages for request in script.requests]
    assert ak.last() is run


def test_code_can_be_read_before_it_runs():
    run = start(Script(code=block("x = 1")))
    assert run.step(2).kind == "code"
    assert "x" not in run.namespace
    assert run.step().kind == "execute"
    assert run.step(99).kind == "answer"
    with pytest.raises(ak.Error, match="follow-up"):
        run.step()


def test_stalls_rise_and_fall_and_then_bring_a_fresh_plan():
    stuck = go_on(progressing=False)
    script = Script(
        plan=[plan(goal="First way"), plan(goal="Second way")],
        code=[block(f"print('output-{n}')") for n in "abcdef"],
        progress=[stuck, go_on(), go_on(looping=True), stuck, stuck, DONE],
    )
    run = start(script).finish()
    assert run.progress_ledger.stalls.tolist() == [1, 0, 1, 2, 3, 0]
    assert run.task_ledger.query("kind == 'plan'").version.tolist() == [1, 2]
    assert "output-e" in script.asked("plan")[1]
    after = script.asked("code")[-1]
    assert "Second way" in after
    assert "output-e" not in after


def test_repeats_stall_whatever_the_ledger_says_and_replans_are_capped():
    run = start(Script(progress=go_on("Work it out")), max_rounds=100, max_replans=2).finish()
    assert run.progress_ledger.stalls.tolist()[:4] == [0, 1, 2, 3]
    assert run.status == "gave_up"
    assert "stalled" in run.reason
    assert run.task_ledger.version.max() == 3


def test_a_limit_is_never_a_success_and_can_be_raised():
    script = Script(code=counting, progress=[go_on()] * 4 + [DONE], answer="All complete!")
    run = start(script, max_rounds=3).finish()
    assert (run.status, len(run.progress_ledger)) == ("gave_up", 3)
    assert run.answer.startswith("The work is unfinished: the limit of 3 rounds was hit.")
    assert "had to stop" in script.asked("answer")[0]
    assert run.extend(rounds=5).status == "ready"
    assert run.answer is None
    assert (run.finish().status, len(run.progress_ledger)) == ("done", 5)


def test_work_that_ends_in_the_last_round_is_done():
    assert start(Script(), max_rounds=1).finish().status == "done"


def test_an_empty_result_can_be_the_answer_and_prose_is_passed_on():
    script = Script(code=["There is nothing to compute.", block("[]")], progress=[go_on(), DONE])
    run = start(script, "List the rows; none is fine").finish()
    assert run.steps.kind.tolist()[2:6] == ["code", "progress", "code", "execute"]
    assert "There is nothing to compute." in script.asked("progress")[0]
    assert "none is fine" in script.asked("progress")[1]
    assert run.status == "done"


def test_a_follow_up_keeps_the_task_facts_and_answer():
    script = Script(answer=["Which year?", "It ran."])
    run = start(script, "Count the sales", max_rounds=1).finish()
    assert (run.say("2023").status, run.answer) == ("ready", None)
    assert run.finish().status == "done"
    for seen in ("Count the sales", "There is data", "Which year?", "Task: 2023"):
        assert seen in script.asked("plan")[1]


def test_a_word_to_a_paused_run_comes_before_code_that_has_not_run():
    script = Script(code=lambda r: block("how = 'median'" if "median" in text_of(r) else "mean = 1"))
    run = start(script)
    run.step(2)
    assert run.say("Use the median").finish().changes.name.tolist() == ["how"]


def test_without_ledgers_the_orchestrator_only_picks_speakers():
    script = Script(progress=[{"next_agent": "Coder"}, {"done": True}])
    run = start(script, "Sum it", ledgers=False).finish()
    assert run.calls.purpose.tolist() == ["progress", "code", "progress", "answer"]
    assert run.task_ledger.empty
    assert run.progress_ledger.empty
    assert run.status == "done"


def test_each_role_can_have_its_own_model():
    planner, orchestrator, coder = Script(), Script(), Script()
    models = {"planner": ak.Scripted(planner), "coder": ak.Scripted(coder)}
    start(orchestrator, models=models).finish()
    asked = [[request.purpose for request in script.requests] for script in (planner, orchestrator, coder)]
    assert asked == [["plan"], ["progress", "answer"], ["code"]]


class Analyst:
    name = "Data Analyst"
    description = "Knows the data"

    def act(self, turn):
        turn.namespace["noted"] = turn.instruction
        return turn.ask("What do you make of it?") + "\n" + block("ran = True")


def test_a_users_own_agent_plugs_in_and_its_code_blocks_never_run():
    script = Script(
        plan=plan("data analyst", "Look"), tool="Fine.", progress=[go_on(agent="ComputerTerminal"), DONE]
    )
    run = start(script, agents=[Analyst(), "Coder", "ComputerTerminal"]).finish()
    assert run[2].agent == "Data Analyst"
    assert run.changes.name.tolist() == ["noted"]
    assert "Data Analyst: Knows the data" in script.asked("plan")[0]
    assert all(message.keys() == {"role", "content"} for r in script.requests for message in r.messages)
    assert "no new code" in run[4].content


def test_the_team_can_ask_the_person():
    script = Script(plan=plan("Human", "Which year?"))
    run = start(script, agents=["Coder", "Human"]).finish()
    assert (run.status, run.pending.text) == ("waiting", "Which year?")
    with pytest.raises(ak.Error, match=r"say\(text\)"):
        run.approve()
    assert run.say("2023").finish().status == "done"
    assert "2023" in script.asked("progress")[0]


def test_a_plan_can_be_denied_edited_and_approved():
    script = Script()
    run = start(script, review_plan=True).finish()
    assert (run.status, run.pending.kind) == ("waiting", "plan")
    assert run.deny("Too vague").finish().status == "waiting"
    assert "Too vague" in script.asked("plan")[1]
    assert run.approve("1. Coder: Count the rows").finish().status == "done"
    assert "Count the rows" in script.asked("code")[0]
    assert run.task_ledger.text.iloc[-1] == "Count the rows"


def test_an_invented_number_gets_one_correction_and_is_then_flagged():
    script = program("print(4679.741)", answer=["It is 5100.", "It is 4,679.7."])
    run = start(script).finish()
    assert (run.answer, "unsupported" in run[-1].data) == ("It is 4,679.7.", False)

    script = program("print(4679.741)", answer="It is 5100.")
    run = start(script).finish()
    assert len(script.asked("answer")) == 2
    assert "no output shows 5100" in run.reason


def test_prompts_can_be_replaced(tmp_path):
    (tmp_path / "coder.jinja").write_text("Mine: {{ instruction }}")
    script = Script()
    start(script, prompts=tmp_path).finish()
    assert script.asked("code")[0].endswith("Mine: Work it out")
    run = start(Script(), prompts={"coder": "{{ nonsense }}"}).finish()
    assert "It is given: instruction" in run.reason


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"agents": ["Codr"]}, "Choose from: Coder"),
        ({"agents": []}, "list of names"),
        ({"agents": [Analyst]}, r"write Analyst\(\)"),
        ({"agents": ["Coder", "coder"]}, "is taken"),
        ({"models": {"boss": "manual"}}, "Choose from: planner"),
        ({"max_rounds": 0}, "1 or more"),
        ({"ask": "sometimes"}, '"always", "risky"'),
        ({"budget": 5}, "ak.Budget"),
        ({"prompts": {"codr": ""}}, "no prompt named"),
        ({"verify": "yes"}, "must be a function"),
    ],
)
def test_bad_settings_say_what_to_do(options, advice):
    with pytest.raises(ak.Error, match=advice):
        Script().team(**options)


@pytest.mark.parametrize(
    "arguments", [{"task": " \n"}, {"task": None}, {"workspace": "nowhere"}, {"namespace": []}, {"seed": "x"}]
)
def test_a_bad_start_stores_nothing(arguments):
    with pytest.raises(ak.Error):
        Script().team().start(**{"task": "Do it"} | arguments)
    assert ak.runs().empty


def test_handoffs_cannot_outlast_the_round_limit():
    class Echo:
        name, description = "Echo", "Hands off to itself"

        def act(self, turn):
            return ak.Report("Again", handoff="Echo")

    run = start(Script(plan=plan("Echo"), progress=go_on(agent="Echo")), agents=[Echo()], max_rounds=2)
    assert run.step(100).status == "gave_up"


def test_a_message_too_long_to_go_on_with_is_refused():
    run = start(Script())
    with pytest.raises(ak.Error, match="too long"):
        run.say("word " * 20_000)
    assert run.finish().status == "done"


def test_more_rounds_allow_another_plan():
    script = Script(progress=[go_on(progressing=False), DONE])
    run = start(script, max_stalls=1, max_replans=0).finish()
    assert (run.status, run.extend(rounds=2).finish().status) == ("gave_up", "done")


def test_a_report_made_of_numpy_values_is_stored_as_it_was_meant():
    class Counter:
        name, description = "Coder", "Counts."

        def act(self, turn):
            total = pd.Series([1, 2]).sum()
            return ak.Report(total, ok=total > 5)

    run = start(Script(), agents=[Counter()]).finish()
    for step in (run[2], ak.load(run.id)[2]):
        assert (step.content, step.ok) == ("3", False)
