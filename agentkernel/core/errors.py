"""The package's errors. Each says whose problem it is, and its message says what to do."""


class Error(Exception):
    """Base of every error that agentkernel raises."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this instead of our frames, which tell the user nothing. %debug still works.
        return [f"\x1b[31m{type(self).__name__}\x1b[0m: {self}"]


class UsageError(Error, ValueError):
    """The caller asked for something that cannot be done."""


class SetupError(Error):
    """A package, program or key is missing. Trying again is useless until a person supplies it."""


class ModelError(Error):
    """A model gave no usable reply."""


class StoreError(Error):
    """The store cannot be read or written."""


class StoreFull(StoreError):
    """The store is at its limit, or the disk is down to the room that the store leaves free."""


class ConflictError(Error):
    """Going on would overwrite something that the user changed."""
