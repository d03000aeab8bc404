"""The lessons run in a real kernel, and show what their prose says."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def shown(name):
    """What each code cell shows, as text, by the last line of its source."""
    notebook = NotebookClient(nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)).execute()
    return {
        cell.source.splitlines()[-1].strip(): "".join(
            output.get("text") or output.get("data", {}).get("text/plain", "") for output in cell.outputs
        )
        for cell in notebook.cells
        if cell.cell_type == "code"
    }


@pytest.mark.real_model
@pytest.mark.timeout(1800)
def test_quickstart():
    cells = shown("01-quickstart")
    assert "Gentoo" in cells["run.answer"]
    assert "Coder" in cells["run.task_ledger"]
    assert "True" in cells["run.progress_ledger"]
    assert "Reused" not in cells["Which species has the heaviest females on average?"]


def test_step_and_fork():
    cells = shown("02-step-and-fork")
    assert cells['len(df), len(early.namespace["df"])'] == "(333, 344)"
    assert cells['len(df), Path("clean.csv").exists()'] == "(344, False)"
    assert "variable typical" in cells["print(error)"]
    assert list(cells.values())[-1] == "('About 4207 g.', 'About 4050 g.')"


def test_web_and_files():
    cells = shown("03-web-and-files")
    assert cells["int(season.tags.sum()), float(cost)"] == "(344, 1169.6)"
    assert cells["fork.answer"].endswith("'The tags cost 1169.6.'")
    assert "no copy of variable server" in cells["fork.answer"]


def test_safety_and_recovery():
    cells = shown("04-safety-and-recovery")
    assert "Rolled back: variable df" in cells["What is the mean weight in df?"]
    assert "(344," in cells["What is the mean weight in df?"]
    assert "field-notes.txt" in cells["run.pending"]
    assert cells["notes.read_text()"] == "'Three seasons of work'"
    assert cells['notes.exists(), "started" in globals()'].endswith("(True, False)")
    assert "gave_up" in cells["run.status, run.reason"]
    if shutil.which("bwrap"):
        assert list(cells.values())[-1] == "Sees the notes: False\n344\n"
