"""The embedded model: llama.cpp in a child process, with no key."""

from agentkernel.models.local.model import Local

__all__ = ["Local"]
