"""The world's `variable` part: the run's own namespace, and the sandbox's variables in step with it.

It never talks to the kernel. `remote` says what the kernel ought to have, and the next action makes it so.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from types import FunctionType
from typing import Any, cast
from weakref import WeakKeyDictionary

from agentkernel.core.errors import UsageError
from agentkernel.core.parts import Manifest
from agentkernel.core.store.chunks import Buffer, Chunks
from agentkernel.core.store.snapshots import differs, digest_of, is_hidden
from agentkernel.core.store.store import Store
from agentkernel.world.kernel.names import is_imported, users_names
from agentkernel.world.kernel.values import mentions
from agentkernel.world.sandbox import codec
from agentkernel.world.sandbox.messages import (
    ChangedVariable,
    MemoryChunks,
    Pickled,
    SandboxLost,
    VariablesReport,
)
from agentkernel.world.sandbox.remote_variable import NotCopied, RemoteVariable, join, split
from agentkernel.world.sandbox.stored_pickles import StoredPickles
from agentkernel.world.variables import Variables
from agentkernel.world.variables.left_out import is_skipped

# Shared by the runs in a process: each cell's team tends to call its result `result`.
_copied_out: WeakKeyDictionary[Store, set[tuple[str, str]]] = WeakKeyDictionary()


class Mirror:
    def __init__(self, namespace: dict[str, Any], store: Store, named: Sequence[str], isolated: bool) -> None:
        self.namespace = namespace
        self.pickles = StoredPickles(store)
        self.latest: Manifest = {}
        self.remote: dict[str, RemoteVariable] = {}
        self.shared: set[str] = set()
        """The variables outside that the sandbox may read and replace."""
        self._named = named
        self._texts: list[str] = []
        self._variables = Variables(namespace, store.chunks, isolated=isolated)
        self._outside: Manifest = {}
        self._written: set[str] = set()
        """What we have changed outside since the last snapshot, as opposed to the user."""
        self._results = _copied_out.setdefault(store, set())
        self._isolated = self._in_use = isolated

    def admit(self, text: str) -> None:
        missing = [name for name in self._named if name not in self.namespace]
        if missing and not self._texts and not self._isolated:
            raise UsageError(f"The sandbox is to get {', '.join(missing)}, but there is no such variable.")
        self._texts.append(text)

    def snapshot(self) -> Manifest:
        before, self._outside = self._outside, self._variables.snapshot()
        for name in self.remote.keys() - self._written:
            if digest_of(before.get(name)) != digest_of(self._outside.get(name)) and not _is_state(name):
                del self.remote[name]  # the user has edited it
        for name in self._written & self.shared & self._outside.keys():
            if name in self.remote and not self.remote[name].kept:
                self._results.add((name, self._outside[name].digest))
        self._written = set()
        said = "\n".join(self._texts)
        mentioned = (name for name in users_names(self.namespace) if mentions(said, name))
        for name in {*self._named, *mentioned} - self.shared:
            if name in self._outside:
                self.shared.add(name)
                self.remote.pop(name, None)
        self.shared &= self._outside.keys()
        placeholder = cache(self.pickles.placeholder)
        self.latest = dict(self._outside) | {
            name: join(self._outside.get(name), self.remote.get(name), name in self.shared, placeholder)
            for name in [*self.remote, *self.shared]
        }
        return self.latest

    def restore(self, manifest: Manifest, names: Collection[str]) -> Mapping[str, str]:
        parts = {name: split(manifest.get(name)) for name in {*manifest, *names}}
        outside = {name: entry for name in manifest if (entry := parts[name][0])}
        differing = [n for n in names if differs(n, outside, self._outside)]
        problems = dict(self._variables.restore(outside, differing))
        self._outside = self._variables.snapshot()
        for name in names:
            _, remote, shared = parts[name]
            self.shared.discard(name)
            if shared:
                self.shared.add(name)
            self.remote.pop(name, None)
            if remote and (remote.kept or name not in problems):
                self.remote[name] = remote
            if remote and remote.kept and not self._in_use:  # a checkout, with no sandbox behind it
                problems[name] = f"stays in the sandbox: it {remote.kept.why}"
            elif remote and remote.pickled.problem:
                problems[name] = remote.pickled.problem
        # Variables that shared an object in the sandbox come back from the same pickle.
        pickles = {tuple(self.remote[name].stored) for name in names if name in self.remote} - {()}
        for name, (_, remote, _) in parts.items():
            now = self.remote.get(name)
            if (
                remote
                and now
                and tuple(remote.stored) in pickles
                and remote.pickled.digest == now.pickled.digest
            ):
                self.remote[name] = remote
        return problems

    @contextmanager
    def active(self) -> Iterator[None]:
        self._in_use = True
        names = set(self.namespace)
        try:
            with self._variables.active():
                yield
        finally:
            self.shared.update(self.namespace.keys() - names)  # such as a table that the FileSurfer loaded

    def close(self) -> None:
        self._variables.close()

    def copy_in(self, read: Collection[str]) -> None:
        """Bring `remote` up to date with what is shared, and with the user's imports that the code reads."""
        names = self.shared - self.remote.keys()
        imports = {
            name for name in self._outside if is_imported(name, self.namespace.get(name))
        } - self.remote.keys()
        has_code = any(issubclass(type(self.namespace.get(name)), FunctionType | type) for name in names)
        names |= imports if has_code else imports.intersection(read)
        if not names:
            return
        # Pickled apart from the rest, so that no variable comes along for sharing an object with these.
        chunks = MemoryChunks()
        manifest = Variables(self.namespace, cast(Chunks, chunks), only=names).snapshot()
        stored = cache(lambda key: self.pickles.put(chunks.data[key]))
        for name in names & manifest.keys():
            self.remote[name] = RemoteVariable(
                Pickled.of(manifest[name]), list(map(stored, manifest[name].chunks))
            )

    def chunks(self) -> dict[str, str]:
        """The key in `pickles` of each chunk that the sandbox need not send again."""
        pairs = (zip(remote.pickled.chunks, remote.stored, strict=True) for remote in self.remote.values())
        return {inner: stored for pair in pairs for inner, stored in pair}

    def copy_out(self, report: VariablesReport, buffers: Sequence[Buffer]) -> dict[str, str]:
        """Take in the sandbox's variables. Returns those that have to stay there, with the reason."""
        stored = self.chunks() | dict(zip(report.new_chunks, map(self.pickles.put, buffers), strict=False))
        if any(key not in stored for pickled in report.variables.values() for key in pickled.chunks):
            raise SandboxLost("sent a malformed reply")
        old, self.remote = self.remote, {}
        for name in (old.keys() - report.variables.keys()) & self.shared:
            if not self._refusal(name):
                self.namespace.pop(name, None)
                self._written.add(name)
        staying = {}
        for name, pickled in report.variables.items():
            if change := report.changed.get(name):
                why = self._take(name, pickled, change, buffers)
                kept = NotCopied(why, pickled.digest, change.about) if why else None
                if why and change.about.listed:
                    staying[name] = why
            elif name in old:
                kept = old[name].kept
            else:
                continue
            self.remote[name] = RemoteVariable(pickled, [stored[key] for key in pickled.chunks], kept)
        return staying

    def _take(
        self, name: str, pickled: Pickled, change: ChangedVariable, buffers: Sequence[Buffer]
    ) -> str | None:
        """Give the namespace a copy, or say why not."""
        if pickled.digest == digest_of(self._outside.get(name)) and not _is_state(name):
            return None
        if why := change.not_plain or self._refusal(name):
            return why
        try:
            self.namespace[name] = codec.decode(buffers[slice(*change.buffers)])
        except codec.CodecError as refusal:
            return str(refusal)
        self.shared.add(name)
        self._written.add(name)
        return None

    def _refusal(self, name: str) -> str | None:
        entry = self._outside.get(name)
        if not name.isidentifier() or name.startswith("_") or is_skipped(name, self.namespace.get(name)):
            return "has a name that is private or in use by the notebook"
        if entry and entry.problem:
            return f"would replace a variable of the user's that {entry.problem}"
        if entry and name not in self.shared and (name, entry.digest) not in self._results:
            return "would replace a variable of the user's that the task does not name"
        return None


def _is_state(name: str) -> bool:
    """Whether a name is a random generator's state, of which each side has its own."""
    return is_hidden("variable", name)
