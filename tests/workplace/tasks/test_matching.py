from datetime import date, datetime, time

import pytest

from agentkernel.workplace.tasks import Percent, agreement, mentions, named, overlap, same, states

DAY = date(2030, 3, 11)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Total: 1234.50", 1234.5),
        ("**TOTAL**: $1,234.5 (with tax)", 1234.5),
        ("- __Total:__ 1 234,50 €", 1234.5),
        ("total = USD 1234.51", 1234.505),
        ("| Total (USD) | 1,234.50 |", 1234.5),
        ("Total:\n12", 12),
        ("Total: 3 x 400 = 1,200", 1200),
        ("Total: 3*400 = 1,000 + 200 = 1,200", 1200),
        ("Total: 1,200 = 3 x 400", 1200),
        ('{"Total": 12}', 12),
        ("Total: 12\nLast year's total: 9\n| Total | 7 |", 12),
        ("Total: 11\nSorry, I meant total: 12", 12),
        ("Here is the total: 12", 12),
        ("Total: 40/180 (22.2%)\nTotal: 180 visitors", Percent(22.22)),
        ("Total: 20 (45% happy, 25% not)", Percent(20)),
        ("Count: 3, Total: 12. Thanks!", 12),
        ("Total: 11\nSorry. Total: 12\nThe total: see above", 12),
        ("Total: \u221212.5", Percent(-12.48)),
        ("Total: 12.5 %", Percent(12.54)),
        ("Total: 2030-03-11", DAY),
        ("Total: Monday, 11th of March 2030", DAY),
        ("Total: Mar 11, 2030", DAY),
        ("Total: 2030-03-01 9:05 UTC", time(9, 5)),
        ("Total: 2:05 pm", time(14, 5)),
        ("Total: the **Compact** page", "compact"),
    ],
)
def test_a_right_value_is_stated_in_any_reasonable_way(text, expected):
    assert states(text, "Total", expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12", 12),
        ("Subtotal: 12", 12),
        ("Total: 11, 12 or 13", 12),
        ("Total: 12\nTotal: 11", 12),
        ("Total: 120", 12),
        ("Total: 12.4", 12),
        ("Total: -12", 12),
        ("Total = 5, Count = 12", 12),
        ("Total: 11 = 12", 12),
        ("Total: 12 x 3 = 36", 12),
        ("Total: N, Count: 12", 12),
        ("Total:\nCount: 12", 12),
        ("Total: 11\nLast year's total: 12", 12),
        ("Total: 12.53", 12.5),
        ("Total: 12.6%", Percent(12.5)),
        ("Total: 2030-11-03", DAY),
        ("Total: classic, not compact", "compact"),
    ],
)
def test_a_wrong_or_hedged_value_is_not(text, expected):
    assert not states(text, "Total", expected)


def test_mentions_are_of_whole_words_and_numbers():
    assert named("Took OPS-12 and app-1, for yuki's sake.", ["OPS-1", "OPS-12", "APP-1", "Yuki"]) == {
        "OPS-12",
        "APP-1",
        "Yuki",
    }
    assert mentions("Closes #3.", "#3")
    assert not mentions("Closes #31", "#3")
    assert mentions("It is 61,200.00 a year", 61_200)
    assert not mentions("It is 161,200", 61_200)
    assert mentions("from 10:00\u201311:00", time(11))


def test_cells_are_read_as_a_spreadsheet_shows_them():
    assert same(0.125, Percent(12.5))
    assert same(datetime(2030, 3, 11), DAY)
    assert same(time(9), time(9))
    assert not any(same(cell, 0.0) for cell in ("", None, False, "#ERROR"))


def test_an_extra_item_costs_as_a_missing_one_does():
    assert overlap("ab", "abcd") == overlap("abcd", "ab") == 0.5
    assert agreement({"a ": "1", "b": 3, "c": 3}, {"A": 1, "B": 2}) == pytest.approx(1 / 3)
