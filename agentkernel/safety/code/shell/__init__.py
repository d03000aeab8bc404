"""Reading shell scripts and commands for their effects, since what a program does cannot be watched."""

from agentkernel.safety.code.shell.scripts import read, read_words

__all__ = ["read", "read_words"]
