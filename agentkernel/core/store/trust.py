"""Tells the runs made here from those that came with a download. Restoring a variable can run any code."""

import hmac
import os
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path


def seal(store: Path, run_id: str) -> str:
    """A mark that only this user can make, and that holds only for this run in this folder."""
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "agentkernel"
    return hmac.new(_identity(folder), os.fsencode(store / run_id), "sha256").hexdigest()


@cache
def _identity(folder: Path) -> bytes:
    path = folder / "identity"
    fresh = secrets.token_hex(32).encode()
    with suppress(OSError):  # with no home to keep it in, the identity lasts as long as the process
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            draft.touch(0o600)
            draft.write_bytes(fresh)
            with suppress(FileExistsError):  # linking lets the first of two kernels win
                os.link(draft, path)
            draft.unlink()
        return path.read_bytes()
    return fresh
