"""Matching a run's steps with those of recorded runs, to find the reply that comes next."""

import json
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agentkernel.core.step import TOOL_CALLS, USER, Call, Step, ToolCall
from agentkernel.core.store.chunks import digest, short_digest
from agentkernel.core.store.store import RunRecord, Store
from agentkernel.core.text import one_line
from agentkernel.replay.normalize import normalize

_EXCERPT = 240
_LONG_AGO = 1e9


@dataclass(frozen=True)
class RecordedReply:
    purpose: str
    model: str
    text: str | None
    cut_off: bool = False
    tool_calls: list[ToolCall] = field(default_factory=list)


@dataclass
class Frame:
    """One step, as far as matching needs it."""

    kind: str
    agent: str
    excerpt: str
    digest: str
    replies: list[RecordedReply] = field(default_factory=list)
    inputs: dict[str, str | None] | None = None
    """Fingerprints of what the person's request depends on, as they were when it was made."""
    literal: str | None = None
    """The digest with its times left in, if that differs. A 09:00 in the data may have been read at 09:00."""
    guided: bool = False
    """The step was made as for a guided model, and so must be when it is played back."""
    news: str | None = None
    """A digest of what the request said that no step shows, such as a bridged agent's tool results."""

    def matches(self, other: "Frame") -> bool:
        # The team may word an answer from the same replies otherwise than it did when they were recorded.
        if self.kind == other.kind == "answer" and self.replies and self.replies == other.replies:
            return True
        shared = {self.digest, self.literal or self.digest} & {other.digest, other.literal}
        return self.kind == other.kind and bool(shared)


@dataclass(eq=False)
class RecordedRun:
    """The frames of one run."""

    frames: list[Frame]
    seed: int | None = None
    forked_at: int | None = None
    """The last frame that it shares with its parent. A failed step has no frame."""
    name: str | None = None
    settings: dict[str, str] = field(default_factory=dict)
    """A mark for each of the driver's settings, to tell apart two teams that had the same task."""


@dataclass
class Agreement:
    """How far a run is known to follow a recorded one. Both only grow, so no frame is compared twice."""

    frames: int = 0
    requests: list[int] = field(default_factory=list)
    """Those of the frames that have inputs, which can change at any time."""


@dataclass(frozen=True)
class Place:
    """A run's position when it is about to call a model."""

    record: RunRecord
    frames: Sequence[Frame]
    call: int
    """How many replies the coming step has had."""
    purpose: str
    fingerprint: Callable[[str], str | None]
    agreements: dict[RecordedRun, Agreement]
    """The run keeps these from one call to the next."""
    steps: Sequence[int] = ()
    """The index of each frame's step."""
    news: str | None = None
    """That of the coming step's frame."""


@dataclass(frozen=True)
class Divergence:
    """The first step at which a run differs from a recorded one."""

    at: int
    """A position among the run's frames: past the last if only the reply is lacking, -1 for the seed."""
    then: Frame | None = None
    """What the recorded run has there."""
    input: str | None = None
    """The input that has changed, if that is the difference."""


class Timeline:
    """The steps that count when runs are compared, each with the calls that gave it its replies."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.replies: list[list[Call]] = []
        self.indexes: list[int] = []
        """Of those steps, among all of the run's."""
        self.seen = 0
        self._held: dict[str, list[Call]] = {}  # replies that came before their step could be taken

    def add(self, steps: Iterable[Step]) -> "Timeline":
        for step in steps:
            # A step that failed or stands aside changed nothing, and may not happen again.
            if step.status == "failed" or step.details.get("aside"):
                for agent in step.details.get("held", ()):
                    self._held[agent] = [call for call in step.calls if call.agent == agent]
            else:
                calls = self._held.pop(step.agent, step.calls)
                self.steps.append(step)
                self.replies.append([call for call in calls if call.reply is not None])
                self.indexes.append(self.seen)
            self.seen += 1
        return self


class Framer:
    """Makes the frames of one run, as its steps come."""

    def __init__(self, workspace: str, forks: str) -> None:
        self.frames: list[Frame] = []
        self.timeline = Timeline()
        self._folders = workspace, forks
        self._request: Frame | None = None

    @classmethod
    def of(cls, store: Store, record: RunRecord) -> "Framer":
        return cls(record.workspace, str(store.folder / "forks"))

    def add(self, steps: Iterable[Step]) -> list[Frame]:
        timeline = self.timeline.add(steps)
        for position in range(len(self.frames), len(timeline.steps)):
            self._frame(timeline.steps[position], timeline.replies[position])
        return self.frames

    def masked(self, step: Step) -> str:
        return normalize(step, *self._folders)

    def _frame(self, step: Step, calls: Sequence[Call]) -> None:
        replies = [_recorded(call) for call in calls]
        literal = self.masked(replace(step, started=_LONG_AGO, seconds=0.0))
        # A model's words come back as they were, so "two 1s" must not be masked as the step's duration.
        is_quoted = step.kind == TOOL_CALLS or (replies and step.content.strip() in (replies[-1].text or ""))
        text = literal if is_quoted else self.masked(step)
        frame = Frame(step.kind, step.agent, one_line(text, _EXCERPT), short_digest(text), replies)
        frame.literal = None if literal == text else short_digest(literal)
        frame.guided = "guided" in step.details
        frame.news = step.details.get("news")
        self.frames.append(frame)
        if step.agent == USER and "inputs" in step.details:
            self._request = frame
        if request := self._request:
            request.inputs = dict(step.details.get("inputs", {})) | (request.inputs or {})


