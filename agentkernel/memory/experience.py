"""Stores what worked, and retrieves it for similar tasks."""

from collections.abc import Iterable
from dataclasses import replace

from agentkernel.core.text import counted, fit, tokens
from agentkernel.memory.records import Record, storable
from agentkernel.memory.shapes import likeness, shape
from agentkernel.memory.store import Memory

MIN_LIKENESS = 0.6
MAX_SIMILAR = 2
_CANDIDATES = 100
_MIN_ROOM = 60
_FRAME_TOKENS = 20  # for the words that a prompt puts round a record


def learn(memory: Memory, experience: Record) -> int:
    """Store an experience, unless the same work on the same task is there already. Returns its id."""
    experience = storable(experience)
    for known in _candidates(memory, experience.text, experience.owner):
        if (known.text, known.actions) == (experience.text, experience.actions):
            return known.id
    return memory.add(experience)


def similar(memory: Memory, task: str) -> list[Record]:
    """Experiences of tasks shaped like `task`, best first, and one for each task."""
    wanted = shape(task)
    scored = [
        (1.0 if known.text == task else likeness(shape(known.text, known.actions), wanted), known)
        for known in _candidates(memory, task, owner=None)
    ]
    best: dict[str, Record] = {}
    for score, known in sorted(scored, key=lambda pair: (-pair[0], -pair[1].importance, -pair[1].id)):
        if score >= MIN_LIKENESS:
            best.setdefault(known.text, known)
    return list(best.values())[:MAX_SIMILAR]


def within(records: Iterable[Record], room: int) -> list[Record]:
    """Return as many of `records` as fit in `room` tokens. An action is whole or left out, never cut."""
    kept: list[Record] = []
    for record in records:
        if size(record) > room and record.kind == "experience" and room >= _MIN_ROOM and not kept:
            record = _abridged(record, room)
        if size(record) <= room:
            kept.append(record)
            room -= size(record)
    return kept


def size(record: Record) -> int:
    return _FRAME_TOKENS + sum(tokens(text) + 1 for text in (record.text, record.plan, *record.actions))


def _abridged(record: Record, room: int) -> Record:
    short = replace(record, text=fit(record.text, room // 4), plan=fit(record.plan, room // 4), actions=())
    room -= size(short) + _FRAME_TOKENS
    count = 0
    while count < len(record.actions) and (room := room - tokens(record.actions[count]) - 1) >= 0:
        count += 1
    rest = len(record.actions) - count
    note = [f"[{counted(rest, 'more action')} left out]"] if rest else []
    return replace(short, actions=[*record.actions[:count], *note])


def _candidates(memory: Memory, task: str, owner: str | None) -> list[Record]:
    """The search's hits and the latest records, since a similar task may share only synonyms."""
    found = memory.search(task, kind="experience", owner=owner, limit=_CANDIDATES)
    latest = memory.records(kind="experience", owner=owner, limit=_CANDIDATES)
    return list({record.id: record for record in [*found, *latest]}.values())
