"""Moving a run's changes into and out of the user's own variables and files."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import ConflictError, Error, UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.parts import Entry
from agentkernel.core.processes import uninterrupted
from agentkernel.core.step import Change, Step
from agentkernel.core.store.snapshots import USERS_PARTS, Snapshot, changes, differs, digest_of
from agentkernel.core.store.store import Store
from agentkernel.core.views.tables import frame
from agentkernel.core.world import Name, World, listing

if TYPE_CHECKING:
    import pandas as pd


MOVED_IN = "was moved here from where no snapshot reaches, and may be the only copy"


@dataclass
class Move:
    """Setting one name to what it is in a snapshot."""

    snapshot: str | None
    expected: set[str | None] = field(default_factory=set)
    """The digests that are not the user's own work, and so may be overwritten."""
    discards: bool = False
    """An expected value may be overwritten even if no snapshot holds it."""
    problem: str | None = None
    """Why it must not be made."""
    age: int = 0
    """Older snapshots are restored last, because a variable brings back those that it shared objects with."""


Moves = dict[Name, Move]


@dataclass(frozen=True)
class Transfer:
    """A checkout, an undo or a recovery."""

    verb: str
    run: str
    steps: int
    """How many the run had at the time."""


_latest_transfers: dict[str, Transfer] = {}
"""By family of runs. Like the user's variables, it lasts only as long as the process."""


def latest_transfer(journal: Journal) -> Transfer | None:
    """The last that this process made for the run or any of its relatives."""
    return _latest_transfers.get(journal.record.family or journal.record.id)


def is_checked_out(journal: Journal) -> bool:
    """Whether a checkout of the run, in any process, has not been undone since."""
    return [past["verb"] for past in _transfers(journal)][-1:] in (["checkout"], ["recover"])


def checkout(journal: Journal, force: bool) -> "pd.DataFrame":
    def plan(now: Snapshot) -> Moves:
        forked_at = journal.record.forked_at
        family = _changes_in_family(journal)
        moves = {}
        for name, history in _histories(journal.steps).items():
            (first_step, first), last_step = history[0], history[-1][0]
            if any(change.kept for _, change in history):
                continue
            inherited = forked_at is not None and last_step.index <= forked_at
            # After a restart, a variable that is not there is no change of the user's.
            expected = {first.old, None} if journal.home is None and name[0] == "variable" else {first.old}
            if inherited and digest_of(_entry(now, name)) not in expected:
                continue  # the parent's work, which is here already or has moved on
            if name[0] == "variable" and first.old and forked_at is not None and first_step.index > forked_at:
                # What the fork began with, before the paths in it were pointed at the fork's folder.
                expected.add(
                    digest_of(_entry(journal.store.snapshots.load(journal.steps[forked_at].after), name))
                )
            for change in family.get(name, ()):
                if change.old in expected:
                    expected.add(change.new)
            moves[name] = Move(journal.steps[-1].after, expected)
        return moves

    return _transfer(journal, "checkout", plan, force)


def undo(journal: Journal, force: bool) -> "pd.DataFrame":
    if not journal.record.in_copy:
        return _transfer(journal, "undo", lambda _: reversal(journal.steps), force)
    transfers = _transfers(journal)
    if not any(transfer["verb"] == "checkout" for transfer in transfers):
        raise UsageError("This fork has not been checked out, so it has changed nothing of yours.")
    verbs = [past["verb"] for past in transfers]
    since = max(
        (i + 1 for i in range(len(verbs)) if verbs[i : i + 2] in (["undo"], ["undo", "checkout"])), default=0
    )
    return _transfer(journal, "undo", lambda _: reversal(_as_steps(journal.store, transfers[since:])), force)


def undo_steps(journal: Journal, steps: Sequence[Step]) -> "pd.DataFrame":
    """Take back only what `steps` did in the user's world."""
    return _transfer(journal, "revert", lambda _: reversal(steps), force=False)


def recover(journal: Journal, force: bool) -> "pd.DataFrame":
    if not (transfers := _transfers(journal)):
        raise UsageError("This run has had no checkout, undo or rollback to take back.")
    return _transfer(journal, "recover", lambda _: reversal(_as_steps(journal.store, transfers[-1:])), force)


