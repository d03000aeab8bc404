"""The trials that have ended, in the starter's store, so that none is run twice."""

import json

from agentkernel.core import moving
from agentkernel.core.processes import uninterrupted
from agentkernel.core.store import Store
from agentkernel.evals.trials import rows
from agentkernel.evals.trials.job import Outcome, Row


class Finished:
    def __init__(self, store: Store) -> None:
        self._store = store

    def find(self, key: str) -> Row | None:
        found = self._store.database.query("SELECT row FROM trials WHERE key = ?", (key,))
        return rows.BLANK | json.loads(found[0][0]) if found else None

    def forget(self, key: str) -> None:
        """Its run stays, as it may have been opened and forked."""
        self._store.database.query("DELETE FROM trials WHERE key = ?", (key,))

    def add(self, key: str, name: str, outcome: Outcome) -> Row:
        """The run and its row are stored together or not at all."""
        row = rows.BLANK | outcome.row
        with uninterrupted(), self._store.database.transaction():
            if outcome.run:
                row["run_id"] = moving.unpack(self._store, outcome.run, name)
            is_final = rows.is_final(row)
            row.pop("replies", None)
            if is_final:
                self._store.database.query(
                    "REPLACE INTO trials VALUES (?, ?, ?)", (key, row["run_id"], json.dumps(row))
                )
        return row
