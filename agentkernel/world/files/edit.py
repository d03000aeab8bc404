"""Changing several files so that either all change or none does."""

import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from agentkernel.core.chunks import Chunks
from agentkernel.core.errors import StoreError
from agentkernel.core.parts import Entry
from agentkernel.world.files.rules import SCRATCH_PREFIX


def apply(workspace: Path, changes: Mapping[str, Entry | None], chunks: Chunks) -> dict[str, str]:
    """Write each entry, and remove each name that has none. Returns what something else was in the way of."""
    edit = _Edit(workspace)
    wanted = {name: entry for name, entry in sorted(changes.items()) if entry}
    unwanted = sorted(changes.keys() - wanted.keys(), reverse=True)  # a folder comes after what it holds
    obstacles, staged = {}, {}
    try:
        for name, entry in wanted.items():
            if not name.endswith("/"):
                with _explained(name):
                    staged[name] = edit.stage(name, entry, chunks)
        for name in unwanted:
            with _explained(name):
                obstacles[name] = edit.remove(name)
        for name, entry in wanted.items():
            with _explained(name):
                obstacles[name] = edit.place(name, staged[name]) if name in staged else edit.make(name, entry)
    except BaseException:  # an interrupt, too, must not leave the work half done
        edit.take_back()
        raise
    finally:
        edit.clean_up()
    return {name: obstacle for name, obstacle in obstacles.items() if obstacle}


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"{name} cannot be restored: {error.strerror or error}. No file was changed. "
            "Free some space or make its folder writable, and try again."
        ) from error


class _Edit:
    """New content waits under a scratch name, and old content is kept under one until the end."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._scratch: set[Path] = set()
        self._inverses: list[Callable[[], object]] = []

    def stage(self, name: str, entry: Entry, chunks: Chunks) -> Path | None:
        """Returns None for a link on a system that will not make one."""
        path = self._scratch_in(self._deepest_folder(name))
        if "link" in entry.detail:
            try:
                path.symlink_to(entry.detail["link"])
            except OSError:
                return None
            return path
        path.touch(0o600, exist_ok=False)
        with path.open("wb") as file:
            for key in entry.chunks:
                file.write(chunks.get(key))
        path.chmod(entry.detail["mode"] & 0o777)
        return path

    def remove(self, name: str) -> str | None:
        path = self._workspace / name
        if name.endswith("/") and any(inner not in self._scratch for inner in path.iterdir()):
            return "is not empty"
        self._set_aside(path)
        return None

    def place(self, name: str, staged: Path | None) -> str | None:
        path = self._workspace / name
        if staged is None:
            return "is a link, which cannot be made here"
        if obstacle := self._make_folders(path.parent):
            return obstacle
        if _is_folder(path):
            return "is now a folder"
        if path.is_symlink() or path.exists():
            self._set_aside(path)
        self._move(staged, path)
        return None

    def make(self, name: str, entry: Entry) -> str | None:
        path = self._workspace / name
        if obstacle := self._make_folders(path):
            return obstacle
        mode = path.stat().st_mode
        path.chmod(entry.detail["mode"] & 0o777 | mode & 0o7000)
        self._inverses.append(lambda: path.chmod(mode))
        return None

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

    def _deepest_folder(self, name: str) -> Path:
        """The nearest folder above `name` that exists and is reached through no link."""
        folder = self._workspace
        for base in name.split("/")[:-1]:
            if not _is_folder(folder / base):
                break
            folder /= base
        return folder

    def _make_folders(self, path: Path) -> str | None:
        folder = self._workspace
        for base in path.relative_to(folder).parts:
            folder /= base
            if _is_folder(folder):
                continue
            if folder.is_symlink() or folder.exists():
                kind = "link" if folder.is_symlink() else "file"
                return f"needs the folder {base}, which is now a {kind}"
            folder.mkdir()
            self._inverses.append(folder.rmdir)
        return None

    def _scratch_in(self, folder: Path) -> Path:
        path = folder / f"{SCRATCH_PREFIX}{uuid.uuid4().hex}"
        self._scratch.add(path)
        return path

    def _set_aside(self, path: Path) -> None:
        self._move(path, self._scratch_in(path.parent))

    def _move(self, source: Path, target: Path) -> None:
        source.rename(target)
        self._inverses.append(lambda: target.rename(source))


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()
