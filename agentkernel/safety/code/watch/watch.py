"""Watching code as it runs, and stopping it before it does what it may not."""

import os
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any, Self, cast

from agentkernel.core.processes import uninterrupted
from agentkernel.safety.code.effects import Effect, Touch, is_opaque, path_of
from agentkernel.safety.code.judge import Judge
from agentkernel.safety.code.permit import Harm, Permit
from agentkernel.safety.code.watch import audit_patches, databases, events, hook, libraries, origins
from agentkernel.safety.code.watch.changes import FileChanges
from agentkernel.safety.code.watch.open_files import OpenFiles
from agentkernel.safety.code.watch.parents import Parents
from agentkernel.safety.code.watch.threads import Threads
from agentkernel.safety.code.watch.workers import Mailbox, WorkerFiles
from agentkernel.world.files import Files

_PROCESS_POOLS = ("multiprocessing.pool.", "concurrent.futures.process.")


class Stopped(KeyboardInterrupt):
    """An interrupt, so that `except Exception` and `ignore_errors` let it by."""


@dataclass(frozen=True)
class Rules:
    """Which of the effects that cannot be undone may go ahead."""

    permit: Permit
    fence: Callable[[Effect], object] | None = None
    """True of an effect that is stopped whatever the permit says."""
    consult: Callable[[str], bool] | None = None
    """Asked about an effect that is not covered, once the code could no longer simply be run again."""
    parents: Parents | None = None
    statement: Callable[[], str | None] = lambda: None
    """Tells which top-level statement the calling thread is in."""
    deleted: Collection[str] = ()
    """Paths that an earlier pass of this code deleted. Deleting one again succeeds."""


