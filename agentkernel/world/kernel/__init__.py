"""The user's own kernel as a terminal: running code in it, and describing what it holds."""

from agentkernel.world.kernel.base import Kernel, Outcome, Share
from agentkernel.world.kernel.local import LocalKernel

__all__ = ["Kernel", "LocalKernel", "Outcome", "Share"]
