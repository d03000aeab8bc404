"""A step's content without what differs from one machine or execution to the next, for recordings."""

import re
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from agentkernel.core.step import Step

ADDRESS = r"\b0x[0-9a-fA-F]{6,}\b|\b(?:9[34]|1[34]\d|28\d)\d{12}\b"
UUID = r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
VERSION = r"(?<![\w.])v?(?:\d{1,2}|20\d\d)\.\d{1,3}\.(?!(?:19|20)\d\d\b)\d+(?:[.+]?[a-z]+\d*)*(?![\w.])"

_NUMBER = r"\d+(?:\.\d+)?(?:e-?\d+)?"
_MASKS = [
    (re.compile(pattern, re.MULTILINE), mask)
    for pattern, mask in [
        (r"^.*:\d+: \w*Warning: .*\n?", ""),
        (ADDRESS, "<address>"),
        (UUID, "<uuid>"),
        (r"\b(localhost|127\.0\.0\.1):\d+", r"\1:<port>"),
        (VERSION, "<version>"),
        (r"\bnp\.\w+\(([^()]*)\)", r"\1"),
        (r"\b(?:object|str|string)\b", "<text>"),
        (r"\b(datetime|timedelta)64\[\w+", r"\g<1>64["),
        (r"pandas\.(?:core\.\w+\.)", "pandas."),
        (r"memory usage: .*", "memory usage"),
    ]
]
_LONG_FLOAT = re.compile(r"\d+\.\d{9,}")
_DURATION = re.compile(rf"({_NUMBER}) ?(ns|[µμu]s|ms|s|secs?|seconds?)\b")
_TIMED = re.compile(rf"((?:elapsed|took|duration|time)\W{{1,3}})({_NUMBER})", re.IGNORECASE)
_SECONDS = {"ns": 1e-9, "µs": 1e-6, "μs": 1e-6, "us": 1e-6, "ms": 1e-3}
_CLOCK = re.compile(r"(?<![\d:])\d\d:\d\d(:\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?")
_EPOCH = re.compile(r"\b(\d{10})(?:\d{3}|\d{9}|\.\d+)?\b")
_DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%Y%m%d", "%a %b %d", "%B %d, %Y")


def normalize(step: Step, workspace: str, forks: str) -> str:
    """Mask what may differ. Times are masked only if they are the step's own: one in the data stays."""
    text = step.content
    if step.kind in ("task", "human"):
        return text
    # A fork's folder ends with the name of the workspace that it copies.
    copy = rf"{re.escape(forks)}\S*[/\\]{re.escape(Path(workspace).name)}(?![\w.-])"
    text = re.sub(rf"{copy}|{re.escape(workspace)}(?![\w.-])", "<workspace>", text)
    for pattern, mask in _machines_folders():
        text = pattern.sub(mask, text)
    text = _without_own_times(text, step)
    for pattern, mask in _MASKS:
        text = pattern.sub(mask, text)
    return " ".join(_LONG_FLOAT.sub(lambda found: f"{float(found[0]):.9g}", text).split())


@cache
def _machines_folders() -> list[tuple[re.Pattern[str], str]]:
    """Any other path is the user's data, in which a difference is real."""
    temporary = re.escape(tempfile.gettempdir())
    patterns = {
        rf"{temporary}(?:[/\\][\w.+@~-]+)*[/\\](?:tmp|ipykernel_)[\w-]+": "<temporary>",
        rf"{temporary}(?:[/\\][\w.+@~-]+)*(?=[/\\])": "<temporary>",
        r"(?:[A-Za-z]:)?[/\\][^\s'\"]*[/\\](?:site-packages|dist-packages|python3[\d.]*)": "<python>",
        re.escape(sys.executable): "<python>",
        re.escape(str(Path.home())): "<home>",
    }
    return [(re.compile(rf"(?<![\w>]){pattern}(?!\w)"), mask) for pattern, mask in patterns.items()]


def _without_own_times(text: str, step: Step) -> str:
    longest = step.seconds + 0.01
    start = datetime.fromtimestamp(step.started, UTC)
    moments = [start + timedelta(minutes=minutes) for minutes in range(int(step.seconds // 60) + 2)]
    moments += [moment.astimezone() for moment in moments]
    minutes = {f"{moment:%H:%M}" for moment in moments}
    text = _EPOCH.sub(lambda m: "<now>" if abs(int(m[1]) - step.started) < longest + 60 else m[0], text)
    text = _CLOCK.sub(lambda m: "<now>" if m[0][:5] in minutes else m[0], text)
    for date in {moment.strftime(form) for moment in moments for form in _DATE_FORMATS}:
        text = text.replace(date, "<today>")
    text = _DURATION.sub(lambda m: "<time>" if float(m[1]) * _SECONDS.get(m[2], 1) <= longest else m[0], text)
    return _TIMED.sub(lambda m: f"{m[1]}<time>" if float(m[2]) <= longest else m[0], text)
