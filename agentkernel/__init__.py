"""A team of agents that works in your notebook's kernel, with a loop that you can step and fork."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentkernel.api import *  # noqa: F403


def load_ipython_extension(shell: Any) -> None:
    """Called by `%load_ext agentkernel`."""
    shell.register_magics(import_module("agentkernel.notebook.magics").AgentMagics)


def __getattr__(name: str) -> Any:
    # Importing on first use keeps `%load_ext` instant, and child processes light.
    if name == "__all__" or not name.startswith("_"):
        api = import_module("agentkernel.api")
        if name == "__all__" or name in api.__all__:
            return getattr(api, name)
    raise AttributeError(f"module 'agentkernel' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
