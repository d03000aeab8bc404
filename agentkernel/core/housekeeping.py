"""Deleting runs, and giving back the space that nothing refers to."""

import json
import shutil
from collections.abc import Collection

from agentkernel.core.encoding import texts_behind
from agentkernel.core.errors import UsageError
from agentkernel.core.store import Store

_DELETE_UNREACHABLE_STEPS = """
    WITH RECURSIVE kept (id) AS (
        SELECT head FROM runs UNION SELECT previous FROM steps JOIN kept USING (id) WHERE previous NOT NULL
    ) DELETE FROM steps WHERE id NOT IN kept"""


def size(store: Store) -> int:
    """In bytes, with the forks' folders."""
    store.database.query("PRAGMA wal_checkpoint(TRUNCATE)")
    return sum(
        path.lstat().st_size for path in store.folder.rglob("*") if path.is_file() and not path.is_symlink()
    )


def delete(store: Store, run_ids: Collection[str]) -> None:
    """All of them, or none if one is unknown or at work. Their forks keep the steps that they share."""
    query, listed = store.database.query, (json.dumps(list(run_ids)),)
    with store.database.transaction():
        at_work = store.leases()
        for run_id in run_ids:
            store.record(run_id)
            if run_id in at_work:
                raise UsageError(
                    f"Run {run_id} is at work in process {at_work[run_id].split()[0]}. Nothing was deleted."
                )
        folders = [root(run_id) for run_id in run_ids for root in (store.fork_root, store.trial_root)]
        query("DELETE FROM runs WHERE id IN (SELECT value FROM json_each(?))", listed)
        query("DELETE FROM trials WHERE run IN (SELECT value FROM json_each(?))", listed)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def collect(store: Store) -> bool:
    """Drop what no run needs. Does nothing, and returns False, while any run is at work."""
    query = store.database.query
    with store.database.transaction():
        if store.leases():  # such a run has chunks that no step points at yet
            return False
        query(_DELETE_UNREACHABLE_STEPS)
        details = [json.loads(row["detail"]) for row in query("SELECT detail FROM steps")]
        runs = query("SELECT id, snapshot, transfers FROM runs")
        notes = [note for run in runs for note in json.loads(run["transfers"] or "[]")]
        snapshots = [item.get(side) for item in details + notes for side in ("before", "after")]
        snapshots += [run["snapshot"] for run in runs]
        outputs = {detail["outputs"] for detail in details if "outputs" in detail}
        store.chunks.keep_only(store.snapshots.chunks_behind(snapshots) | outputs)
        texts = json.dumps(list({number for detail in details for number in texts_behind(detail)}))
        query("DELETE FROM texts WHERE id NOT IN (SELECT value FROM json_each(?))", (texts,))
    query("VACUUM")
    return True
