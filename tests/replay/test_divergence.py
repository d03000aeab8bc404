"""What a run says when it leaves its recording, and whether the lines that it offers work."""

import io
import json
from itertools import takewhile

import networkx as nx
import pytest

import agentkernel as ak
from agentkernel.cli.advice import for_command_line
from agentkernel.models.local import machine, model
from agentkernel.notebook.render import viewdata
from agentkernel.notebook.widget import actions
from agentkernel.team import final_answer
from tests.support.chat_server import ChatServer
from tests.support.scripts import DONE, Script, block


@pytest.fixture
def variables():
    """A notebook's, in which `run` has been played back to its end."""
    first = Script(code=block("print(x)")).team().start("Show it", namespace={"x": 1}).finish()
    first.fork(1, hint="Be brief").finish()
    first.fork(3, hint="Check it").finish()
    variables = {"x": 1}
    team = ak.Team(f"replay:{ak.record(first, 'tape.json')}")
    variables["run"] = team.start("Show it", namespace=variables).finish()
    return variables


def pasted(run, words):
    """The indented lines that follow the one with `words`."""
    after = run.reason.partition(words)[2].splitlines()[1:]
    return "\n".join(line.strip() for line in takewhile(lambda line: line.startswith(" "), after))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"at": 1, "hint": "Be long"}, 'never told "Be long" at step 2'),
        ({"at": 5, "hint": "And then?"}, 'never told "And then?" at step 6'),
        ({"at": 0, "replace": "Hide it"}, 'never given the task "Hide it"'),
        ({"at": 2, "replace": "print(2)"}, "the code of step 2 is not the recorded one"),
        (
            {"at": 3, "replace": "7"},
            'output of step 3 is not the recorded one. Here it is "7", and there it was "1"',
        ),
        ({"at": 1, "seed": 4}, "no run with seed 4"),
    ],
)
def test_it_says_what_differed(variables, change, words):
    assert words in variables["run"].fork(**change).finish().reason


def test_it_quotes_the_recorded_tasks_that_are_most_like_a_changed_one():
    tasks = ["Count the rows", "Plot the <b>sales</b>", "Name the heaviest species", "Say hello", "Add it up"]
    runs = [Script().team().start(task, namespace={}).finish() for task in tasks]
    team = ak.Team(f"replay:{ak.record(runs, 'five.json')}")
    for changed, recorded in [("Name the lightest species", tasks[2]), ("plot sales", tasks[1])]:
        offered = pasted(team.start(changed, namespace={}).finish(), "To go back").splitlines()
        assert len(offered) == 3 and offered[0] == recorded
        assert team.start(offered[0], namespace={}).finish().status == "done"
    assert "recorded task" not in team.start(tasks[0], namespace={}).fork(hint="Twice").finish().reason


def test_it_names_the_hints_on_this_path_and_counts_failed_steps(variables):
    run = variables["run"]
    assert "at step 3: Check it\n    at step 1: Be brief" in run.fork(3, hint="Other").finish().reason
    edited = run.fork(2, replace="print(2)").finish().reason
    assert "Be brief" in edited and "Check it" not in edited
    assert "Be brief" not in run.fork(0, replace="Hide it").finish().reason
    assert "fork(at=2," in run.fork(1, hint="Other").finish().finish().reason


def test_the_line_for_manual_goes_on_where_the_recording_ended(variables, monkeypatch):
    variables["fork_1"] = "mine"
    lost = variables["run"].fork(2, replace="print(x + 1)").finish()
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{json.dumps(DONE)}\n\nIt is 2.\n\n"))
    exec(pasted(lost, "yourself:"), variables)
    assert [step.ok for step in variables["fork_2"]] == [True] * 6
    assert (variables["fork_2"].answer, variables["fork_1"]) == ("It is 2.", "mine")
    assert for_command_line(lost.reason).endswith("Start again with another --model.")


def test_the_line_and_the_button_for_a_live_model_work(variables, monkeypatch):
    with ChatServer(DONE, "It is 2.", DONE, "It is 2.") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-for-the-loopback-server")
        variables["lost"] = lost = variables["run"].fork(2, replace="print(x + 1)")
        variables["run"].fork(1)  # so that it is not the latest
        exec(pasted(lost.finish(), "live model"), variables)
        assert viewdata.view_data(lost)["left_recording"]["live"].startswith("openai:")
        button_action = actions.button_action(lost, "switch", {"live": True}, actions.Message(""), variables)
        button_action.go_on(button_action.begin())
    assert variables["fork_1"].answer == variables["fork_2"].answer == "It is 2."


@pytest.mark.parametrize(
    ("packages", "free", "words"),
    [((), 1.5e9, "1.5 GB is free"), (("not_a_package",), 9e9, "not installed"), ((), 9e9, 'model="local"')],
)
def test_the_embedded_model_is_offered_only_where_it_can_run(variables, monkeypatch, packages, free, words):
    monkeypatch.setattr(model, "PACKAGES", packages)
    monkeypatch.setattr(model, "_clients", {})
    monkeypatch.setattr(machine, "free_memory", lambda: free)
    lost = variables["run"].fork(1, hint="Other").finish()
    is_offered = "local" in words
    assert words in lost.reason and ('"local"' in lost.reason) == is_offered
    assert viewdata.view_data(lost)["left_recording"] == {"live": "local" if is_offered else None}


def test_a_network_goes_on_too(monkeypatch):
    def network(model):
        return ak.Network(nx.path_graph(["Ada", "Bo"]), "consensus", model, rounds=1)

    first = network(
        ak.Scripted(lambda request: "1" if request.purpose == "decide" else {"Ada": "", "Bo": ""})
    )
    run = network(f"replay:{ak.record(first.start().finish(), 'net.json')}").start().finish()
    lost = run.fork(1, replace={"Bo": "Changed"}).finish()
    typed = ['{"Ada": "Hello"}', "0", "0"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n\n".join(typed)))
    exec(pasted(lost, "yourself:"), variables := {})
    assert variables["fork_1"].answers == {"Ada": "0", "Bo": "0"}


def test_a_hint_that_was_given_after_a_failure_is_named():
    failed = Script(code=["", "", "", block("print(1)")]).team().start("Show it", namespace={}).finish()
    assert failed.status == "failed"
    failed.fork(hint="Try again").finish()
    played = ak.Team(f"replay:{ak.record(failed, 'tape.json')}").start("Show it", namespace={}).finish()
    assert "at step 1: Try again" in played.reason
    assert played.fork(1, hint="Try again").finish().status == "done"


def test_the_step_that_leaves_is_of_the_kind_that_was_tried(variables):
    step = variables["run"].fork(1, hint="Be long").finish()[-1]
    assert (step.kind, step.agent) == ("code", "Coder")


def test_a_follow_up_plays_on_if_only_the_teams_wording_of_an_answer_has_changed(monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(final_answer, "is_no_answer", lambda run, text: False)
        first = Script(answer=DONE).team().start("Show it", namespace={}).finish()
        first.say("Again").finish()
    run = ak.Team(f"replay:{ak.record(first, 'older.json')}").start("Show it", namespace={}).finish()
    assert run.answer == "ran" != first.answer
    assert run.fork(replace="Mine").say("Again").finish().status == "failed"
    assert run.say("Again").finish().status == "done"
