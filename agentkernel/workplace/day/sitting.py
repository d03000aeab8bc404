"""The journal that a worker is given. It shows the worker one desk, and stores nothing itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, cast

from agentkernel.core.driver import Driver
from agentkernel.core.journal import Activity, Journal
from agentkernel.core.snapshots import Snapshot
from agentkernel.core.step import USER, Change, Step
from agentkernel.core.world import World
from agentkernel.replay.matching import Place
from agentkernel.replay.recording import Replay
from agentkernel.replay.reuse import Reuse
from agentkernel.workplace.company import part as company
from agentkernel.workplace.day import desks
from agentkernel.workplace.day.relay import Desk


class Sitting(Journal):
    def __init__(self, day: Journal, name: str, worker: Driver) -> None:
        self._day = day
        self._name = name
        # Like a fork, a worker has a parent: it stays in its own folder, and leaves the user's alone.
        super().__init__(day.store, replace(day.record, parent=day.record.id, forked_at=None), worker)

    def catch_up(self, desk: Desk) -> None:
        """Fold in the desk's steps that the worker has yet to see."""
        forked_at = self._day.record.forked_at
        for step, place in zip(desk.steps[len(self.steps) :], desk.places[len(self.steps) :], strict=True):
            if forked_at is not None and place <= forked_at:
                self.record = replace(self.record, forked_at=step.index)
            self.visits += step.agent == USER
            self._take_in(step, place)

    @property
    def world(self) -> World:
        own = self._desks.use(self._name, self.driver.worlds, self.store)
        return replace(own, parts={**own.parts, company.NAME: self._day.world.parts[company.NAME]})

    @property
    def snapshot(self) -> Snapshot:
        self.snapshot_key = self._desks.key(self._name)
        return super().snapshot

    def look(self, *only: str) -> Snapshot:
        self._desks.use(self._name, self.driver.worlds, self.store)
        self._day.look(desks.NAME)
        return self.snapshot

    @contextmanager
    def action(self, kind: str, agent: str) -> Iterator[str | None]:
        self._desks.use(self._name, self.driver.worlds, self.store)
        before = self._desks.key(self._name)
        self._before = self._before or before
        with self._day.action(kind, agent):
            yield before

    def take_changes(self) -> tuple[str | None, tuple[Change, ...]]:
        """The desk before the actions of the coming step, and what they changed."""
        before, self._before = self._before, None
        found, self.disowned = self.changes_since(before) if before else (), {}
        return before, found

    def tell(self, news: Step | Activity) -> None:
        self._day.tell(news)

    @property
    def _desks(self) -> desks.Desks:
        return cast(desks.Desks, self._day.world.parts[desks.NAME])


class FromTheDay(Replay):
    """A recording is of the whole day, so a worker's replies are found by the day's steps."""

    def __init__(self, replay: Replay, reuse: Reuse) -> None:
        vars(self).update(vars(replay))
        self._find = partial(reuse.play, replay)

    def recall(self, place: Place) -> Any:
        return self._find(place.purpose, place.call)