def reversal(steps: Sequence[Step], *, at_once: bool = False) -> Moves:
    """The moves that take back what these steps changed. With `at_once`, nobody relies on any of it yet."""
    moves, histories = {}, _histories(steps)
    # A file that is to be kept stays so under a new name.
    renamed = {
        history[-1][1].old: next(change.problem for _, change in history if change.kept)
        for (what, _), history in histories.items()
        if what == "file" and history[-1][1].new is None and any(change.kept for _, change in history)
    }
    # A copy becomes the only one when a later step deletes its source.
    moved_in = [PurePosixPath(path) for step in steps for path in step.details.get("moved_in", ())]
    ages = {step.before: age for age, step in enumerate(reversed(steps))}
    for name, history in histories.items():
        changed = [change for _, change in history]
        edited_between = any(a.new != b.old for a, b in pairwise(changed))
        problem = next((change.problem for change in changed if change.kept), renamed.get(changed[-1].new))
        if name[0] == "file" and any(map(PurePosixPath(name[1]).is_relative_to, moved_in)):
            problem = MOVED_IN
        # A new file that no snapshot holds may be an old one under another name.
        discards = changed[0].old is not None or (at_once and name[0] == "variable")
        expected = set() if edited_between else {changed[-1].new}
        moves[name] = Move(history[0][0].before, expected, discards, problem, ages[history[0][0].before])
    return moves


def classify_moves(store: Store, moves: Moves, now: Snapshot) -> tuple[Moves, list[Name], dict[Name, str]]:
    """The moves that have work to do, those of them that meet the user's changes, and those impossible."""
    needed: Moves = {}
    impossible = {}
    for name, move in sorted(moves.items(), key=lambda item: item[1].snapshot or ""):
        then = store.snapshots.load(move.snapshot)
        target, current = _entry(then, name), _entry(now, name)
        if not differs(name[1], then.get(name[0], {}), now.get(name[0], {})):
            continue
        if problem := move.problem or _obstacle(move, target, current):
            impossible[name] = problem
            continue
        needed[name] = move
        for mate in target.detail.get("shares", ()) if target else ():
            # What shares an object is restored along with it, so it too must be free of the user's changes.
            other = (name[0], mate)
            if digest_of(_entry(then, other)) != digest_of(_entry(now, other)):
                needed.setdefault(other, moves.get(other, Move(move.snapshot, age=move.age)))
    conflicts = [
        name for name, move in needed.items() if move.expected.isdisjoint(_digests(_entry(now, name)))
    ]
    return needed, sorted(conflicts), impossible


def _obstacle(move: Move, target: Entry | None, current: Entry | None) -> str | None:
    if target and target.problem:
        return target.problem
    if current is None or (move.discards and current.digest in move.expected):
        return None
    return current.problem  # nothing could bring it back


def moves_avoiding(store: Store, moves: Moves, names: Sequence[Name]) -> Moves:
    """The moves that touch none of `names`."""

    def touches(name: Name, move: Move) -> bool:
        target = _entry(store.snapshots.load(move.snapshot), name)
        mates = target.detail.get("shares", ()) if target else ()
        return any((name[0], other) in names for other in [name[1], *mates])

    return {name: move for name, move in moves.items() if not touches(name, move)}


def record_transfer(journal: Journal, verb: str, before: str | None, after: str | None) -> None:
    """Keep what was overwritten in the user's world within reach of `recover`."""
    notes = [*_transfers(journal), {"verb": verb, "before": before, "after": after}]
    journal.store.set(journal.record.id, transfers=json.dumps(notes))


def apply(store: Store, world: World, moves: Moves, now: Snapshot) -> dict[Name, str]:
    """Make all the moves or none. Returns the names that turned out not to be restorable."""
    batches: dict[tuple[str, str | None], list[Name]] = {}
    for name, move in sorted(moves.items(), key=lambda item: (item[0][0], item[1].age, item[0])):
        batches.setdefault((name[0], move.snapshot), []).append(name)
    for (_, key), names in batches.items():
        entries = [entry for name in names if (entry := _entry(store.snapshots.load(key), name))]
        for chunk in {chunk for entry in entries for chunk in entry.chunks}:
            store.chunks.get(chunk)  # a corrupt one must show before anything is touched
    problems: dict[Name, str] = {}
    done: list[Name] = []
    try:
        for (_, key), names in batches.items():
            problems |= world.restore(store.snapshots.load(key), names)
            done += names
    except Error:
        world.restore(now, done)
        raise
    return problems


