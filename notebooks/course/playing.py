"""Execute a lesson in a real kernel, as a student who tries each exercise and then takes its solution.

python -m course.playing LESSON EXECUTED.ipynb
"""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from course.lesson import NOTEBOOKS

_FENCED = re.compile(r"^(`{3,})python\n(.*?)\n\1$", re.DOTALL | re.MULTILINE)


def tags(cell: NotebookNode) -> list[str]:
    return list(cell.metadata.get("tags", ()))


def with_solutions(lesson: str) -> NotebookNode:
    """After each cell tagged `solution` come its blocks of code, and the last `check` cell once more."""
    notebook: NotebookNode = nbformat.read(NOTEBOOKS / f"{lesson}.ipynb", as_version=4)
    cells: list[NotebookNode] = []
    for cell in notebook.cells:
        cells.append(cell)
        if "solution" in tags(cell):
            check = next(earlier for earlier in reversed(cells) if "check" in tags(earlier))
            cells += [nbformat.v4.new_code_cell(code) for _, code in _FENCED.findall(cell.source)]
            cells.append(nbformat.v4.new_code_cell(check.source, metadata={"tags": ["solved"]}))
    notebook.cells = cells
    return notebook


def play(notebook: NotebookNode, saved: Path, environment: Mapping[str, str] = os.environ) -> None:
    """The executed notebook is saved even if a cell fails. Cells tagged `needs-person` are left out."""
    client = NotebookClient(
        notebook, resources={"metadata": {"path": NOTEBOOKS}}, skip_cells_with_tag="needs-person"
    )
    try:
        client.execute(env=dict(environment))
    finally:
        nbformat.write(notebook, saved)


if __name__ == "__main__":
    play(with_solutions(sys.argv[1]), Path(sys.argv[2]))
