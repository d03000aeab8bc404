"""Raw bytes that are stored beside a pickle, cut into chunks and checked for keys."""

import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from agentkernel.core.secrets import known_keys
from agentkernel.core.store.chunks import CHUNK_BYTES, Buffer, digest, secure_digest
from agentkernel.core.store.deltas import from_differences, to_differences
from agentkernel.world.variables.recipe import DESTINATION, Recipe, Unstorable, check_size

INLINE_BYTES = 1 << 14  # a smaller buffer is cheaper inside the pickle than as a chunk
_MIN_OFFSETS_BYTES = 1 << 10
_REMEMBERED = 1 << 16

_canonical: dict[str, str] = {}


@dataclass(slots=True, eq=False)
class Blob:
    """Unpickles as the `parts` that `read_into` takes."""

    data: memoryview
    keys: tuple[str, ...]

    def pieces(self) -> Iterable[tuple[str, memoryview]]:
        return zip(self.keys, cut(self.data), strict=True)


def cut(data: memoryview) -> list[memoryview]:
    return [data[start : start + CHUNK_BYTES] for start in range(0, max(len(data), 1), CHUNK_BYTES)]


def read_into(target: memoryview, blobs: Iterable[list[bytes | str]]) -> None:
    position = 0
    for parts in blobs:
        for data in map(_read, parts):
            target[position : position + len(data)] = data
            position += len(data)


def make_unpickled(parts: list[bytes | str]) -> Any:
    return pickle.loads(b"".join(map(_read, parts)))


def inline_buffer(data: Buffer) -> Recipe:
    """For Arrow's bytes inside a pickle, where the store cannot tell that they are offsets."""
    width, stored = to_differences(data) if len(data) >= _MIN_OFFSETS_BYTES else (0, data)
    return Recipe(make_inline_buffer, (width, bytes(stored), type(data) is bytearray))


def make_inline_buffer(width: int, stored: bytes, is_mutable: bool) -> bytes | bytearray:
    data = from_differences(width, stored)
    return bytearray(data) if is_mutable else data


def _read(part: bytes | str) -> bytes:
    return part if isinstance(part, bytes) else DESTINATION.get().chunks.get(part)


def canonical(layout: object, compute: Callable[[], str]) -> str:
    """A digest that is slow to compute, remembered under the raw bytes (`layout`) that it came from."""
    key = digest(repr(layout).encode())
    if (found := _canonical.get(key)) is None:
        if len(_canonical) > _REMEMBERED:
            _canonical.clear()
        found = _canonical[key] = compute()
    return found


@lru_cache(maxsize=4)
def _chunks_free_of(needles: tuple[bytes, ...]) -> set[str]:
    """Searching costs more than hashing, so a chunk is searched only the first time that it is seen."""
    return set()


class Blobs:
    """Makes the blobs of one snapshot."""

    def __init__(self) -> None:
        keys = sorted(known_keys())
        self._narrow = tuple(key.encode(errors="surrogatepass") for key in keys)
        self._wide = self._narrow + tuple(key.encode("utf-32-le", "surrogatepass") for key in keys)
        self._by_address: dict[tuple[int, int, bool], Blob] = {}

    def of(
        self, buffer: Buffer, address: int | None = None, *, wide_text: bool = False, pickled: bool = False
    ) -> Blob:
        """With `address`, memory that several values share is hashed once."""
        data = memoryview(buffer)
        if address is not None and (seen := self._by_address.get((address, len(data), wide_text))):
            return seen
        check_size(len(data))
        blob = Blob(data, tuple(map(secure_digest if pickled else digest, cut(data))))
        self.checked(blob, wide_text=wide_text)
        if address is not None:
            self._by_address[address, len(data), wide_text] = blob
        return blob

    def checked(self, blob: Blob, *, wide_text: bool = False) -> Blob:
        """`blob`, unless it holds a key. More keys may be known now than when it was made."""
        if self._narrow:
            self._search(blob, self._wide if wide_text else self._narrow)
        return blob

    def check(self, data: bytes | bytearray) -> None:
        _refuse(data, self._narrow)

    def _search(self, blob: Blob, needles: tuple[bytes, ...]) -> None:
        clean = _chunks_free_of(needles)
        if len(clean) > _REMEMBERED:
            clean.clear()
        for key, piece in blob.pieces():
            if key not in clean:
                _refuse(bytes(piece), needles)
                clean.add(key)
        reach = max(map(len, needles))
        for seam in range(CHUNK_BYTES, len(blob.data), CHUNK_BYTES):
            _refuse(bytes(blob.data[max(seam - reach, 0) : seam + reach]), needles)


def _refuse(data: bytes | bytearray, needles: tuple[bytes, ...]) -> None:
    for needle in needles:
        if needle in data:
            raise Unstorable("holds a secret key")
