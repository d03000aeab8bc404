"""The world's `kernel` part: one action in the second kernel, from copying in to copying out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from agentkernel.core.parts import StatelessPart
from agentkernel.core.processes import uninterrupted
from agentkernel.core.text import fit, one_line, shorten
from agentkernel.models.parsing import Block
from agentkernel.world.files import Files
from agentkernel.world.kernel import LocalKernel, Outcome
from agentkernel.world.kernel.bindings import bindings
from agentkernel.world.sandbox.bubblewrap import Bubblewrap
from agentkernel.world.sandbox.connection import GRACE_SECONDS, KernelConnection, KernelTimeout, Launcher
from agentkernel.world.sandbox.guard import SUFFIX, WorkspaceGuard
from agentkernel.world.sandbox.kernelspecs import Kernelspec
from agentkernel.world.sandbox.messages import RunResult, SandboxLost, VariableInfo, VariablesReport, checked
from agentkernel.world.sandbox.mirror import Mirror
from agentkernel.world.sandbox.outputs import inert
from agentkernel.world.sandbox.settings import Sandbox

COPY_SECONDS = 300
_MAX_TEXT = 30_000
_MAX_NAMED = 5
_RESTARTS = "It starts again with the variables as they were before this code."


class SandboxKernel(StatelessPart):
    """Its state is its variables, which the mirror looks after."""

    confined = True

    def __init__(self, sandbox: Sandbox, mirror: Mirror, files: Files, origin: Path, store: Path) -> None:
        self._sandbox = sandbox
        self._mirror = mirror
        self._files = files
        self._origin = origin
        self._store = store
        self._outside = LocalKernel(mirror.namespace)
        self._connection: KernelConnection | None = None
        self._mounted: set[tuple[object, ...]] = set()
        self._inside: dict[str, str] = {}
        """The digest of each variable that the running kernel has."""
        self._action = ExitStack()
        self._is_active = False

    def run(self, blocks: Sequence[Block], timeout: float, on_text: Callable[[str], None]) -> Outcome:
        self._action.close()
        self._mirror.copy_in(bindings(blocks).read)
        guard = None if self._sandbox.kernel else self._guard()
        connection = self._connect(guard)
        try:
            if guard:
                self._action.enter_context(guard.lifted())
            ran, staying = self._exchange(connection, blocks, timeout, on_text)
            notes = list(_notes(staying, guard.made() if guard else []))
        finally:
            if not self._is_active:
                self._action.close()
        text = "\n".join([shorten(ran.text, _MAX_TEXT), *notes]).strip("\n")
        return Outcome(
            text,
            ran.error and one_line(ran.error, 300),
            inert(ran.outputs),
            connection.interrupted,
            ran.unfinished,
        )

    def names(self) -> list[str]:
        copied = [name for name in self._outside.names() if name in self._mirror.shared]
        kept = [name for name in self._mirror.remote if (about := self._about(name)) and about.listed]
        return list(dict.fromkeys([*copied, *kept]))

    def holds(self, name: str) -> bool:
        about = self._about(name)
        return about.listed if about else name in self._mirror.shared and self._outside.holds(name)

    def is_table(self, name: str) -> bool:
        about = self._about(name)
        return about.is_table if about else self.holds(name) and self._outside.is_table(name)

    def columns(self, name: str) -> Sequence[str]:
        return self._outside.columns(name)

    def describe(self, names: Sequence[str], task: str, values: bool, limit: int) -> str:
        abouts = {name: about for name in names if (about := self._about(name))}
        kept = "\n".join(about.with_values if values else about.without_values for about in abouts.values())
        copied = [name for name in names if name not in abouts and self.holds(name)]
        share = limit // 4 if kept and copied else limit if kept else 0
        texts = [self._outside.describe(copied, task, values, limit - share), kept and fit(kept, share)]
        return "\n".join(filter(None, texts))

    def fingerprint(self, name: str) -> str | None:
        about = self._about(name)
        return about.fingerprint if about else self._outside.fingerprint(name) if self.holds(name) else None

    @contextmanager
    def active(self) -> Iterator[None]:
        """Delay renaming new code files until the action has checked that they were written."""
        with self._action:
            self._is_active = True
            try:
                yield
            finally:
                self._is_active = False

    def close(self) -> None:
        if self._connection:
            with uninterrupted():
                self._connection.close()
        self._connection, self._inside = None, {}

    def _about(self, name: str) -> VariableInfo | None:
        remote = self._mirror.remote.get(name)
        return remote.kept.about if remote and remote.kept else None

    def _guard(self) -> WorkspaceGuard:
        files = self._files
        return WorkspaceGuard(
            files.workspace, self._origin, self._store, files.snapshot(), self._sandbox.edit_code
        )

    def _connect(self, guard: WorkspaceGuard | None) -> KernelConnection:
        needed = guard.identities() if guard else set()
        if self._connection is None or not self._connection.is_alive() or not needed <= self._mounted:
            self.close()
            sandbox, workspace = self._sandbox, self._files.workspace
            launcher: Launcher = (
                Bubblewrap(sandbox, workspace, guard.mounts) if guard else Kernelspec(str(sandbox.kernel))
            )
            self._connection, self._mounted = KernelConnection(launcher, workspace, sandbox), needed
        return self._connection

    def _exchange(
        self,
        connection: KernelConnection,
        blocks: Sequence[Block],
        timeout: float,
        on_text: Callable[[str], None],
    ) -> tuple[RunResult, Mapping[str, str]]:
        """Copy in, run and copy out. However this ends, the sandbox is left paused or dead."""
        connection.interrupted, printed = False, ""

        def show(text: str) -> None:
            nonlocal printed
            on_text(printed := shorten(text, _MAX_TEXT))

        try:
            connection.resume()
            self._bring_up_to_date(connection)
            ran = self._run(connection, blocks, timeout, show)
            request = {"verb": "report", "known": list(self._mirror.chunks())}
            report, buffers = connection.call(request, COPY_SECONDS)
            with uninterrupted():
                connection.pause()
                staying = self._mirror.copy_out(checked(VariablesReport, report), buffers)
                self._inside = {name: remote.pickled.digest for name, remote in self._mirror.remote.items()}
            return ran, staying
        except SandboxLost as loss:
            self.close()
            error = f"The sandbox {loss}."
            return RunResult(f"{printed.rstrip()}\n{error} {_RESTARTS}", error, []), {}
        except BaseException:
            self.close()
            raise

    def _bring_up_to_date(self, connection: KernelConnection) -> None:
        wanted = {name: remote.pickled for name, remote in self._mirror.remote.items()}
        names = [name for name in wanted if wanted[name].digest != self._inside.get(name)]
        keys = sorted({key for name in names for key in wanted[name].chunks})
        if names := [*names, *(self._inside.keys() - wanted.keys())]:
            stored = self._mirror.chunks()
            request = {"verb": "restore", "variables": wanted, "names": names, "chunks": keys}
            connection.call(request, COPY_SECONDS, [self._mirror.pickles.get(stored[key]) for key in keys])

    def _run(
        self,
        connection: KernelConnection,
        blocks: Sequence[Block],
        timeout: float,
        show: Callable[[str], None],
    ) -> RunResult:
        timeout = min(timeout, 1e6)
        request = {"verb": "run", "blocks": [[b.language, b.code] for b in blocks], "timeout": timeout}
        try:
            return checked(RunResult, connection.call(request, timeout + GRACE_SECONDS, on_text=show)[0])
        except KernelTimeout:
            limit = "to end the code" if connection.interrupted else f"at its time limit of {timeout:g} s"
            raise SandboxLost(f"was stopped {limit}") from None


def _notes(staying: Mapping[str, str], renamed: Sequence[str]) -> Iterator[str]:
    names = list(staying)
    for name in names[:_MAX_NAMED]:
        yield _note(f"{name} can be used in the sandbox, but was not copied out: it {staying[name]}", 250)
    if names[_MAX_NAMED:]:
        yield _note(f"Nor were: {', '.join(names[_MAX_NAMED:])}", 300)
    if renamed:
        yield _note(f"Outside the sandbox, these are named *{SUFFIX}: {', '.join(renamed)}", 300)


def _note(text: str, characters: int) -> str:
    return one_line(f"[{text}", characters) + "]"
