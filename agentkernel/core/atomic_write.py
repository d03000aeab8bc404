"""Writing a user's file so that an earlier one is replaced only once the new one is whole."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentkernel.core.errors import UsageError


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Gives a file to write, which takes the place of `path` if the block ends well."""
    draft = path.parent / f".{uuid.uuid4().hex}.draft"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        cause = error.strerror or error
        raise UsageError(f"{path} cannot be written: {cause}. Choose another path.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
