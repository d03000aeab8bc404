"""Changing several files so that either all change or none does.

A file that exists is written in place, so that whoever has it open goes on using it.
"""

import os
import shutil
import stat
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from agentkernel.core.errors import StoreError
from agentkernel.core.parts import Entry, Manifest
from agentkernel.core.store.chunks import Chunks
from agentkernel.world.databases import Unavailable, sqlite
from agentkernel.world.files import databases, handles
from agentkernel.world.files.rules import MAX_FILE_BYTES, SCRATCH_PREFIX

_Changes = Mapping[str, Entry | None]
_BLOCK_BYTES = 4096


def apply(workspace: Path, changes: _Changes, chunks: Chunks, manifest: Manifest) -> dict[str, str]:
    """Write each entry, and remove each name that has none. Returns what had to stay as it is, and why.

    `manifest` is the snapshot that the entries are from.
    """
    contents = _Contents(workspace, changes, manifest, chunks)
    # Every chunk is read here, so that a corrupt one shows before anything is touched.
    sizes = {name: len(contents.read(entry)) for name, entry in contents.changes.items() if entry}
    obstacles = dict(contents.obstacles)
    for batch in _batches(workspace, contents.changes, sizes):
        obstacles |= _apply(_Edit(workspace), batch, contents)
    return obstacles


def _apply(edit: "_Edit", changes: _Changes, contents: "_Contents") -> dict[str, str]:
    wanted = {name: entry for name, entry in sorted(changes.items()) if entry}
    unwanted = sorted(changes.keys() - wanted.keys(), reverse=True)  # a folder comes after what it holds
    obstacles: dict[str, str] = {}

    @contextmanager
    def attempt(name: str) -> Iterator[None]:
        try:
            yield
        except Unavailable as obstacle:
            obstacles[name] = str(obstacle)
        except OSError as error:
            raise StoreError(
                f"{name} cannot be restored: {error.strerror or error}. No file was changed. "
                "Free some space or make its folder writable, and try again."
            ) from error

    try:
        for name, entry in wanted.items():
            if _is_file(name, entry):
                with attempt(name):
                    edit.move_back(name, changes)
        for name in unwanted:
            with attempt(name):
                edit.remove(name)
        for name, entry in wanted.items():
            with attempt(name):
                if _is_file(name, entry):
                    edit.write(name, contents.of(name, entry), entry.detail["mode"] & 0o777)
                elif name.endswith("/"):
                    edit.make(name, entry)
                else:
                    edit.link(name, entry.detail["link"])
    except BaseException:  # an interrupt, too, must not leave the work half done
        edit.take_back()
        raise
    else:
        edit.finish()
    finally:
        edit.clean_up()
    return obstacles


def _batches(workspace: Path, changes: _Changes, sizes: Mapping[str, int]) -> list[_Changes]:
    """All changes at once, unless only those that free space can make room for the others."""
    growth = {}
    for name in changes:
        size = sizes.get(name, 0)
        with suppress(OSError):
            size -= 0 if name.endswith("/") else (workspace / name).lstat().st_size
        growth[name] = size + _BLOCK_BYTES if size > 0 else size
    free = shutil.disk_usage(workspace).free
    if not sum(growth.values()) <= free < sum(size for size in growth.values() if size > 0):
        return [changes]
    first = {name: entry for name, entry in changes.items() if entry is None or growth[name] < 0}
    return [first, {name: entry for name, entry in changes.items() if name not in first}]


class _Contents:
    """The bytes to write. A database's sidecars, which older snapshots list, are folded into it."""

    def __init__(self, workspace: Path, changes: _Changes, manifest: Manifest, chunks: Chunks) -> None:
        self._chunks = chunks
        self._known = {**manifest, **changes}
        self.changes = dict(changes)
        self.obstacles: dict[str, str] = {}
        for name in changes:
            if not (split := databases.split_sidecar(name)):
                continue
            main, engine = split[0], databases.SIDECARS[split[1]]
            entry = self._known.get(main)
            if entry and entry.chunks and databases.engine_of(chunks.get(entry.chunks[0])) == engine:
                self.changes[main] = entry
                del self.changes[name]
            elif databases.engine_at(workspace / main) == engine:
                del self.changes[name]
                if main not in changes:
                    self.obstacles[name] = f"is a part of the database {main}"

    def of(self, name: str, entry: Entry) -> bytes:
        data = self.read(entry)
        engine = databases.engine_of(data)
        logs = {
            suffix: self.read(log)
            for suffix in databases.LOGS
            if databases.SIDECARS[suffix] == engine and (log := self._known.get(name + suffix))
        }
        return databases.recovered(data, logs, engine).image if engine and logs else data

    def read(self, entry: Entry) -> bytes:
        return b"".join(map(self._chunks.get, entry.chunks))


