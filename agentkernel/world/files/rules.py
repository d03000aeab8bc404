"""What snapshots leave alone. docs/files.md states the same limits."""

import re
from collections.abc import Collection
from pathlib import Path

from agentkernel.core.secrets import known_keys, shaped_keys

MB = 1_000_000
MAX_FILE_BYTES = 50 * MB
MAX_TOTAL_BYTES = 250 * MB
MAX_ENTRIES = 10_000
MAX_FOLDER_ENTRIES = 5_000
MAX_DEPTH = 16

SCRATCH_PREFIX = ".agentkernel-"
HOLDS_KEYS = "holds keys or passwords"
ENVIRONMENT = "belongs to a Python environment"

_IGNORED = frozenset({".agentkernel", ".git", ".ipynb_checkpoints", "__pycache__", "node_modules"})
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_ENVIRONMENT_PARTS = frozenset(
    {*_ENVIRONMENT_MARKS, "bin", "etc", "include", "lib", "lib64", "scripts", "share"}
)
_KEY_NAME = re.compile(
    r"\.env(rc|\.(?!example$|sample$|template$).+)?|.+\.(env|p12|pfx|ppk)|id_(rsa|dsa|ecdsa|ed25519)"
    r"|[._]netrc|\.(pgpass|pypirc|npmrc|git-credentials|ssh|aws|azure|gnupg|kube|docker)"
    r"|(credentials|kaggle)\.json|secrets\.(toml|json|ya?ml)",
    re.IGNORECASE,
)
_SETTINGS_BYTES = 64_000  # in a larger file, something is shaped like a key by chance
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----")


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


def is_key_name(base: str) -> bool:
    return _KEY_NAME.fullmatch(base) is not None


def holds_key(data: bytes) -> bool:
    known = (key.encode(errors="replace") for key in known_keys())
    is_settings = len(data) < _SETTINGS_BYTES and bool(shaped_keys(data.decode(errors="replace")))
    return is_settings or any(key in data for key in known) or _PRIVATE_KEY.search(data) is not None


def was_opened(notebook: Path) -> bool:
    """Jupyter makes a checkpoint of each notebook that it opens."""
    return (notebook.parent / ".ipynb_checkpoints" / f"{notebook.stem}-checkpoint.ipynb").exists()
