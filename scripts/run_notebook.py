"""Execute a lesson in a real kernel with a live model, and print each cell with what it shows.

python scripts/run_notebook.py NOTEBOOK

The model is AGENTKERNEL_COURSE_MODEL, or else the default one. The exercises are left out.
"""

import os
import sys
import textwrap
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from agentkernel.models.specs import resolve

LEFT_OUT = {"exercise", "check", "needs-person"}


class Printing(NotebookClient):
    """Streams, such as a download's progress, are printed as they come. Displays change, so they wait."""

    def process_message(self, msg: dict[str, Any], cell: Any, cell_index: int) -> Any:
        if msg["msg_type"] == "execute_input":
            print(f"\n{textwrap.indent(cell.source, '>>> ')}", flush=True)
        elif msg["msg_type"] == "stream":
            print(msg["content"]["text"], end="", flush=True)
        return super().process_message(msg, cell, cell_index)


def print_displays(cell: Any, **_: object) -> None:
    for output in cell.outputs:
        if text := output.get("data", {}).get("text/plain"):
            print(text, flush=True)


def main(path: Path) -> None:
    model = os.environ.get("AGENTKERNEL_COURSE_MODEL") or resolve().spec
    notebook = nbformat.read(path, as_version=4)
    notebook.cells = [cell for cell in notebook.cells if LEFT_OUT.isdisjoint(cell.metadata.get("tags", ()))]
    client = Printing(
        notebook, resources={"metadata": {"path": path.parent}}, on_cell_executed=print_displays
    )
    client.execute(env=os.environ | {"AGENTKERNEL_COURSE_MODEL": model})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
