"""Tasks in real runs. The models are scripted."""

import re
import shutil
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.evals.benchmarks.company_reports import company_table
from agentkernel.evals.benchmarks.company_tasks import company
from agentkernel.workplace.tasks.definition import CATALOGUE
from tests.support.company import actions, shell, team_doing, tool
from tests.support.scripts import DONE, Script, go_on, plan, text_of
from tests.workplace.tasks.solutions import solved

needs_sandbox = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")

GREET = """from agentkernel.workplace.tasks import Checkpoint, states
PROMPT = "Greet everyone."
{}
def set_up(company, chance):
    return [
        Checkpoint("Noor", lambda work: states(work.told("noor"), "Hello", 1), 2),
        Checkpoint("Most", lambda work: 0.99 * bool(work.told("#general")), 3),
        Checkpoint("Broken", lambda work: work.after.wiki.write("Home", "Gone") and 1 / 0),
        Checkpoint("Hugo", lambda work: bool(work.told("hugo"))),
    ]
"""


def greeting(settings=""):
    Path("greet.py").write_text(GREET.format(settings))
    return company(source="greet.py", browser=False)[0]


def say(to, text="Hello: 1"):
    return tool("send_chat", to=to, text=text)


def test_the_table_says_when_each_checkpoint_was_first_met_in_a_run_its_fork_and_once_loaded():
    task = greeting()
    run = task.start(team_doing(say("noor"), say("#general"), say("hugo"), say("noor", "Hello: 2"))).finish()
    first, _, third, _ = (step.index for step in actions(run))
    table = task.grade(run)
    assert table["earned"].to_dict() == {"Noor": 0, "Most": 2, "Broken": 0, "Hugo": 1}
    assert table["first_met"].dropna().to_dict() == {"Noor": first, "Hugo": third}
    assert table["error"].dropna().to_dict() == {"Broken": "ZeroDivisionError: division by zero"}
    assert (task.score(run).result, task.score(run).total) == (3, 7)
    assert ak.Company.of(run).root.wiki.read("Home").version == 1

    assert task.grade(run.fork(at=first))["earned"].tolist() == [2, 0, 0, 0]
    assert greeting().grade(ak.load(run.id)).equals(table)


def test_a_strategy_changes_the_score_and_not_the_checkpoints():
    task = greeting('STRATEGY = "bonus_for_completing_final"')
    run = task.start(team_doing(say("hugo"))).finish()
    assert task.grade(run)["earned"].sum() == 1
    assert task.score(run).full == 1


def test_a_claim_earns_nothing_and_another_tasks_run_is_refused():
    task, other = company("admin-lunch-order", seeds=[0, 1], browser=False)
    run = task.start(Script(answer="I have told Noor the order.").team()).finish()
    assert (run.status, task.score(run).result) == ("done", 0)
    with pytest.raises(ak.Error, match="did not begin in the company of admin-lunch-order with seed 1"):
        other.grade(run)


def test_a_run_without_snapshots_is_graded_as_it_ends():
    task = greeting()
    table = task.grade(task.start(team_doing(say("noor"), snapshots=False)).finish())
    assert table["earned"].sum() == 2
    assert table["first_met"].isna().all()


def test_only_the_needed_tools_are_offered_on_request():
    offered = {
        tools: company("admin-lunch-order", tools=tools)[0].inputs.equip(Script().team()).tools
        for tools in ("all", "needed", "none")
    }
    assert "send_mail" in [each.name for each in offered["all"].sources]
    assert {each.name for each in offered["needed"].sources} >= {"read_chat", "send_chat"}
    assert "send_mail" not in [each.name for each in offered["needed"].sources]
    assert offered["none"] is None


@pytest.mark.parametrize(("verdict", "result"), [("pass", 5), ("fail", 3)])
def test_a_judge_reads_the_work_once_against_the_seeds_rubric(verdict, result, tmp_path):
    judge = Script(judge={"reason": "Scripted.", "verdict": verdict})
    [task] = company("pm-status-mail", judge=ak.Scripted(judge))
    firm, _ = solved(task, tmp_path / "desk")
    for _ in range(2):
        assert task.inputs.completion(task.inputs.marks(firm)).result == result
    [asked] = judge.asked("judge")
    cause = re.search(r"because (.*)\.", firm.login().mail.sent()[-1].body)[1]
    assert f"in any words, that {cause}" in asked
    assert f"We are waiting, because {cause}" in asked


