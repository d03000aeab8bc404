"""Bytes stored once, under their hash. Small chunks live in SQLite and large ones in files."""

import hashlib
import re
import shutil
import uuid
from collections.abc import Collection
from pathlib import Path

import xxhash

from agentkernel.core.database import Database, explained
from agentkernel.core.errors import StoreError, StoreFull

Buffer = bytes | bytearray | memoryview

CHUNK_BYTES = 1 << 20
_INLINE_BYTES = 1 << 16
_OURS = re.compile(r"([0-9a-f]{2})/\1([0-9a-f]{30}|[0-9a-f]{62})(\.[0-9a-f]{32})?")


def digest(data: Buffer) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def secure_digest(data: Buffer) -> str:
    """For pickles. The fast digest can be forged, so a crafted file could otherwise take a pickle's key."""
    return hashlib.sha256(data).hexdigest()


class Chunks:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._folder = database.folder / "chunks"

    def has_room(self, size: int) -> bool:
        """Whether `size` more bytes of values would fit."""
        with explained(self._database.folder):
            return size <= shutil.disk_usage(self._database.folder).free

    def put(self, data: Buffer, key: str | None = None, *, essential: bool = False) -> str:
        """Store `data`, a flat buffer of bytes. Pass `key` if its digest is already known.

        Raises `StoreFull` if there is no room. `essential` data, such as a snapshot's manifest, may use
        the room that is held back from values.
        """
        key = key or digest(data)
        if len(data) <= _INLINE_BYTES:
            self._database.query("INSERT OR IGNORE INTO chunks VALUES (?, ?)", (key, data))
        elif not (path := self._path(key)).exists():
            if not essential and not self.has_room(len(data)):
                raise StoreFull(f"The store in {self._database.folder} is full.")
            partial = path.with_name(f"{key}.{uuid.uuid4().hex}")
            with explained(self._database.folder):
                path.parent.mkdir(parents=True, exist_ok=True)
                try:
                    partial.write_bytes(data)
                    partial.replace(path)
                finally:
                    partial.unlink(missing_ok=True)
        return key

    def get(self, key: str) -> bytes:
        data = self._read(key)
        if data is not None and (secure_digest if len(key) == 64 else digest)(data) == key:
            return data
        # Dropping it lets the next snapshot of the same value write a sound copy.
        self._drop(key)
        raise StoreError(
            f"Chunk {key} of the store in {self._database.folder} is "
            f"{'missing' if data is None else 'corrupt'}, so that snapshot cannot be restored. "
            "Nothing was changed. Try another step, or restore the store from a backup."
        )

    def keep_only(self, keys: Collection[str]) -> None:
        stored = [row["key"] for row in self._database.query("SELECT key FROM chunks")]
        for key in stored:
            if key not in keys:
                self._drop(key)
        with explained(self._database.folder):
            for path in self._folder.glob("*/*"):
                if path.name not in keys and _OURS.fullmatch(f"{path.parent.name}/{path.name}"):
                    path.unlink()

    def _read(self, key: str) -> bytes | None:
        if rows := self._database.query("SELECT data FROM chunks WHERE key = ?", (key,)):
            return bytes(rows[0]["data"])
        with explained(self._database.folder):
            try:
                return self._path(key).read_bytes()
            except FileNotFoundError:
                return None

    def _drop(self, key: str) -> None:
        self._database.query("DELETE FROM chunks WHERE key = ?", (key,))
        with explained(self._database.folder):
            self._path(key).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        if not (key.isascii() and key.isalnum()):  # keys come from the store, which may come from anywhere
            raise StoreError(f"The store in {self._database.folder} is corrupt: {key!r} is not a chunk key.")
        return self._folder / key[:2] / key
