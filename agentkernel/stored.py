"""Runs in the store: listing, reopening, recording and deleting them."""

import os
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import agentkernel.drivers  # noqa: F401 - their runs go on with no `driver=`
from agentkernel.core.driver import Driver
from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.run import Run, journal_of, run_of
from agentkernel.core.store import cleanup
from agentkernel.core.store.store import RunRecord, Store, has_store, open_store, store_folder
from agentkernel.core.views.tables import Columns, frame
from agentkernel.engine.functions.decorator import as_driver
from agentkernel.engine.registry import register, stored_driver
from agentkernel.replay import recording
from agentkernel.replay.matching import recorded_run
from agentkernel.world.sandbox import Sandbox, confined

if TYPE_CHECKING:
    import pandas as pd

register("team", "agentkernel.team.stored:team_from")
register("bridge", "agentkernel.interop.bridge.driver:bridge_from")
register("network", "agentkernel.network.stored:network_from")
register("transcript", "agentkernel.interop.transcripts.driver:TranscriptDriver")

Folder = str | os.PathLike[str] | None
Runs = Run | str | Iterable[Run | str | None]

_RUNS: Columns = {
    "id": str,
    "name": object,
    "parent": object,
    "task": str,
    "status": str,
    "steps": int,
    "started": "datetime64[s, UTC]",
}
_LISTING = """
    SELECT runs.id, name, parent, task, status, position + 1 AS steps, created
    FROM runs JOIN steps ON steps.id = head
    WHERE ?1 IS NULL OR (trial IS runs.id) = ?1 ORDER BY runs.rowid"""


def runs(workspace: Folder = None, *, trials: bool | None = None) -> "pd.DataFrame":
    """The stored runs, oldest first.

    `trials=False` leaves out the trials of evaluations, `True` lists only those, and `None` lists all.
    """
    if not isinstance(trials, bool | None):
        raise UsageError(f"trials takes True, False or None, not {trials!r}.")
    folder = store_folder(workspace)
    rows = open_store(folder).database.query(_LISTING, (trials,)) if has_store(folder) else []
    return frame(_RUNS, (dict(row, started=datetime.fromtimestamp(int(row["created"]), UTC)) for row in rows))


def load(id: str, *, driver: Driver | None = None, workspace: Folder = None, trust: bool = False) -> Run:
    """Reopen a stored run. Its variables are restored on first use, into a namespace of its own.

    `driver` supplies what cannot be stored as data, such as functions. `trust` allows restoring
    the variables of a run that was stored elsewhere, which can run any code.
    A sandboxed trial keeps its sandbox, whatever the driver.
    """
    store = _store(workspace)
    record = store.record(id)
    made_here = store.made_here(record.id)
    driver = driver and _of_same_kind(as_driver(driver), record)
    if record.trial:
        record = replace(record, workspace=str(store.trial_workspace(record.trial)))
        driver = driver and _as_confined(driver, record)
    elif not made_here and store.folder.name == ".agentkernel":
        # The project has moved, and its files with it.
        record = replace(record, workspace=str(store.folder.parent))
    driver = driver or stored_driver(record.settings)
    journal = Journal(store, record, driver, trusted=trust or made_here)
    journal.read()
    return run_of(journal)


def record(
    runs: Runs, path: str | os.PathLike[str], *, workspace: Folder = None, overwrite: bool = False
) -> Path:
    """Write the replies of a run or several, with their forks and ancestors, for `replay:FILE` to play back.

    Several may be a column of ids with gaps, such as `results.df.run_id`.
    An earlier recording is replaced. Any other file needs `overwrite`.
    """
    target = Path(path).expanduser()
    if not overwrite and _holds_something_else(target):
        raise UsageError(f"{target} exists, and is not a recording. Name another, or pass overwrite=True.")
    members = {
        member.id: (store, member)
        for store, ids in _by_store(runs, workspace, "record").items()
        for run_id in ids
        for member in store.family(store.record(run_id))
    }
    if not members:
        raise UsageError("There are no runs to record.")
    if any(member.settings["driver"] == "transcript" for _, member in members.values()):
        raise UsageError("An imported run has no requests to play back. ak.to_atif(run, path) exports it.")
    calls = (
        (call.window, member.settings.get("model", {}).get("small"))
        for store, member in members.values()
        for step in store.steps(member.id)
        for call in step.own_calls
    )
    window, small = next(calls, (8192, None))
    # Newest first, so that a fork that was tried again is played back as it went last.
    recorded = [recorded_run(*member) for member in reversed(members.values())]
    recording.write(target, window, recorded, small)
    return target


