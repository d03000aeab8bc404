from ast import literal_eval

import pytest

from tests.test_notebooks import shown


@pytest.mark.timeout(900)
def test_the_lesson_shows_what_its_prose_says():
    cells = shown("08-digital-employees")
    assert cells['day.judge()["artifacts"].mean().item()'].endswith("1.0")
    leaks = literal_eval(cells['{"full": leaks(day), "flat": leaks(flat)}'])
    assert leaks["full"] == 0 < leaks["flat"]
    assert "chat" in cells['fork.messages[["sender", "to", "channel", "rerouted", "text"]]']
    assert all(
        word in cells['hard.board[["status", "attempts", "note"]]']
        for word in ("set aside", "blocked", "done")
    )
    rungs = cells["study.summary()"].splitlines()[2:]
    assert ["1.0  scripted: a check of mechanics" in rung for rung in rungs] == [True] * 7
