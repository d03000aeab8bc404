"""Deleting runs, and giving back the space that nothing refers to."""

import json
import shutil
from collections.abc import Collection, Iterator
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.store import layout
from agentkernel.core.store.database import ROWS_OF_A_RUN
from agentkernel.core.store.encoding import texts_behind
from agentkernel.core.store.store import Store

_KEPT_RUNS = "FROM runs WHERE id NOT IN (SELECT value FROM json_each(?))"
_KEPT_STEPS = f"""
    WITH RECURSIVE kept (id) AS (
        SELECT head {_KEPT_RUNS}
        UNION SELECT previous FROM steps JOIN kept USING (id) WHERE previous NOT NULL
    ) SELECT id, detail, id IN kept AS is_kept FROM steps"""
_LOG_BYTES_PER_ROW = 1 << 17  # the most that deleting a row of `chunks` writes to the log, with a margin

Garbage = list[tuple[str, str, list[Any]]]
"""Rows to delete: a table, a column, and that column's values."""


def size(store: Store) -> int:
    """In bytes, with the forks' folders."""
    store.database.checkpoint()
    return layout.size(store.folder)


def delete(store: Store, run_ids: Collection[str]) -> None:
    """All of them, or none if one is unknown or at work. Their forks keep the steps that they share."""
    if store.database.lacks_room:
        for run_id in run_ids:
            store.record(run_id)
        _free_files(store, run_ids)
    with store.database.transaction():
        at_work = store.leases()
        for run_id in run_ids:
            store.record(run_id)
            if run_id in at_work:
                raise UsageError(
                    f"Run {run_id} is at work in process {at_work[run_id].split()[0]}. Nothing was deleted."
                )
        folders = [root(run_id) for run_id in run_ids for root in (store.fork_root, store.trial_root)]
        for table, column in ROWS_OF_A_RUN.items():
            store.database.delete(table, column, list(run_ids))
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def collect(store: Store) -> bool:
    """Drop what no run needs. Does nothing, and returns False, while any run is at work."""
    if store.database.lacks_room:
        _free_files(store, ())
    if (needed := _sweep(store)) is None:
        return False
    if store.chunks.rebase(needed):
        _sweep(store)
    store.database.shrink()
    return True


def _free_files(store: Store, deleted: Collection[str]) -> None:
    """Make room for SQLite to write, by first removing the files that the other runs do not need."""
    if not store.leases():
        store.chunks.sweep(_survey(store, deleted)[0])


def _sweep(store: Store) -> set[str] | None:
    """Delete the garbage, and return the chunks that runs need. Returns `None` if a run is at work."""
    database = store.database
    with database.lock:
        with database.transaction():
            if store.leases():  # such a run has chunks that no step points at yet
                return None
            version = database.query("PRAGMA data_version")[0][0]
            needed, garbage = _survey(store)
            garbage += store.chunks.sweep(needed)
            batches = _batches(garbage, database.space.free() // _LOG_BYTES_PER_ROW)
            for rows in next(batches, ()):
                database.delete(*rows)
        # Deleting writes to the log too, so a disk that is nearly full takes it a little at a time.
        for batch in batches:
            database.checkpoint()
            with database.transaction():
                if database.query("PRAGMA data_version")[0][0] != version:
                    break  # another kernel has written, and may need some of the rest
                for rows in batch:
                    database.delete(*rows)
    return needed


def _survey(store: Store, deleted: Collection[str] = ()) -> tuple[set[str], Garbage]:
    """The chunks that runs need, and the steps and texts that they do not."""
    query = store.database.query
    steps = query(_KEPT_STEPS, listed := (json.dumps(list(deleted)),))
    details = [json.loads(step["detail"]) for step in steps if step["is_kept"]]
    runs = query(f"SELECT snapshot, transfers {_KEPT_RUNS}", listed)
    notes = [note for run in runs for note in json.loads(run["transfers"] or "[]")]
    snapshots = [item.get(side) for item in details + notes for side in ("before", "after")]
    snapshots += [run["snapshot"] for run in runs]
    outputs = {detail["outputs"] for detail in details if "outputs" in detail}
    texts = {number for detail in details for number in texts_behind(detail)}
    return store.snapshots.chunks_behind(snapshots) | outputs, [
        ("steps", "id", [step["id"] for step in steps if not step["is_kept"]]),
        ("texts", "id", [number for (number,) in query("SELECT id FROM texts") if number not in texts]),
    ]


def _batches(garbage: Garbage, max_rows: int) -> Iterator[Garbage]:
    if sum(len(values) for _, _, values in garbage) <= max_rows:
        yield garbage
        return
    count = max(max_rows, 1)
    for table, column, values in garbage:
        for start in range(0, len(values), count):
            yield [(table, column, values[start : start + count])]
