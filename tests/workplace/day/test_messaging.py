"""Employees work together through mail and chat alone."""

import pytest

import agentkernel as ak
from agentkernel.workplace import WorkTask
from tests.support.workdays import Office, last, requests, writers

PAIR = ["ada", "ben"]
HANDOVER = [WorkTask("A", "Make it", employee="ada"), WorkTask("B", "Use it", employee="ben", needs=["A"])]


def company_without(*services):
    company = ak.Company()
    for service in services:
        company.fail(service)
    return company


@pytest.mark.parametrize(("down", "channel"), [((), "mail"), (("mail",), "chat")])
def test_a_colleague_hears_that_a_task_is_done_by_whichever_channel_is_up(down, channel):
    day = Office().run(HANDOVER, PAIR, company_without(*down))
    assert day.status == "done"
    assert day.messages[["sender", "to", "channel", "rerouted"]].values.tolist() == [
        ["ada", "ben", channel, bool(down)]
    ]
    assert ak.Company.of(day).messages.query("sender == 'ada'")["service"].tolist() == [channel]


def test_with_both_channels_down_nothing_else_tells_them():
    day = Office().run(HANDOVER, PAIR, company_without("mail", "chat"))
    assert day.board.status.tolist() == ["done", "open"]
    assert day.messages["channel"].tolist() == [None]
    assert "did not get through" in day.reason
    ak.Company.of(day).repair("chat")
    assert day.extend(rounds=1).finish().status == "done"


@pytest.mark.parametrize("flat", [False, True])
def test_a_task_waits_for_an_answer_while_others_go_on(flat):
    tasks = [WorkTask("A", "Ask ben: Which rate?", employee="ada"), WorkTask("B", "Else", employee="ada")]
    office = writers(reply={"later": False, "answer": "Use 7 percent."})
    day = office.run(tasks, [ak.Employee("ben", hours=(13, 17)), "ada"], company_without("chat"), flat=flat)
    assert day.board[["status", "attempts"]].values.tolist() == [["done", 1], ["done", 1]]
    assert day.board.ended["B"].hour < 13 <= day.board.ended["A"].hour
    assert day.messages[["topic", "channel"]].values.tolist() == [["question", "mail"], ["answer", "mail"]]
    assert "ben answered: Use 7 percent." in requests(day, task="A", purpose="plan")[-1]


def test_a_question_that_is_put_off_is_answered_once_more_is_known():
    tasks = [
        WorkTask("A", "Ask ben: How many?", employee="ada"),
        WorkTask("B", "Count", employee="ben", arrives="11:00"),
    ]
    office = writers(reply=lambda request: {"later": "B is done" not in last(request), "answer": "Twelve."})
    day = office.run(tasks, PAIR)
    assert (day.status, day.steps.query("kind == 'reply'")["ok"].tolist()) == ("done", [False, True])


def test_two_employees_who_wait_for_each_other_are_detected():
    tasks = [
        WorkTask("A", "Ask ben: Your figure first?", employee="ada"),
        WorkTask("B", "Ask ada: No, yours?", employee="ben"),
        WorkTask("C", "After", employee="ada", needs=["B"]),
        WorkTask("D", "Else", employee="ben"),
    ]
    day = writers().run(tasks, PAIR)
    assert day.steps.query("kind == 'deadlock'")["content"].tolist() == [
        "ada and ben wait for each other. Set aside: A, B."
    ]
    assert day.board.status.tolist() == ["set aside", "set aside", "blocked", "done"]


def test_waiting_for_someone_who_needs_that_very_task_is_detected_too():
    asking = WorkTask("A", "Ask ben: What is your result?", employee="ada")
    assert "ada and ben wait for each other" in writers().run([asking, HANDOVER[1]], PAIR).board.note["A"]
    assert "No answer came from ben" in writers().run([asking], PAIR).board.note["A"]


def test_a_played_colleague_answers_the_worker_at_once():
    company = ak.Company()
    company.teach("mara", "The cap is 4,200.", about=["cap"])
    day = writers().run(["Ask mara: What is the cap?", "Else"], company=company)
    assert "mara answered: The cap is 4,200." in day.steps.query("kind == 'tool'")["content"].item()
    assert not any("4,200" in text for text in requests(day, task="T002"))


def test_only_a_tasks_owner_can_say_that_it_is_done():
    company = ak.Company()
    company.hire("ben", "Ben", "Clerk", played=False)
    company.login("odile").mail.send("ben", "[A done]", "A is done.")
    board = Office().run(HANDOVER, PAIR, company).board
    assert board.started["B"] >= board.ended["A"]


def test_a_private_detail_in_a_message_is_masked_for_the_recipients_other_work():
    tasks = [
        WorkTask("A", "Tell ben: The audit covers account ZX-9001.", employee="ada", private=["ZX-9001"]),
        WorkTask("B", "Prepare the audit", employee="ben", arrives="11:00"),
    ]
    day = writers().run(tasks, PAIR)
    assert "The audit covers account [private]." in requests(day, task="B", purpose="plan")[0]
    assert not any("ZX-9001" in text for text in requests(day, employee="ben"))
