"""The `.git` folders of the company's clones, as a part of the world.

File snapshots leave `.git` alone, and a fork gets a link to its parent's. A commit in the fork would then
land in the parent, so the fork is given the folder as it was at its step.
"""

import json
import os
import re
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from agentkernel.core.parts import Entry, Manifest
from agentkernel.core.store.chunks import Chunks, digest
from agentkernel.core.store.database import explained
from agentkernel.workplace.company.checks import MAX_BYTES
from agentkernel.workplace.company.records import HOST
from agentkernel.world.files import names, rules
from agentkernel.world.files.keys import holds_key

_DEPTH = 2
_MAX_LISTED = 200
_MAX_FILES = 5_000
_CONFIG_BYTES = 20_000
_REMOTE = re.compile(rf"(?i)[/@]{re.escape(HOST)}[/:]".encode())


class Clones:
    def __init__(self, chunks: Chunks, workspace: Path) -> None:
        self._chunks = chunks
        self._workspace = workspace
        self._stored: dict[tuple[Path, int, int, int], str] = {}

    def snapshot(self) -> Manifest:
        manifest = {}
        for git in _find(self._workspace, _DEPTH):
            with suppress(OSError):  # git may be at work in the background
                manifest[git.relative_to(self._workspace).as_posix()] = self._entry(git)
        return manifest

    def restore(self, manifest: Manifest, wanted: Collection[str]) -> Mapping[str, str]:
        """Restore `.git` folders, but only in a fork's folder and never over a real one."""
        problems = {}
        for name in manifest.keys() & set(wanted):
            entry, git = manifest[name], self._workspace / name
            if entry.problem:
                problems[name] = entry.problem
            elif entry.detail["workspace"] != str(self._workspace) and self._is_vacant(git):
                files = {path: self._chunks.get(key) for path, key in entry.detail["files"].items()}
                with explained(self._workspace):
                    git.unlink(missing_ok=True)
                    for folder in ("objects", "refs"):
                        (git / folder).mkdir(parents=True)
                    for path, data in files.items():
                        names.check(path)
                        (git / path).parent.mkdir(parents=True, exist_ok=True)
                        (git / path).write_bytes(data)
        return problems

    def active(self) -> AbstractContextManager[object]:
        return nullcontext()

    def close(self) -> None:
        self._stored.clear()

    def _is_vacant(self, git: Path) -> bool:
        folder = git.parent
        is_ours = folder.is_dir() and folder.resolve() == folder and folder.is_relative_to(self._workspace)
        return is_ours and git.name == ".git" and (git.is_symlink() or not git.exists())

    def _entry(self, git: Path) -> Entry:
        if holds_key((git / "config").read_bytes()):
            return Entry("key", problem=f"{rules.HOLDS_KEYS}, and is shared with the fork's parent")
        files, size = dict[str, str](), 0
        for folder, inner, bases in os.walk(git):
            inner[:] = [name for name in inner if name != "hooks"]
            for path in (Path(folder, base) for base in bases):
                if not stat.S_ISREG((facts := path.lstat()).st_mode):
                    continue
                if (size := size + facts.st_size) > MAX_BYTES or len(files) >= _MAX_FILES:
                    return Entry(
                        "large", problem="is too large to copy, and is shared with the fork's parent"
                    )
                mark = path, facts.st_ino, facts.st_size, facts.st_mtime_ns
                # A small file, such as a ref, can change again within one tick of the clock.
                if mark not in self._stored or "objects" not in path.relative_to(git).parts:
                    self._stored[mark] = self._chunks.put(path.read_bytes(), essential=True)
                files[path.relative_to(git).as_posix()] = self._stored[mark]
        key = digest(json.dumps(files, sort_keys=True).encode())
        return Entry(key, tuple(sorted(files.values())), {"files": files, "workspace": str(self._workspace)})


def _find(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(OSError):
        for base in names.list_folder(folder, _MAX_LISTED):
            path = folder / base
            if base == ".git" and not path.is_symlink() and _is_companys(path / "config"):
                yield path
            elif depth and not rules.is_ignored(base) and path.is_dir() and not path.is_symlink():
                yield from _find(path, depth - 1)


def _is_companys(config: Path) -> bool:
    if config.is_symlink() or not config.is_file():
        return False
    with config.open("rb") as file:
        return _REMOTE.search(file.read(_CONFIG_BYTES)) is not None
