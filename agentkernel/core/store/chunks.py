"""Bytes stored once, under their hash. One that resembles stored chunks is kept as a delta from them."""

import hashlib
import json
import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import xxhash

from agentkernel.core.errors import StoreError
from agentkernel.core.store import deltas
from agentkernel.core.store.database import Database
from agentkernel.core.store.raw_chunks import RawChunks

Buffer = bytes | bytearray | memoryview

CHUNK_BYTES = 1 << 20

_MIN_ENCODED_BYTES = 1 << 14
_MAX_ENCODED_BYTES = CHUNK_BYTES + (1 << 12)
_BYTES_PER_INDEXED_FEATURE = 1 << 16
_MAX_BASES = 3
# A base is never itself a delta, so each later version pays for this difference again.
_MAX_DELTA_SHARE = 1 / 20
_MAX_COMPRESSED_SHARE = 1 / 2  # with no base
_ROW_BYTES = 256  # about what SQLite needs to list a chunk

_SIMILAR = """
    SELECT chunk FROM json_each(?) JOIN features ON feature = value
    GROUP BY chunk ORDER BY count(*) DESC LIMIT ?"""


def digest(data: Buffer) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def short_digest(text: str) -> str:
    """16 hexadecimal digits, for telling whether a text has changed."""
    return digest(text.encode(errors="replace"))[:16]


def secure_digest(data: Buffer) -> str:
    """For pickles. The fast digest can be forged, so a crafted file could otherwise take a pickle's key."""
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class _Encoding:
    """How a new chunk is to be stored."""

    key: str
    body_key: str
    body: Buffer
    width: int = 0
    """Of the integers whose differences are stored, if any."""
    bases: list[str] | None = None
    """What `body` was compressed against. `None` if it is not compressed."""
    features: Sequence[int] = ()
    """By which later chunks find this one as their base."""


