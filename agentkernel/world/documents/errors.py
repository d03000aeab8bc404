"""The errors and warnings of reading a document."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from agentkernel.core.errors import Error, SetupError
from agentkernel.core.text import one_line


class DocumentError(Error):
    """A file cannot be read. `cause` is worded to follow its name: "is empty."."""

    def __init__(self, cause: str, name: str = "The file") -> None:
        super().__init__(cause, name)
        self.cause, self.name = cause, name

    def __str__(self) -> str:
        return f"{self.name} {self.cause}"


class ReadingWarning(UserWarning):
    """A file was read, but part of it was ambiguous or left out."""


def warn(name: str, notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(f"{name}: {note}", ReadingWarning, stacklevel=3)


@contextmanager
def named(name: str) -> Iterator[None]:
    try:
        yield
    except DocumentError as error:
        raise DocumentError(error.cause, name) from error.__cause__


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Explain the failure of another library's parser, which on a damaged file may raise anything."""
    try:
        yield
    except Error:
        raise
    except ImportError as error:
        raise SetupError(
            f"A package for {kind} files is missing ({error}). Reinstall agentkernel."
        ) from error
    except Exception as error:
        detail = one_line(str(error), 160) or type(error).__name__
        if "Limit" in type(error).__name__ or isinstance(error, RecursionError | MemoryError):
            raise DocumentError(f"is too large to convert ({detail}). Split it, or use code.") from error
        if any(word in repr(error).lower() for word in ("password", "encrypt")):
            raise DocumentError(ENCRYPTED) from error
        raise DocumentError(f"is a corrupt or incomplete {kind} file ({detail}). Get a new copy.") from error


ENCRYPTED = "is encrypted. Save a copy without the password or protection."
