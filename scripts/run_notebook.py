"""Execute a notebook in a real kernel, in an empty folder, and print each cell with what it shows.

python scripts/run_notebook.py NOTEBOOK
"""

import shutil
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient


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
    # With no stored run to reuse, every reply is the model's own.
    with tempfile.TemporaryDirectory() as folder:
        if (recordings := path.with_name("recordings")).is_dir():
            shutil.copytree(recordings, Path(folder, recordings.name))
        notebook = nbformat.read(path, as_version=4)
        resources = {"metadata": {"path": folder}}
        Printing(notebook, resources=resources, on_cell_executed=print_displays).execute()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
