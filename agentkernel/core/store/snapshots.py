"""Snapshots of the whole world, each stored as its difference from the one before.

A snapshot is a chunk of zlib-compressed JSON: `{"base": KEY, "parts": {PART: {NAME: ENTRY}}}`. An entry is
`[digest, chunks, detail, problem]`, or `null` for a name that is gone.
"""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agentkernel.core.parts import Entry, Manifest
from agentkernel.core.step import Change
from agentkernel.core.store.chunks import Chunks

Snapshot = Mapping[str, Manifest]
"""A manifest for each part of the world."""

USERS_PARTS = ("file", "variable")
"""The parts whose changes are the user's business. Files come first: restoring them can fail."""

_tracked_parts = list(USERS_PARTS)

_LONGEST_CHAIN = 256
_CACHED = 8


class Snapshots:
    def __init__(self, chunks: Chunks) -> None:
        self._chunks = chunks
        self._recent: dict[str, tuple[Snapshot, int]] = {}

    def save(self, snapshot: Snapshot, previous: str | None) -> str:
        base, depth = self._load(previous) if previous else ({}, 0)
        if previous and snapshot == base:
            return previous
        if depth >= _LONGEST_CHAIN:
            previous, base, depth = None, {}, 0
        parts = {
            what: {
                name: _encode(snapshot.get(what, {}).get(name))
                for name in _differing(base.get(what, {}), snapshot.get(what, {}))
            }
            for what in sorted({*base, *snapshot})
        }
        key = self._chunks.put(
            zlib.compress(json.dumps({"base": previous, "parts": parts}).encode(), 1), essential=True
        )
        self._remember(key, snapshot, depth + 1)
        return key

    def load(self, key: str | None) -> Snapshot:
        return self._load(key)[0] if key else {}

    def chunks_behind(self, keys: Iterable[str | None]) -> set[str]:
        """Every chunk that these snapshots need, their own included."""
        needed: set[str] = set()
        for key in keys:
            while key and key not in needed:
                needed.add(key)
                delta = self._delta(key)
                for entries in delta["parts"].values():
                    needed.update(chunk for entry in entries.values() if entry for chunk in entry[1])
                key = delta["base"]
        return needed

    def _load(self, key: str) -> tuple[Snapshot, int]:
        if key in self._recent:
            return self._recent[key]
        deltas = [self._delta(key)]
        while deltas[-1]["base"]:
            deltas.append(self._delta(deltas[-1]["base"]))
        snapshot: dict[str, dict[str, Entry]] = {}
        for delta in reversed(deltas):
            for what, entries in delta["parts"].items():
                manifest = snapshot.setdefault(what, {})
                for name, entry in entries.items():
                    if entry is None:
                        del manifest[name]
                    else:
                        manifest[name] = Entry(entry[0], tuple(entry[1]), entry[2], entry[3])
        self._remember(key, snapshot, len(deltas))
        return snapshot, len(deltas)

    def _delta(self, key: str) -> Any:
        return json.loads(zlib.decompress(self._chunks.get(key)))

    def _remember(self, key: str, snapshot: Snapshot, depth: int) -> None:
        self._recent = dict(list(self._recent.items())[1 - _CACHED :]) | {key: (snapshot, depth)}


def track_changes_of(part: str) -> None:
    """Have steps record the changes to another part of the world, and rollbacks take them back."""
    if part not in _tracked_parts:
        _tracked_parts.append(part)


def changes(before: Snapshot, after: Snapshot) -> tuple[Change, ...]:
    found = []
    for what in _tracked_parts:
        was, now = before.get(what, {}), after.get(what, {})
        for name in _differing(was, now):
            old, new = was.get(name), now.get(name)
            if is_hidden(what, name) or not differs(name, was, now):
                continue
            found.append(
                Change(
                    what,
                    name,
                    "created" if old is None else "deleted" if new is None else "changed",
                    digest_of(old),
                    digest_of(new),
                    (new.problem if new else None) or (old.problem if old else None),
                )
            )
    return tuple(found)


def differs(name: str, was: Manifest, now: Manifest) -> bool:
    """Its value differs, or it has become an alias of something that it was a copy of, or the reverse."""
    old, new = was.get(name), now.get(name)
    owner = entry.detail.get("owner") if (entry := old or new) else None
    if owner and _identity(was.get(owner)) != _identity(now.get(owner)):
        return False  # members come and go with their owner
    if old is None or new is None or old.digest != new.digest:
        return digest_of(old) != digest_of(new)
    links = old.detail.get("links", {}), new.detail.get("links", {})
    return any(
        links[0].get(other) != links[1].get(other) and digest_of(was.get(other)) == digest_of(now.get(other))
        for other in {*links[0], *links[1]}
    )


def left_out(snapshot: Snapshot) -> Iterator[Change]:
    for what in USERS_PARTS:
        for name, entry in snapshot.get(what, {}).items():
            if entry.problem and "owner" not in entry.detail and not is_hidden(what, name):
                yield Change(what, name, "left out", entry.digest, entry.digest, entry.problem)


def is_hidden(what: str, name: str) -> bool:
    """State that forks need and that nobody named, such as a random generator's."""
    return what != "file" and name.startswith("<")


def digest_of(entry: Entry | None) -> str | None:
    return entry.digest if entry else None


def _identity(owner: Entry | None) -> object:
    return owner and owner.detail.get("members")


def _differing(old: Manifest, new: Manifest) -> list[str]:
    return [] if old == new else sorted(name for name in {*old, *new} if old.get(name) != new.get(name))


def _encode(entry: Entry | None) -> list[Any] | None:
    return None if entry is None else [entry.digest, entry.chunks, dict(entry.detail), entry.problem]
