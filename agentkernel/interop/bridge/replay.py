"""Taking a run's world back to where its agent began, and forward again as the stored replies are fed."""

from collections import deque
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import Any

from agentkernel.core.journal import Journal
from agentkernel.core.step import Step
from agentkernel.core.store.snapshots import USERS_PARTS, Snapshot, differs, is_hidden
from agentkernel.core.world import Name
from agentkernel.interop.bridge.state import BridgeState
from agentkernel.world.files import writers
from agentkernel.world.variables.modules import is_module_entry


class Replay:
    """Where the world is the user's own, only what the agent changed is ever touched."""

    def __init__(self, journal: Journal, state: BridgeState) -> None:
        self._journal = journal
        self._actions = [step for step in state.actions if step.before]
        self._last = state.replies[-1] if state.replies else None
        self.due = deque(state.replies)
        """The steps whose calls the agent has yet to make again."""
        self._now = journal.snapshot
        self._own = _changed_by(self._actions)
        self._edits = deque((earlier.after, later) for earlier, later in pairwise(self._actions))

    def rewind(self) -> None:
        if self._actions:
            self._restore(self._load(self._actions[0].before), self._now)
            self._repeat_edits()

    def advance(self) -> None:
        """Note that the agent has made the call that was due, and is held there."""
        self.due.popleft()
        if self.due:
            self._repeat_edits()
        else:
            self.finish()

    def finish(self) -> None:
        """Make the world as it was at the last reply, with the user's changes since.

        Tools that read a clock or random numbers have left it otherwise.
        """
        if self._last is None:
            return
        unfinished = _changed_by(step for step in self._actions if step.index > self._last.index)
        target, then = {what: dict(names) for what, names in self._now.items()}, self._load(self._last.after)
        for what, name in unfinished:  # the agent is about to do that work again
            target[what].pop(name, None)
            if name in then[what]:
                target[what][name] = then[what][name]
        self._restore_under_agent(target, self._journal.take_snapshot())

    def abandon(self) -> None:
        """Make the world as it was before the replay, which did not reach its end."""
        self._restore(self._now, self._journal.take_snapshot())

    def _repeat_edits(self) -> None:
        """Make again what the user changed between the steps before the one that is due."""
        while self.due and self._edits and self._edits[0][1].index <= self.due[0].index:
            after, step = self._edits.popleft()
            if after != step.before:
                self._restore_under_agent(self._load(step.before), self._load(after))

    def _restore_under_agent(self, target: Snapshot, present: Snapshot) -> None:
        """Restore, without cutting the agent off from the containers and open files that it holds."""
        world = self._journal.world
        held_open = {path for _, path in writers.open_for_writing()}
        kept = [("file", name) for name in present["file"] if str(world.workspace / name) in held_open]
        values = dict(world.namespace)
        for what, name in self._restore(target, present, kept):
            entries = [snapshot[what].get(name) for snapshot in (target, present)]
            is_alone = what == "variable" and all(each and not each.detail.get("shares") for each in entries)
            if is_alone and name in values and _refill(values[name], world.namespace[name]):
                world.namespace[name] = values[name]

    def _restore(self, target: Snapshot, present: Snapshot, kept: Collection[Name] = ()) -> list[Name]:
        names = [
            (what, name)
            for what in USERS_PARTS
            for name in {*target[what], *present[what]}
            if differs(name, target[what], present[what]) and (what, name) not in kept
            if (what, name) in self._own or self._may_restore_any(what, name)
        ]
        self._journal.world.restore(target, names)
        return names

    def _may_restore_any(self, what: str, name: str) -> bool:
        if what == "file":
            return self._journal.record.in_copy
        is_random_state = is_hidden(what, name) and not is_module_entry(name)
        return is_random_state or self._journal.world.namespace is not self._journal.home

    def _load(self, key: str | None) -> Snapshot:
        return self._journal.store.snapshots.load(key)


def _changed_by(steps: Iterable[Step]) -> set[Name]:
    return {(change.what, change.name) for step in steps for change in step.changes if not change.kept}


def _refill(old: Any, new: Any) -> bool:
    """Give `old` the content of `new`, if it is a kind of container that allows that."""
    kind = type(old)
    if old is new or kind is not type(new):
        return False
    is_array = kind.__name__ == "ndarray" and old.ndim and old.flags.writeable
    if kind is list or (is_array and (old.shape, old.dtype) == (new.shape, new.dtype)):
        old[:] = new
        return True
    if kind.__module__.startswith("pandas") and kind.__name__ in ("DataFrame", "Series"):
        old, new = vars(old), vars(new)
    elif kind not in (dict, set):
        return False
    old.clear()
    old.update(new)
    return True
