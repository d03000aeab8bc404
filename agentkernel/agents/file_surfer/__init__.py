"""The agent that reads the workspace's files."""

from agentkernel.agents.file_surfer.agent import FileSurfer

__all__ = ["FileSurfer"]