def _transfer(journal: Journal, verb: str, plan: Callable[[Snapshot], Moves], force: bool) -> "pd.DataFrame":
    store, worlds = journal.store, journal.driver.worlds
    journal.require_trust()
    if not worlds.snapshots:
        raise UsageError(f"{verb}() needs snapshots, and this run was started with snapshots=False.")
    with store.lease(journal.record.id):
        home = journal.opened
        if not (home and home.namespace is journal.home):
            home = worlds.live(store, Path(journal.record.workspace), _users_namespace(journal))
        try:
            done, problems = _move(journal, home, verb, plan, force)
        finally:
            home.pause(finished=True)
    _latest_transfers[journal.record.family or journal.record.id] = Transfer(
        verb, journal.record.id, len(journal.steps)
    )
    rows = [vars(change) for change in done if (change.what, change.name) not in problems]
    rows += [vars(Change(*name, "left out", problem=problem)) for name, problem in problems.items()]
    return frame({"what": str, "name": str, "change": str, "problem": object}, rows)


def _move(
    journal: Journal, home: World, verb: str, plan: Callable[[Snapshot], Moves], force: bool
) -> tuple[Sequence[Change], dict[Name, str]]:
    """What was changed in the user's world, and what could not be."""
    store, now = journal.store, home.snapshot()
    planned = {name: move for name, move in plan(now).items() if name[0] in USERS_PARTS}
    moves, conflicts, problems = classify_moves(store, planned, now)
    if conflicts and not force:
        raise ConflictError(
            f"You have changed {listing(conflicts)} since, so nothing was done. "
            f"{verb}(force=True) goes ahead, and recover() then brings your version back."
        )
    if not moves:
        return (), problems
    with uninterrupted():
        before = store.snapshots.save(now, None)
        problems |= apply(store, home, moves, now)
        after = store.snapshots.save(home.snapshot(), before)
        record_transfer(journal, verb, before, after)
    return changes(now, store.snapshots.load(after)), problems


def _users_namespace(journal: Journal) -> dict[str, Any]:
    """For a loaded run, the notebook's variables or the script's: either way, those of `__main__`."""
    return vars(sys.modules["__main__"]) if journal.home is None else journal.home


def _transfers(journal: Journal) -> list[dict[str, Any]]:
    return list(json.loads(journal.store.get(journal.record.id, "transfers") or "[]"))


def _as_steps(store: Store, transfers: Iterable[Mapping[str, Any]]) -> list[Step]:
    load = store.snapshots.load
    return [
        Step("", "", "", before=past["before"], changes=changes(load(past["before"]), load(past["after"])))
        for past in transfers
    ]


def _histories(steps: Iterable[Step]) -> dict[Name, list[tuple[Step, Change]]]:
    histories: dict[Name, list[tuple[Step, Change]]] = {}
    for step in steps:
        for change in step.changes if step.before else ():
            histories.setdefault((change.what, change.name), []).append((step, change))
    return histories


def _changes_in_family(journal: Journal) -> dict[Name, list[Change]]:
    """What this run and its relatives changed, in order. Their work may be in the user's world by now."""
    found: dict[Name, list[Change]] = {}
    for record in journal.store.family(journal.record):
        for row in journal.store.rows(record.id):
            for fields in json.loads(row["detail"]).get("changes", ()):
                found.setdefault((fields["what"], fields["name"]), []).append(Change(**fields))
    return found


def _digests(entry: Entry | None) -> set[str | None]:
    """Snapshots of format 1 know a database by the digest of its bytes."""
    return {entry.digest, entry.detail.get("digest_of_bytes", entry.digest)} if entry else {None}


def _entry(snapshot: Snapshot, name: Name) -> Entry | None:
    return snapshot.get(name[0], {}).get(name[1])
