"""Bytes as they lie on the disk, by key. Small chunks live in SQLite and large ones in files."""

import errno
import re
import uuid
from collections.abc import Collection
from pathlib import Path

from agentkernel.core.errors import StoreError, StoreFull
from agentkernel.core.store import layout
from agentkernel.core.store.database import Database, explained
from agentkernel.core.store.deltas import Buffer

_INLINE_BYTES = 1 << 16
_OURS = re.compile(r"([0-9a-f]{2})/\1([0-9a-f]{30}|[0-9a-f]{62})(\.[0-9a-f]{32})?")


class RawChunks:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._folder = database.folder / "chunks"

    @staticmethod
    def is_file(data: Buffer) -> bool:
        return len(data) > _INLINE_BYTES

    def has(self, key: str) -> bool:
        with explained(self._database.folder):
            inline = self._database.query("SELECT 1 FROM chunks WHERE key = ?", (key,))
            return bool(inline) or self._path(key).exists()

    def read(self, key: str) -> bytes | None:
        if rows := self._database.query("SELECT data FROM chunks WHERE key = ?", (key,)):
            return bytes(rows[0]["data"])
        with explained(self._database.folder):
            try:
                return self._path(key).read_bytes()
            except FileNotFoundError:
                return None

    def write(self, key: str, data: Buffer) -> None:
        if self.is_file(data):
            with explained(self._database.folder):
                self._write_file(self._path(key), data)
        else:
            self._database.query("INSERT OR IGNORE INTO chunks VALUES (?, ?)", (key, data))
        self._database.space.add(len(data))

    def remove(self, key: str) -> None:
        self._database.query("DELETE FROM chunks WHERE key = ?", (key,))
        with explained(self._database.folder):
            self._path(key).unlink(missing_ok=True)

    def remove_files_except(self, keys: Collection[str]) -> None:
        with explained(self._database.folder):
            for path in self._folder.glob("*/*"):
                if path.name not in keys and _OURS.fullmatch(f"{path.parent.name}/{path.name}"):
                    path.unlink()

    def _write_file(self, path: Path, data: Buffer) -> None:
        partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}")
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            layout.create_private(partial, data)
            partial.replace(path)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):  # a quota does not show in the free space
                raise StoreFull(f"The store in {self._database.folder} is full: {error.strerror}.") from error
            raise
        finally:
            partial.unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        if not (key.isascii() and key.isalnum()):  # keys come from the store, which may come from anywhere
            raise StoreError(f"The store in {self._database.folder} is corrupt: {key!r} is not a chunk key.")
        return self._folder / key[:2] / key
