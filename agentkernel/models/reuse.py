"""Finding a reply that need not be asked for again."""

from collections.abc import Callable
from functools import cached_property

from agentkernel.core.journal import Journal
from agentkernel.core.step import Step
from agentkernel.core.store import Record, Store
from agentkernel.models.base import Model
from agentkernel.models.replay import Replay
from agentkernel.models.tape import Frame, Place, Said, Track, add_frames, recall

_EARLIER_RUNS = 5


class Reuse:
    def __init__(self, journal: Journal, fingerprint: Callable[[str], str | None]) -> None:
        self._journal = journal
        self._fingerprint = fingerprint
        self._frames: list[Frame] = []
        self._framed = 0

    def find(self, model: Model, purpose: str, call: int) -> Said | None:
        if isinstance(model, Replay):
            return model.recall(self._place(purpose, call))
        if self._journal.reuse and getattr(model, "reusable", True) and self._earlier:
            found = recall(self._earlier, self._place(purpose, call))
            return found if isinstance(found, Said) else None
        return None

    @cached_property
    def _earlier(self) -> list[Track]:
        store, record = self._journal.store, self._journal.record
        earlier = store.records("reuse_key = ? AND id != ?", record.reuse_key, record.id)[-_EARLIER_RUNS:]
        # Code in a reply will run, so a store that came with a download has no say.
        return [track_of(store, run) for run in reversed(earlier) if store.made_here(run.id)]

    def _place(self, purpose: str, call: int) -> Place:
        journal = self._journal
        _add(self._frames, journal.steps[self._framed :], journal.store, journal.record)
        self._framed = len(journal.steps)
        return Place(journal.record, self._frames, call, purpose, self._fingerprint)


def track_of(store: Store, record: Record) -> Track:
    return Track(_add([], store.steps(record.id), store, record), record.seed, record.forked_at, record.name)


def _add(frames: list[Frame], steps: list[Step], store: Store, record: Record) -> list[Frame]:
    return add_frames(frames, steps, record.workspace, str(store.folder / "forks"))
