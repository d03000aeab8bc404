"""What is known of a variable in the sandbox, and how a snapshot's entry records it.

An entry reads to `Variables` as the one for the run's own namespace. The rest is under `detail["sandbox"]`,
where a team without a sandbox never looks.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from agentkernel.core.parts import Entry
from agentkernel.world.sandbox.messages import About, Pickled


@dataclass(frozen=True)
class Kept:
    """Says that the namespace outside does not have this value."""

    why: str
    digest: str
    about: About


@dataclass(frozen=True)
class Held:
    pickled: Pickled
    stored: list[str]
    """The vault's key for each of `pickled.chunks`."""
    kept: Kept | None = None


def join(outside: Entry | None, held: Held | None, shared: bool, stand_in: Callable[[], str]) -> Entry:
    note = {"held": held and asdict(held), "shared": shared, "outside": outside and vars(Pickled.of(outside))}
    chunks = (*(outside.chunks if outside else ()), *(held.stored if held else ()))
    detail = {**(outside.detail if outside else {}), "sandbox": note}
    if not (held and held.kept):
        assert outside
        return Entry(outside.digest, chunks, detail, outside.problem)
    if "pickle" not in detail:
        detail["pickle"] = [stand_in()]
        chunks += tuple(detail["pickle"])
    detail["summary"] = held.kept.about.without_values.partition(": ")[2].partition("\n")[0]
    return Entry(f"sandbox {held.kept.digest}", chunks, detail, held.pickled.problem)


def split(entry: Entry | None) -> tuple[Entry | None, Held | None, bool]:
    if entry is None or (note := entry.detail.get("sandbox")) is None:
        return entry, None, False
    outside = note["outside"] and Pickled(**note["outside"]).entry()
    return outside, note["held"] and _held(**note["held"]), note["shared"]


def _held(pickled: Any, stored: list[str], kept: Any) -> Held:
    return Held(
        Pickled(**pickled), stored, kept and Kept(kept["why"], kept["digest"], About(**kept["about"]))
    )
