"""The folder in which each lesson keeps its files and runs."""

import os
from itertools import count
from pathlib import Path

NOTEBOOKS = Path(__file__).resolve().parents[1]
WORK_VARIABLE = "AGENTKERNEL_COURSE_WORK"


def enter(lesson: str) -> Path:
    """Make the lesson's folder the working directory, and return it. What it holds stays as it is."""
    folder = _work_folder() / lesson
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    return folder


def set_aside(lesson: str) -> Path:
    """Rename the lesson's folder, enter an empty one in its place, and return where the old one went."""
    folder = enter(lesson)
    kept = next(path for n in count(1) if not (path := folder.with_name(f"{lesson}-old-{n}")).exists())
    os.chdir(folder.parent)  # Windows cannot rename the working directory
    try:
        return folder.rename(kept)
    finally:
        enter(lesson)


def short_name(folder: Path) -> str:
    """The path as the file browser shows it, if it lies beside the lessons."""
    return str(folder.relative_to(NOTEBOOKS.parent) if folder.is_relative_to(NOTEBOOKS) else folder)


def _work_folder() -> Path:
    if chosen := os.environ.get(WORK_VARIABLE):
        return NOTEBOOKS / Path(chosen).expanduser()  # not from the working directory, which moves
    # A class may share one read-only copy of the course.
    return NOTEBOOKS / "work" if os.access(NOTEBOOKS, os.W_OK) else Path.home() / "agentkernel-course"
