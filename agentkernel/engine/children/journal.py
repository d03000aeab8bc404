"""The journal that a child's driver works with. It stores nothing itself: its parent stores each step."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NoReturn, Protocol

from agentkernel.core.driver import Driver
from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Activity, Journal
from agentkernel.core.step import USER, Call, Step
from agentkernel.core.store.snapshots import USERS_PARTS, Snapshot
from agentkernel.core.world import World
from agentkernel.engine.children.steps import ChildSteps
from agentkernel.engine.children.worlds import PART, ChildWorlds, TemporaryWorld, open_copy
from agentkernel.replay.matching import RecordedReply
from agentkernel.replay.recording import Replay
from agentkernel.replay.reuse import Reuse


class Parent(Protocol):
    """What a child needs of its parent's `RunContext`."""

    journal: Journal
    reuse: Reuse

    @property
    def counts_tokens(self) -> bool: ...

    def position(self) -> str: ...

    def hooks(self, name: str) -> list[Callable[..., Any]]: ...

    def check_childs_budget(self, next_tokens: int, calls: list[Call]) -> None: ...


class ChildReuse(Reuse):
    """A recording is of the whole run, so a child's replies are found by its parent's steps."""

    def __init__(self, journal: Journal, parent: Parent) -> None:
        super().__init__(journal)
        self._parent = parent

    def play(self, recording: Replay, purpose: str, number: int) -> RecordedReply:
        return self._parent.reuse.play(recording, purpose, number)

    def has_reply(self, recording: Replay, purpose: str, number: int) -> bool:
        return self._parent.reuse.has_reply(recording, purpose, number)

    def is_guided(self, recording: Replay) -> bool:
        return self._parent.reuse.is_guided(recording)


class ChildJournal(Journal):
    """The journal of a child that works in its parent's world."""

    is_isolated = False

    def __init__(self, parent: Parent, name: str, driver: Driver, task: str, seed: int | None) -> None:
        self.parent, self.name = parent, name
        outer = parent.journal
        record = replace(outer.record, task=task, seed=seed, settings=driver.settings(), forked_at=None)
        if self.is_isolated:  # like a fork, it stays in its own folder and leaves the user's alone
            record = replace(record, parent=record.id)
        super().__init__(outer.store, record, driver, home=outer.home)

    def catch_up(self, child: ChildSteps) -> None:
        """Take in the steps that the parent has stored since the last call."""
        forked_at, seen = self.parent.journal.record.forked_at, len(self.steps)
        for step, position in zip(child.steps[seen:], child.positions[seen:], strict=True):
            if forked_at is not None and position <= forked_at:
                self.record = replace(self.record, forked_at=step.index)
            self.visits += step.agent == USER
            self._add(step, position)

    def prepare(self) -> None:
        """Get ready for the driver to make a step."""
        world, self.snapshot_key = self.world, self.parent.journal.snapshot_key
        more_parts = getattr(self.driver.worlds, "more_parts", None)
        if more_parts and self.opened is None:  # such as a browser, which the parent's driver may not have
            parts = more_parts(self.store.chunks, world.workspace)
            new = {what: part for what, part in parts.items() if what not in world.parts}
            world.parts = {**world.parts, **new}
            last = self.store.snapshots.load(self.steps[-1].after if self.steps else None)
            world.restore(last, [(what, name) for what in new for name in last.get(what, ())])
        self.opened = world

    def resume_from(self, snapshot: str | None) -> None:
        """In a new fork, take the world to be as it was after the step that is being replaced."""
        self.snapshot_key = snapshot

    def hand_over(self, step: Step) -> tuple[Step, dict[str, Any]]:
        """`step` with the parent's snapshots and changes, and the details for its tag."""
        self.parent.journal.disowned |= self.disowned
        self.first_before, self.disowned = None, {}
        return step, {"shared": True}

    def release(self) -> None:
        """Give up whatever the child holds apart from its parent."""

    @property
    def world(self) -> World:
        return self.parent.journal.world

    def take_snapshot(self, *only: str) -> Snapshot:
        self.parent.journal.take_snapshot(*only)
        self.snapshot_key = self.parent.journal.snapshot_key
        return self.snapshot

    @contextmanager
    def action(self, kind: str, agent: str) -> Iterator[str | None]:
        with self.parent.journal.action(kind, agent) as before:
            self.snapshot_key = before
            yield before
        self.snapshot_key = self.parent.journal.snapshot_key

    def emit(self, news: Step | Activity) -> None:
        self.parent.journal.emit(news)

    def visit(self) -> NoReturn:
        self.require_trust()

    def require_trust(self) -> NoReturn:
        """Whatever would fork a run or move its changes calls this first."""
        raise UsageError(
            "A child run can only be read. Its steps are its parent's, so step or fork that, "
            "and use ctx.adopt(child) to take over its changes."
        )


class IsolatedJournal(ChildJournal):
    """The journal of a child with its own copy of the world, which is opened when it is first needed."""

    is_isolated = True
    opened: TemporaryWorld | None

    def prepare(self) -> None:
        if not self.steps and self.opened is None:
            self.snapshot_key = self.first_snapshot()
        ChildWorlds.of(self.parent.journal.world).open[self.name] = self.world

    def first_snapshot(self) -> str | None:
        """The world that the child starts from."""
        return self.parent.journal.snapshot_key

    def open_world(self, snapshot: Snapshot) -> TemporaryWorld:
        return open_copy(self.driver.worlds, self.store, self.record, snapshot)

    def hand_over(self, step: Step) -> tuple[Step, dict[str, Any]]:
        before = self.first_before or step.before
        changes = self.changes_since(self.first_before) if self.first_before else step.changes
        self.first_before, self.disowned = None, {}
        self._keep_snapshot()
        details = {"before": before, "after": self.snapshot_key, "changes": [vars(each) for each in changes]}
        return replace(step, before=None, changes=()), details

    def release(self) -> None:
        ChildWorlds.of(self.parent.journal.world).release(self.name)
        if self.opened:
            self.opened.close()

    @property
    def world(self) -> World:
        if self.opened is None or not self.opened.is_open:
            top = self.parent.journal
            while isinstance(top, ChildJournal):
                top = top.parent.journal
            top.require_trust()
            self.opened = self.open_world(self.snapshot)
            self.opened.snapshot()  # judging an action's risk needs to know what a snapshot covers
        return self.opened

    def take_snapshot(self, *only: str) -> Snapshot:
        seen = {**(self.snapshot if only else {}), **self.world.snapshot(*only)}
        if seen != self.snapshot:
            self.snapshot_key = self.store.snapshots.save(seen, None)
        return seen

    @contextmanager
    def action(self, kind: str, agent: str) -> Iterator[str | None]:
        outer = self.parent.journal
        self.first_before = self.first_before or self.snapshot_key
        with outer.action(kind, agent) as before:
            yield self.snapshot_key
        self.take_snapshot()
        outer.disowned |= self.not_the_childs(before)

    def not_the_childs(self, before: str | None) -> Mapping[tuple[str, str], None]:
        """What changed in the parent's world during an action of the child's, and is someone else's work."""
        changed = self.parent.journal.changes_since(before)
        return {(each.what, each.name): None for each in changed if each.what in USERS_PARTS}

    def _keep_snapshot(self) -> None:
        outer = self.parent.journal
        if self.snapshot_key and ChildWorlds.of(outer.world).keep(self.name, self.snapshot_key, self.store):
            outer.take_snapshot(PART)
