"""Keeping a fork from reading its parent's later files by their absolute paths."""

import filecmp
import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from agentkernel.world.files import Files


@dataclass(frozen=True)
class Parents:
    """`folders` are the workspaces of the runs that a fork comes from, the nearest first."""

    files: Files
    folders: Sequence[Path]

    def holds(self, path: Path) -> bool:
        return self._name(path) is not None

    def stale_read(self, path: str) -> str | None:
        """The error for reading `path`, if it is a parent's file that differs from the fork's own."""
        is_pattern = glob.has_magic(path) and not os.path.lexists(path)
        for found in glob.glob(path, recursive=True) if is_pattern else [path]:  # noqa: PTH207
            real = Path(os.path.realpath(found))
            if (name := self._name(real)) and self._differs(name, real):
                return (
                    f"{found} belongs to the run that this one was forked from, and differs from the fork's "
                    f"own copy. Use the relative path {name!r} instead."
                )
        return None

    def named_in(self, text: str) -> Iterator[str]:
        """The files of a parent that a command or a query spells out."""
        for folder in self.folders:
            quoted = rf"(?<=['\"]){re.escape(str(folder))}/[^'\"\n]+(?=['\"])"
            for path in re.findall(rf"{quoted}|{re.escape(str(folder))}/[^\s'\";|&<>)]+", text):
                if not Path(path).is_dir():
                    yield path

    def _name(self, real: Path) -> str | None:
        if real.is_relative_to(self.files.workspace):
            return None
        names = (
            real.relative_to(folder).as_posix() for folder in self.folders if real.is_relative_to(folder)
        )
        return next(names, None)

    def _differs(self, name: str, theirs: Path) -> bool:
        own = self.files.workspace / name
        if self.files.is_off_limits(name) or Path(os.path.realpath(own)) == theirs:
            return False
        if own.is_dir() and theirs.is_dir():
            bases = {
                path.name for folder in (own, theirs) for path in folder.iterdir() if not path.is_symlink()
            }
            return any(self._differs(f"{name}/{base}", theirs / base) for base in bases)
        if own.is_file() and theirs.is_file():
            return own.stat().st_size != theirs.stat().st_size or not _is_same(own, theirs)
        return own.exists() != theirs.exists()


def _is_same(own: Path, theirs: Path) -> bool:
    import psutil

    # Closing a file drops the process's locks on it, so one that is open for writing is not read.
    held = {file.path for file in psutil.Process().open_files() if getattr(file, "mode", "w") != "r"}
    return held.isdisjoint(map(str, (own, theirs))) and filecmp.cmp(own, theirs, shallow=False)
