"""What a student sees who runs cells out of order, changes a question, or restarts the kernel."""

import pytest
from course import folders
from course.cells import Cell, code_cells

from tests.support.lessons import errors_of, notebook_of, play_offline, text_of

LESSON = "01-quickstart"
QUESTION = "Which species has the heaviest females on average?"


def source(words):
    return next(cell.source for cell in code_cells(LESSON) if words in cell.source)


def test_a_straying_student_is_told_what_to_do():
    first, ask, fork = source("course.begin("), source("%%agent"), source("ours = ")
    cells = {
        "magic too early": ask,
        "check too early": 'course.check("orchestrator_calls", 3, run)',
        "variables": "[name for name in dir() if 'lesson' in name or 'course' in name]",
        "first": first,
        "table too early": source("steps = run.steps"),
        "fork flag too early": "%%agent --fork run\nTry again",
        "own typo": "print(penguims)",
        "own syntax": "1 +",
        "data": source("df = "),
        "changed question": ask.replace("heaviest", "lightest"),
        "table": source("steps = run.steps"),
        "fork": fork,
        "unrelated error": "1 / 0",
        "question": ask,
        "spoilt": "steps = run.steps[:0]",
        "fork of spoilt": fork,
        "table again": source("steps = run.steps"),
        "fork again": fork,
        "python": 'import agentkernel as ak\nprint(ak.Team().start("Count the moons").finish().answer)',
        "later": '"a later cell"',
        "elsewhere": '!mkdir other\nak.Team().start("Count the rings", workspace="other").finish().status',
        "trials": 'ak.evaluate([ak.Task("a", "Say a", expected="a")], ak.Team(), 2, sandbox=False).df.score',
        "note": 'open("mine.txt", "w").write("kept")',
    }
    played = play_offline(notebook_of(*cells.values()), LESSON, allow_errors=True).cells
    shown = dict(zip(cells, map(text_of, played), strict=True))
    tracebacks = {
        name: errors[0] for name, cell in zip(cells, played, strict=True) if (errors := errors_of(cell))
    }

    assert list(tracebacks) == ["own typo", "own syntax", "unrelated error", "fork of spoilt"]
    assert shown["own typo"] == shown["own syntax"] == shown["unrelated error"] == ""
    assert "Restart Kernel and Run up to Selected Cell" in shown["fork of spoilt"]
    assert shown["variables"] == "[]"
    for name, missing in [("magic too early", "%%agent"), ("check too early", "course")]:
        assert shown[name].startswith(f"`{missing}` is not defined yet") and "import course" in shown[name]
    for name in ("table too early", "fork flag too early"):
        assert shown[name].startswith("`run` is not defined yet")
        assert '"Ask"' in shown[name] and QUESTION in shown[name]

    assert all(f"recorded task:\n    {QUESTION}" in shown[name] for name in ("changed question", "fork"))
    assert "`run` has left the recording" in shown["table"]
    assert shown["fork"].startswith("This cell needs the results of `run`")
    assert "Adelie" in shown["fork again"] and "recording" not in shown["fork again"]
    for name in ("changed question", "python", "elsewhere", "trials"):
        assert shown[name].count("This run has left the recording") == 1, shown[name]
        assert 'model="manual"' in shown[name]
    assert shown["later"] == "'a later cell'"
    assert "2 runs or trials have left" in shown["trials"]
    assert "ak.load(" in shown["trials"] and "ak.last()" not in shown["trials"]

    after_restart = notebook_of(
        first,
        "import agentkernel as ak\nak.load(ak.runs().query('status == \"done\"').id.iloc[0]).task",
        "course.start_afresh()",
        first,
        "import os\nlen(ak.runs()), os.listdir(), open('../01-quickstart-old-1/mine.txt').read()",
    )
    begun, loaded, moved, _, afresh = map(text_of, play_offline(after_restart, LESSON).cells)
    assert begun == shown["first"] and loaded == repr(QUESTION)
    assert "01-quickstart-old-1" in moved and afresh == "(0, [], 'kept')"


def test_starting_afresh_never_overwrites_an_older_folder(tmp_path, monkeypatch):
    monkeypatch.setenv(folders.WORK_VARIABLE, str(tmp_path))
    for text in ("one", "two"):
        (folders.enter(LESSON) / "notes.txt").write_text(text)
        folders.set_aside(LESSON)
    assert [path.read_text() for path in sorted(tmp_path.glob("*/notes.txt"))] == ["one", "two"]


@pytest.mark.parametrize(
    ("code", "defined"),
    [
        ("import a.b, c as d\nfrom e import f\n%load_ext g", {"a", "d", "f"}),
        ("[a], b = c\nclass D: ...\ndef e(): ...", {"a", "b", "D", "e"}),
        ("%%agent --fork a --as b\nSet c = 1", {"b"}),
        ("a = (", set()),
    ],
)
def test_the_names_that_a_cell_defines(code, defined):
    assert Cell(code).defines == defined
