"""The workspace's files, as a part of the world."""

from agentkernel.world.files.forks import fork_folder
from agentkernel.world.files.part import Files

__all__ = ["Files", "fork_folder"]