class Watch:
    """Stops this thread, and the threads and jobs that it starts, at an effect that `rules` do not allow.

    Once stopped, the code can have no further effect, even if it swallows the exception.
    """

    def __init__(self, judge: Judge, rules: Rules, namespace: dict[str, Any]) -> None:
        self.done: Counter[Harm] = Counter()
        self.stopped: list[Harm] = []
        """What the call that was stopped would have done."""
        self.error: str | None = None
        """Why the code was stopped, if that is nothing that a person could approve."""
        self.files = FileChanges(judge.workspace)
        self.threads = Threads(self)
        self._judge, self._rules, self._namespace = judge, rules, namespace
        self._scratch: set[Path] = set()
        self._harmless: set[str] = set()
        self._children: list[Any] = []
        self._process = os.getpid()
        self._mailbox: Mailbox | None = None
        self._forked_by_pool = False

    def __enter__(self) -> Self:
        self._owner = threading.current_thread()
        self._databases = databases.DatabaseWatch(self._namespace, hook.allowed_here, self._judge.is_held)
        with ExitStack() as stack:
            with uninterrupted():  # or a wrapper could be left on
                stack.enter_context(hook.listening(None))
                stack.callback(self._collect, open_files := OpenFiles())
                stack.enter_context(open_files)
                stack.enter_context(self._aliases())
                stack.enter_context(self._databases)
                stack.enter_context(self.threads)
                stack.enter_context(hook.listening(self))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        try:
            self.threads.settle()
        finally:
            with self._stack, uninterrupted():
                self._stack.close()
        return kind is Stopped

    @property
    def is_stopped(self) -> bool:
        return bool(self.stopped or self.error)

    def allows(self, *effects: Effect) -> bool:
        """Whether a call with these effects may go ahead. If so, they are noted as done."""
        effects = tuple(effect for effect in effects if not self._is_trivial(effect))
        if not effects or self.is_stopped:
            return not effects
        reasons = [(effect, self._judge.harm(effect)) for effect in effects]
        harms = [Harm(effect, reason, self._rules.statement()) for effect, reason in reasons if reason]
        refused = [harm for harm in harms if not self._permits(harm)]
        self._record(effects, harms, refused)
        if self._mailbox and os.getpid() != self._process:
            with hook.listening(None):
                self._mailbox.post((effects, harms, refused))
        return not refused

    def on_event(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if self._forked_by_pool and os.getpid() != self._process:
            return  # the worker may go on to serve the user, so each job brings its own watch
        if event in ("os.kill", "os.killpg") and any(child.pid == arguments[0] for child in self._children):
            return
        if note := _NOTES.get(event):
            note(self, arguments, frame)
        if event == events.OPEN_FILE and arguments[0] in self._harmless:
            return
        effects = events.EFFECTS[event](*arguments) if event in events.EFFECTS else []
        effects = [effect for effect in effects if not origins.is_housekeeping(effect, frame)]
        if self._rules.deleted and event in ("os.remove", "os.rmdir", "shutil.rmtree"):
            effects = [effect for effect in effects if not self._make_deletable(effect, event)]
        if not self.allows(*effects):
            raise self._stop()
        if event == "subprocess.Popen" and frame and "self" in frame.f_locals:
            self._children.append(frame.f_locals["self"])
        elif event == events.OPEN_FILE and effects and not self._judge.harm(effects[0]):
            self._harmless.add(arguments[0])

    def check_reads(self, paths: Sequence[str]) -> None:
        """Set `error` if one of `paths` is a later file of a fork's parent."""
        if (parents := self._rules.parents) and paths and not self.error:
            with hook.listening(None):
                self.error = next(filter(None, map(parents.stale_read, paths)), None)

    def roll_back_transactions(self) -> None:
        """After the watch has ended, roll back the transactions that the code began and left open."""
        self._databases.roll_back()

    def _permits(self, harm: Harm) -> bool:
        rules = self._rules
        if rules.fence and rules.fence(harm.effect):
            return False
        if rules.permit.covers(harm):
            return True
        with hook.listening(None):
            return bool(self.done and rules.consult and rules.consult(harm.reason))

    def _record(self, effects: Sequence[Effect], harms: list[Harm], refused: list[Harm]) -> None:
        if refused:
            self.stopped = self.stopped or refused
            return
        self.done.update(harms)
        for harm in harms:
            self._rules.permit.use(harm)
        harmful = {harm.effect for harm in harms}
        for effect in effects:
            self.files.has_unseen |= is_opaque(effect)
            if isinstance(effect, Touch) and effect.path is not None:
                self.files.add(effect, effect in harmful)

    def _stop(self) -> BaseException:
        message = self.error or f"This was stopped: it {self.stopped[0].reason}."
        thread = threading.current_thread()
        # A pool passes an ordinary error on, but waits for ever on a worker that an interrupt ended.
        if self.threads.is_worker(thread) or os.getpid() != self._process or self.threads.has_ended:
            return PermissionError(message)
        return Stopped(message) if thread is self._owner else SystemExit(message)  # which prints nothing

    def _is_trivial(self, effect: Effect) -> bool:
        if not isinstance(effect, Touch) or effect.path is None:
            return False
        return effect.is_idle() or not self._scratch.isdisjoint([effect.real, *effect.real.parents])

    def _make_deletable(self, effect: Effect, event: str) -> bool:
        """Give a repeated deletion something empty to delete, so that a loop gets past it."""
        if not (isinstance(effect, Touch) and effect.path and effect.is_idle()):
            return False
        if str(effect.real) not in self._rules.deleted or not effect.real.parent.is_dir():
            return False
        with hook.listening(None):
            effect.real.touch() if event == "os.remove" else effect.real.mkdir()
        self._scratch.add(effect.real)
        return True

    def _note_open(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if not arguments[2] & events.WRITING and not isinstance(arguments[0], int):
            self._note_read(arguments, frame)

    def _note_read(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        paths = list(filter(None, map(path_of, libraries.paths_in(arguments[0]))))
        self.files.read.update(paths)
        if self._rules.parents and not origins.is_loading_code(frame):
            self.check_reads(paths)
            if self.error:
                raise self._stop()

    def _note_command(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if parents := self._rules.parents:
            words = arguments[1] if len(arguments) > 1 else arguments[0]
            self.check_reads(list(parents.named_in(" ".join(libraries.paths_in(words)))))
            if self.error:
                raise self._stop()

    def _note_scratch(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        path = Path(os.path.realpath(os.fsdecode(arguments[0])))
        if path.parent == Path(tempfile.gettempdir()).resolve() and not path.exists():
            self._scratch.add(path)

    def _note_thread(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        self.threads.note_start(arguments[0], frame)

    def _note_job(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        pool, job = arguments
        is_local = any(kind.__name__.startswith("ThreadPool") for kind in type(pool).__mro__)
        job[0] = self.threads.watched(job[0]) if is_local else self._for_worker(job[0])

    def _note_process(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        process = arguments[0]
        if frame and not origins.is_library(frame) and process._target:
            process._target = self._for_worker(process._target)

    def _note_fork(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        self._open_mailbox()
        callers = map(origins.name_of, origins.library_frames(frame))
        self._forked_by_pool = any(name.startswith(_PROCESS_POOLS) for name in callers)

    def _note_connection(self, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if not origins.is_housekeeping(Touch("creates", None), frame):
            self._databases.opened(arguments[0])

    def _for_worker(self, function: Callable[..., Any]) -> Callable[..., Any]:
        files = WorkerFiles(self._judge.workspace, self._judge.has_snapshots)
        permit = Permit(files.workspace) if self.is_stopped else self._rules.permit
        setting = (files, replace(permit, shown=[]), self._rules.fence is not None, set(self._scratch))
        return partial(_run_in_worker, setting, self._open_mailbox(), function)

    def _open_mailbox(self) -> Mailbox | None:
        if not self._mailbox and not self.threads.has_ended:
            with hook.listening(None):
                self._mailbox = Mailbox.create()
        return self._mailbox

    @contextmanager
    def _aliases(self) -> Iterator[None]:
        """Cover `from library import writer`, in the namespace and in the user's own modules."""
        loaded = len(sys.modules)
        namespaces = [self._namespace, *origins.users_namespaces()]
        audit_patches.patches.wrap_aliases(namespaces)
        try:
            yield
        finally:
            new = list(sys.modules.values())[loaded:] if len(sys.modules) > loaded else []
            audit_patches.patches.unwrap_aliases(
                [*namespaces, *(getattr(each, "__dict__", {}) for each in new)]
            )

    def _collect(self, open_files: OpenFiles) -> None:
        for path in open_files.changed:
            self.files.add(Touch("writes to", path), is_harmful=False)
        if self._mailbox and os.getpid() == self._process:
            for message in self._mailbox.collect():
                self._record(*message)


_NOTES = {
    "open": Watch._note_open,
    "os.fork": Watch._note_fork,
    "os.system": Watch._note_command,
    "subprocess.Popen": Watch._note_command,
    "sqlite3.connect": Watch._note_read,
    "sqlite3.connect/handle": Watch._note_connection,
    "tempfile.mkstemp": Watch._note_scratch,
    "tempfile.mkdtemp": Watch._note_scratch,
    audit_patches.JOB: Watch._note_job,
    audit_patches.PROCESS: Watch._note_process,
    audit_patches.READ: Watch._note_read,
    audit_patches.THREAD: Watch._note_thread,
}
hook.EVENTS.update(events.EFFECTS, _NOTES)


def _run_in_worker(
    setting: tuple[WorkerFiles, Permit, bool, set[Path]],
    mailbox: Mailbox | None,
    function: Callable[..., Any],
    /,
    *arguments: Any,
    **keywords: Any,
) -> Any:
    files, permit, is_fenced, scratch = setting
    judge = Judge(cast(Files, files), lambda name: False, dict)
    watch = Watch(judge, Rules(permit, judge.trespass if is_fenced else None), {})
    watch._mailbox, watch._scratch, watch._process = mailbox, scratch, 0
    with watch:
        return function(*arguments, **keywords)