def test_a_judge_that_fails_leaves_the_score_missing():
    [task] = company("pm-status-mail", judge=ak.Scripted(lambda request: "Yes!"), browser=False)
    run = task.start(team_doing(tool("send_mail", to="odile", subject="PAY", body="It is late."))).finish()
    assert task.score(run) is None
    judged = task.grade(run).loc["It explains without blame"]
    assert judged.isna()["earned"]
    assert "The judge failed" in judged["error"]
    score = task.scorer(task, run)
    assert (score.value, score.details["full"]) == (None, None)


@pytest.mark.parametrize("code", ["import os\nos._exit(0)", "while True: pass"])
def test_code_that_never_ends_its_tests_earns_nothing(code, monkeypatch):
    monkeypatch.setattr("agentkernel.evals.benchmarks.hidden_tests.CPU_SECONDS", 0.3)
    [task] = company("sde-fix-instalments")
    firm = task.company
    firm.use("write_code", repo="billing", branch="fix", path="instalments.py", text=code, message="Fix")
    firm.use("open_merge_request", repo="billing", branch="fix", title="Fix")
    [mark] = task.inputs.marks(firm, task.inputs.checkpoints[1:2])
    assert (mark.earned, mark.error) == (0, None)


@needs_sandbox
def test_code_under_test_cannot_write_to_our_files(tmp_path):
    [task] = company("sde-write-tests")
    firm, target = task.company, tmp_path / "written"
    code = f"open({str(target)!r}, 'w').close()"
    firm.use("write_code", repo="parcels", branch="tests", path="test_postage.py", text=code, message="Test")
    assert task.inputs.marks(firm)[0].details["tests_sandboxed"]
    assert not target.exists()


@needs_sandbox
def test_a_trials_sandbox_cannot_read_the_catalogue():
    look = shell(f"head -1 {CATALOGUE.parent}/work.py; cat {CATALOGUE}/admin_gate_code.py")
    tasks = company("admin-gate-code", browser=False)
    seen = actions(ak.evaluate(tasks, team_doing(look, ask="never"), progress=False).run(0))[0].content
    assert "What a checkpoint is shown" in seen
    assert "def set_up" not in seen


def lunch_team(counts_everything):
    """It reads the order from its own requests, as a model would."""

    def act(request):
        if not (said := re.findall(r"\] (\w+): .*?(curry|pasta|salad|Cancel)", text_of(request))):
            return {"action": "read_chat", "name": "#lunch"}
        dishes = [dish for _, dish in (said if counts_everything else dict(said).items())]
        order = ", ".join(f"{dish}: {dishes.count(dish)}" for dish in ("curry", "pasta", "salad"))
        return {"action": "send_chat", "to": "noor", "text": order}

    script = Script(
        plan=plan("Tools"), tool=act, progress=[go_on("Tell Noor", "Tools"), DONE], answer="Sent."
    )
    return script.team(context=32_000)


def test_a_whole_trip_through_evaluate():
    [task] = company("admin-lunch-order", tools="needed", browser=False)
    teams = {"careful": lunch_team(False), "careless": lunch_team(True)}
    results = ak.evaluate([task], teams, sandbox=False, progress=False)
    careful, careless = results.df.itertuples()
    assert (careful.score, careful.full, careful.category, careful.earned) == (1, 1, "admin", 3)
    assert (careless.score, careless.full) == (careless.earned / 3 / 2, 0)
    assert results.checkpoints["earned"].tolist() == [3, careless.earned]
    row = company_table(results).loc["careful", "admin"]
    assert row[["tasks", "full", "partial", "steps", "cost"]].tolist() == [1, 100, 100, 6, 0]
    assert "scripted" in row["note"]
    run = results.run(0)
    assert task.grade(run)["first_met"].tolist() == [actions(run)[-1].index]
    assert ak.evaluate([task], teams, sandbox=False, progress=False).df["run_id"].equals(results.df["run_id"])
