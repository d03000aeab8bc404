"""The worlds of isolated children, and the part of the parent's world that keeps their snapshots."""

import atexit
import os
import shutil
import tempfile
import weakref
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from agentkernel.core.parts import Entry, Manifest, Part
from agentkernel.core.store.snapshots import Snapshot
from agentkernel.core.store.store import RunRecord, Store
from agentkernel.core.world import World, Worlds
from agentkernel.world.files import Files
from agentkernel.world.worlds import copy_files

PART = "children"

_folders: dict[Path, tuple[int, "weakref.ref[TemporaryWorld]"]] = {}
"""The folder of each open world, with the process that made it and the world."""


@atexit.register
def _remove_folders(in_use_too: bool = True) -> None:
    """No finalizer does this: one may run during an action, whose watch would blame it on the action."""
    for folder, (process, world) in list(_folders.items()):
        if process == os.getpid() and (in_use_too or world() is None):
            _remove_folder(folder)


def _remove_folder(folder: Path) -> None:
    if _folders.pop(folder, None):
        shutil.rmtree(folder, ignore_errors=True)


class TemporaryWorld(World):
    """A world that can be made again from a snapshot, so its folder goes when it is closed or dropped."""

    def __init__(self, world: World, root: Path, borrowed: Mapping[str, Part]) -> None:
        super().__init__(world.namespace, world.workspace, {**world.parts, **borrowed}, world.missing)
        self._borrowed = borrowed
        self._root = root
        _remove_folders(in_use_too=False)
        _folders[root] = os.getpid(), weakref.ref(self)

    @property
    def is_open(self) -> bool:
        return self._root in _folders

    def snapshot(self, *only: str) -> Snapshot:
        """Borrowed parts are left out: they are in the parent's snapshots."""
        return super().snapshot(*(only or self._own_parts))

    def close(self) -> None:
        for part in self._own_parts.values():
            part.close()
        _remove_folder(self._root)

    @property
    def _own_parts(self) -> dict[str, Part]:
        return {name: part for name, part in self.parts.items() if name not in self._borrowed}


def open_copy(worlds: Worlds, store: Store, record: RunRecord, snapshot: Snapshot) -> TemporaryWorld:
    """A world like a fork's. It lies in the parent's folder in the store, and so is deleted with the run."""
    origin, forks = Path(record.workspace), store.fork_root(record.id)
    files, missing = copy_files(store, origin, snapshot, forks)
    folder = files.workspace
    root = forks.resolve() / folder.relative_to(forks.resolve()).parts[0]
    (root / "folder").write_text(os.path.relpath(folder, root), "utf-8")  # marks the copy as made
    world = worlds.copy(store, origin, snapshot, root)
    world.missing |= {("file", name): problem for name, problem in missing.items()}
    return TemporaryWorld(world, root, {})


def open_detached(
    worlds: Worlds, store: Store, snapshot: Snapshot, borrowed: Mapping[str, Part]
) -> TemporaryWorld:
    """A world in a temporary folder, with no tie to the user's own."""
    folder = Path(tempfile.mkdtemp(prefix="child-")).resolve()
    if files := snapshot.get("file"):
        Files(folder, store.chunks, store=store.folder).restore(files, files.keys())
    return TemporaryWorld(worlds.copy(store, folder, snapshot, None), folder, borrowed)


class ChildWorlds:
    """Has an entry for each child at work. It lists the chunks of that child's snapshot, so they are kept."""

    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self.open: dict[str, World] = {}

    @classmethod
    def of(cls, world: World) -> "ChildWorlds":
        """A world gains this part with its first child. It is never restored: steps name the snapshots."""
        if not isinstance(part := world.parts.get(PART), cls):
            world.parts = {**world.parts, PART: (part := cls())}
        return part

    def keep(self, name: str, key: str, store: Store) -> bool:
        """Returns whether the entry has changed."""
        if name in self._entries and self._entries[name].digest == key:
            return False
        self._entries[name] = Entry(key, tuple(sorted(store.snapshots.chunks_behind([key]))))
        return True

    def release(self, name: str) -> None:
        self._entries.pop(name, None)
        self.open.pop(name, None)

    def snapshot(self) -> Manifest:
        return dict(self._entries)

    def restore(self, manifest: Manifest, names: Collection[str]) -> Mapping[str, str]:
        return {}

    def active(self) -> AbstractContextManager[object]:
        return nullcontext()

    def close(self) -> None:
        while self.open:
            self.open.popitem()[1].close()
