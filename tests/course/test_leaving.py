from pathlib import Path

import nbformat
from course.playing import play

from tests.support.lessons import Played

CELLS = [
    'import course\nimport agentkernel as ak\ncourse.begin("01-quickstart")\n%load_ext agentkernel',
    'print(ak.Team().start("Count the moons").finish().answer)',
    '"a later cell"',
    '!mkdir other\nak.Team().start("Count the rings", workspace="other").finish().status',
    "%%agent\nCount the stars",
    'ak.evaluate([ak.Task("a", "Say a", expected="a")], ak.Team(), 2, sandbox=False).df.score',
]


def test_a_student_is_told_once_however_a_run_leaves_the_recording():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    play(notebook, Path("executed.ipynb").resolve())
    shown = Played(notebook)
    for words in ("moons", "rings", "stars", "evaluate"):
        assert shown[words].count("This run has left the recording") == 1, shown[words]
        assert 'model="manual"' in shown[words]
    assert shown["a later cell"] == "'a later cell'"
    assert "2 runs or trials have left" in shown["evaluate"]
    assert "ak.load(" in shown["evaluate"] and "ak.last()" not in shown["evaluate"]
