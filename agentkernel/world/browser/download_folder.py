"""Chooses a download's file name in the workspace."""

import filecmp
import itertools
import re
import shutil
from pathlib import Path


def keep(source: Path, workspace: Path, suggested: str) -> Path:
    """Copy a download to a name that is free, unless the workspace has it already."""
    name = Path(re.sub(r"[\\/:\0]", "_", suggested).lstrip(". ")[-120:] or "download")
    # Not beside the notebook, where a file named like a module would be imported.
    folder = workspace / "downloads"
    folder.mkdir(exist_ok=True)
    for number in itertools.count():
        path = folder / (f"{name.stem} ({number}){name.suffix}" if number else name)
        try:
            with path.open("xb") as target, source.open("rb") as content:
                shutil.copyfileobj(content, target)
            break
        except FileExistsError:
            if path.is_file() and filecmp.cmp(source, path, shallow=False):
                break
    return path
