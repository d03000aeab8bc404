"""The messages between the two kernels. Each is JSON, followed by buffers."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self, TypeVar, cast

from agentkernel.core.parts import Entry
from agentkernel.core.store.chunks import Buffer

T = TypeVar("T")

TARGET = "agentkernel.sandbox"


class SandboxLost(Exception):
    """The sandbox's kernel died, or sent an invalid message. The text is worded to follow "The sandbox"."""


@dataclass(frozen=True)
class Pickled:
    """An entry of the sandbox's own snapshot. Only the sandbox reads `detail` and the chunks."""

    digest: str
    chunks: list[str]
    detail: str
    problem: str | None

    @classmethod
    def of(cls, entry: Entry) -> Self:
        return cls(entry.digest, list(entry.chunks), json.dumps(entry.detail), entry.problem)

    def entry(self) -> Entry:
        return Entry(self.digest, tuple(self.chunks), json.loads(self.detail), self.problem)


@dataclass(frozen=True)
class VariableInfo:
    """What a team may ask about a variable that it cannot see from outside."""

    listed: bool
    is_table: bool
    fingerprint: str | None
    with_values: str
    without_values: str


@dataclass(frozen=True)
class ChangedVariable:
    about: VariableInfo
    buffers: tuple[int, int]
    """Where its plain copy starts and ends among the message's buffers."""
    not_plain: str | None


@dataclass(frozen=True)
class VariablesReport:
    """The sandbox's variables after an action. The first buffers are the chunks named in `new_chunks`."""

    variables: dict[str, Pickled]
    changed: dict[str, ChangedVariable]
    new_chunks: list[str]


@dataclass(frozen=True)
class RunResult:
    text: str
    error: str | None
    outputs: list[dict[str, Any]]
    unfinished: list[str] = field(default_factory=list)


@dataclass
class MemoryChunks:
    """An in-memory chunk store, since the sandbox cannot reach the real one."""

    data: dict[str, Buffer] = field(default_factory=dict)

    def put_all(self, pieces: Mapping[str, Buffer]) -> None:
        self.data |= pieces

    def get(self, key: str) -> bytes:
        return bytes(self.data[key])


def pack(content: Mapping[str, Any], buffers: Iterable[Buffer] = ()) -> list[Buffer]:
    return [json.dumps(content, default=_as_data).encode(), *buffers]


def unpack(buffers: Sequence[Buffer]) -> tuple[Any, Sequence[Buffer]]:
    return json.loads(bytes(buffers[0])), buffers[1:]


def checked(kind: type[T], content: object) -> T:
    try:
        result: T = _adapter(cast(Any, kind)).validate_python(content)
    except ValueError:
        raise SandboxLost("sent a malformed reply") from None
    return result


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def _as_data(value: Any) -> Any:
    return vars(value) if hasattr(type(value), "__dataclass_fields__") else str(value)
