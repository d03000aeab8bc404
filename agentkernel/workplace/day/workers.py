"""A worker is a child run. It starts in an empty folder with no variables, and shares only the company."""

from collections.abc import Mapping

from agentkernel.core.store.snapshots import Snapshot, digest_of
from agentkernel.core.world import Name
from agentkernel.engine.children.journal import IsolatedJournal
from agentkernel.engine.children.steps import ChildSteps
from agentkernel.engine.children.worlds import TemporaryWorld, open_detached
from agentkernel.workplace.company import part as company


class WorkerJournal(IsolatedJournal):
    def first_snapshot(self) -> None:
        return None

    def open_world(self, snapshot: Snapshot) -> TemporaryWorld:
        shared = {company.NAME: self.parent.journal.world.parts[company.NAME]}
        return open_detached(self.driver.worlds, self.store, snapshot, shared)

    def not_the_childs(self, before: str | None) -> Mapping[Name, None]:
        """With approval a worker may write to the user's folder, and `undo` then takes that back."""
        return {}

    def catch_up(self, child: ChildSteps) -> None:
        super().catch_up(child)
        if self.steps and self.snapshot_key is None:
            snapshots = (self.parent.journal.steps[position].after for position in reversed(child.positions))
            self.snapshot_key = next(filter(None, map(self._released_snapshot, snapshots)), None)

    def resume_from(self, snapshot: str | None) -> None:
        super().resume_from(snapshot or self._released_snapshot(self.parent.journal.snapshot_key))

    def _released_snapshot(self, parents: str | None) -> str | None:
        """The first release named a worker's snapshot only in the workday's, and not in its steps."""
        return digest_of(self.store.snapshots.load(parents).get("desk", {}).get(self.name))
