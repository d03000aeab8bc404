from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.core.prompts import Prompts


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        (3, "a dict of texts or a folder, not this int"),
        (["judge"], "a dict of texts or a folder, not this list"),
        ("nowhere", "nowhere is not a folder"),
        ({"judge": Path("judge.jinja")}, "'judge' must be a text"),
    ],
)
def test_prompts_of_the_wrong_kind_are_refused_at_once(given, advice):
    with pytest.raises(ak.Error, match=advice):
        ak.Team("manual", prompts=given)


def test_a_folder_of_prompts_is_read_as_utf_8():
    Path("judge.jinja").write_text("Café {{ rubric }}", "utf-8-sig")
    assert Prompts(".").render("judge", rubric="open") == "Café open"
    Path("judge.jinja").write_text("Café", "cp1252")
    with pytest.raises(ak.Error, match=r"judge\.jinja cannot be read as UTF-8"):
        Prompts(".")
