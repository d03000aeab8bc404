"""Room for a private copy of a database."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_IN_MEMORY = Path("/dev/shm")
_SPARE_BYTES = 1 << 24


@contextmanager
def scratch_folder(size: int = 0) -> Iterator[Path]:
    """A temporary folder for about `size` bytes. On a full disk it is in memory, if the system allows."""
    is_full = shutil.disk_usage(tempfile.gettempdir()).free < 2 * size + _SPARE_BYTES
    parent = _IN_MEMORY if is_full and _IN_MEMORY.is_dir() else None
    with tempfile.TemporaryDirectory(prefix=".agentkernel-", dir=parent) as folder:
        yield Path(folder)
