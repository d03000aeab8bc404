import pytest

from agentkernel.team.answer_check import unsupported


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
    ],
)
def test_names_the_rest(answer, output, numbers):
    assert unsupported(answer, [output]) == numbers
