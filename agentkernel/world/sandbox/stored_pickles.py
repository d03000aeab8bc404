"""Stores the sandbox's pickles, which this process passes along and never loads."""

import pickle
from typing import NoReturn

from agentkernel.core.errors import UsageError
from agentkernel.core.store import trust
from agentkernel.core.store.chunks import Buffer, secure_digest
from agentkernel.core.store.store import Store

_NO_OPCODE = b"\xff"
_HEADER_BYTES = 65


class StoredPickles:
    """Each chunk is stored behind a header that the sandbox does not know.

    So it is no pickle, and the sandbox cannot choose its key, although the store's hash is a weak one.
    """

    def __init__(self, store: Store) -> None:
        self._chunks = store.chunks
        self._header = _NO_OPCODE + trust.seal(store.folder, "<sandbox>").encode()

    def put(self, data: Buffer) -> str:
        return self._chunks.put(self._header + data)

    def get(self, key: str) -> memoryview:
        return memoryview(self._chunks.get(key))[_HEADER_BYTES:]

    def placeholder(self) -> str:
        """The pickle that a team without a sandbox finds for such a variable. It only says why it fails."""
        data = pickle.dumps(_Placeholder(), 5)
        return self._chunks.put(data, secure_digest(data), essential=True)


class _Placeholder:
    def __reduce__(self) -> tuple[object, ...]:
        return make_refusal, ()


def make_refusal() -> NoReturn:
    """Stored pickles name this function, so it is part of the store's format."""
    raise UsageError("it was made in a sandbox, and only a team with a sandbox can restore it")
