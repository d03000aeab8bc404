"""Model calls that overlap, and whose replies become steps in a fixed order.

Only the calls run on other threads. The steps are stored by the run's own, one at a time. If the run stops
while replies still wait for their turn, a `halt` step keeps them, so that none is paid for twice.
"""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from agentkernel.core.errors import Error
from agentkernel.core.journal import Activity, Journal
from agentkernel.core.step import Call, Step
from agentkernel.engine.state import HALT, RunState
from agentkernel.models.base import Model, Request, is_reusable, prompt_tokens
from agentkernel.models.caller import Caller
from agentkernel.replay.reuse import Reuse
from agentkernel.safety.budget import Budget, Spent
from agentkernel.safety.faults import Injector

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Job:
    """The model calls for one step."""

    name: str
    """Its reply is buffered under this. It is the agent's name, or else unique in the run."""
    kind: str
    agent: str
    position: int
    """Among the steps that are asked for together, some of which may need no model."""
    ask: Callable[[Caller, Sequence[Model]], Step]
    """May run on any thread."""


@dataclass(frozen=True)
class Batch:
    """Jobs that may run at once."""

    jobs: Sequence[Job]
    concurrency: int
    describe: Callable[[int], Activity] | None = None
    """What watchers see during a wait, given how many replies are to come. By default, the next one."""


def is_serial(model: object) -> bool:
    """Whether a model takes one call at a time: the embedded one, a person, or a recording."""
    return str(getattr(model, "spec", "")).partition(":")[0] in ("local", "manual", "replay")


class _Run(Protocol):
    """What is needed of a `RunContext`."""

    journal: Journal
    state: RunState
    caller: Caller
    injector: Injector
    reuse: Reuse
    started: float

    @property
    def is_child(self) -> bool: ...

    def models(self, role: str, injector: Injector | None = None) -> list[Model]: ...


class _Cancelled(BaseException):
    """Ends a job that nobody waits for. Like an interrupt, it passes the handlers of ordinary errors."""


@dataclass
class _Task:
    """A job that has been started."""

    job: Job
    caller: Caller
    future: Future[None] | None = None
    """`None` on the run's own thread."""
    step: Step | None = None
    text: str = ""
    """The reply so far."""
    charged: int = 0
    """How many of its calls the meter has counted."""


