"""Execute a lesson in a real kernel, as a student who tries each exercise and then takes its solution.

python -m course.playing LESSON EXECUTED.ipynb
"""

import os
import re
import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from course.folders import NOTEBOOKS, WORK_VARIABLE

_FENCED = re.compile(r"^(`{3,})python\n(.*?)\n\1$", re.DOTALL | re.MULTILINE)


def tags(cell: NotebookNode) -> list[str]:
    return list(cell.metadata.get("tags", ()))


def read(lesson: str) -> NotebookNode:
    notebook: NotebookNode = nbformat.read(NOTEBOOKS / f"{lesson}.ipynb", as_version=4)
    return notebook


def with_solutions(lesson: str) -> NotebookNode:
    """After each cell tagged `solution` come its blocks of code, and the last `check` cell once more."""
    notebook = read(lesson)
    cells: list[NotebookNode] = []
    for cell in notebook.cells:
        cells.append(cell)
        if "solution" in tags(cell):
            check = next(earlier for earlier in reversed(cells) if "check" in tags(earlier))
            cells += [nbformat.v4.new_code_cell(code) for _, code in _FENCED.findall(cell.source)]
            cells.append(nbformat.v4.new_code_cell(check.source, metadata={"tags": ["solved"]}))
    notebook.cells = cells
    return notebook


def play(
    notebook: NotebookNode,
    environment: Mapping[str, str] = os.environ,
    client: type[NotebookClient] = NotebookClient,
    **options: Any,
) -> None:
    """Execute `notebook` in a new kernel, but for the cells tagged `needs-person`. `options` are nbclient's.

    The lesson works in a temporary folder, unless `environment` names one.
    """
    with TemporaryDirectory(prefix="lesson-", ignore_cleanup_errors=True) as folder:
        # As deep as in a checkout, because a fork links whatever lies in the two folders above its own.
        work = {WORK_VARIABLE: str(Path(folder, "notebooks", "work"))}
        # A kernel that shuts down kills Chromium before it has removed its profile.
        scratch = {"TMPDIR": mkdtemp(dir=folder)}
        resources = {"metadata": {"path": NOTEBOOKS}}
        player = client(notebook, resources=resources, skip_cells_with_tag="needs-person", **options)
        player.execute(env=work | dict(environment) | scratch)


def play_aloud(notebook: NotebookNode, environment: Mapping[str, str]) -> None:
    """Play `notebook`, and print each cell with what it shows."""
    play(notebook, environment, _PrintingClient, on_cell_executed=_print_displays)


class _PrintingClient(NotebookClient):
    """Streams, such as a download's progress, are printed as they come. Displays change, so they wait."""

    def process_message(self, msg: dict[str, Any], cell: Any, cell_index: int) -> Any:
        if msg["msg_type"] == "execute_input":
            print(f"\n{textwrap.indent(cell.source, '>>> ')}", flush=True)
        elif msg["msg_type"] == "stream":
            print(msg["content"]["text"], end="", flush=True)
        return super().process_message(msg, cell, cell_index)


def _print_displays(cell: NotebookNode, **_: object) -> None:
    for output in cell.outputs:
        if text := output.get("data", {}).get("text/plain"):
            print(text, flush=True)


def main(lesson: str, executed: str) -> None:
    notebook = with_solutions(lesson)
    try:
        play(notebook)
    finally:
        nbformat.write(notebook, executed)


if __name__ == "__main__":
    main(*sys.argv[1:])
