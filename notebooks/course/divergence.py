"""Telling a student that a run has left the recording, where the cell would show only `None` or an error."""

from contextlib import suppress

from IPython.core.interactiveshell import ExecutionResult

import agentkernel as ak
from agentkernel.replay.divergence import has_left
from course.cells import Cell

_reported: set[tuple[str, int]] = set()


def ignore_stored() -> None:
    """Do not report the runs that have already failed, such as those of an earlier kernel."""
    _reported.update(_stored_failures())


def report_new(cell: ExecutionResult) -> bool:
    """Print why runs left the recording during the cell, and return whether any did."""
    left = list(filter(has_left, _new_failures()))
    # The output of a magic says so by itself, and so does a run that is shown.
    is_magic = cell.info and "%agent" in (cell.info.raw_cell or "")
    if left and not is_magic and not isinstance(cell.result, ak.Run):
        if len(left) > 1:
            print(f"{len(left)} runs or trials have left the recording. Here is the last.")
        print(left[-1].reason)
    return bool(left)


def cannot_go_on(name: str, run: ak.Run, definition: Cell | None) -> str:
    """The message for a cell that failed for want of the results of `run`."""
    _reported.add((run.id, len(run)))
    where = f" It comes from {definition.quoted()}" if definition else ""
    return f"This cell needs the results of `{name}`, which stopped early.{where}\n\n{run.reason}"


def _stored_failures() -> list[tuple[str, int]]:
    failed = ak.runs().query("status == 'failed'")
    return list(zip(failed["id"], failed["steps"], strict=True))


def _new_failures() -> list[ak.Run]:
    """Those in this folder's store, with its trials, and the latest run, wherever it works."""
    new = {place: ak.load(place[0]) for place in _stored_failures() if place not in _reported}
    with suppress(ak.Error):  # there is none yet
        if (run := ak.last()).status == "failed" and (place := (run.id, len(run))) not in _reported:
            new[place] = run
    _reported.update(new)
    return list(new.values())
