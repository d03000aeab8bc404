"""`import_runs`: logs in, stored runs out."""

import json
import os
import uuid
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agentkernel.core.checks import workspace_folder
from agentkernel.core.errors import UsageError
from agentkernel.core.secrets import redact, remember_environment
from agentkernel.core.store.chunks import digest
from agentkernel.core.store.store import Store, open_store, store_folder
from agentkernel.core.text import counted, well_formed
from agentkernel.interop.transcripts import files
from agentkernel.interop.transcripts.driver import ImportedRun, LazyRun
from agentkernel.interop.transcripts.reading import LogReader
from agentkernel.interop.transcripts.storing import store_once
from agentkernel.interop.transcripts.transcript import Transcript

_MAX_LISTED = 20


class ImportedRuns(list[ImportedRun]):
    """A list of runs. `problems` has a sentence for each log, or part of one, that was not imported."""

    def __init__(self) -> None:
        self.problems: list[str] = []


def import_runs(
    path: str | os.PathLike[str],
    *,
    workspace: str | os.PathLike[str] | None = None,
    max_megabytes: float = files.MAX_MEGABYTES,
) -> ImportedRuns:
    """Store the transcripts in a log, or in a folder of logs, as read-only runs, and return them.

    It reads ATIF, inspect_ai's logs, and OpenAI, AutoGen and Magentic-One messages. What is already stored
    is not stored again. A log that cannot be read is named in a warning, or in an error if all are such.

    A file may hold one transcript, a list of them, one on each line, or one message on each line, in UTF-8,
    UTF-16 or UTF-32. Messages may be a bare list, or be under `messages`, `history`, `chat_history`,
    `conversation`, `trajectory`, `events` or `items`. `max_megabytes` bounds what is parsed at once, after
    decompression.

    Step 0 is the log's first message. A Magentic-One log has a step for each turn, so Who&When's
    `mistake_step` is a step's number. AutoGen's MagenticOneGroupChat logs only its task ledger. Labels under
    `metadata`, `labels` or ATIF's `extra`, and inspect_ai's scores, can be named directly.
    """
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise UsageError(f"import_runs takes the path of a log, or of a folder of logs, not {path!r}.")
    if not isinstance(max_megabytes, int | float) or not 0 < max_megabytes <= 10**6:
        raise UsageError(f"max_megabytes must be a number above 0, up to a million, not {max_megabytes!r}.")
    top = Path(path).expanduser()
    if not os.path.exists(top):  # noqa: PTH110 - it takes any text, however long
        raise UsageError(f"There is no file or folder {top}.")
    folder = workspace_folder(workspace)
    remember_environment(folder)
    runs = _import(top, open_store(store_folder(folder)), folder, max_megabytes)
    if not runs:
        nothing = f"{top} has no logs. Their names end in {', '.join(files.SUFFIXES)}, or those and .gz."
        raise UsageError(_listed(runs.problems) or nothing)
    if runs.problems:
        imported = counted(len(runs), "run")
        warnings.warn(f"Imported {imported}, but not everything:\n{_listed(runs.problems)}", stacklevel=2)
    return runs


def _import(top: Path, store: Store, workspace: Path, megabytes: float) -> ImportedRuns:
    runs, seen = ImportedRuns(), Counter[str]()

    def report(problem: str) -> None:
        runs.problems.append(well_formed(redact(problem)))

    with store.lease(uuid.uuid4().hex):
        for file, name in _named_logs(top):
            for transcript in (reader := LogReader(file, name, megabytes, report)):
                with reader.reporting():
                    # Two trials may have gone exactly alike, and each still counts.
                    seen[key := _key(file, transcript)] += 1
                    run_id = store_once(store, transcript, f"{key} {seen[key]}", file, workspace)
                    runs.append(LazyRun(store, run_id))
    return runs


def _named_logs(top: Path) -> Iterator[tuple[Path, str]]:
    """Each log, with its path from `top` as a name for its runs."""
    for file in files.logs_under(top) if top.is_dir() else [top]:
        path = Path(file.name) if file == top else file.relative_to(top)
        yield file, files.plain_name(path).with_suffix("").as_posix()


def _key(file: Path, transcript: Transcript) -> str:
    """The same for a transcript wherever its file is moved."""
    return digest(json.dumps([file.name, replace(transcript, name="")], default=vars).encode())


def _listed(problems: list[str]) -> str:
    more = len(problems) - _MAX_LISTED
    return "\n".join(problems[:_MAX_LISTED]) + (f"\n... and {more:,} more." if more > 0 else "")
