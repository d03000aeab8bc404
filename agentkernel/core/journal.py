"""The working side of a run: its steps and its world, kept in line with the store. Drivers use this."""

import json
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agentkernel.core.driver import Driver
from agentkernel.core.errors import UsageError
from agentkernel.core.pausing import Pauser
from agentkernel.core.processes import uninterrupted
from agentkernel.core.secrets import redact, remember_environment
from agentkernel.core.step import Change, Step
from agentkernel.core.store.encoding import Encoder
from agentkernel.core.store.snapshots import Snapshot, changes
from agentkernel.core.store.store import RunRecord, Store
from agentkernel.core.text import well_formed
from agentkernel.core.views.tracing import tracing
from agentkernel.core.world import Name, World, listing

CUT_OFF = (
    "This action was cut off before its end was recorded, and has not been repeated. "
    "Part of its work may have been done."
)


@dataclass(frozen=True)
class Activity:
    """Work in progress, which is not yet a step."""

    agent: str
    purpose: str
    text: str = ""


class Journal:
    def __init__(
        self,
        store: Store,
        record: RunRecord,
        driver: Driver,
        *,
        home: dict[str, Any] | None = None,
        reuse: bool = False,
        trusted: bool = True,
    ) -> None:
        self.store = store
        self.record = record
        self.driver = driver
        self.home = home
        """The user's own namespace. `None` is the notebook's."""
        self.reuse = reuse
        self.trusted = trusted
        self.steps: list[Step] = []
        self.ids: list[int] = []
        self.watchers: list[Callable[[Step | Activity], None]] = []
        self.pausing = False
        self.pauser = Pauser(self._may_pause)
        self.visits = 0
        """How often control has come back from the user, who may have changed anything."""
        self.opened: World | None = None
        self._encoder = Encoder(store.database, store.chunks)
        self.snapshot_key: str | None = None
        self._stored = False
        self.first_before: str | None = None
        """The snapshot from which the coming step's first action started."""
        self.disowned: dict[Name, str | None] = {}
        """The coming step's changes that must be kept, with the reason. `None` leaves one unlisted."""
        self._holding = ExitStack()
        self.loop = driver.loop(self)

    def inherit(self, steps: Sequence[Step], ids: Sequence[int]) -> None:
        for step, step_id in zip(steps, ids, strict=True):
            self._add(step, step_id)

    def read(self) -> None:
        rows = self.store.rows(self.record.id)
        self.inherit([self._encoder.decode(row) for row in rows], [row["id"] for row in rows])
        self._stored = True

    def register(self) -> None:
        """Put a run that has only inherited steps in the store."""
        with self.store.database.transaction():
            self.store.add(self.record)
            self.store.set(self.record.id, head=self.ids[-1], snapshot=self.snapshot_key)
        self._stored = True

    @property
    def world(self) -> World:
        if self.opened is None:
            self.open(self.snapshot_key)
        assert self.opened
        return self.opened

    def open(self, snapshot: str | None) -> None:
        """Give the run a world of its own, as it is in `snapshot`."""
        self.require_trust()
        worlds, workspace = self.driver.worlds, Path(self.record.workspace)
        if not worlds.snapshots:
            self.opened = worlds.live(self.store, workspace, self.home)
            return
        root = self.store.fork_root(self.record.id) if self.record.in_copy else None
        self.opened = worlds.copy(self.store, workspace, self.store.snapshots.load(snapshot), root)
        self.snapshot_key = snapshot
        if self.opened.missing:
            warnings.warn(
                f"Run {self.record.id} has no copy of {listing(self.opened.missing)}. run.missing says why.",
                stacklevel=4,
            )

    def require_trust(self) -> None:
        if not self.trusted:
            raise UsageError(
                f"Run {self.record.id} was stored by someone else or in another folder, and restoring its "
                f"variables can run any code. If you trust it: ak.load({self.record.id!r}, trust=True)."
            )

    @contextmanager
    def visit(self) -> Iterator[None]:
        """Take control from the user: note the world as they left it, and any action that was cut off."""
        with self.store.lease(self.record.id), tracing(self.record, self.watchers), self._holding:
            if self._stored and self.store.get(self.record.id, "head") != self.ids[-1]:
                raise UsageError(
                    f"Run {self.record.id} has gone on elsewhere. ak.load({self.record.id!r}) reopens it "
                    "as it is now, and fork() goes on from here."
                )
            remember_environment(self.record.workspace)
            self.visits += 1
            self.first_before, self.disowned = None, {}
            self.take_snapshot()
            if self._stored and (acting := self.store.get(self.record.id, "acting")):
                self.append(Step(**json.loads(acting), content=CUT_OFF, ok=False, details={"cut_off": True}))
            try:
                yield
            finally:
                if self.opened:
                    status = self.steps[-1].status if self.steps else "ready"
                    self.opened.pause(finished=status in ("done", "gave_up", "failed"))

    @property
    def snapshot(self) -> Snapshot:
        """The world when it was last looked at."""
        return self.store.snapshots.load(self.snapshot_key)

    def take_snapshot(self, *only: str) -> Snapshot:
        """Take a snapshot of the world, or of only some parts of it."""
        if self.driver.worlds.snapshots:
            seen = {**(self.snapshot if only else {}), **self.world.snapshot(*only)}
            key = self.store.snapshots.save(seen, self.snapshot_key)
            if key != self.snapshot_key:
                self.store.set(self.record.id, snapshot=key)
                self.snapshot_key = key
        return self.snapshot

    @contextmanager
    def action(self, kind: str, agent: str) -> Iterator[str | None]:
        """Mark an action as under way until the next step, which gets its changes, is stored.

        Gives the snapshot before it. From the end of the block until then, an interrupt waits.
        """
        self._holding.close()
        self.take_snapshot("file")  # the user may have saved something while a model was thinking
        acting = {"kind": kind, "agent": agent, "started": time.time()}
        self.store.set(self.record.id, acting=json.dumps(acting))
        self.first_before = self.first_before or self.snapshot_key
        try:
            yield self.snapshot_key
        finally:
            self._holding.enter_context(uninterrupted())
        self.take_snapshot()

    def changes_since(self, before: str | None) -> tuple[Change, ...]:
        found = []
        for change in changes(self.store.snapshots.load(before), self.snapshot):
            if (name := (change.what, change.name)) not in self.disowned:
                found.append(change)
            elif reason := self.disowned[name]:
                found.append(replace(change, problem=reason, kept=True))
        return tuple(found)

    def disown_all_but(self, before: str | None, own: Iterable[Name]) -> None:
        """Leave out of the coming step what else has changed since `before`: the work of other threads."""
        others = {(change.what, change.name) for change in self.changes_since(before)}.difference(own)
        self.disowned |= dict.fromkeys(others)

    def append(self, step: Step) -> Step:
        before = self.first_before or step.before
        step = replace(
            step,
            index=len(self.steps),
            before=before,
            after=self.snapshot_key,
            changes=self.changes_since(before) if before else step.changes,
            started=step.started or time.time(),
            content=well_formed(redact(step.content)),
            reason=well_formed(redact(step.reason)),
            details=redact(step.details),
            user_data=redact(step.user_data),
            outputs=tuple(map(_redact_output, step.outputs)),
        )
        with self._holding:
            with uninterrupted():
                self._add(step, self._write(step))
                self.first_before, self.disowned = None, {}
            self.emit(step)
        return step

    def emit(self, news: Step | Activity) -> None:
        with self.pauser.notifying():
            for watcher in self.watchers:
                watcher(news)
        if isinstance(news, Activity) and self._may_pause():
            self.pauser.stop()

    def _may_pause(self) -> bool:
        """Whether a pause has been asked for, and no action is under way."""
        return self.pausing and not self.store.get(self.record.id, "acting")

    def _write(self, step: Step) -> int:
        try:
            with self.store.database.transaction():
                if not self._stored:
                    self.store.add(self.record)
                step_id = self._encoder.insert(step, self.ids[-1] if self.ids else None)
                self.store.set(self.record.id, head=step_id, snapshot=step.after, acting=None)
        except BaseException:
            self._encoder.forget()
            raise
        self._stored = True
        return step_id

    def _add(self, step: Step, step_id: int) -> None:
        self.steps.append(step)
        self.ids.append(step_id)
        self.snapshot_key = step.after
        self.loop.add(step)


def _redact_output(bundle: Any) -> dict[str, Any]:
    # Base64 can look like a key by chance, and hiding part of it would ruin the picture.
    return {
        mime: data if mime in ("image/png", "image/jpeg") else redact(data) for mime, data in bundle.items()
    }
