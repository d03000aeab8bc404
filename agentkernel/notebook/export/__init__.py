"""A run as a notebook that works without agentkernel, as one HTML file, or as code for a cell."""

import os
import warnings
from pathlib import Path

from agentkernel.core.errors import UsageError
from agentkernel.core.run import Run
from agentkernel.notebook.export import saving


def to_notebook(
    run: Run, path: str | os.PathLike[str], *, full: bool = False, overwrite: bool = False
) -> Path:
    """Write the task, the plan, the code that worked with its outputs, and the answer. Returns the path.

    The variables that the code reads go in a folder beside the notebook. `full` keeps every step.
    A path that ends in .html gets one self-contained page, with every step.
    An earlier export is replaced unless it has been edited. Any other file needs `overwrite`.
    """
    from agentkernel.notebook.export.document import html_page, notebook_of, why_no_notebook

    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (".ipynb", ".html"):
        raise UsageError(f"The path must end in .ipynb or .html, which {path!r} does not.")
    target = Path(path).expanduser()
    if target.suffix.lower() == ".html":
        saving.save_page(target, html_page(run), overwrite)
        return target
    if why := why_no_notebook(run):
        page = target.with_suffix(".html").name
        raise UsageError(f"{why} ak.to_notebook(run, {page!r}) writes a page with every step.")
    notebook, inputs = notebook_of(run, full, saving.inputs_folder(target).name)
    saving.save_notebook(target, notebook, inputs.files, overwrite)
    if inputs.missing:
        names = ", ".join(inputs.missing)
        warnings.warn(f"{target.name} needs you to supply {names}. Its first cell says why.", stacklevel=2)
    return target
