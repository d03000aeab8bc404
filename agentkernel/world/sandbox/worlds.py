"""Worlds whose code runs in a second kernel."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from agentkernel.core.errors import SetupError, UsageError
from agentkernel.core.parts import Part
from agentkernel.core.store.store import Store
from agentkernel.world.files import Files
from agentkernel.world.sandbox import bubblewrap, kernelspecs
from agentkernel.world.sandbox.settings import Sandbox
from agentkernel.world.worlds import KernelWorlds

D = TypeVar("D")


@dataclass(frozen=True)
class SandboxWorlds(KernelWorlds):
    sandbox: Sandbox

    @classmethod
    def around(cls, worlds: KernelWorlds, sandbox: Sandbox) -> Self:
        return cls(worlds.snapshots, worlds.only, worlds.more_parts, sandbox)

    def checked(self) -> Self:
        """Return this, or raise at once if the sandbox could not work."""
        if not self.snapshots or self.only is not None:
            raise UsageError(
                "A sandbox copies variables and restarts by way of snapshots, so it needs snapshots=True."
            )
        require(self.sandbox)
        return self

    def terminal(
        self, store: Store, namespace: dict[str, Any], files: Files, origin: Path, isolated: bool
    ) -> dict[str, Part]:
        # The sandbox's own side imports this package too, and need not have what these import.
        from agentkernel.world.sandbox.kernel import SandboxKernel
        from agentkernel.world.sandbox.mirror import Mirror

        mirror = Mirror(namespace, store, self.sandbox.variables, isolated)
        return {
            "variable": mirror,
            "kernel": SandboxKernel(self.sandbox, mirror, files, origin, store.folder),
        }


def require(sandbox: Sandbox) -> None:
    """Raises `SetupError` if this machine cannot make it."""
    if missing := [str(path) for path in sandbox.read if not Path(path).exists()]:
        raise SetupError(f"The sandbox is to read {', '.join(missing)}, which does not exist.")
    if sandbox.kernel:
        kernelspecs.require(sandbox.kernel)
    else:
        bubblewrap.program()


def confined(driver: D, sandbox: Sandbox) -> D:
    """A copy of `driver` whose terminal runs in `sandbox`. A driver with no terminal is returned as it is."""
    worlds = getattr(driver, "worlds", None)
    if not isinstance(worlds, KernelWorlds):
        return driver
    driver = copy.copy(driver)
    vars(driver).update(sandbox=sandbox, worlds=SandboxWorlds(True, None, worlds.more_parts, sandbox))
    return driver
