"""Recordings: the file that `ak.record` writes, and the model that `replay:FILE` reads it as."""

import json
import os
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from agentkernel.core.atomic_write import draft_of
from agentkernel.core.errors import ModelError, UsageError
from agentkernel.core.secrets import redact
from agentkernel.models.base import Reply, Request
from agentkernel.replay.matching import RecordedRun

FORMAT_VERSION = 2
"""Format 2 added the `tool_calls` of a reply. A recording in format 1 is read as having none."""
MAX_BYTES = 100 << 20


@dataclass
class Recording:
    format: int
    window: int
    runs: list[RecordedRun]
    small: bool | None = None
    """What the model said of itself, if it did. A driver's steps may depend on it."""


def write(path: Path, window: int, runs: Sequence[RecordedRun], small: bool | None = None) -> None:
    _warn_of_rivals(runs)
    recording = asdict(Recording(FORMAT_VERSION, window, list(runs), small), dict_factory=_without_blanks)
    with draft_of(path) as draft:
        draft.write_text(json.dumps(redact(recording), indent=1, ensure_ascii=False) + "\n", "utf-8")


class Replay:
    """Gives the recorded replies for as long as the run follows the recording."""

    reusable = False

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not path:
            raise UsageError("Name the recording: replay:FILE.")
        self.path = Path(path).expanduser().resolve()
        recording = _read(self.path)
        self.runs = recording.runs
        self.context = recording.window
        self.spec = f"replay:{self.path}"
        self.name = f"a recording of {', '.join(_models(self.runs)) or 'no model'}"
        if recording.small is not None:
            self.small = recording.small

    def complete(self, request: Request) -> Reply:
        raise ModelError("A recording has replies only for the runs that it was made from.")


def _warn_of_rivals(runs: Sequence[RecordedRun]) -> None:
    """Played back, every team has the same model, so two that differed in nothing else look alike."""
    played: dict[str, list[str]] = {}
    for run in runs:
        if run.forked_at is None and (models := _models([run])):
            task = run.frames[0]
            start = json.dumps([task.digest, task.inputs, run.seed, run.name, run.settings])
            if (first := played.setdefault(start, models)) != models:
                warnings.warn(
                    f"Two of these runs differ only in their model, so the replies of {', '.join(first)} "
                    f"will be played for {', '.join(models)} too. Give each model a recording of its own.",
                    stacklevel=4,
                )
                return


def _models(runs: Sequence[RecordedRun]) -> list[str]:
    return sorted({reply.model for run in runs for frame in run.frames for reply in frame.replies})


def _read(path: Path) -> Recording:
    from pydantic import TypeAdapter, ValidationError

    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a recording.")
        data = json.loads(path.read_bytes())
        if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT_VERSION:
            raise UsageError(f"{path} has format {data['format']}, which needs a newer agentkernel.")
        return TypeAdapter(Recording).validate_python(data)
    except UsageError:
        raise
    except OSError as error:
        cause = str(error.strerror)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        cause = f"it is not JSON: {error}"
    raise UsageError(f"The recording {path} cannot be read ({cause}). ak.record(run, path) makes one.")


def _without_blanks(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {
        name: value
        for name, value in fields
        if value is not None and (value is not False or name == "small") and value not in ([], {})
    }
