"""What an approval covers: the effects that were shown, in words for a person and as keys for the watch."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentkernel.core.store.chunks import digest
from agentkernel.safety.code.effects import Effect, Possible, Request, Touch, underlying
from agentkernel.safety.risk import Risk

MAX_LISTED = 20

# Reading code tells less about these than running it does, so the first wording covers the second.
_VAGUE = {
    "sends mail": "sends mail",
    "sends a signal": "sends signal",
    "ends the kernel": "replaces the process",
    "uploads to": "sends",
}
_COVERED_BY = {"creates": ("creates", "writes to"), "changes": ("changes", "writes to")}


@dataclass(frozen=True)
class Harm:
    """An effect that nothing can take back."""

    effect: Effect
    reason: str
    statement: str | None = None
    """The top-level statement that was running, if that can be told."""


@dataclass
class Permit:
    workspace: Path
    keys: set[str] = field(default_factory=set)
    opens: dict[str, str] = field(default_factory=dict)
    """For a key, a wider one that counts once the first has been met: the rest of a loop."""
    inputs: list[str] | None = None
    """Digests of the values that the code named, where they may decide a target that has no exact key."""
    shown: list[str] = field(default_factory=list)
    wording: str = ""
    """All that is known of an approval that was stored without keys."""
    is_unlimited: bool = False

    @classmethod
    def from_data(cls, workspace: Path, data: Mapping[str, Any]) -> "Permit":
        return cls(workspace, set(data["keys"]), dict(data["opens"]), data["inputs"], list(data["shown"]))

    def data(self) -> dict[str, Any]:
        return {"keys": sorted(self.keys), "opens": self.opens, "inputs": self.inputs, "shown": self.shown}

    def reason(self) -> str:
        return "; ".join(self.shown)

    def include(self, other: "Permit") -> None:
        self.keys |= other.keys
        self.shown += [clause for clause in other.shown if clause not in self.shown]

    def grant(self, harms: Sequence[Harm]) -> None:
        """Cover these effects, and add them to what is shown."""
        self.shown += [clause for clause in describe(harms) if clause not in self.shown]
        for harm in harms:
            self._add(underlying(harm.effect))

    def grant_more_like(self, harm: Harm, folder: Path | None = None, *, at_once: bool = False) -> None:
        """Also cover the like of `harm` in its statement, for a loop whose targets could not be read."""
        effect = harm.effect
        wider: tuple[object, ...]
        if isinstance(effect, Touch) and effect.path and _is_in_table(effect):
            folder = folder or effect.real.parent
            wider, clause = ("tables", self._name(folder)), f"may write to more databases in {folder}"
        elif isinstance(effect, Touch) and effect.path:
            kind, folder = _kind(effect), folder or effect.real.parent
            wider = (kind, self._name(folder))
            at_once |= kind == "creates"  # it destroys nothing, and its name may hold the time
            what = {"deletes": "delete", "creates": "create", "writes to": "overwrite"}.get(kind, "change")
            clause = f"may {what} more files in {folder}"
        elif isinstance(effect, Request):
            wider = (effect.method, effect.host)
            clause = f"may send more {effect.method} requests to {effect.host}"
        elif isinstance(effect, Risk):
            wider, clause = (_opening(effect),), "may do the like again"
        else:
            return
        key = _key(*wider, harm.statement) if harm.statement else _key(*wider)
        if at_once:
            self.keys.add(key)
        else:
            self.opens[_key(*next(self._covering(effect)))] = key
        clause += ", which cannot be listed in advance and which approval also covers"
        self.shown += [clause] * (clause not in self.shown)

    def covers(self, harm: Harm) -> bool:
        if self.is_unlimited:
            return True
        if isinstance(harm.effect, Possible):
            return self.covers(Harm(harm.effect.effect, harm.reason))
        if self.wording and harm.reason in self.wording:
            self._add(harm.effect)
        return any(
            _key(*parts, *within) in self.keys
            for parts in self._covering(harm.effect)
            for within in ((), (harm.statement,))
        )

    def use(self, harm: Harm) -> None:
        """Note that `harm` is going ahead. What the code creates is its own to change."""
        effect = harm.effect
        if wider := self.opens.get(_key(*next(self._covering(effect)))):
            self.keys.add(wider)
        if isinstance(effect, Touch) and is_creation(effect):
            self.keys.update(_key(kind, self._name(effect.real)) for kind in ("writes to", "deletes"))

    def note_stop(self, statement: str | None) -> bool:
        """Note that the code was stopped in `statement`, and return whether it had been before."""
        key = _key("stopped in", statement)
        was_stopped = key in self.keys
        self.keys.add(key)
        return was_stopped

    def _add(self, effect: Effect) -> None:
        self.keys.add(_key(*next(self._covering(effect))))
        if isinstance(effect, Touch) and effect.path:
            missing = (folder for folder in effect.real.parents if not folder.exists())
            self.keys.update(_key("makes", self._name(folder)) for folder in missing)
        elif isinstance(effect, Risk):
            vague = (words for start, words in _VAGUE.items() if effect.reason.startswith(start))
            self.keys.update(map(_key, vague))

    def _covering(self, effect: Effect) -> Iterator[tuple[object, ...]]:
        """The parts of each key that would cover `effect`, its own first."""
        if isinstance(effect, Touch) and effect.path:
            kind = _kind(effect)
            for path in (effect.real, *effect.real.parents):
                yield from ((wider, self._name(path)) for wider in _COVERED_BY.get(kind, (kind,)))
            if _is_in_table(effect):
                yield from (("tables", self._name(folder)) for folder in effect.real.parents)
            if effect.verb == "creates":
                yield "makes", self._name(effect.real)
        elif isinstance(effect, Request):
            parts = (effect.method, effect.host, effect.path)
            yield from (parts[:count] for count in (3, 2, 1) if None not in parts[:count])
            yield ("sends",)
        elif isinstance(effect, Risk):
            yield from [(effect.reason,), (_opening(effect),)]
            yield from ((words,) for words in _VAGUE.values() if effect.reason.startswith(words))
        else:
            yield (effect.verb,) if isinstance(effect, Touch) else (effect,)

    def _name(self, path: Path) -> str:
        """Relative inside the workspace, so that it means the same in a fork."""
        return str(path.relative_to(self.workspace) if path.is_relative_to(self.workspace) else path)


def is_creation(effect: Effect) -> bool:
    return isinstance(effect, Touch) and effect.path is not None and _kind(effect) == "creates"


def describe(harms: Iterable[Harm]) -> list[str]:
    """Clauses that follow "it", with the files of one verb listed together and repeats counted."""
    files: dict[tuple[bool, str], dict[Path, str]] = {}
    others: Counter[str] = Counter()
    possible: dict[str, None] = {}
    for harm in harms:
        effect = underlying(harm.effect)
        if isinstance(effect, Touch) and effect.path:
            if effect.verb != "may change":  # only a word of a command, which is shown itself
                files.setdefault((effect is harm.effect, effect.verb), {})[effect.real] = harm.reason
        elif effect is harm.effect:
            others[harm.reason] += 1
        else:
            possible[harm.reason] = None
    clauses = [
        f"{reason} (maybe many times)" if reason in possible else reason + f" ({count:,} times)" * (count > 1)
        for reason, count in others.items()
    ]
    clauses += [f"perhaps {reason}" for reason in possible if reason not in others]
    if len(clauses) > MAX_LISTED:
        clauses[MAX_LISTED:] = [f"does {len(clauses) - MAX_LISTED:,} more things that cannot be undone"]
    return clauses + [_files(verb, reasons, is_sure) for (is_sure, verb), reasons in files.items()]


def _files(verb: str, reasons: Mapping[Path, str], is_sure: bool) -> str:
    if len(reasons) == 1:
        return "perhaps " * (not is_sure) + next(iter(reasons.values()))
    listed = ", ".join(map(str, list(reasons)[:MAX_LISTED]))
    if rest := list(reasons)[MAX_LISTED:]:
        listed += f" and {len(rest):,} more in {os.path.commonpath([path.parent for path in rest])}"
    return f"{verb} {'up to ' * (not is_sure)}{len(reasons):,} paths that no snapshot holds: {listed}"


def _kind(touch: Touch) -> str:
    """The kind of permission that it needs. That to create a file does not cover overwriting one."""
    if touch.verb in ("deletes", "moves"):
        return "deletes"
    if touch.verb in ("changes", "may change"):
        return touch.verb
    return "writes to" if os.path.lexists(touch.real) else "creates"


def _is_in_table(touch: Touch) -> bool:
    return touch.verb.startswith("writes to table")


def _opening(risk: Risk) -> str:
    """Enough of the reason to tell its kind: "runs `convert", "sends data"."""
    return " ".join(re.split(r" |`,", risk.reason)[:2])


def _key(*parts: object) -> str:
    """A digest, since a path or an address may hold a secret, and there may be thousands."""
    return digest(repr(parts).encode(errors="backslashreplace"))[:16]
