"""Playing a lesson where no model and no network can be had."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
from course.lesson import NOT_YET, NOTEBOOKS, RIGHT
from course.playing import tags

# A network namespace of its own has loopback and nothing else.
OFFLINE = (
    ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"] if shutil.which("bwrap") else []
)


def text_of(cell):
    return "".join(
        output.get("text") or output.get("data", {}).get("text/plain", "") for output in cell.outputs
    ).strip()


class Played:
    """`played["run.answer"]` is what the first code cell that holds those words shows."""

    def __init__(self, notebook):
        self.cells = [cell for cell in notebook.cells if cell.cell_type == "code"]

    def cell(self, words):
        return next(cell for cell in self.cells if words in cell.source)

    def __getitem__(self, words):
        return text_of(self.cell(words))

    def tagged(self, tag):
        return [text_of(cell) for cell in self.cells if tag in tags(cell)]


def played(lesson):
    """Also asserts that each exercise's check fails as it is set, and passes with its solution."""
    executed = Path("executed.ipynb").resolve()
    environment = {name: value for name, value in os.environ.items() if name != "AGENTKERNEL_COURSE_MODEL"}
    environment |= {"AGENTKERNEL_MODELS": str(executed.with_name("no-models")), "HF_HUB_OFFLINE": "1"}
    environment.pop("MPLBACKEND", None)
    command = [*OFFLINE, sys.executable, "-m", "course.playing", lesson, executed]
    done = subprocess.run(command, cwd=NOTEBOOKS, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]

    result = Played(nbformat.read(executed, as_version=4))
    unsolved, solved = result.tagged("check"), result.tagged("solved")
    assert len(unsolved) == len(solved) >= 2
    assert all(text.startswith(NOT_YET) for text in unsolved), unsolved
    assert all(text == RIGHT for text in solved), solved
    assert "a recording of SmolLM3-3B-Q8_0." in result["course.begin("]
    for cell in result.cells:
        assert ("left the recording" in text_of(cell)) == ("leaves-recording" in tags(cell)), cell.source
    return result


def played_live(lesson, environment):
    """What scripts/demo would print for this lesson."""
    command = [sys.executable, NOTEBOOKS.parent / "scripts/run_notebook.py", NOTEBOOKS / f"{lesson}.ipynb"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout
