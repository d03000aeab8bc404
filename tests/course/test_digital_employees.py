import re

import pandas as pd
import pytest
from course.checks.digital_employees import blocked_tasks, level_requests

from tests.support.lessons import played

BLOCKED = pd.Series({"T001": False, "T003": True, "T004": True}).rename_axis("task")


def statuses(table):
    return [row.split()[1] for row in table.splitlines()[2:]]


def test_the_lesson_shows_what_its_prose_says():
    lesson = played("11-digital-employees")
    assert statuses(lesson["day.step(5)"]) == ["working", "open", "open"]
    assert "3 of 3 tasks done" in lesson["ak.view(day)"]
    assert "to_csv('targets.csv'" in lesson["task == 'targets'"]
    assert "North,300" in lesson["drive.text"] and "South,240" in lesson["drive.text"]
    assert re.search(r"(?s)ada +tomas.*ada +ben.*T001 is done", lesson["busy.messages"])
    sizes = re.findall(r"^[16] +(\d+) +(\d+)", lesson["sizes.plot"], re.MULTILINE)
    flat, full = (int(sixth) / int(first) for first, sixth in zip(*sizes, strict=True))
    assert round(flat) == 3 and full < 1.5
    assert statuses(lesson["bad_day"]) == ["open", "missed", "blocked", "blocked", "upcoming"]


def test_another_mechanism_lets_the_requests_grow():
    assert "grows from" in level_requests("summaries")
    for answer in ("flat", True, ["subagents"], pd.Series([749, 748])):
        assert "name in quotes" in level_requests(answer)


@pytest.mark.parametrize("answer", [{"T003", "T004"}, "t003 and t004", BLOCKED, BLOCKED[BLOCKED].to_frame()])
def test_the_blocked_tasks_can_be_given_in_any_form(answer):
    assert blocked_tasks(answer) is True


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (["T003"], "There are more"),
        ([], "Which task needs T002"),
        (["T001"], "not the other way round"),
        (["T003", "T004", "T005"], "T005 could still"),
        (["T002", "T003", "T004"], "missed, not blocked"),
        ([3, 4], "a list of ids"),
        (2, "a list of ids"),
    ],
)
def test_a_wrong_list_of_blocked_tasks_gets_advice(answer, advice):
    assert advice in blocked_tasks(answer)