class Chunks:
    def __init__(self, database: Database, raw: RawChunks | None = None) -> None:
        self._database = database
        self._raw = raw or RawChunks(database)
        self._refused: dict[str, int] = {}
        """For each value that did not fit, the bytes that it is known to need."""

    def has_room(self, size: int) -> bool:
        """Whether `size` more bytes of values would fit."""
        return size <= self._database.space.available()

    def put(self, data: Buffer, key: str | None = None, *, essential: bool = False) -> str:
        """Store `data`, a flat buffer of bytes. Pass `key` if its digest is already known.

        Raises `StoreFull` if there is no room. `essential` data, such as a snapshot's manifest, may use
        the room that is held back from values.
        """
        key = key or digest(data)
        if not essential:
            self.put_all({key: data})
        elif not self._has(key):
            self._raw.write(key, data)
        return key

    def put_all(self, pieces: Mapping[str, Buffer], *, essential: bool = False) -> None:
        """Store the chunks of one value, given by key: all of them, or none and raise `StoreFull`."""
        if not (new := [key for key in pieces if not self._has(key)]):
            return
        space = self._database.space
        room = math.inf if essential else space.available()
        value = digest("".join(new).encode())
        if self._refused.get(value, 0) > room:
            raise space.full()
        encodings, size = [], 0
        for key in new:
            encodings.append(self._encode(key, pieces[key]))
            size += len(encodings[-1].body) + _ROW_BYTES
            if size > room:
                self._refused[value] = size
                raise space.full()
        self._write(encodings)

    def get(self, key: str) -> bytes:
        data = self._read(key)
        if data is not None and _matches(key, data):
            return data
        # Dropping it lets the next snapshot of the same value write a sound copy.
        with suppress(StoreError):
            self._forget(key)
        raise StoreError(
            f"Chunk {key} of the store in {self._database.folder} is "
            f"{'missing' if data is None else 'corrupt'}, so that snapshot cannot be restored. "
            "Nothing was changed. Try another step, or restore the store from a backup."
        )

    def sweep(self, keys: Collection[str]) -> list[tuple[str, str, list[Any]]]:
        """Remove the files that `keys` do not need. Returns the rows to delete: table, column and values."""
        query = self._database.query
        encodings = query("SELECT key, body, bases FROM encodings")
        kept = {
            *keys,
            *(base for key, _, bases in encodings if key in keys for base in (bases or "").split()),
        }
        needed = kept | {body for key, body, _ in encodings if key in kept}
        self._raw.remove_files_except(needed)
        features = query("SELECT feature, chunk FROM features")
        return [
            ("encodings", "key", [key for key, _, _ in encodings if key not in kept]),
            # A base that only deltas need gets no more of them.
            ("features", "feature", [feature for feature, chunk in features if chunk not in keys]),
            ("chunks", "key", [key for (key,) in query("SELECT key FROM chunks") if key not in needed]),
        ]

    def rebase(self, keys: Collection[str]) -> bool:
        """Encode again, as far as there is room, the deltas whose bases `keys` need for nothing else.

        Those bases hold what was deleted, and the next sweep can then drop them. Returns whether any changed.
        """
        changed = False
        for key, bases in self._database.query("SELECT key, bases FROM encodings WHERE bases != ''"):
            if all(base in keys for base in bases.split()) or not self.has_room(_MAX_ENCODED_BYTES):
                continue
            with suppress(StoreError), self._database.transaction():
                self._write([self._encode(key, self.get(key))])
                changed = True
        return changed

    def _has(self, key: str, *, as_base: bool = False) -> bool:
        body, _, bases = self._encoding_of(key)
        if as_base and bases:
            return False
        return self._raw.has(body) and all(self._has(base, as_base=True) for base in bases or ())

    def _encoding_of(self, key: str) -> tuple[str, int, list[str] | None]:
        rows = self._database.query("SELECT body, width, bases FROM encodings WHERE key = ?", (key,))
        body, width, bases = rows[0] if rows else (key, 0, None)
        return str(body), width, None if bases is None else str(bases).split()

    def _encode(self, key: str, data: Buffer) -> _Encoding:
        if not _MIN_ENCODED_BYTES <= len(data) <= _MAX_ENCODED_BYTES:
            return _Encoding(key, key, data)
        width, content = deltas.to_differences(data)
        features = deltas.features(content)
        similar = self._database.query(_SIMILAR, (json.dumps(features), _MAX_BASES))
        if bases := {base: found for (base,) in similar if base != key and (found := self._sound_base(base))}:
            delta = deltas.compress(content, b"".join(bases.values()))
            if len(delta) <= len(content) * _MAX_DELTA_SHARE:
                return _Encoding(key, digest(delta), delta, width, list(bases))
        # Both ends are indexed, so that a chunk that has shifted a little finds its neighbour too.
        count = 3 + len(data) // _BYTES_PER_INDEXED_FEATURE
        spread = [*features[:: len(features) // count + 1], *features[-1:]]
        # Compressing everything would slow the first snapshot, and every fork.
        if _is_pickle(key) or deltas.is_repetitive(content, features):
            packed = deltas.compress(content, b"")
            if len(packed) <= len(content) * _MAX_COMPRESSED_SHARE:
                return _Encoding(key, digest(packed), packed, width, [], spread)
        return _Encoding(key, digest(content) if width else key, content, width, None, spread)

    def _read(self, key: str) -> bytes | None:
        """The chunk, unchecked. `None` if a part of it is missing."""
        try:
            found = self._content(key)
            return None if found is None else deltas.from_differences(*found)
        except ValueError:
            return b""

    def _content(self, key: str, *, as_base: bool = False) -> tuple[int, bytes] | None:
        """The chunk as `deltas.to_differences` gave it. Raises `ValueError` if it is damaged."""
        body, width, bases = self._encoding_of(key)
        if (as_base and bases) or (data := self._raw.read(body)) is None:
            return None
        if bases is None:
            return width, data
        found = [self._content(base, as_base=True) for base in bases]
        if None in found:
            return None
        return width, deltas.decompress(data, b"".join(content for _, content in filter(None, found)))

    def _sound_base(self, key: str) -> bytes | None:
        with suppress(ValueError):
            if (found := self._content(key, as_base=True)) and _matches(key, deltas.from_differences(*found)):
                return found[1]
        return None

    def _write(self, encodings: list[_Encoding]) -> None:
        query = self._database.query
        for each in encodings:
            if self._raw.is_file(each.body):  # before the transaction, for which other kernels would wait
                self._raw.write(each.body_key, each.body)
        with self._database.transaction():
            for each in encodings:
                if each.bases and self._has(each.key, as_base=True):
                    continue  # another kernel has just stored it whole, and may have made it a base
                if not self._raw.is_file(each.body):
                    self._raw.write(each.body_key, each.body)
                if each.body_key == each.key:
                    query("DELETE FROM encodings WHERE key = ?", (each.key,))
                else:
                    bases = None if each.bases is None else " ".join(each.bases)
                    row = (each.key, each.body_key, each.width, bases)
                    query("REPLACE INTO encodings VALUES (?, ?, ?, ?)", row)
                if each.features:
                    index = "REPLACE INTO features SELECT value, ? FROM json_each(?)"
                    query(index, (each.key, json.dumps(each.features)))

    def _forget(self, key: str) -> None:
        """Drop a chunk that cannot be read, and whichever of its parts are damaged."""
        if self._database.read_only:
            return
        damaged = [base for base in self._encoding_of(key)[2] or () if self._sound_base(base) is None]
        for each in [key, *damaged]:
            body = self._encoding_of(each)[0]
            if (data := self._raw.read(body)) is not None and not _matches(body, data):
                self._raw.remove(body)
            self._database.query("DELETE FROM encodings WHERE key = ?", (each,))


def _is_pickle(key: str) -> bool:
    return len(key) == 64


def _matches(key: str, data: Buffer) -> bool:
    return (secure_digest if _is_pickle(key) else digest)(data) == key