class ParallelCalls:
    """The jobs of one run that are under way, or whose steps are not yet stored."""

    def __init__(self, run: _Run) -> None:
        self._run = run
        self._tasks: dict[str, _Task] = {}
        self._pool: _Pool | None = None
        self._handed_over: tuple[str, int] | None = None
        """The job whose step was given out last, and the index that the step will have."""

    def step(self, batch: Batch, job: Job) -> Step:
        """The step of `job`, which comes next. The rest of the batch is started with it."""
        if buffered := self._run.state.buffered.get(job.name):
            return replace(buffered, kind=job.kind, agent=job.agent)
        if self._run.is_child:
            # A child cannot store a `halt` step when its parent stops, so its calls do not overlap.
            return job.ask(self._run.caller, self._run.models(job.agent))
        self._forget_stored()
        try:
            task = self._tasks.get(job.name) or self._start(batch, job)
            if task.future:
                self._wait([task], batch)
                task.future.result()
        except (Error, _Cancelled) as error:
            raise self._failed(error, batch) from None
        assert task.step
        self._handed_over = job.name, len(self._run.journal.steps)
        return task.step

    def join(self, batch: Batch) -> None:
        """Wait for every job that has been started, so that none runs during an action."""
        self._forget_stored()
        self._wait(self._tasks.values(), batch)
        self._close_pool()

    @property
    def calls(self) -> list[Call]:
        """Those that have been made, and are in no step yet."""
        self._forget_stored()
        return [call for task in self._tasks.values() for call in task.caller.calls]

    def close(self, agent: str) -> Step | None:
        """Drop the jobs under way. Gives a `halt` step by `agent` for any calls that are not stored."""
        self._close_pool()
        self._forget_stored()
        tasks, self._tasks = self._tasks, {}
        replies: dict[str, dict[str, Any]] = {}
        calls: list[Call] = []
        for name, task in tasks.items():
            step, first = task.step, len(calls)
            calls += task.caller.calls
            if step:
                replies[name] = {"content": step.content, "ok": step.ok, "data": dict(step.details)}
                if name != step.agent:  # see `RunState._on_halt`
                    replies[name]["calls"] = [first, len(calls)]
        if not calls:
            return None
        kept = "1 reply" if len(replies) == 1 else f"{len(replies):,} replies"
        content = f"Kept {kept} for when the run goes on." if replies else "Interrupted."
        return Step(HALT, agent, content, details={"aside": True, "held": replies}, calls=tuple(calls))

    def _start(self, batch: Batch, job: Job) -> _Task:
        run = self._run
        models = run.models(job.agent)
        # A stored reply is found by its place in the run, so it can only be looked for in its turn.
        if batch.concurrency == 1 or any(map(is_serial, models)) or run.reuse.is_likely(models[0]):
            meter = self._pool.meter if self._pool else self._new_meter()
            self._prepare(job, job, meter, run.caller)()
            return self._tasks[job.name]
        pool = self._pool = self._pool or _Pool(batch.concurrency, self._new_meter())
        may_reuse = run.journal.reuse and not is_reusable(models[0]) and bool(run.reuse.earlier)
        for other in batch.jobs:
            if other.position < job.position or other.name in self._tasks or other.name in run.state.buffered:
                continue
            if not any(is_serial(m) or (may_reuse and is_reusable(m)) for m in run.models(other.agent)):
                work = self._prepare(other, job, pool.meter, replace(run.caller, reuse=None))
                pool.submit(self._tasks[other.name], work)
        return self._tasks[job.name]

    def _prepare(self, job: Job, next_job: Job, meter: "_Meter", template: Caller) -> Callable[[], None]:
        """Register a task for `job`, with a caller and faults of its own, and give the work to do."""
        run = self._run
        index = len(run.journal.steps) + job.position - next_job.position
        caller = replace(template, calls=[], before=lambda request: meter.admit(task, request))
        injector = Injector(run.injector.faults, run.injector.seed, lambda: (index, len(caller.calls)))
        task = self._tasks[job.name] = _Task(job, caller)
        models = run.models(job.agent, injector)

        def work() -> None:
            try:
                step = caller.with_keys(job.ask(caller, models))
            finally:
                meter.charge(task)
            faults = {"faults": kinds} if (kinds := injector.take()) else {}
            task.step = replace(step, details={**step.details, **faults}, calls=tuple(caller.calls))

        return work

    def _new_meter(self) -> "_Meter":
        run = self._run
        return _Meter(run.state.budget, run.state.spent.plus(self.calls, time.time() - run.started))

    def _wait(self, tasks: Iterable[_Task], batch: Batch) -> None:
        for task in tasks:
            while task.future and wait([task.future], _POLL_SECONDS).not_done:
                activity = Activity(task.job.agent, task.job.kind, task.text)
                if batch.describe:
                    activity = batch.describe(sum(each.step is None for each in self._tasks.values()))
                self._run.journal.emit(activity)  # raises if the user has paused the run

    def _failed(self, error: BaseException, batch: Batch) -> BaseException:
        """Let the calls under way end, since they will be paid for. Gives the error to report."""
        if self._pool:
            self._pool.stopped.set()
        self.join(batch)
        failed = [task for task in self._tasks.values() if task.step is None]
        for task in failed:  # the step that reports the failure takes their calls
            self._run.caller.calls += self._tasks.pop(task.job.name).caller.calls
        errors = [error, *(task.future.exception() for task in failed if task.future)]
        return next(each for each in errors if each and not isinstance(each, _Cancelled))

    def _forget_stored(self) -> None:
        """An interrupt may come between handing a step over and storing it, so a task is kept until then."""
        if self._handed_over and len(self._run.journal.steps) > self._handed_over[1]:
            self._tasks.pop(self._handed_over[0], None)
        self._handed_over = None

    def _close_pool(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = None


class _Pool:
    """Threads for tasks. After one task fails, no other begins."""

    def __init__(self, size: int, meter: "_Meter") -> None:
        self.meter = meter
        self.stopped = threading.Event()
        self._closed = threading.Event()
        self._threads = ThreadPoolExecutor(size, "agentkernel-call")

    def submit(self, task: _Task, work: Callable[[], None]) -> None:
        def on_text(agent: str, purpose: str, text: str) -> None:
            if self._closed.is_set():
                raise _Cancelled
            task.text = text

        def guarded() -> None:
            if self.stopped.is_set():
                raise _Cancelled
            try:
                work()
            except BaseException:
                self.stopped.set()
                raise

        task.caller.on_text = on_text
        task.future = self._threads.submit(guarded)

    def close(self) -> None:
        """Tasks under way end at their next piece of text. Nobody waits for that."""
        self.stopped.set()
        self._closed.set()
        self._threads.shutdown(wait=False, cancel_futures=True)


@dataclass
class _Meter:
    """Checks each request against the budget, counting the prompts that are under way as spent."""

    budget: Budget
    spent: Spent
    _since: float = field(default_factory=time.time)
    _under_way: dict[str, int] = field(default_factory=dict)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def admit(self, task: _Task, request: Request) -> None:
        size = 1 if self.budget.tokens is None else prompt_tokens(request)
        with self._lock:
            self.charge(task)  # for its earlier tries
            spent = self.spent.plus((), time.time() - self._since)
            self.budget.check(spent, size + sum(self._under_way.values()))
            self._under_way[task.job.name] = size

    def charge(self, task: _Task) -> None:
        with self._lock:
            self._under_way.pop(task.job.name, None)
            self.spent = self.spent.plus(task.caller.calls[task.charged :], 0.0)
            task.charged = len(task.caller.calls)
