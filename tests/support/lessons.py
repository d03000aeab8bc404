"""Playing a lesson where no model and no network can be had."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
from course.folders import NOTEBOOKS, WORK_VARIABLE
from course.lesson import NOT_YET, RIGHT
from course.playing import play, tags, with_solutions
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

# A network namespace of its own has loopback and nothing else.
OFFLINE = (
    ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"] if shutil.which("bwrap") else []
)
_UNSET = ("AGENTKERNEL_COURSE_MODEL", "MPLBACKEND")


class _OfflineKernel(AsyncKernelManager):
    def format_kernel_cmd(self, extra_arguments=None):
        # A signal would end bubblewrap, and the kernel with it before it had removed its temporary files.
        self.kernel_spec.interrupt_mode = "message"
        return [*OFFLINE, *super().format_kernel_cmd(extra_arguments)]


class _OfflineClient(NotebookClient):
    def execute(self, **options):
        """Over socket files, which reach into the kernel's network namespace."""
        with tempfile.TemporaryDirectory() as sockets:
            connection = {"transport": "ipc", "ip": f"{sockets}/kernel"} if OFFLINE else {}
            self.km = _OfflineKernel(kernel_name="python3", shutdown_wait_time=60, **connection)
            return super().execute(cleanup_kc=True, **options)


def errors_of(cell):
    return [f"{output.ename}: {output.evalue}" for output in cell.outputs if output.output_type == "error"]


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


def play_offline(notebook, lesson, **options):
    """Play in a kernel that starts as under scripts/lab. The kernels of one test share a folder."""
    here = Path.cwd()
    environment = {name: value for name, value in os.environ.items() if name not in _UNSET} | {
        WORK_VARIABLE: str(here / "work"),
        "AGENTKERNEL_MODELS": str(here / "no-models"),
        "HF_HUB_OFFLINE": "1",
        "JPY_SESSION_NAME": str(NOTEBOOKS / f"{lesson}.ipynb"),
        "PYTHONSTARTUP": str(NOTEBOOKS / "course" / "startup.py"),
    }
    play(notebook, environment, _OfflineClient, **options)
    return Played(notebook)


def notebook_of(*sources):
    return nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))


def played(lesson):
    """Play the lesson's opening, restart, and return what the whole lesson then shows in the same folder.

    The opening is the first cell twice, and the cells up to one tagged `restart-after`, or else the next two.
    With COURSE_STRAY=1 it is the whole lesson with every cell twice, which must work or give advice.
    Also asserts that each exercise's check fails as it is set, and passes with its solution.
    """
    _play_opening(lesson)
    notebook = with_solutions(lesson)
    first = next(n for n, cell in enumerate(notebook.cells) if cell.cell_type == "code")
    notebook.cells.insert(first, nbformat.v4.new_code_cell(notebook.cells[first].source))
    result = play_offline(notebook, lesson)
    assert all(f"kept in {Path.cwd() / 'work' / lesson}." in text_of(cell) for cell in result.cells[:2])

    unsolved, solved = result.tagged("check"), result.tagged("solved")
    assert len(unsolved) == len(solved) >= 2
    assert all(text.startswith(NOT_YET) for text in unsolved), unsolved
    assert all(text == RIGHT for text in solved), solved
    assert "a recording of SmolLM3-3B-Q8_0." in result["course.begin("]
    for cell in result.cells:
        assert ("left the recording" in text_of(cell)) == ("leaves-recording" in tags(cell)), cell.source
    return result


def _play_opening(lesson):
    cells = [cell for cell in with_solutions(lesson).cells if cell.cell_type == "code"]
    cells = [cell for cell in cells if "needs-person" not in tags(cell)]
    if not os.environ.get("COURSE_STRAY"):
        last = next((n for n, cell in enumerate(cells) if "restart-after" in tags(cell)), 2)
        play_offline(notebook_of(*(cell.source for cell in [cells[0], *cells[: last + 1]])), lesson)
        return
    twice = notebook_of(*(cell.source for cell in cells for _ in range(2)))
    shown = play_offline(twice, lesson, allow_errors=True).cells
    for cell, once, again in zip(cells, shown[::2], shown[1::2], strict=True):
        for each in (once, again):
            failed = any(output.output_type == "error" for output in each.outputs)
            if failed or ("left the recording" in text_of(each) and "leaves-recording" not in tags(cell)):
                print(f"\n>>> {each.source}\n{errors_of(each)}\n{text_of(each)}")
                assert "restart" in text_of(each).lower()


def played_live(lesson, environment):
    """What scripts/demo would print for this lesson."""
    command = [sys.executable, NOTEBOOKS.parent / "scripts/run_notebook.py", NOTEBOOKS / f"{lesson}.ipynb"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout
