"""Runs the team's code in a second kernel, from which nothing comes out that could run in the user's.

The run's namespace stays in this process and holds only copies of data (`codec`, `tables`). `mirror` keeps it
in sync with the kernel, where `guest` does the work. Its own pickles are stored unread (`stored_pickles`).
"""

from agentkernel.world.sandbox.settings import Sandbox
from agentkernel.world.sandbox.worlds import SandboxWorlds, confined, require

__all__ = ["Sandbox", "SandboxWorlds", "confined", "require"]
