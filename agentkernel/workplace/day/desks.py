"""The workers' desks, as a part of the world: each has variables and a temporary folder of its own."""

import tempfile
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from agentkernel.core.chunks import Chunks
from agentkernel.core.parts import Entry, Manifest
from agentkernel.core.snapshots import Snapshots
from agentkernel.core.store import Store
from agentkernel.core.world import World, Worlds
from agentkernel.workplace.company import part as company
from agentkernel.world.files import Files

NAME = "desk"


@dataclass
class _Open:
    world: World
    folder: tempfile.TemporaryDirectory[str]


class Desks:
    """An entry's digest is the key of a whole snapshot of that desk, from which it is opened when needed."""

    def __init__(self, chunks: Chunks) -> None:
        self._snapshots = Snapshots(chunks)
        self._entries: dict[str, Entry] = {}
        self._open: dict[str, _Open] = {}
        self._in_use: str | None = None

    def key(self, name: str) -> str | None:
        return self._entries[name].digest if name in self._entries else None

    def use(self, name: str, worlds: Worlds, store: Store) -> World:
        """The desk's own parts. Only the desk that was used last can have changed."""
        if name not in self._open:
            folder = tempfile.TemporaryDirectory(prefix="desk-", ignore_cleanup_errors=True)
            path, snapshot = Path(folder.name).resolve(), self._snapshots.load(self.key(name))
            if files := snapshot.get("file"):
                Files(path, store.chunks, store=store.folder).restore(files, files.keys())
            world = worlds.copy(store, path, snapshot, None)
            world.parts = {what: part for what, part in world.parts.items() if what != company.NAME}
            world.snapshot()  # judging an action's risk needs to know what a snapshot covers
            self._open[name] = _Open(world, folder)
        self._in_use = name
        return self._open[name].world

    def keep(self, names: Collection[str]) -> None:
        """Clear every other desk."""
        for name in {*self._open, *self._entries}.difference(names):
            self._shut(name)
            self._entries.pop(name, None)

    def snapshot(self) -> Manifest:
        if (name := self._in_use) and name in self._open:
            key = self._snapshots.save(self._open[name].world.snapshot(), None)
            if key != self.key(name):
                self._entries[name] = Entry(key, tuple(sorted(self._snapshots.chunks_behind([key]))))
        return dict(self._entries)

    def restore(self, manifest: Manifest, names: Collection[str]) -> Mapping[str, str]:
        self.keep(self._entries.keys() - set(names))
        self._entries |= {name: manifest[name] for name in names if name in manifest}
        return {}

    def active(self) -> AbstractContextManager[object]:
        return nullcontext()

    def close(self) -> None:
        for name in list(self._open):
            self._shut(name)

    def _shut(self, name: str) -> None:
        if desk := self._open.pop(name, None):
            desk.world.close()
            desk.folder.cleanup()
