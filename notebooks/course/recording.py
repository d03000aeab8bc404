"""Record lessons again with a live model, the solutions of their exercises included.

Each cell is printed with what it shows. Check the lesson's text against that.
"""

import argparse
import os
import tempfile

import nbformat

import agentkernel as ak
from agentkernel.replay import recording
from agentkernel.replay.matching import RecordedRun
from course.folders import WORK_VARIABLE
from course.lesson import lessons, recording_of
from course.playing import play_aloud, tags, with_solutions

MODEL = "local:HuggingFaceTB/SmolLM3-3B"


def record(lesson: str, model: str) -> None:
    notebook = with_solutions(lesson)
    notebook.cells = [cell for cell in notebook.cells if "leaves-recording" not in tags(cell)]
    saving = f"from course.recording import save\nsave({lesson!r})"
    notebook.cells.append(nbformat.v4.new_code_cell(saving))
    # A folder that has been worked in may hold other runs, or files that the model would be told of.
    environment = {name: value for name, value in os.environ.items() if name != WORK_VARIABLE}
    with tempfile.TemporaryDirectory() as store:  # one store, whichever folders the lesson works in
        play_aloud(notebook, environment | {"AGENTKERNEL_COURSE_MODEL": model, "AGENTKERNEL_HOME": store})


def save(lesson: str) -> None:
    """In the lesson's kernel: record each run that the live model had a part in."""
    live = ak.Team().model
    getattr(live, "prepare", lambda: None)()  # the embedded model has its name only then
    runs = [run for run in map(ak.load, ak.runs().id) if live.name in set(run.calls.model)]
    path = ak.record(runs, recording_of(lesson))
    # Forks come with their parents, but a scripted one must not be played back as the live model's work.
    saved = recording.Replay(path)
    own = [run for run in saved.runs if not (models := _models_since_fork(run)) or live.name in models]
    hide_folder(own, os.environ[WORK_VARIABLE])
    recording.write(path, saved.context, own, getattr(saved, "small", None))


def hide_folder(runs: list[RecordedRun], folder: str) -> None:
    """Take this machine's `folder` out of the steps' excerpts. Replies stay word for word."""
    for frame in (frame for run in runs for frame in run.frames):
        frame.excerpt = frame.excerpt.replace(folder, "<lessons>")


def _models_since_fork(run: RecordedRun) -> set[str]:
    frames = run.frames if run.forked_at is None else run.frames[run.forked_at + 1 :]
    return {reply.model for frame in frames for reply in frame.replies}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/record", description=__doc__)
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="its number or name; by default, all")
    parser.add_argument("--model", default=MODEL, metavar="SPEC")
    options = parser.parse_args()
    for word in options.lessons:
        if not any(lesson.startswith(word) for lesson in lessons()):
            parser.error(f"there is no lesson {word}. Choose from {', '.join(lessons())}.")
    for lesson in lessons():
        if lesson.startswith(tuple(options.lessons or [""])):
            print(f"Recording {lesson}.", flush=True)
            record(lesson, options.model)


if __name__ == "__main__":
    main()
