"""The helpers for writing a company task's file. docs/company.md describes each name."""

from agentkernel.grading import Checkpoint
from agentkernel.workplace.company import Company, ServiceError, office
from agentkernel.workplace.tasks.matching import Percent, agreement, mentions, named, overlap, same, states
from agentkernel.workplace.tasks.work import Work

__all__ = [
    "Checkpoint",
    "Company",
    "Percent",
    "ServiceError",
    "Work",
    "agreement",
    "mentions",
    "named",
    "office",
    "overlap",
    "same",
    "states",
]
