"""The simulated staff: what they take a message to be about, and how they reply. Start at replies.py."""

from agentkernel.workplace.company.colleagues.replies import Colleagues

__all__ = ["Colleagues"]
