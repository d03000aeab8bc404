"""What snapshots leave alone. docs/files.md states the same limits."""

from collections.abc import Collection
from pathlib import Path

from agentkernel.core.parts import NO_ROOM

MB = 1_000_000
MAX_FILE_BYTES = 50 * MB
MAX_LOG_BYTES = 4 * MAX_FILE_BYTES  # a write-ahead log holds many versions of a page
MAX_TOTAL_BYTES = 250 * MB
MAX_ENTRIES = 10_000
MAX_FOLDER_ENTRIES = 5_000
MAX_DEPTH = 16

SCRATCH_PREFIX = ".agentkernel-"
HOLDS_KEYS = "holds keys or passwords"
ENVIRONMENT = "belongs to a Python environment"
BEING_WRITTEN = "is a database that was being written"
TEMPORARY = (NO_ROOM, BEING_WRITTEN)
"""Problems that may pass while the file stays as it is."""

_IGNORED = frozenset({".agentkernel", ".git", ".ipynb_checkpoints", "__pycache__", "node_modules"})
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_ENVIRONMENT_PARTS = frozenset(
    {*_ENVIRONMENT_MARKS, "bin", "etc", "include", "lib", "lib64", "scripts", "share"}
)


def is_ignored(base: str) -> bool:
    """Whether a file or folder of this name gets no entry at all. Jupyter saves by way of `.~` files."""
    return base.lower() in _IGNORED or base.startswith((SCRATCH_PREFIX, ".~"))


def is_environment(listing: Collection[str]) -> bool:
    return any(mark in listing for mark in _ENVIRONMENT_MARKS)


def is_environment_part(base: str) -> bool:
    return base.lower() in _ENVIRONMENT_PARTS


def is_program_data(base: str) -> bool:
    """In a home folder, whether other programs keep their state under this name."""
    return base.startswith(".") or base in ("AppData", "Library", "snap")


def was_opened(notebook: Path) -> bool:
    """Jupyter makes a checkpoint of each notebook that it opens."""
    return (notebook.parent / ".ipynb_checkpoints" / f"{notebook.stem}-checkpoint.ipynb").exists()
