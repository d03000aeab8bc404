from typing import Literal

import pytest
from course.checks import your_own_agent as checks

from tests.support.lessons import played

COUNTS = {"Biscoe": 168, "Dream": 124, "Torgersen": 52}


def test_the_lesson_shows_what_it_says():
    lesson = played("05-your-own-agent")
    for words in ("boat_fare(island='Dream', people=3)\n180", "3 · Tools · tool · not ok", "costs 180"):
        assert words in lesson["--as trip"]
    assert "people: How many people travel." in lesson["trip.calls"]
    assert "85" not in lesson["trip.calls"]

    assert "sex: 11 missing" in lesson["--as gaps"]
    assert "The column 'sex' has the most" in lesson["--as gaps"]
    assert "Inspector" not in lesson["gaps.calls"]

    assert "· Inspector ·" in lesson["--as ignored"]
    assert "· Translator ·" not in lesson["--as ignored"]
    assert "Translator" in lesson["sign.calls"]
    assert "correct translation: 'Alejado de las nidos.'" in lesson["--as sign"]


def typed(place: Literal["Biscoe", "Dream", "Torgersen"]):
    """Count penguins."""
    return f"{COUNTS.get(place, 0)} penguins"


def silent_about_atlantis(island):
    """Count penguins."""
    return COUNTS.get(island, 0)


def counts_all(island):
    """Count penguins."""
    return 344


def test_a_tool_may_leave_it_to_its_types_to_refuse():
    assert checks.counting_tool(typed) is True


@pytest.mark.parametrize(
    ("tool", "complaint"),
    [
        (silent_about_atlantis, "raising"),
        (counts_all, "has 168"),
        (lambda x: 1, "docstring"),
        (124, "no brackets"),
    ],
)
def test_a_wrong_tool_is_refused(tool, complaint):
    assert complaint in checks.counting_tool(tool)


class Agent:
    name, description = "Scales", "Weighs."

    def __init__(self, act):
        self.act = act


def masses(turn):
    return turn.namespace["df"].groupby("species").body_mass_g


def test_an_agent_may_word_its_report_as_it_likes():
    assert checks.weighing_agent(Agent(lambda t: f"{masses(t).mean()[t.instruction.split()[2]]:,} g")) is True


@pytest.mark.parametrize(
    "act",
    [
        lambda turn: "3701 g",  # from the notebook's own df
        lambda turn: masses(turn).mean(),
        lambda turn: masses(turn).mean()["Adelie"],
        lambda turn: masses(turn).median()[turn.instruction.split()[2]],
        lambda turn: None,
    ],
)
def test_a_wrong_agent_is_refused(act):
    assert "the team read this" in checks.weighing_agent(Agent(act))
