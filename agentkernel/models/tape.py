"""Replies kept from earlier runs, each with what led up to it. Re-run cells and recordings both use this."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from agentkernel.core.chunks import digest
from agentkernel.core.step import USER, Call, Step
from agentkernel.core.store import Record
from agentkernel.core.text import one_line
from agentkernel.models.gist import gist

_EXCERPT = 240


@dataclass(frozen=True)
class Said:
    purpose: str
    model: str
    text: str | None
    cut_off: bool = False


@dataclass
class Frame:
    """One step, as far as matching needs it."""

    kind: str
    agent: str
    excerpt: str
    digest: str
    replies: list[Said] = field(default_factory=list)
    inputs: dict[str, str | None] | None = None
    """Fingerprints of what the person's request depends on, as they were when it was made."""


@dataclass
class Track:
    """The frames of one run."""

    frames: list[Frame]
    seed: int | None = None
    forked_at: int | None = None
    name: str | None = None


@dataclass(frozen=True)
class Place:
    """Where a run is, as it is about to call a model."""

    record: Record
    frames: Sequence[Frame]
    call: int
    """How many replies the coming step has had."""
    purpose: str
    fingerprint: Callable[[str], str | None]


def add_frames(frames: list[Frame], steps: Iterable[Step], workspace: str, forks: str) -> list[Frame]:
    request = next((frame for frame in reversed(frames) if frame.inputs is not None), None)
    held: dict[str, list[Call]] = {}  # replies that came before their step could be taken
    for step in steps:
        if step.status == "failed" or step.data.get("aside"):  # it changed nothing, and may not happen again
            for agent in step.data.get("held", ()):
                held[agent] = [call for call in step.calls if call.agent == agent]
            continue
        text = gist(step, workspace, forks)
        replies = [
            Said(call.purpose, call.model, call.reply, call.cut_off)
            for call in held.pop(step.agent, step.calls)
            if call.reply is not None
        ]
        frames.append(
            Frame(step.kind, step.agent, one_line(text, _EXCERPT), digest(text.encode())[:16], replies)
        )
        if step.agent == USER and "inputs" in step.data:
            request = frames[-1]
        if request:
            request.inputs = dict(step.data.get("inputs", {})) | (request.inputs or {})
    return frames


def recall(tracks: Sequence[Track], place: Place) -> Said | str:
    """The reply that was given at this place, or else where the closest track parts from it."""
    record = place.record
    closest = (-1, f"nothing was recorded with seed {record.seed}")
    for track in sorted(tracks, key=lambda t: (t.forked_at != record.forked_at, t.name != record.name)):
        if track.seed == record.seed:
            found = _follow(track.frames, place)
            if isinstance(found, Said):
                return found
            closest = max(closest, found, key=lambda parting: parting[0])
    return closest[1]


def _follow(frames: Sequence[Frame], place: Place) -> Said | tuple[int, str]:
    here = len(place.frames)
    for index, (then, now) in enumerate(zip(frames, place.frames, strict=False)):
        if (then.kind, then.digest) != (now.kind, now.digest):
            return index, f"step {index} ({now.kind}) is {now.excerpt!r}, and was {then.excerpt!r}"
        noted = now.inputs or {}
        for name, mark in (then.inputs or {}).items():
            # What the recorded code went on to read has yet to be noted in this run.
            if mark != (noted[name] if name in noted else place.fingerprint(name)):
                return index, f"{name} is not what it was at step {index}"
    replies = frames[here].replies if here < len(frames) else []
    if place.call < len(replies) and replies[place.call].purpose == place.purpose:
        return replies[place.call]
    return here, f"no {place.purpose} reply was recorded for step {here}"
