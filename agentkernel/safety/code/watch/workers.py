"""Watching the jobs that code gives to other processes, which report back through a file."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkernel.world.files import rules
from agentkernel.world.files.keys import is_key_name


@dataclass(frozen=True)
class Mailbox:
    path: str

    @classmethod
    def create(cls) -> "Mailbox":
        descriptor, path = tempfile.mkstemp(prefix="agentkernel-")
        os.close(descriptor)
        return cls(path)

    def post(self, message: object) -> None:
        with suppress(OSError):  # the watch has ended
            descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
            os.write(descriptor, pickle.dumps(message))
            os.close(descriptor)

    def collect(self) -> Iterator[Any]:
        """All that was posted. The mailbox is gone afterwards."""
        with suppress(OSError, EOFError, pickle.UnpicklingError), Path(self.path).open("rb") as file:
            while True:
                yield pickle.load(file)
        Path(self.path).unlink(missing_ok=True)


@dataclass(frozen=True)
class WorkerFiles:
    """What snapshots hold, as a process without them can tell it: from a file's name and size."""

    workspace: Path
    has_snapshots: bool

    def covers(self, path: Path) -> bool:
        name = path.relative_to(self.workspace).as_posix()
        if not self.has_snapshots or self.is_off_limits(name) or any(map(is_key_name, name.split("/"))):
            return False
        if path.is_dir():
            return not path.is_symlink() and all(map(self.covers, path.iterdir()))
        return not path.exists() or (path.suffix != ".ipynb" and path.stat().st_size <= rules.MAX_FILE_BYTES)

    def is_off_limits(self, name: str) -> bool:
        return any(map(rules.is_ignored, name.split("/")))
