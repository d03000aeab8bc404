"""Finding a stored reply: in a recording, or in an earlier run that made the same request."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from agentkernel.core.errors import ModelError
from agentkernel.core.journal import Journal
from agentkernel.core.step import Call, Step
from agentkernel.core.store.store import RunRecord, Store
from agentkernel.models.base import Model, is_reusable
from agentkernel.models.caller import REQUEST_KEYS, StoredReply
from agentkernel.replay import divergence
from agentkernel.replay.matching import (
    Agreement,
    Framer,
    Place,
    RecordedReply,
    RecordedRun,
    Timeline,
    is_guided,
    recall,
)
from agentkernel.replay.recording import Replay

MAX_EARLIER_RUNS = 20


class EarlierRun:
    """A stored run, whose steps are read when they are first needed."""

    def __init__(self, store: Store, record: RunRecord) -> None:
        self._store = store
        self.id = record.id

    @cached_property
    def steps(self) -> list[Step]:
        return self._store.steps(self.id)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline().add(self.steps)

    def call(self, position: int, number: int) -> tuple[str, Call] | None:
        """The key and the call of reply `number` of the step at `position` in the timeline."""
        if position >= len(self.timeline.steps):
            return None
        keys, calls = _keys(self.timeline.steps[position]), self.timeline.replies[position]
        # A step may begin with another caller's calls, and an edited one has lost its calls.
        return (keys[number], calls[number - len(keys)]) if number < len(keys) <= len(calls) else None


def earlier_runs(store: Store, record: RunRecord) -> list[EarlierRun]:
    """The other runs with the same task, driver, folder, seed and name, newest first."""
    records = store.records("reuse_key = ? AND id != ?", record.reuse_key, record.id)[-MAX_EARLIER_RUNS:]
    # Code in a reply will run, so a store that came with a download has no say.
    return [EarlierRun(store, other) for other in reversed(records) if store.made_here(other.id)]


class Reuse:
    """The stored replies of one run.

    `fingerprint` marks a named input of a recording. A driver that leaves part of a request out of its key
    compares that part in `same_context`, which gets an earlier run and this run's steps so far.
    """

    def __init__(
        self,
        journal: Journal,
        fingerprint: Callable[[str], str | None] = lambda name: None,
        same_context: Callable[[EarlierRun, Sequence[Step]], bool] = lambda earlier, steps: True,
    ) -> None:
        self._journal = journal
        self._fingerprint = fingerprint
        self._same_context = same_context
        self._timeline = Timeline()
        self._agreements: dict[RecordedRun, Agreement] = {}
        self.news: str | None = None
        """The coming step's detail `news`, for a driver whose steps have one."""

    def find(self, model: Model, purpose: str, number: int, key: Callable[[], str]) -> StoredReply | None:
        if isinstance(model, Replay):
            played = self.play(model, purpose, number)
            return StoredReply(played.model, played.text, played.cut_off, tool_calls=tuple(played.tool_calls))
        for earlier, stored_key, call in self._candidates(model, number):
            if call.purpose == purpose and stored_key == key() and self._same_context(earlier, self._steps):
                return StoredReply(
                    call.model, call.reply, call.cut_off, call.window, call.tool_calls, call.reasoning
                )
        return None

    def is_likely(self, model: Model) -> bool:
        """Whether the coming step can be expected to need no call."""
        if isinstance(model, Replay):
            return True
        return any(
            _keys(earlier.timeline.steps[len(self._steps) - 1]) == _keys(self._steps[-1])
            for earlier, _, _ in self._candidates(model, 0)
        )

    def play(self, recording: Replay, purpose: str, number: int) -> RecordedReply:
        """The recorded reply. Raises `ModelError` if the run has left the recording."""
        place = self._place(purpose, number)
        found = recall(recording.runs, place)
        if isinstance(found, RecordedReply):
            return found
        raise ModelError(divergence.message(self._journal, place, found, recording.runs, recording.path.name))

    def has_reply(self, recording: Replay, purpose: str, number: int) -> bool:
        return isinstance(recall(recording.runs, self._place(purpose, number)), RecordedReply)

    def is_guided(self, recording: Replay) -> bool:
        """Whether the coming step was recorded with a guided model."""
        return is_guided(recording.runs, self._place("", 0))

    def _place(self, purpose: str, number: int) -> Place:
        record, timeline = self._journal.record, self._framer.timeline
        frames = self._framer.add(self._journal.steps[timeline.seen :])
        return Place(
            record, frames, number, purpose, self._fingerprint, self._agreements, timeline.indexes, self.news
        )

    @cached_property
    def earlier(self) -> list[EarlierRun]:
        return earlier_runs(self._journal.store, self._journal.record)

    def _candidates(self, model: Model, number: int) -> Iterator[tuple[EarlierRun, str, Call]]:
        for earlier in self.earlier if self._journal.reuse and is_reusable(model) else ():
            if found := earlier.call(len(self._steps), number):
                yield earlier, *found

    @property
    def _steps(self) -> list[Step]:
        return self._timeline.add(self._journal.steps[self._timeline.seen :]).steps

    @cached_property
    def _framer(self) -> Framer:
        return Framer.of(self._journal.store, self._journal.record)


def _keys(step: Step) -> list[str]:
    return list(step.details.get(REQUEST_KEYS, ()))