def recorded_run(store: Store, record: RunRecord) -> RecordedRun:
    """A stored run, as a recording holds it."""
    framer = Framer.of(store, record)
    frames = framer.add(store.steps(record.id))
    at = record.forked_at and bisect_right(framer.timeline.indexes, record.forked_at) - 1
    return RecordedRun(frames, record.seed, at, record.name, marks(record))


def _recorded(call: Call) -> RecordedReply:
    """Without the calls' ids and reasoning, which mean something only to the model that made them."""
    made = [replace(each, id="") for each in call.tool_calls]
    return RecordedReply(call.purpose, call.model, call.reply, call.cut_off, made)


def news_digest(store: Store, record: RunRecord, news: Step) -> str:
    """The value for a step's detail `news`, from a step that holds the text and the times of the work."""
    return short_digest(Framer.of(store, record).masked(news))


def recall(runs: Sequence[RecordedRun], place: Place) -> RecordedReply | Divergence:
    """The reply that was given at this place, or else where the closest recorded run diverges."""
    record = place.record
    closest = Divergence(-1)

    def closeness(divergence: Divergence) -> tuple[int, bool]:
        kinds = [frame.kind for frame in place.frames[divergence.at : divergence.at + 1]]
        return divergence.at, divergence.then is not None and [divergence.then.kind] == kinds

    for run in _likeliest_first([run for run in runs if run.seed == record.seed], place):
        found = _follow(run, place)
        if isinstance(found, RecordedReply):
            return found
        closest = max(closest, found, key=closeness)
    return closest


def is_guided(runs: Sequence[RecordedRun], place: Place) -> bool:
    """Whether the step that comes next was guided when it was recorded."""
    here = len(place.frames)
    for run in _likeliest_first([run for run in runs if run.seed == place.record.seed], place):
        found = _follow(run, place)
        if here < len(run.frames) and (isinstance(found, RecordedReply) or found.at == here):
            return run.frames[here].guided
    return False


def marks(record: RunRecord) -> dict[str, str]:
    """A digest of every setting but the model, which is the recording itself when it is played back."""
    return {
        name: digest(json.dumps(_without_models(value), sort_keys=True, default=str).encode())[:8]
        for name, value in record.settings.items()
        if value and name != "model"
    }


def _without_models(setting: Any) -> Any:
    """That a role has a model of its own counts, but not which."""
    if not isinstance(setting, dict):
        return setting
    if setting.keys() >= {"spec", "name"}:
        return "a model"
    return {name: _without_models(value) for name, value in setting.items()}


def _likeliest_first(runs: list[RecordedRun], place: Place) -> list[RecordedRun]:
    if len(runs) < 2:
        return runs
    record, own = place.record, marks(place.record)
    same_team = [run for run in runs if run.settings == own]
    if any(_has_same_task(run, place) for run in same_team):
        runs = same_team  # or a trial that was cut short would finish on its rival's replies

    def distance(run: RecordedRun) -> tuple[int, ...]:
        # A setting that holds a path differs on each machine, so having it at all counts for more.
        lacking, differing = run.settings.keys() ^ own.keys(), run.settings.items() ^ own.items()
        return len(lacking), len(differing), run.forked_at != record.forked_at, run.name != record.name

    return sorted(runs, key=distance)


def _has_same_task(run: RecordedRun, place: Place) -> bool:
    return any(then.digest == now.digest for then, now in zip(run.frames[:1], place.frames, strict=False))


def _follow(run: RecordedRun, place: Place) -> RecordedReply | Divergence:
    frames, here = run.frames, len(place.frames)
    agreed = place.agreements.setdefault(run, Agreement())
    _compare(frames, place.frames, agreed)
    for index in agreed.requests:
        noted = place.frames[index].inputs or {}
        for name, mark in (frames[index].inputs or {}).items():
            # What the recorded code went on to read has yet to be noted in this run.
            if mark != (noted[name] if name in noted else place.fingerprint(name)):
                return Divergence(index, frames[index], name)
    if agreed.frames < here:
        return Divergence(agreed.frames, frames[agreed.frames] if agreed.frames < len(frames) else None)
    replies = frames[here].replies if here < len(frames) else []
    if place.call < len(replies) and replies[place.call].purpose == place.purpose:
        if place.news and frames[here].news not in (None, place.news):
            return Divergence(here, frames[here], "the agent's last message, such as a tool's result,")
        return replies[place.call]
    return Divergence(here)


def _compare(recorded: Sequence[Frame], own: Sequence[Frame], agreed: Agreement) -> None:
    """Advance `agreed` to the first frame that differs."""
    for index in range(agreed.frames, min(len(recorded), len(own))):
        then = recorded[index]
        if not then.matches(own[index]):
            return
        if then.inputs:
            agreed.requests.append(index)
        agreed.frames = index + 1
