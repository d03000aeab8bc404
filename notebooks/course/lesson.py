"""The lesson that this kernel is in."""

import json
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

import agentkernel as ak
from course import leaving, settings

NOTEBOOKS = Path(__file__).resolve().parents[1]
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
    """Move to an empty folder, and make the lesson's recording the default model, or else the live one."""
    global _lesson
    if lesson not in lessons():
        raise ValueError(f"There is no lesson {lesson!r}. The lessons are {', '.join(lessons())}.")
    _lesson = lesson
    if str(NOTEBOOKS) not in sys.path:
        sys.path.append(str(NOTEBOOKS))  # `course` was found in the folder that we are leaving
    os.chdir(tempfile.mkdtemp(prefix=f"{topic(lesson)}-"))
    pd.set_option("display.max_colwidth", 200)  # or a ledger's sentences are cut short
    os.environ["AGENTKERNEL_MODEL"] = settings.MODEL or f"replay:{recording_of(lesson)}"
    leaving.watch()
    name = ak.Team().model.name
    if settings.MODEL:
        print(f"The model is {name}, live. Its replies may differ from those that the text describes.")
    else:
        print(f"The model is {name}. Its replies are played back, and its code really runs.")


def hints() -> pd.DataFrame:
    """What you can say to this lesson's runs without leaving the recording, and after which step."""
    file = recording_of(_current())  # there is none while a new lesson is first recorded
    tracks = json.loads(file.read_text("utf-8"))["runs"] if file.exists() else []
    said = [
        (track["frames"][0]["excerpt"], at, frame["excerpt"])
        for track in reversed(tracks)
        if (at := track.get("forked_at")) is not None
        for frame in track["frames"][at + 1 : at + 2]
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
        verdict = f"That is not the kind of answer that was asked for ({type(error).__name__}: {error})."
    print(RIGHT if verdict is True else f"{NOT_YET} {verdict}")


def _current() -> str:
    if _lesson is None:
        raise RuntimeError("Run the lesson's first cell, which calls course.begin().")
    return _lesson
