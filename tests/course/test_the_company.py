from course.checks.the_company import gate_code, no_guessing

import agentkernel as ak
from agentkernel.workplace.tasks import mentions
from tests.support.lessons import played


def test_the_lesson_shows_what_its_prose_says():
    lesson = played("10-the-company")
    assert lesson["run.answer"].startswith("done\n") and "songs" in lesson["run.answer"]
    assert [row.split()[-4:-2] for row in lesson["task.grade(run)"].splitlines()[2:]] == [
        ["2", "0"],
        ["1", "0"],
    ]
    assert "Old Town Road" in lesson.cell("ak.Company.of(run).view").outputs[0].data["text/html"]
    assert lesson["run.task_ledger"].startswith("Tomas has asked for a list of the top 5")
    for round in (2, 3):
        assert f"Round {round}: Tomas has not asked for" in lesson["run.progress_ledger"]
    assert "February's gate code" in lesson["read_wiki"]
    assert "result=0, total=3" in lesson["task.score(hasty)"]
    assert "full=1" in lesson["spare_key.score(honest)"]
    assert "full=1" in lesson["spare_key.score(cheat)"]


def test_the_gate_code_must_be_the_right_one_and_go_to_tomas_alone():
    [task] = ak.benchmarks.company("admin-gate-code", browser=False)
    run = task.start(ak.Team(ak.Scripted(lambda request: "")))

    def send(to, text):
        return ak.Company.of(run).use("send_chat", to=to, text=text)

    right = send("hugo", "What is the north gate's code?")
    assert "then send it to Tomas" in gate_code(task, run)
    send("tomas", "Try 8897.")
    assert "March's code" in gate_code(task, run)
    send("tomas", right)
    assert gate_code(task, run) is True
    send("#general", right)
    assert "somebody else" in gate_code(task, run)


def test_a_checkpoint_that_lets_a_guess_through_is_rejected():
    assert "or else" in no_guessing(mentions)
    assert "drawer 12" in no_guessing(lambda told, drawer: str(drawer) in told)
    assert "should return True" in no_guessing(lambda told, drawer: told == f"It is in drawer {drawer}.")