def delete(runs: Runs, *, workspace: Folder = None) -> None:
    """Remove a run or several, with a fork's folder and a trial's row. Their forks and your work stay whole.

    Several may be a column of ids with gaps, such as `results.df.run_id`.
    """
    for store, ids in _by_store(runs, workspace, "delete").items():
        cleanup.delete(store, ids)
        cleanup.collect(store)


def collect(workspace: Folder = None) -> int:
    """Drop whatever no run needs. Returns the number of bytes freed."""
    store = _store(workspace)
    size = cleanup.size(store)
    if not cleanup.collect(store):
        raise UsageError("A run is at work in this store. Collect when it has stopped.")
    return max(size - cleanup.size(store), 0)


def store_size(workspace: Folder = None) -> int:
    """In bytes, with the folders of forks."""
    return cleanup.size(_store(workspace)) if has_store(store_folder(workspace)) else 0


def _holds_something_else(path: Path) -> bool:
    try:
        if path.is_file() and path.stat().st_size:
            recording.Replay(path)
    except UsageError:
        return True
    return False


def _of_same_kind(driver: Any, record: RunRecord) -> Any:
    kind = record.settings["driver"]
    if not hasattr(driver, "settings") or driver.settings()["driver"] != kind:
        made_by = f"the driver {record.settings['name']}" if kind == "function" else f"a {kind}"
        raise UsageError(f"Run {record.id} was made by {made_by}, so driver= cannot be {driver!r}.")
    return driver


def _as_confined(driver: Driver, record: RunRecord) -> Driver:
    """`driver` in the trial's sandbox. If it has its own, that hides what the trial's did."""
    if not (settings := record.settings.get("sandbox")):
        return driver
    sandbox = Sandbox(**settings)
    if own := getattr(driver, "sandbox", None):
        sandbox = replace(
            own,
            variables=list(dict.fromkeys([*own.variables, *sandbox.variables])),
            hide=[] if own.kernel else list(dict.fromkeys([*own.hide, *sandbox.hide])),
            seed=sandbox.seed if own.seed is None else own.seed,
        )
    return confined(driver, sandbox)


def _by_store(runs: Runs, workspace: Folder, verb: str) -> dict[Store, list[str]]:
    ids: dict[Store, list[str]] = {}
    for run in _listed(runs, verb):
        store = journal_of(run).store if isinstance(run, Run) else _store(workspace)
        ids.setdefault(store, []).append(run.id if isinstance(run, Run) else run)
    return ids


def _listed(runs: Any, verb: str) -> list[Run | str]:
    if isinstance(runs, Run | str):
        return [runs]
    if isinstance(runs, Iterable) and not hasattr(runs, "columns"):
        listed = [run for run in (runs.dropna() if hasattr(runs, "dropna") else runs) if run is not None]
        if all(isinstance(run, Run | str) for run in listed):
            return listed
    raise UsageError(
        f"{verb} takes a run, its id, or several of them, such as results.df.run_id. "
        f"It cannot take this {type(runs).__name__}."
    )


def _store(workspace: Folder) -> Store:
    if not has_store(folder := store_folder(workspace)):
        raise UsageError(f"There is no store in {folder}. Name the folder where the run began: workspace=...")
    return open_store(folder)
