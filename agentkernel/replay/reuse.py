"""Finding a reply that need not be asked for again."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property

from agentkernel.core.errors import ModelError
from agentkernel.core.journal import Journal
from agentkernel.core.store import Record, Store
from agentkernel.models.base import Model
from agentkernel.replay import divergence
from agentkernel.replay.matching import Agreement, Framer, Place, RecordedReply, RecordedRun, marks, recall
from agentkernel.replay.recording import Replay

_EARLIER_RUNS = 5


class Reuse:
    def __init__(self, journal: Journal, fingerprint: Callable[[str], str | None]) -> None:
        self._journal = journal
        self._fingerprint = fingerprint
        self._agreements: dict[RecordedRun, Agreement] = {}

    def find(self, model: Model, purpose: str, call: int) -> RecordedReply | None:
        if isinstance(model, Replay):
            found = model.recall(place := self._place(purpose, call))
            if isinstance(found, RecordedReply):
                return found
            raise ModelError(divergence.message(self._journal, place, found, model.runs, model.path.name))
        if self._journal.reuse and getattr(model, "reusable", True) and self._earlier:
            found = recall(self._earlier, self._place(purpose, call))
            return found if isinstance(found, RecordedReply) else None
        return None

    @cached_property
    def _earlier(self) -> list[RecordedRun]:
        store, record = self._journal.store, self._journal.record
        earlier = store.records("reuse_key = ? AND id != ?", record.reuse_key, record.id)[-_EARLIER_RUNS:]
        # Code in a reply will run, so a store that came with a download has no say.
        return [recorded_run(store, run) for run in reversed(earlier) if store.made_here(run.id)]

    @cached_property
    def _framer(self) -> Framer:
        return _framer_for(self._journal.store, self._journal.record)

    def _place(self, purpose: str, call: int) -> Place:
        record, framer = self._journal.record, self._framer
        frames = framer.add(self._journal.steps[framer.steps :])
        return Place(record, frames, call, purpose, self._fingerprint, self._agreements, framer.indexes)


def recorded_run(store: Store, record: Record) -> RecordedRun:
    framer = _framer_for(store, record)
    frames = framer.add(store.steps(record.id))
    at = record.forked_at and bisect_right(framer.indexes, record.forked_at) - 1
    return RecordedRun(frames, record.seed, at, record.name, marks(record))


def _framer_for(store: Store, record: Record) -> Framer:
    return Framer(record.workspace, str(store.folder / "forks"))
