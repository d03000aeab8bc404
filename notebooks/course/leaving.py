"""Telling a student that a run has left the recording, where the cell shows only `None` or a score of 0."""

from contextlib import suppress

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import ExecutionResult

import agentkernel as ak
from agentkernel.replay.divergence import has_left

_seen: set[tuple[str, int]] = set()


def watch() -> None:
    if shell := get_ipython():
        shell.events.register("post_run_cell", _tell)


def _tell(cell: ExecutionResult) -> None:
    left = list(filter(has_left, _new_failures()))
    # The output of a magic says so by itself, and so does a run that is shown.
    is_magic = cell.info and "%agent" in (cell.info.raw_cell or "")
    if left and not is_magic and not isinstance(cell.result, ak.Run):
        if len(left) > 1:
            print(f"{len(left)} runs or trials have left the recording. Here is the last.")
        print(left[-1].reason)


def _new_failures() -> list[ak.Run]:
    """Those in this folder's store, with its trials, and the latest run, wherever it works."""
    failed = ak.runs().query("status == 'failed'")
    places = zip(failed["id"], failed["steps"], strict=True)
    new = {(run_id, steps): ak.load(run_id) for run_id, steps in places if (run_id, steps) not in _seen}
    with suppress(ak.Error):  # there is none yet
        if (run := ak.last()).status == "failed" and (place := (run.id, len(run))) not in _seen:
            new[place] = run
    _seen.update(new)
    return list(new.values())
