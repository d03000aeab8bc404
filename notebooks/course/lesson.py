"""The lesson that this kernel is in."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import agentkernel as ak
from course import folders, settings
from course.folders import NOTEBOOKS

if TYPE_CHECKING:
    import pandas as pd

RECORDINGS = NOTEBOOKS / "course" / "recordings"
RIGHT, NOT_YET = "✓ Right.", "✗ Not yet."

_lesson: str | None = None


def lessons() -> list[str]:
    """In order, by the names of their notebooks."""
    return sorted(path.stem for path in NOTEBOOKS.glob("[0-9][0-9]-*.ipynb") if path.stem != "00-index")


def topic(lesson: str) -> str:
    return lesson.partition("-")[2]


def recording_of(lesson: str) -> Path:
    return RECORDINGS / f"{topic(lesson)}.json"


def begin(lesson: str) -> None:
    """Move to the lesson's folder, and make its recording the default model, or else the live one.

    Calling it again changes nothing.
    """
    import pandas as pd

    from course import advice, divergence

    global _lesson
    if lesson not in lessons():
        raise ValueError(f"There is no lesson {lesson!r}. The lessons are {', '.join(lessons())}.")
    _lesson = lesson
    if str(NOTEBOOKS) not in sys.path:
        sys.path.append(str(NOTEBOOKS))  # `course` was found in the folder that we are leaving
    folder = folders.enter(lesson)
    pd.set_option("display.max_colwidth", 200)  # or a ledger's sentences are cut short
    os.environ["AGENTKERNEL_MODEL"] = settings.MODEL or f"replay:{recording_of(lesson)}"
    advice.watch(lesson)
    divergence.ignore_stored()
    name = ak.Team().model.name
    if settings.MODEL:
        print(f"The model is {name}, live. Its replies may differ from those that the text describes.")
    else:
        print(f"The model is {name}. Its code really runs.")
    print(f"This lesson's files and runs are kept in {folders.short_name(folder)}.")


def start_afresh() -> None:
    """Give the lesson an empty folder. The old one is renamed, and nothing is deleted."""
    try:
        kept = folders.set_aside(_current())
    except OSError as error:
        raise ak.UsageError(
            f"The lesson's folder could not be renamed ({error.strerror}). Close its files, restart the "
            "kernel, run only the first cell, and try again."
        ) from error
    print(f"Your files and runs so far are now in {folders.short_name(kept)}.")
    print("Delete this cell, choose Kernel → Restart Kernel, and run the lesson from its top.")


def hints() -> "pd.DataFrame":
    """What you can say to this lesson's runs without leaving the recording, and after which step."""
    import pandas as pd

    file = recording_of(_current())  # there is none while a new lesson is first recorded
    runs = json.loads(file.read_text("utf-8"))["runs"] if file.exists() else []
    said = [
        (run["frames"][0]["excerpt"], at, frame["excerpt"])
        for run in reversed(runs)
        if (at := run.get("forked_at")) is not None
        for frame in run["frames"][at + 1 : at + 2]
        if frame["kind"] == "human"
    ]
    return pd.DataFrame(list(dict.fromkeys(said)), columns=["task", "at", "hint"])


def check(exercise: str, *answers: Any) -> None:
    """Say whether an exercise is solved. It raises nothing for a wrong answer, so that Run All goes on."""
    judge = getattr(import_module(f"course.checks.{topic(_current()).replace('-', '_')}"), exercise)
    if any(answer is ... for answer in answers):
        print(NOT_YET, "Put your answer in place of the three dots, and run both cells again.")
        return
    try:
        verdict = judge(*answers)
    except Exception as error:  # noqa: BLE001  (an answer can be anything at all)
        verdict = _unexpected(answers, error)
    print(RIGHT if verdict and not isinstance(verdict, str) else f"{NOT_YET} {verdict}")


def _unexpected(answers: tuple[Any, ...], error: Exception) -> str:
    """An error helps a student if it is ours or comes from their own code, and not if it is the check's."""
    if isinstance(error, ak.Error):
        return str(error)
    if any(callable(answer) or hasattr(answer, "act") for answer in answers):
        return f"Trying out your code raised {type(error).__name__}: {error}"
    kinds = " and a ".join(type(answer).__name__ for answer in answers)
    return f"The check was given a {kinds}, which is not what the exercise asks for. Read it once more."


def _current() -> str:
    if _lesson is None:
        raise ak.UsageError("Run the lesson's first cell, which calls course.begin().")
    return _lesson
