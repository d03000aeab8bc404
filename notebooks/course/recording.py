"""Record lessons again with a live model, the solutions of their exercises included."""

import argparse
import os
import tempfile
from pathlib import Path

import nbformat

import agentkernel as ak
from course.lesson import lessons, recording_of
from course.playing import play, tags, with_solutions

MODEL = "local:HuggingFaceTB/SmolLM3-3B"


def record(lesson: str, model: str, executed: Path) -> None:
    notebook = with_solutions(lesson)
    notebook.cells = [cell for cell in notebook.cells if "leaves-recording" not in tags(cell)]
    saving = f"from course.recording import save\nsave({lesson!r})"
    notebook.cells.append(nbformat.v4.new_code_cell(saving))
    with tempfile.TemporaryDirectory() as store:  # one store, whichever folders the lesson works in
        play(notebook, executed, os.environ | {"AGENTKERNEL_COURSE_MODEL": model, "AGENTKERNEL_HOME": store})


def save(lesson: str) -> None:
    """In the lesson's kernel: record each run that the live model had a part in."""
    live = ak.Team().model
    getattr(live, "prepare", lambda: None)()  # the embedded model has its name only then
    runs = [run for run in map(ak.load, ak.runs().id) if live.name in set(run.calls.model)]
    ak.record(runs, recording_of(lesson))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/record", description=__doc__)
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="its number or name; by default, all")
    parser.add_argument("--model", default=MODEL, metavar="SPEC")
    options = parser.parse_args()
    for word in options.lessons:
        if not any(lesson.startswith(word) for lesson in lessons()):
            parser.error(f"there is no lesson {word}. Choose from {', '.join(lessons())}.")
    folder = Path(tempfile.mkdtemp(prefix="recorded-lessons-"))
    for lesson in lessons():
        if lesson.startswith(tuple(options.lessons or [""])):
            executed = folder / f"{lesson}.ipynb"
            print(f"Recording {lesson}. Check its text against the outputs in {executed}", flush=True)
            record(lesson, options.model, executed)


if __name__ == "__main__":
    main()
