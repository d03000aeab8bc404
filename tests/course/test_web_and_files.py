import re
from urllib.request import urlopen

import pandas as pd
import pytest
from course import shop
from course.checks import web_and_files as checks
from course.lesson import recording_of

from agentkernel.world.browser.observation import Observation
from tests.support.lessons import played


def test_the_lesson_shows_what_it_says():
    lesson = played("04-web-and-files")
    assert 'link "Flipper tag" [ref=e1]' in lesson["browser.visit("]
    assert "Price: £3.40 each" in lesson['browser.click("e1")']
    assert "flipper tag at http://shop.example is $5" in lesson["--as web"]
    assert "Check the answer: no output shows 5." in lesson["--as web"]
    assert re.findall(r'"action": "(\w+)"', lesson["web.calls"]) == ["visit"]

    assert "Find the price of a spring scale" in lesson["course.hints()"]
    assert re.findall(r"(?m)^\d+ +(\w+) [^<\n]*<page>", lesson["web.fork("]) == ["Visit", "Click"]
    assert "£27.50" in lesson["scale.answer"]

    assert "Tags needed this season" in lesson["pd.read_excel"]
    assert lesson['read_table("season.xlsx")'].split()[:5] == ["island", "tags", "0", "Biscoe", "168"]
    assert "into the variable `season`" in lesson["--as files"] and "A rule worded" in lesson["--as files"]
    assert "is £1169.60" in lesson["--as total"] and "2 of 3 tries" in lesson["--as total"]
    assert lesson["season.tags.sum()"] == "£1169.60"


def test_the_recording_holds_no_address_that_changes():
    assert not re.search(r"127\.0\.0\.1|localhost", recording_of("04-web-and-files").read_text("utf-8"))


def test_the_shop_shows_a_query_as_text():
    with urlopen(f"{shop.address()}find?item=%3Cb%3E") as response:
        assert "Results for &lt;b&gt;" in response.read().decode()


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        (Observation(title="Results for tape"), "Results for tape"),
        (Observation(ok=False, notes=["There is no e1."]), "There is no e1."),
        ("Tape measure", "whole"),
    ],
)
def test_only_the_tape_measures_own_page_will_do(page, complaint):
    assert complaint in checks.tape_measure_page(page)


def test_the_order_is_costed_by_quantity():
    assert checks.order_cost(211.7) is True
    assert "does not cost" in checks.order_cost(27.5 + 6.25 + 8.9)
    assert "decimal commas" in checks.order_cost("27,5027,50")
    assert "Add the values up" in checks.order_cost(pd.Series([110, 75, 26.7]))
