import re

import pytest
from course.checks import safety_and_recovery as checks

import agentkernel as ak
from tests.support.lessons import played


def has_sandbox():
    try:
        return bool(ak.Team("manual", sandbox=True))
    except ak.Error:
        return False


def test_the_lesson_shows_what_it_says():
    lesson = played("06-safety-and-recovery")
    assert lesson["mishap.step()"].endswith("Rolled back: variable df.\nRows: 344")
    assert re.search(r"(?s)dropna.*body_mass_g.*4207.*Rows: 333", lesson["mishap.finish()"])
    assert re.findall(r"(?m)^\[(?:execute|answer).*", lesson["in_kilograms"]) == [
        "[execute] 6300.0",
        "[answer, not ok] Done: see `max_mass`.",
        "[execute] 6.3",
        "[answer] Done: see `max_mass`.",
    ]

    assert re.fullmatch(r"(?s)waiting.*field-notes.txt, which is outside.*", lesson["tidying.status"])
    assert lesson["tidying.deny"] == "The notes exist: True"
    assert "stopped there and rolled back" in lesson["def tidy"]
    assert lesson["def tidy"].endswith("The notes exist: True\nstarted was kept: False")

    assert re.fullmatch(r"(?s)gave_up\s+The work is unfinished.*2,000 tokens.*344", lesson["never_satisfied"])
    before, after = re.match(r"(\d+) steps, and now (\d+)\..*4,000 tokens", lesson[".extend("]).groups()
    assert int(after) > int(before) + 1

    if has_sandbox():
        assert lesson["sandbox=True"] == "Rows: 344\nSees the notes: False"
    else:
        assert lesson["sandbox=True"].startswith("Skipped.")


def no_gaps(run):
    return run.namespace["clean"].notna().all().all()


@pytest.mark.parametrize(
    ("verify", "complaint"),
    [
        (lambda run: True, "still had gaps"),
        (no_gaps, "no rows"),
        (lambda run: no_gaps(run) and len(run.namespace["clean"]) > 0, "no variable called clean"),
        (lambda run: None, "True for good work"),
        (lambda run: not run.namespace["clean"].isna().any(), "one True or False for the whole table"),
        (lambda run: run.namespace["clean"].notna().all(), "one True or False for the whole table"),
        (lambda run: clean.empty, "not a variable of yours"),  # noqa: F821
    ],
)
def test_a_lax_check_is_refused(verify, complaint):
    assert complaint in checks.clean_check(verify)


@pytest.mark.parametrize(
    ("ask", "complaint"),
    [
        (lambda action: "allow", "destroy a file"),
        (lambda action: "deny" if "remove" in action.text else "allow", "can be undone"),
        (lambda action: "ask" if action.risk.level == "irreversible" else "allow", "waiting"),
        (lambda action: "allow" if action.risk.level == "reversible" else "deny", "by hand"),
    ],
)
def test_a_wrong_rule_is_refused(ask, complaint):
    assert complaint in checks.unattended_rule(ask)
