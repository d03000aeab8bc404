"""A run, as its user sees it."""

import asyncio
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentkernel.core import checkout, starting
from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Activity, Journal
from agentkernel.core.pausing import Paused
from agentkernel.core.step import Status, Step
from agentkernel.core.text import counted, one_line
from agentkernel.core.views import tables

if TYPE_CHECKING:
    import pandas as pd

_HOW_TO_CONTINUE = {
    "waiting": "See run.pending, then approve(), deny(reason) or say(text).",
    "done": "say(text) gives it a follow-up, and fork(at=...) tries another way.",
    "gave_up": "extend(rounds=..., budget=...) lets it go on.",
}

_latest: "Run | None" = None


class Run:
    """An append-only list of steps, with the world that they act on. `run[3]` is step 3."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    # Going on

    def step(self, n: int = 1) -> Step:
        """Take up to `n` steps, and return the last."""
        if not hasattr(n, "__index__") or n < 1:
            raise UsageError(f"step() takes a number of steps, 1 or more, not {n!r}.")
        if self.status in _HOW_TO_CONTINUE:
            raise UsageError(f"This run's status is {self.status!r}. {_HOW_TO_CONTINUE[self.status]}")
        self._advance(n)
        return self[-1]

    def finish(self) -> "Run":
        """Step until the run ends or needs a person. A run that failed tries again."""
        if self.status not in _HOW_TO_CONTINUE:
            self._advance(float("inf"))
        return self

    async def afinish(self) -> "Run":
        """`finish` in a thread, so that the event loop goes on. Cancelling it pauses the run."""
        work = asyncio.ensure_future(asyncio.to_thread(self.finish))
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            while not work.done():  # `finish` forgets a pause that came before it began
                self.pause()
                await asyncio.wait([work], timeout=0.05)
            raise

    def pause(self) -> None:
        """From a watcher or another thread: make `step` or `finish` return early.

        An action runs to its end first. A reply that has not ended is dropped, and asked for again later.
        """
        self._journal.pausing = True
        self._journal.pauser.wake()

    def say(self, text: str) -> "Run":
        """Add a message from you. On a run that has ended, it is a follow-up task."""
        return self._add_input("say", _checked_text(text, "The message"))

    def approve(self, edit: Any = None) -> "Run":
        """Allow the action that waits, or your `edit` of it."""
        return self._add_input("approve", edit=edit)

    def deny(self, reason: str = "") -> "Run":
        """Refuse the action that waits. The team is told `reason`."""
        return self._add_input("deny", str(reason))

    def extend(self, rounds: int | None = None, budget: Any = None) -> "Run":
        """Add to the run's limits."""
        return self._add_input("extend", rounds=rounds, budget=budget)

    @contextmanager
    def watch(self, watcher: Callable[[Step | Activity], None]) -> Iterator["Run"]:
        """Within the block, call `watcher` with each new step, and with the work in progress."""
        self._journal.watchers.append(watcher)
        try:
            yield self
        finally:
            self._journal.watchers.remove(watcher)

    # Going back

    def fork(
        self,
        at: int | None = None,
        *,
        hint: str | None = None,
        replace: Any = None,
        model: Any = None,
        sampling: Any = None,
        seed: int | None = None,
        name: str | None = None,
        reuse: bool = False,
    ) -> "Run":
        """A new run that shares steps 0 to `at`, in its own copy of the world as it was then.

        `replace` swaps the content of step `at`. `name` and `reuse` are as in `Team.start`.
        """
        hint = None if hint is None else _checked_text(hint, "The hint")
        journal = starting.fork(
            self._journal,
            at,
            hint=hint,
            content=replace,
            model=model,
            sampling=sampling,
            seed=seed,
            name=name,
            reuse=reuse,
        )
        fork = set_last(run_of(journal))
        return fork.say(hint) if hint else fork

    def checkout(self, *, force: bool = False) -> "pd.DataFrame":
        """Bring this run's changes into your own variables and files. Returns what was done."""
        return checkout.checkout(self._journal, force)

    def undo(self, *, force: bool = False) -> "pd.DataFrame":
        """Take this run's changes out of your own variables and files. Returns what was done."""
        return checkout.undo(self._journal, force)

    def recover(self, *, force: bool = False) -> "pd.DataFrame":
        """Put back what the last checkout, undo, rollback or recover overwrote. Returns what was done."""
        return checkout.recover(self._journal, force)

    def close(self) -> None:
        """Release the run's browser and other processes. They start again if the run goes on."""
        if self._journal.opened:
            self._journal.opened.close()

    # Reading

    @property
    def id(self) -> str:
        return self._journal.record.id

    @property
    def name(self) -> str | None:
        return self._journal.record.name

    @property
    def parent(self) -> str | None:
        """The id of the run that this one was forked from."""
        return self._journal.record.parent

    @property
    def task(self) -> str:
        return self._journal.record.task

    @property
    def status(self) -> Status:
        return self[-1].status

    @property
    def reason(self) -> str:
        return self[-1].reason

    @property
    def answer(self) -> str | None:
        return self._journal.loop.answer

    @property
    def pending(self) -> Any:
        return self._journal.loop.pending

    @property
    def namespace(self) -> dict[str, Any]:
        return self._journal.world.namespace

    @property
    def workspace(self) -> Path:
        record = self._journal.record
        return self._journal.world.workspace if record.in_copy else Path(record.workspace)

    @property
    def missing(self) -> dict[str, str]:
        """The variables and files that could not be copied into a fork or a loaded run, and why."""
        return {name: problem for (_, name), problem in self._journal.world.missing.items()}

    @property
    def reuse(self) -> bool:
        """Whether replies from an earlier run like this one are used while they match."""
        return self._journal.reuse

    @reuse.setter
    def reuse(self, reuse: bool) -> None:
        self._journal.reuse = reuse

    @property
    def steps(self) -> "pd.DataFrame":
        return tables.steps(self._journal.steps)

    @property
    def calls(self) -> "pd.DataFrame":
        return tables.calls(self._journal.steps)

    @property
    def changes(self) -> "pd.DataFrame":
        return tables.changes(self._journal.steps)

    @property
    def task_ledger(self) -> "pd.DataFrame":
        return self.table("task_ledger")

    @property
    def progress_ledger(self) -> "pd.DataFrame":
        return self.table("progress_ledger")

    def table(self, name: str) -> "pd.DataFrame":
        """One of the driver's tables, such as the rows that it gave to `ctx.record`."""
        table = self._journal.loop.table(name)
        if table is None:
            raise UsageError(f"This kind of run has no {name}, or no row of it yet.")
        return table

    def __getitem__(self, index: int) -> Step:
        return self._journal.steps[index]

    def __iter__(self) -> Iterator[Step]:
        return iter(self._journal.steps)

    def __len__(self) -> int:
        return len(self._journal.steps)

    def __repr__(self) -> str:
        news = self.answer if self.status == "done" else self.reason or self.task
        return (
            f"<Run {self.id}, {self.status} after {counted(len(self), 'step')}: {one_line(news or '', 200)}>"
        )

    def _advance(self, most: float) -> None:
        journal = self._journal
        journal.pausing = False
        with journal.visit(), journal.pauser.advancing(), suppress(Paused):
            while most and not journal.pausing:
                self._take(journal.loop.advance())
                most = most - 1 if self.status == "ready" else 0

    def _take(self, steps: Iterator[Step]) -> None:
        try:
            for step in steps:
                self._journal.append(step)
        finally:
            if isinstance(steps, Generator):  # after an interrupt it tidies up now, while the run is held
                steps.close()

    def _add_input(self, verb: str, text: str = "", **details: Any) -> "Run":
        if verb == "say":
            self._journal.world.admit(text)
        with self._journal.visit():
            self._journal.append(self._journal.loop.on_user_input(verb, text, details))
        return self


def run_of(journal: Journal) -> Run:
    """A driver with tables of its own names a subclass of `Run` as its `run_type`."""
    run_type: type[Run] = getattr(journal.driver, "run_type", Run)
    return run_type(journal)


def set_last(run: Run) -> Run:
    global _latest
    _latest = run
    return run


def forget_last() -> None:
    global _latest
    _latest = None


def last() -> Run:
    """The run that was started or forked most recently in this process."""
    if _latest is None:
        raise UsageError(
            "No run has been started here. Start one with %%agent, or name a loaded one: --run NAME."
        )
    return _latest


def journal_of(run: Run) -> Journal:
    """The package's own way into a run."""
    if not isinstance(run, Run):
        raise UsageError(f"Expected a run, not a {type(run).__name__}. ak.load(id) opens a stored one.")
    return run._journal


def _checked_text(text: object, what: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise UsageError(f"{what} must be some text, not {text!r}.")
    return text.strip()
