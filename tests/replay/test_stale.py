"""A recorded answer that today's output no longer bears out."""

import tempfile
from datetime import date, timedelta
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.notebook.render.wording import remarks
from tests.support.scripts import Script, block

TEMPORARY = tempfile.gettempdir()


def played(old, new, answer, edit=lambda text: text):
    Path("in.txt").write_text(old)
    script = Script(code=block("print(open('in.txt').read())"), answer=answer)
    path = ak.record(script.team().start("Read it", namespace={}).finish(), "run.json")
    path.write_text(edit(path.read_text()))
    Path("in.txt").write_text(new)
    run = ak.Team(f"replay:{path}").start("Read it", namespace={}).finish()
    assert run.status == "done", run.reason
    return run


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("abcdefab-cdef-abcd-efab-cdefabcdefab", "7c9e6679-7425-40de-944b-e07fc1f90ae7"),
        ("0b6f1c2e-5d3a-4c7b-9e10-2f4a6b8c0d1e", "0b6f1c2e-5d3a-4c7b-9e10-2f4a6b8c0d1f"),
        ("2.2.3", "2.2.30"),
        ("v1.4.0", "v1.4.1"),
        (f"{TEMPORARY}/tmpabc/out.csv", f"{TEMPORARY}/tmpxyz/out.csv"),
        ("0x7fabcdefabcd", "0x7fabcdefabce"),
    ],
)
def test_an_answer_that_names_the_old_value_is_flagged(old, new):
    run = played(old, new, f"It is {old}.")
    assert f"Check the answer: no output shows {old}." in run.reason
    assert run.reason in remarks(run)
    assert "Check" not in played(old, old, f"It is {old}.").reason
    assert "Check" not in played(old, new, "It was printed.").reason


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%B %d, %Y", "%d %b %Y"])
def test_an_answer_from_the_day_of_the_recording_is_flagged(form):
    today = date.today()
    now, then = f"{today:{form}}", f"{today - timedelta(days=40):{form}}"
    output = today.isoformat()
    assert (
        f"no output shows {then}" in played(output, output, now, lambda text: text.replace(now, then)).reason
    )
    assert "Check" not in played(output, output, now).reason


def test_a_value_of_a_kind_that_matching_did_not_ignore_is_not_flagged():
    assert "Check" not in played("ok", "ok", "See /usr/share/doc.").reason
