from pathlib import Path

import pandas as pd
import pytest

import agentkernel as ak
from agentkernel.team.answer_check import correction, unsupported
from tests.support.scripts import DONE, Script, block, go_on, plan, program


@pytest.mark.parametrize(
    ("answer", "output"),
    [
        ("4679.74 g", "4679.741379"),
        ("about 4,680", "4679.741379"),
        ("roughly 4,700", "4679.741379"),
        ("38.4%", "0.383838"),
        ("down by 0.83", "-0.8322"),
        ("1.2 million", "1234567"),
        ("0.00012", "1.2e-04"),
        ("100 and 200", "[100,200]"),
        ("1. Gentoo\n2. Adelie", ""),
        ("in column x1", ""),
        ("3", "Corazon Libre; Cantora; Acustico"),
        ("2 of the 3 cities", "city\nOslo\nLima\nPune\ndtype: str"),
        ("25 names", str(["name"] * 25)),
        ("There are 0.", "[]"),
        ("£3.40 each", "Price: £3.40"),
        ("3 models", "a; b; c"),
        ("The 95% confidence interval is 4.1 to 5.3 (p < 0.05).", "4.1 5.3 0.003"),
        ("The 90th percentile is 71.", "71"),
        ("From 80 to 92: up 12, or 15%.", "80 92"),
        ("44 of 176, or 25%", "44\n176"),
        ("They add up to 603.", "Oslo 101\nLima 200\nPune 302"),
        ("on 2018-01-19.", "2018-01-19 00:00:00"),
    ],
)
def test_allows_for_rounding_and_spelling(answer, output):
    assert unsupported(answer, [output]) == []


@pytest.mark.parametrize(
    ("answer", "output", "numbers"),
    [
        ("4679.8", "4679.741", ["4679.8"]),
        ("100", "60", ["100"]),
        ("3 of 12", "3", ["12"]),
        ("42.", "", ["42"]),
        ("95% of them left", "0.61", ["95"]),
        ("7 albums", "Corazon Libre; Cantora; Acustico", ["7"]),
        ("From 80 to 92: up 19%.", "80 92", ["19"]),
        ("It is $5.", 'Shop\nlink "Tag" [ref=e2]\nlink "Scale" [ref=e3]\nHome\nHelp', ["5"]),
        ("3 euros for 2 kg", "a; b; c", ["3", "2"]),
        ("57 rows", "row\n" * 200, ["57"]),
    ],
)
def test_names_the_rest(answer, output, numbers):
    assert unsupported(answer, [output]) == numbers


@pytest.mark.parametrize(
    ("reply", "corrected"),
    [
        ("It stands.", None),
        ("Yes: 12 times 7 makes 84.", None),
        ("The outputs give no number.", None),
        ("No output shows that, only 12.", None),
        ("The total is 48.", "The total is 48."),
        ("**Correction:** The outputs give no total.", "The outputs give no total."),
    ],
)
def test_only_a_reply_that_finds_the_draft_wrong_replaces_it(reply, corrected):
    assert correction(reply, "The total is 84.", ["84"]) == corrected


def finish(script, **options):
    return (
        script.team(**options).start("Look at df", namespace={"df": pd.DataFrame({"x": [0] * 344})}).finish()
    )


def test_an_answer_that_the_model_stands_by_is_flagged_first():
    run = finish(program("print('ran')", answer=["It is 5100.", "I cannot tell."]))
    assert (run.answer, run.reason) == (
        "It is 5100.",
        "Check the answer: no output shows 5100. It is answered.",
    )


def test_what_we_supplied_and_the_codes_own_cut_off_raise_no_alarm():
    run = finish(program("print((df.x > 150).any())  # 777", answer="None of the 344 rows is over 150."))
    assert (run.reason, len(run.calls)) == ("It is answered.", 4)
    assert "no output shows 777" in finish(program("print('ran')  # 777", answer="777")).reason


def test_a_count_in_our_note_on_a_new_table_raises_no_alarm():
    run = finish(program("part = df.iloc[57:]\nprint('ran')", answer="I kept 287 rows."))
    assert "287 rows" in str(run.calls.messages.iloc[-1])
    assert run.reason == "It is answered."


@pytest.mark.parametrize(("given", "answer"), [("It is 42.", "It is 42."), (42, "42")])
def test_a_ledger_that_says_done_may_carry_the_answer(given, answer):
    script = Script(code=block("print(6 * 7)"), progress=DONE | {"answer": given})
    run = finish(script)
    assert (run.answer, run.calls.purpose.tolist()) == (answer, ["plan", "code", "progress"])
    assert "answer" in script.requests[-1].schema["required"] and '"answer":' in script.asked("progress")[0]
    assert run.fork(run[-2].index).finish().answer == answer
    ak.record(run, "run.json")
    assert ak.Team("replay:run.json").start("Look at df", namespace=run.namespace).finish().answer == answer


@pytest.mark.parametrize("given", ["", " ", None, True])
def test_a_ledger_without_an_answer_is_followed_by_a_call_for_it(given):
    assert finish(Script(progress=[go_on(answer="Too soon."), DONE | {"answer": given}])).answer == "It ran."


def test_a_carried_answer_is_verified_and_checked():
    ledgers = [DONE | {"answer": "Nothing."}, DONE | {"answer": "It is 5100."}]
    run = finish(Script(progress=ledgers, answer="It stands."), verify=lambda run: "5100" in run.answer)
    assert run.steps.query("kind == 'answer'").ok.tolist() == [False, True]
    assert run.answer == "It is 5100." and run.reason.startswith("Check the answer")


def test_a_users_own_answer_field_or_prompt_is_not_passed_over():
    class Progress(ak.ProgressLedger):
        answer: str

    script = Script(progress=DONE | {"answer": "Mine."})
    run = finish(script, progress_ledger=Progress)
    assert (run.answer, run.progress_ledger.answer.tolist()) == ("It ran.", ["Mine."])
    assert finish(script, prompts={"answer": "In verse."}).answer == "It ran."


@pytest.mark.parametrize(
    "reply", [DONE, plan(), "ComputerTerminal:\n42\n\nAnswer from the output, in one sentence: Go"]
)
@pytest.mark.parametrize("window", [8192, 200_000])
def test_a_ledger_or_a_copy_of_the_question_gives_way_to_the_last_output(reply, window):
    run = program("print(6 * 7)", answer=reply).team(window).start("Go", namespace={}).finish()
    assert (run.status, run.answer) == ("done", "42") and run.reason.endswith("A rule worded the answer.")


@pytest.mark.parametrize(
    ("task", "reply"),
    [
        ("Go", '{"reason": "cheap", "value": 42}'),
        ("Give JSON: reason, done", '{"reason": "x", "done": true}'),
    ],
)
def test_json_that_is_an_answer_stands(task, reply):
    assert program("print(6 * 7)", answer=reply).team().start(task, namespace={}).finish().answer == reply


@pytest.mark.parametrize(("name", "is_doubted"), [("Noor", False), ("Tomas", True)])
def test_a_small_models_name_must_be_in_the_file_that_was_read(name, is_doubted):
    Path("rota.txt").write_text("On call: noor")

    def script(request):
        replies = {"plan": plan("FileSurfer"), "progress": DONE, "answer": f"It is {name}."}
        return replies.get(request.purpose, {"action": "open", "path": "rota.txt"})

    model = ak.Scripted(script)
    model.small = True
    run = ak.Team(model, agents=["FileSurfer"]).start("Who is on call?", namespace={}).finish()
    assert run.answer == f"It is {name}."
    assert run.reason.startswith(f"Check the answer: no output shows {name}.") == is_doubted
