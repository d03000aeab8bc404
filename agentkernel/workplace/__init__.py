"""A simulated workplace, and the drivers and scores that go with it."""

from agentkernel.workplace.company import Company

__all__ = ["Company"]
