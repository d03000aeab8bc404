"""What is known of a variable in the sandbox, and how a snapshot's entry records it.

An entry reads to `Variables` as the one for the run's own namespace. The rest is under `detail["sandbox"]`,
where a team without a sandbox never looks.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from agentkernel.core.parts import Entry
from agentkernel.world.sandbox.messages import Pickled, VariableInfo


@dataclass(frozen=True)
class NotCopied:
    """Why a variable stays in the sandbox, and what is known of it outside."""

    why: str
    digest: str
    about: VariableInfo


@dataclass(frozen=True)
class RemoteVariable:
    """A variable in the sandbox's kernel."""

    pickled: Pickled
    stored: list[str]
    """The key in `StoredPickles` of each of `pickled.chunks`."""
    kept: NotCopied | None = None


def join(
    outside: Entry | None, remote: RemoteVariable | None, shared: bool, placeholder: Callable[[], str]
) -> Entry:
    note = {
        "held": remote and asdict(remote),
        "shared": shared,
        "outside": outside and vars(Pickled.of(outside)),
    }
    chunks = (*(outside.chunks if outside else ()), *(remote.stored if remote else ()))
    detail = {**(outside.detail if outside else {}), "sandbox": note}
    if not (remote and remote.kept):
        assert outside
        return Entry(outside.digest, chunks, detail, outside.problem)
    if "pickle" not in detail:
        detail["pickle"] = [placeholder()]
        chunks += tuple(detail["pickle"])
    detail["summary"] = remote.kept.about.without_values.partition(": ")[2].partition("\n")[0]
    return Entry(f"sandbox {remote.kept.digest}", chunks, detail, remote.pickled.problem)


def split(entry: Entry | None) -> tuple[Entry | None, RemoteVariable | None, bool]:
    if entry is None or (note := entry.detail.get("sandbox")) is None:
        return entry, None, False
    outside = note["outside"] and Pickled(**note["outside"]).entry()
    return outside, note["held"] and _from_json(**note["held"]), note["shared"]


def _from_json(pickled: Any, stored: list[str], kept: Any) -> RemoteVariable:
    return RemoteVariable(
        Pickled(**pickled),
        stored,
        kept and NotCopied(kept["why"], kept["digest"], VariableInfo(**kept["about"])),
    )
