"""Execute a lesson in a real kernel with a live model, and print each cell with what it shows.

python scripts/run_notebook.py NOTEBOOK

The model is AGENTKERNEL_COURSE_MODEL, or else the default one. The exercises are left out, and the lesson
works in a temporary folder.
"""

import os
import sys
from pathlib import Path

import nbformat

from agentkernel.models.specs import resolve

sys.path.append(str(Path(__file__).resolve().parents[1] / "notebooks"))

from course.playing import play_aloud, tags

LEFT_OUT = {"exercise", "check"}


def main(path: Path) -> None:
    model = os.environ.get("AGENTKERNEL_COURSE_MODEL") or resolve().spec
    notebook = nbformat.read(path, as_version=4)
    notebook.cells = [cell for cell in notebook.cells if LEFT_OUT.isdisjoint(tags(cell))]
    play_aloud(notebook, os.environ | {"AGENTKERNEL_COURSE_MODEL": model})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