class _Edit:
    """Old content is kept until the end: under a scratch name, or in memory if it was written over.

    A method raises `Unavailable` if something is in its way.
    """

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._displaced = handles.displaced()
        self._open = handles.open_files()
        self._scratch: set[Path] = set()
        self._inverses: list[Callable[[], object]] = []
        self._last_steps: list[Callable[[], object]] = []
        """What cannot be taken back, and needs no space."""

    def move_back(self, name: str, changes: Iterable[str]) -> None:
        """If the file that was open at `name` now has another of the names that change, return it."""
        path = self._workspace / name
        if not (descriptors := self._displaced.get(path)) or _is_folder(path):
            return
        for source in map(self._workspace.joinpath, changes):
            if os.path.lexists(source) and os.path.samestat(source.lstat(), os.fstat(descriptors[0])):
                self._make_folders(path.parent)
                self._clear(path)
                self._move(source, path)
                del self._displaced[path]
                return

    def remove(self, name: str) -> None:
        path = self._workspace / name
        if not os.path.lexists(path):
            return
        if name.endswith("/") and any(inner not in self._scratch for inner in path.iterdir()):
            raise Unavailable("is not empty")
        if not path.is_symlink() and (engine := databases.engine_at(path)):
            connections: list[Any] = databases.release(path, engine)
            self._last_steps += [connection.close for connection in connections]
        self._clear(path)

    def write(self, name: str, data: bytes, mode: int) -> None:
        path = self._vacancy(name)
        orphans = [each for each in self._displaced.get(path, ()) if not os.fstat(each).st_nlink]
        engine = databases.engine_of(data)
        if orphans and engine == "duckdb":
            self._revive_duckdb(path, orphans, mode)
        elif orphans and (engine or not data) and (connections := sqlite.connections_to(path)):
            for connection in connections:
                sqlite.end_teams_transaction(connection)
            self._create(path, data, mode)
            self._last_steps += [partial(sqlite.reopen, connection, path) for connection in connections]
            return
        elif orphans and not engine:
            self._last_steps += [partial(_adopt, descriptor, path) for descriptor in orphans]
        if not self._write_in_place(path, data, mode):
            self._create(path, data, mode)

    def link(self, name: str, target: str) -> None:
        path = self._vacancy(name)
        staged = self._scratch_in(path.parent)
        try:
            staged.symlink_to(target)
        except OSError as error:
            raise Unavailable("is a link, which cannot be made here") from error
        self._inverses.append(staged.unlink)
        self._clear(path)
        self._move(staged, path)

    def make(self, name: str, entry: Entry) -> None:
        path = self._workspace / name
        self._make_folders(path)
        self._set_mode(path, entry.detail["mode"] & 0o777 | path.stat().st_mode & 0o7000)

    def finish(self) -> None:
        for step in self._last_steps:
            step()

    def take_back(self) -> None:
        # Should this fail too, the old content stays on disk under its scratch name.
        scratch, self._scratch = self._scratch, set()
        for inverse in reversed(self._inverses):
            inverse()
        self._scratch = scratch

    def clean_up(self) -> None:
        for path in self._scratch:
            with suppress(OSError):
                if _is_folder(path):
                    shutil.rmtree(path)
                else:
                    path.unlink()

    def _write_in_place(self, path: Path, data: bytes, mode: int) -> bool:
        if path.is_symlink() or not path.is_file():
            return False
        status = path.stat()
        descriptors = self._open.get(handles.identity(status), [])
        if status.st_nlink > 1 and not descriptors:
            return False  # the file's other names must keep their content
        engine = databases.engine_at(path)
        if engine and databases.is_in_use(path):
            before = databases.read(path, engine).image if status.st_size <= MAX_FILE_BYTES else None
            databases.replace(path, engine, data)
            if before is not None:
                self._inverses.append(partial(databases.replace, path, engine, before))
            self._set_mode(path, mode)
            return True
        if handles.is_locked_elsewhere(path):
            raise Unavailable(databases.LOCKED)
        try:
            self._set_mode(path, status.st_mode & 0o7777 | 0o600)
            with handles.opened(path, write=True):
                old = handles.read_bytes(path, len(data))
        except OSError:  # it is another user's, or a running program
            return False
        self._clear_sidecars(path, engine or databases.engine_of(data))
        self._inverses.append(partial(_overwrite, path, old, status.st_size))
        _overwrite(path, data, max(len(data), status.st_size))
        self._last_steps.append(partial(_overwrite, path, b"", len(data)))
        self._last_steps.append(partial(self._set_mode, path, mode))
        if not engine:
            self._last_steps += [partial(handles.follow_end, each, status.st_size) for each in descriptors]
        return True

    def _revive_duckdb(self, path: Path, descriptors: list[int], mode: int) -> None:
        """DuckDB goes on using a deleted file, so give that very content its name again, and its lock."""
        log = Path(f"{path}.wal")
        lost = [each for each in self._displaced.get(log, ()) if not os.fstat(each).st_nlink]
        for target, held in ((path, descriptors), (log, lost)):
            if held:
                staged = self._stage(target, handles.read_descriptor(held[0]), mode)
                if os.path.lexists(target):
                    self._set_aside(target)
                self._move(staged, target)
                for descriptor in held:
                    handles.redirect(descriptor, target)
        with suppress(OSError):  # it was opened for reading
            os.lseek(descriptors[0], 0, os.SEEK_SET)
            os.lockf(descriptors[0], os.F_TLOCK, 0)

    def _create(self, path: Path, data: bytes, mode: int) -> None:
        staged = self._stage(path, data, mode)
        self._clear(path)
        self._clear_sidecars(path, databases.engine_of(data))
        self._move(staged, path)

    def _stage(self, path: Path, data: bytes, mode: int) -> Path:
        staged = self._scratch_in(path.parent)
        staged.touch(0o600, exist_ok=False)
        self._inverses.append(staged.unlink)
        staged.write_bytes(data)
        staged.chmod(mode)
        return staged

    def _vacancy(self, name: str) -> Path:
        """The path for a file or a link, with its folders made."""
        path = self._workspace / name
        self._make_folders(path.parent)
        if _is_folder(path):
            raise Unavailable("is now a folder")
        return path

    def _make_folders(self, path: Path) -> None:
        folder = self._workspace
        for base in path.relative_to(folder).parts:
            folder /= base
            if _is_folder(folder):
                continue
            if folder.is_symlink() or folder.exists():
                kind = "link" if folder.is_symlink() else "file"
                raise Unavailable(f"needs the folder {base}, which is now a {kind}")
            folder.mkdir()
            self._inverses.append(folder.rmdir)

    def _set_mode(self, path: Path, mode: int) -> None:
        if (old := stat.S_IMODE(path.stat().st_mode)) != mode:
            path.chmod(mode)
            self._inverses.append(lambda: path.chmod(old))

    def _clear(self, path: Path) -> None:
        """Set aside whatever is at `path`, and a database's sidecars with it."""
        if os.path.lexists(path):
            self._clear_sidecars(path, None if path.is_symlink() else databases.engine_at(path))
            self._set_aside(path)

    def _clear_sidecars(self, path: Path, engine: databases.Engine | None) -> None:
        for sidecar in databases.sidecars(path, engine) if engine else ():
            self._set_aside(sidecar)

    def _scratch_in(self, folder: Path) -> Path:
        path = folder / f"{SCRATCH_PREFIX}{uuid.uuid4().hex}"
        self._scratch.add(path)
        return path

    def _set_aside(self, path: Path) -> None:
        self._move(path, self._scratch_in(path.parent))

    def _move(self, source: Path, target: Path) -> None:
        source.rename(target)
        self._inverses.append(lambda: target.rename(source))


def _overwrite(path: Path, data: bytes, size: int) -> None:
    """Write `data` at the start of a file, and give it `size`. It is never emptied, as it may be mapped."""
    with handles.opened(path, write=True) as file:
        rest = memoryview(data)
        while rest:
            rest = rest[file.write(rest) :]
        file.truncate(size)


def _adopt(descriptor: int, path: Path) -> None:
    """Attach the handle of a deleted file to the one that is restored in its place."""
    size = os.fstat(descriptor).st_size
    with suppress(OSError):  # the restored file does not allow what the handle did
        handles.redirect(descriptor, path)
        handles.follow_end(descriptor, size)


def _is_file(name: str, entry: Entry) -> bool:
    return not name.endswith("/") and "link" not in entry.detail


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()
