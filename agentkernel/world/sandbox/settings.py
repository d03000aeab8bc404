"""What a sandbox allows."""

import os
import random
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agentkernel.core.errors import UsageError

MIN_MEGABYTES = 512


@dataclass(frozen=True, kw_only=True)
class Sandbox:
    """A sandbox's settings, which docs/safety.md describes.

    The time limit is the ComputerTerminal's `timeout`. The sandbox is paused between actions, and restarts
    when you add or replace a protected file.

    A variable is copied in when a task, follow-up or hint names it, and again whenever you change it. An
    `%%agent` cell also gets those that the sandboxed cells above it named or made. Imported modules go in
    when the code uses them. A result never replaces a variable of yours that you did not name.

    Values that cannot be copied out are unpickled only in a sandbox, so `checkout` leaves them out. A fork
    writes in its own folder and reads its parent's, and `../` paths do not work there.
    """

    variables: Sequence[str] = ()
    """Copied in, as well as those that the task names."""
    read: Sequence[str | os.PathLike[str]] = ()
    """More files and folders to show, read-only."""
    hide: Sequence[str | os.PathLike[str]] = ()
    """Files and folders to keep from it, though they lie in one that it is shown."""
    network: bool = False
    edit_code: bool = False
    """Lets it write Python files in the workspace, which your own kernel may then import."""
    megabytes: int = 4096
    """Memory for all its processes. `/tmp` and `/dev/shm` may each hold half of that in addition."""
    seed: int | None = None
    """For its `random` and `numpy.random`."""
    kernel: str | None = None
    """An installed kernelspec to use in place of bubblewrap. The isolation is then that kernel's own."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "variables", _several("variables", self.variables, str))
        for name in ("read", "hide"):
            paths = _several(name, getattr(self, name), str | os.PathLike)
            object.__setattr__(self, name, tuple(os.path.realpath(os.path.expanduser(p)) for p in paths))  # noqa: PTH111
        if self.seed is not None and not (type(self.seed) is int and self.seed >= 0):
            raise UsageError(f"A sandbox's seed is a whole number, 0 or more, not {self.seed!r}.")
        for name in ("network", "edit_code"):
            if not isinstance(getattr(self, name), bool):
                raise UsageError(f"A sandbox's {name} is True or False, not {getattr(self, name)!r}.")
        if type(self.megabytes) is not int or not MIN_MEGABYTES <= self.megabytes < 1 << 40:
            raise UsageError(f"megabytes is a whole number, {MIN_MEGABYTES} or more, not {self.megabytes!r}.")
        if self.kernel is not None and not (isinstance(self.kernel, str) and self.kernel):
            raise UsageError(f"kernel is the name of an installed kernelspec, not {self.kernel!r}.")
        if self.kernel and (self.read or self.hide or self.network or self.edit_code):
            raise UsageError(
                "read, hide, network and edit_code set up bubblewrap, and do not go with kernel=. "
                "What a kernelspec can reach is up to its own command."
            )

    @classmethod
    def of(cls, sandbox: "Sandbox | bool") -> "Sandbox | None":
        if not isinstance(sandbox, Sandbox | bool):
            raise UsageError(f"sandbox takes True, False or an ak.Sandbox, not {sandbox!r}.")
        return cls() if sandbox is True else sandbox or None


def seed_generators(seed: int) -> None:
    random.seed(seed)
    with suppress(ImportError):  # a kernelspec's environment may lack it
        import numpy

        numpy.random.seed(seed % 2**32)


def _several(name: str, given: Any, kind: Any) -> tuple[Any, ...]:
    items = [given] if isinstance(given, kind) else given
    if not isinstance(items, Collection) or not all(isinstance(item, kind) for item in items):
        raise UsageError(f"A sandbox's {name} takes a list of names, not a {type(given).__name__}.")
    return tuple(items)
