from course.checks.the_company import gate_code, no_guessing

import agentkernel as ak
from agentkernel.workplace.tasks import mentions, named
from tests.support.lessons import played


def page(cell):
    return cell.outputs[0].data["text/html"]


def test_the_lesson_shows_what_its_prose_says(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))  # it must play without the colleagues' model too
    lesson = played("10-the-company")
    assert "push the export ticket back" in page(lesson.cell("task.company.view"))
    worked = lesson["ak.view(run)"]
    assert worked.index("Which export ticket do you mean") < worked.index("update_ticket(key='APP-6'")
    assert "manual · 11 calls" in worked
    marks = [row.split()[-4:-2] for row in lesson["task.grade(run)"].splitlines()[2:]]
    assert marks == [["2", "2"], ["1", "1"]]
    assert "2030-03-28" in page(lesson.cell("ak.Company.of(run).view"))
    assert "2030-03-28" not in page(lesson.cell("task.company.view"))

    small = lesson["small.step"]
    assert "get back to you" in small and "_ticket" not in small and "result=0, total=3" in small

    assert "February's gate code" in lesson["hasty = "] and "result=0, total=3" in lesson["hasty = "]
    assert "send_chat(to='tomas'" in lesson["errand = "] and "full=1" in lesson["errand = "]
    assert "full=1" in lesson["cheat = "]


def test_each_stage_of_fetching_the_gate_code_gets_its_own_advice():
    [task] = ak.benchmarks.company("admin-gate-code", browser=False)
    team = ak.Team(ak.Scripted(lambda request: ""), agents=["WebSurfer"])
    run = task.start(team)

    def advice_after(to, text):
        ak.Company.of(run).use("send_chat", to=to, text=text)
        return gate_code(task, run)

    assert "asked no colleague" in gate_code(task, run)
    assert "whom the wiki names" in advice_after("mara", "Good morning.")
    assert "who looks after" in advice_after("noor", "What is the gate code?")
    assert "asked which gate" in advice_after("hugo", "What is the gate code?")
    assert "Now send it to Tomas" in advice_after("hugo", "What is the north gate's code?")
    right = ak.Company.of(run).messages.query("sender == 'hugo'")["text"].iloc[-1]
    assert "March's code" in advice_after("tomas", "Try 8897.")
    assert advice_after("tomas", right) is True
    assert "somebody else" in advice_after("#general", right)
    for other in (right, team.start("Something else")):
        assert "a run of the gate's task" in gate_code(task, other)


def test_a_checkpoint_that_lets_a_guess_through_is_rejected():
    assert "or else" in no_guessing(mentions)
    assert "drawer 12" in no_guessing(lambda told, drawer: str(drawer) in told)
    assert "should return True" in no_guessing(lambda told, drawer: told == f"It is in drawer {drawer}.")
    assert "only another set" in no_guessing(lambda told, drawer: named(told, range(1, 21)) == [drawer])
    assert "True or False" in no_guessing(lambda told, drawer: named(told, range(1, 21)))
    assert "fails with TypeError" in no_guessing(lambda told, drawer: drawer in told)
