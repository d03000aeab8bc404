"""Assembling a world from its parts, for the user's own run, a loaded run or a fork."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkernel.core.parts import Part
from agentkernel.core.store.chunks import Chunks
from agentkernel.core.store.database import explained
from agentkernel.core.store.snapshots import Snapshot
from agentkernel.core.store.store import Store
from agentkernel.core.world import World
from agentkernel.world.files import Files, fork_folder
from agentkernel.world.files.scan import size_of
from agentkernel.world.kernel import LocalKernel
from agentkernel.world.kernel.notebook import current_shell
from agentkernel.world.variables import Variables, new_namespace
from agentkernel.world.variables.relocation import Relocation


@dataclass(frozen=True)
class KernelWorlds:
    """Worlds of variables and files in this process."""

    snapshots: bool
    only: Collection[str] | None
    more_parts: Callable[[Chunks, Path], Mapping[str, Part]]

    def live(self, store: Store, workspace: Path, namespace: dict[str, Any] | None) -> World:
        if namespace is None:
            namespace = shell.user_ns if (shell := current_shell()) else new_namespace()
        namespace.setdefault("__name__", "__main__")  # classes take their module's name from it
        files = Files(workspace, store.chunks, store=store.folder)
        return self._world(store, namespace, files, workspace, isolated=False)

    def copy(self, store: Store, workspace: Path, snapshot: Snapshot, root: Path | None) -> World:
        missing: Mapping[str, str] = {}
        if root is None:
            files = Files(workspace, store.chunks, store=store.folder)
        else:
            files, missing = _fork_files(store, workspace, snapshot, root)
        world = self._world(store, new_namespace(), files, workspace, isolated=True)
        with files.active():  # a variable's class may come from a module in the folder
            names = [(what, name) for what in snapshot.keys() - {"file"} for name in snapshot[what]]
            world.missing = world.restore(snapshot, names)
        world.missing |= {("file", name): problem for name, problem in missing.items()}
        return world

    def terminal(
        self, store: Store, namespace: dict[str, Any], files: Files, origin: Path, isolated: bool
    ) -> dict[str, Part]:
        """The parts that hold variables and run code. `origin` is the user's folder, even for a fork."""
        variables = Variables(
            namespace,
            store.chunks,
            only=self.only,
            isolated=isolated,
            workspace=files.workspace,
            relocation=Relocation(origin, store.folder, files.workspace),
        )
        return {"variable": variables, "kernel": LocalKernel(namespace)}

    def _world(
        self, store: Store, namespace: dict[str, Any], files: Files, origin: Path, *, isolated: bool
    ) -> World:
        parts: dict[str, Part] = {
            # Variables first: a key that one holds is then known when the files are read.
            **self.terminal(store, namespace, files, origin, isolated),
            "file": files,
            **self.more_parts(store.chunks, files.workspace),
        }
        return World(namespace, files.workspace, parts, {})


def copy_files(store: Store, origin: Path, snapshot: Snapshot, root: Path) -> tuple[Files, Mapping[str, str]]:
    """A new folder under `root` with the snapshot's files, and those that could not be copied."""
    manifest = snapshot.get("file", {})
    if not store.chunks.has_room(sum(map(size_of, manifest.values()))):
        raise store.database.space.full()
    files = Files(fork_folder(root, origin), store.chunks, store=store.folder, isolated=True)
    files.restore(manifest, manifest.keys())
    return files, files.link_uncovered(origin, manifest)


def _fork_files(
    store: Store, origin: Path, snapshot: Snapshot, root: Path
) -> tuple[Files, Mapping[str, str]]:
    # The note is written last, so a copy that was cut off is made again.
    note = root / "folder"
    if note.is_file() and (folder := (root / note.read_text("utf-8")).resolve()).is_dir():  # noqa: SIM102
        if folder.is_relative_to(root):
            return Files(folder, store.chunks, store=store.folder, isolated=True), {}
    files, missing = copy_files(store, origin, snapshot, root)
    with explained(store.folder):
        note.write_text(os.path.relpath(files.workspace, root), "utf-8")
    return files, missing
